"""A loopback mirror of NVIDIA's redist folders, with tiny archives in the real shape.

`mirror.py FOLDER` prints its port. It logs each request to FOLDER/log, misbehaves as FOLDER/fault
says, and serves requests made to it as a proxy too.
"""

import hashlib
import io
import json
import random
import sys
import tarfile
import time
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

FOLDER = Path(sys.argv[1])
FILES: dict[str, bytes] = {}
SEEN: set[str] = set()


def pack(top: str, members: dict[str, bytes | str], windows: bool) -> bytes:
    """Text stands for the target of a symbolic link."""
    out = io.BytesIO()
    if windows:
        with zipfile.ZipFile(out, "w") as archive:
            for name, content in members.items():
                suffix = ".exe" if name.startswith("bin/") else ""
                info = zipfile.ZipInfo(f"{top}/{name}{suffix}")
                archive.writestr(info, content, zipfile.ZIP_DEFLATED)
        return out.getvalue()
    with tarfile.open(fileobj=out, mode="w:xz", preset=0) as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(f"{top}/{name}")
            member.mode = 0o755
            if isinstance(content, str):
                member.type, member.linkname = tarfile.SYMTYPE, content
                archive.addfile(member)
            else:
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


def archive_entry(product, name, version, platform, members):
    windows = platform.startswith("windows")
    top = f"{name}-{platform}-{version}-archive"
    path = f"{name}/{platform}/{top}.{'zip' if windows else 'tar.xz'}"
    content = pack(top, {"LICENSE": name.encode(), **members}, windows)
    FILES[f"/{product}/redist/{path}"] = content
    digest = hashlib.sha256(content).hexdigest()
    return {"relative_path": path, "sha256": digest, "size": str(len(content))}


def release(label, nvcc, ncu="", platforms=("linux-x86_64",), extra=None):
    script = f"#!/bin/sh\necho 'Cuda compilation tools, release, V{nvcc}'\n".encode()
    bulk = random.Random(0).randbytes(20_000)
    numbers = tuple(map(int, label.split(".")))
    cccl = "include/cccl" if numbers >= (13,) else "include"
    components = {
        "cuda_nvcc": {"bin/nvcc": script, "bin/bulk": bulk, **(extra or {})},
        "cuda_cudart": {"include/cuda_runtime.h": b"", "lib/libcudart.so.1": b""},
        "cccl" if numbers >= (13, 3) else "cuda_cccl": {f"{cccl}/cuda/version": b""},
        "libcublas": {"include/cublas_v2.h": b""},
        "cuda_cupti": {"include/cupti.h": b"", "lib/libcupti.so.1": b""},
    }
    if numbers >= (13,):
        components["cuda_crt"] = {"include/crt/host_defines.h": b""}
        components["libnvvm"] = {"nvvm/bin/cicc": b""}
    if ncu:
        components["nsight_compute"] = {"ncu": f"#!/bin/sh\necho Version {ncu}\n".encode()}
    manifest = {"release_date": "2026-01-01", "release_label": label}
    for name, members in components.items():
        version = ncu if name == "nsight_compute" else nvcc
        manifest[name] = {"name": name, "version": version}
        for platform in platforms:
            manifest[name][platform] = archive_entry("cuda", name, version, platform, members)
    FILES[f"/cuda/redist/redistrib_{label}.json"] = json.dumps(manifest).encode()


def cudnn(label, majors):
    variants = {}
    for major in majors:
        members = {"include/cudnn.h": f"{label} for {major}".encode()}
        variants[f"cuda{major}"] = archive_entry(
            "cudnn", "cudnn", f"{label}.64_cuda{major}", "linux-x86_64", members
        )
    entry = {"version": f"{label}.64", "cuda_variant": majors, "linux-x86_64": variants}
    FILES[f"/cudnn/redist/redistrib_{label}.json"] = json.dumps({"cudnn": entry}).encode()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path = urlsplit(self.path).path
        wanted = self.headers.get("Range", "")
        with (FOLDER / "log").open("a") as log:
            log.write(f"{self.path} {wanted} {self.headers.get('Proxy-Authorization', '')}\n")
        fault = (FOLDER / "fault").read_text() if (FOLDER / "fault").exists() else ""
        first = path not in SEEN
        SEEN.add(path)
        if path.endswith("_11.3.0.json"):  # Too slow to make for every test.
            release("11.3.0", "11.3.50", "", ["windows-x86_64"], {"zeros": bytes(96 << 20)})
        content = FILES.get(path)
        if content is None:
            return self.answer(404, b"")
        if "busy" in fault and first:
            return self.answer(503, b"")
        if path.endswith(".json"):
            return self.answer(200, content)
        if "redirect" in fault and "?" not in self.path:
            return self.answer(302, b"", location=path + "?signature=1")
        if "corrupt" in fault:
            content = content[:-9] + b"corrupted"
        if first and ("cut" in fault or "stall" in fault):
            self.answer(200, content, sent=len(content) // 2)
            time.sleep(600 if "stall" in fault else 0)
            self.close_connection = True
        elif wanted and "no-range" not in fault:
            self.answer(206, content[int(wanted[len("bytes=") : -1]) :])
        else:
            self.answer(200, content)

    def answer(self, status, content, sent=None, location=""):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        if location:
            self.send_header("Location", location)
        self.end_headers()
        self.wfile.write(content[:sent])


release("11.1.0", "11.1.50", extra={"../../../../../escaped": b""})
release("11.2.0", "11.2.50", extra={"include": str(FOLDER)})
release("12.8.0", "12.8.61", ncu="2025.1.0.14")
release("12.8.1", "12.8.93", ncu="2025.1.1.2", platforms=("linux-x86_64", "linux-sbsa"))
release("13.0.2", "13.0.88", ncu="2025.3.1.4")
release("13.4.1", "13.4.59", ncu="2026.2.1.5", platforms=("linux-x86_64", "windows-arm64"))
release("14.1.0", "14.1.30")
cudnn("9.14.0", ["12", "13"])
cudnn("9.15.0", ["13"])
ThreadingHTTPServer.request_queue_size = 64
server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
print(server.server_port, flush=True)
server.serve_forever()
