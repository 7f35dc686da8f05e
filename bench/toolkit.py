"""Times a redist install against curl and tar, and a warm one.

The archives are cut from a real toolkit, along the lines of NVIDIA's components.
"""

import argparse
import functools
import hashlib
import json
import os
import subprocess
import tempfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.timing import CUKILN, install_toolkit, medians

ARCHIVES = Path(__file__).parent.parent / ".dev" / "bench-redist"


def component_of(name: str, major: int) -> str:
    if name.startswith("nvvm/"):
        return "libnvvm" if major >= 13 else "cuda_nvcc"
    if "include/crt/" in name:
        return "cuda_crt" if major >= 13 else "cuda_nvcc"
    if "nvptxcompiler" in name:
        return "libnvptxcompiler" if major >= 13 else "cuda_nvcc"
    if name.startswith("bin/"):
        return "cuda_nvcc"
    folders = ("cccl", "cub", "cuda", "nv", "thrust")
    return "cuda_cccl" if any(f"include/{part}/" in name for part in folders) else "cuda_cudart"


def manifest_entry(archive: Path, version: str) -> dict[str, object]:
    with archive.open("rb") as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    entry = {"relative_path": archive.name, "sha256": digest, "size": str(archive.stat().st_size)}
    return {"version": f"{version}.99", "linux-x86_64": entry}


def make_mirror(version: str, blocks: bool) -> Path:
    """Packs once, since that takes minutes."""
    mirror = ARCHIVES / f"{version}-{'blocks' if blocks else 'solid'}"
    manifest_file = mirror / f"redistrib_{version}.0.json"
    if manifest_file.exists():
        return mirror
    root = install_toolkit(version)
    files: dict[str, list[str]] = {}
    for top in ("bin", "nvvm", "targets"):
        for path in sorted((root / top).rglob("*")):
            name = str(path.relative_to(root))
            if path.is_file() and not path.is_symlink():
                files.setdefault(component_of(name, int(version.split(".")[0])), []).append(name)
    files.pop("libnvptxcompiler", None)
    mirror.mkdir(parents=True, exist_ok=True)
    manifest = {}
    for component, names in files.items():
        archive = mirror / f"{component}.tar.xz"
        xz = "xz -T2" if blocks else "xz -T1"
        rename = r"--transform=s,^\(targets/[^/]*/\)\?,archive/,"
        subprocess.run(["tar", "-I", xz, rename, "-cf", archive, *names], cwd=root, check=True)
        manifest[component] = manifest_entry(archive, version)
    manifest_file.write_text(json.dumps(manifest))
    return mirror


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_: object) -> None:
        pass


def serve(folder: Path) -> str:
    """Its address on loopback, for as long as this process lives."""
    server = ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(QuietHandler, directory=str(folder))
    )
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.server_port}"


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench toolkit", description=__doc__)
    parser.add_argument("--cuda", default="13.2", help="the toolkit to cut archives from")
    parser.add_argument("--blocks", action="store_true", help="pack as xz does with threads")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args(argv)
    mirror = make_mirror(options.cuda, options.blocks)
    url = serve(mirror)
    archives = sorted(mirror.glob("*.xz"))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ.update(CUKILN_HOME=f"{scratch}/home", CUKILN_REDIST_URL=url)
        os.environ.pop("CUKILN_REMOTE", None)
        by_hand = "mkdir home; " + "; ".join(
            f"curl -fsS -o a.xz {url}/{archive.name}; tar -xf a.xz -C home --strip-components=1"
            for archive in archives
        )
        install = [str(CUKILN), "toolkit", "install", options.cuda, "--source", "redist"]
        peer, cold = medians([["sh", "-ec", by_hand], install], options.runs, "rm -rf home")
        (warm,) = medians([install], 100)
    sizes = ", ".join(f"{archive.stat().st_size / 1e6:.1f}" for archive in archives)
    print(f"CUDA {options.cuda}: archives of {sizes} MB")
    print(f"cold: curl and tar {peer:.2f} s, cukiln {cold:.2f} s: {peer / cold:.2f}x (target 2x)")
    print(f"warm: {warm * 1000:.1f} ms (target 10 ms)")
    return 0 if peer / cold >= 2 and warm < 0.010 else 1
