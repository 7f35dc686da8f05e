"""A cache remote on loopback that stores all it is given, and often answers badly. Writes its port."""

import contextlib
import random
import socket
import struct
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

stored = {}
chance = random.Random(1)


class Handler(BaseHTTPRequestHandler):
    def answer(self, status, body=b"", length=None):
        self.send_response(status)
        self.send_header("Content-Length", str(length or len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_PUT(self):
        stored[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(201)

    def do_GET(self):
        body = stored.get(self.path)
        fault = chance.randrange(16)
        if body is None:
            self.answer(404)
        elif fault == 0:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        elif fault == 1:
            self.answer(200, body[: len(body) // 2], len(body))
        elif fault == 2:
            self.answer(200, chance.choice(list(stored.values())))
        elif fault == 3:
            self.answer(200, b"<html>Please sign in</html>")
        elif fault == 4:
            self.answer(503)
        else:
            self.answer(200, body)

    def handle(self):
        with contextlib.suppress(OSError, ValueError):
            super().handle()

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
Path("port.part").write_text(str(server.server_port))
Path("port.part").rename(sys.argv[1])
server.serve_forever()
