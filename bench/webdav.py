"""A WebDAV server in memory, on loopback, that can delay each answer as a network would."""

import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

COLLECTION = b"""<?xml version="1.0"?><D:multistatus xmlns:D="DAV:"><D:response><D:href>%s</D:href>
<D:propstat><D:prop><D:resourcetype><D:collection/></D:resourcetype>
<D:getlastmodified>Fri, 01 Jan 2027 00:00:00 GMT</D:getlastmodified></D:prop>
<D:status>HTTP/1.1 200 OK</D:status></D:propstat></D:response></D:multistatus>"""


class Server(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.files: dict[str, bytes] = {}
        self.delay = 0.0
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Server

    def answer(self) -> None:
        received = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, body = 201, b""
        if self.command == "PUT":
            self.server.files[self.path] = received
        elif self.command == "PROPFIND":
            status, body = 207, COLLECTION % self.path.encode()
        elif self.command != "MKCOL":
            status = 200 if self.path in self.server.files else 404
            body = self.server.files.get(self.path, b"")
        time.sleep(self.server.delay)
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_PUT = do_MKCOL = do_PROPFIND = answer

    def log_message(self, format: str, *args: object) -> None:
        pass
