"""Writes a mirror for rustup: `rust_mirror.py FOLDER REAL_BIN CHANNEL…`.

Each toolchain's cargo and rustc start those in REAL_BIN, with TOOLCHAIN_UNDER_TEST set.
"""

import hashlib
import io
import platform
import sys
import tarfile
from pathlib import Path

DIST = Path(sys.argv[1], "dist")
TARGET = f"{platform.machine()}-unknown-linux-gnu"
PARTS = ("cargo", "rustc")


def package(name: str, channel: str) -> str:
    script = f'#!/bin/sh\nTOOLCHAIN_UNDER_TEST={channel} exec "{sys.argv[2]}/{name}" "$@"\n'
    members = {
        "rust-installer-version": "3\n",
        "components": f"{name}\n",
        f"{name}/manifest.in": f"file:bin/{name}\n",
        f"{name}/bin/{name}": script,
    }
    file = DIST / f"{name}-{channel}.tar.gz"
    with tarfile.open(file, "w:gz") as archive:
        for path, text in members.items():
            member = tarfile.TarInfo(f"top/{path}")
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    digest = hashlib.sha256(file.read_bytes()).hexdigest()
    return f"{{ available = true, url = '{file.as_uri()}', hash = '{digest}' }}"


DIST.mkdir(parents=True)
for channel in sys.argv[3:]:
    parts = ", ".join(f"{{ pkg = '{name}', target = '{TARGET}' }}" for name in PARTS)
    targets = {name: package(name, channel) for name in PARTS}
    targets["rust"] = f"{targets['rustc'][:-1]}, components = [{parts}] }}"
    manifest = "manifest-version = '2'\ndate = '2024-08-01'\n"
    manifest += f"profiles = {{ minimal = {list(PARTS)}, default = {list(PARTS)} }}\n"
    for name, target in targets.items():
        manifest += f"[pkg.{name}]\nversion = '1.0.0'\ntarget.{TARGET} = {target}\n"
    name, _, date = channel.partition("-")
    file = DIST / date / f"channel-rust-{name}.toml"
    file.parent.mkdir(exist_ok=True)
    file.write_text(manifest)
    Path(f"{file}.sha256").write_text(hashlib.sha256(manifest.encode()).hexdigest())
