"""Packs executables into release archives and wheels. `./dev package` builds them, then runs this.

usage: package.py OUTPUT_DIR PLATFORM=EXECUTABLE...

The same executables always give the same bytes.
"""

import base64
import gzip
import hashlib
import io
import re
import subprocess
import sys
import tarfile
import tempfile
import time
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VERSION: str = re.findall(r"cukiln VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
NAME = f"cukiln-{VERSION}"
TIME = 946684800  # Of every member: the start of 2000.

WHEEL_TAGS = {
    "linux-64": "py3-none-manylinux_2_28_x86_64",
    "linux-aarch64": "py3-none-manylinux_2_28_aarch64",
    "win-64": "py3-none-win_amd64",
    "win-arm64": "py3-none-win_arm64",
}
LICENSE_FOLDER = "share/licenses/cukiln/"

Files = dict[str, bytes]


def shared_files() -> Files:
    """What `cmake --install` puts under share/, which is the same on every platform."""
    with tempfile.TemporaryDirectory() as prefix:
        install = [str(ROOT / ".dev/env/bin/cmake"), "--install", str(ROOT / "build")]
        subprocess.run(
            [*install, "--component", "share", "--prefix", prefix],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        paths = sorted(path for path in Path(prefix).rglob("*") if path.is_file())
        return {str(path.relative_to(prefix)): path.read_bytes() for path in paths}


def mode_of(name: str) -> int:
    return 0o755 if Path(name).parent.name in ("bin", "scripts") else 0o644


def write_zip(path: Path, files: Files) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            member = zipfile.ZipInfo(name, time.gmtime(TIME)[:6])
            member.external_attr = (0o100000 | mode_of(name)) << 16
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)


def write_tar(path: Path, files: Files) -> None:
    with (
        gzip.GzipFile(path, "wb", 6, mtime=TIME) as stream,
        tarfile.open(fileobj=stream, mode="w") as archive,
    ):
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode, member.mtime = len(content), mode_of(name), TIME
            archive.addfile(member, io.BytesIO(content))


def write_archive(folder: Path, platform: str, executable: Path, shared: Files) -> Path:
    top = f"{NAME}-{platform}"
    files = {f"bin/{executable.name}": executable.read_bytes(), **shared}
    write, suffix = (write_zip, "zip") if platform.startswith("win") else (write_tar, "tar.gz")
    path = folder / f"{top}.{suffix}"
    write(path, {f"{top}/{name}": content for name, content in files.items()})
    return path


def metadata() -> bytes:
    return (
        f"""\
Metadata-Version: 2.4
Name: cukiln
Version: {VERSION}
Summary: Continuous integration for CUDA projects, in one executable
License-Expression: Apache-2.0
License-File: LICENSE
License-File: LICENSE.third-party
Description-Content-Type: text/markdown

""".encode()
        + (ROOT / "README.md").read_bytes()
    )


def record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{name},sha256={digest},{len(content)}\n"


def write_wheel(folder: Path, platform: str, executable: Path, shared: Files) -> Path:
    """The executable is the wheel's script, so that no Python starts before each compile."""
    info, tag = f"{NAME}.dist-info", WHEEL_TAGS[platform]
    files = {f"{NAME}.data/scripts/{executable.name}": executable.read_bytes()}
    licenses = {}
    for name, content in shared.items():
        if name.startswith(LICENSE_FOLDER):
            licenses[f"{info}/licenses/{Path(name).name}"] = content
        else:
            files[f"{NAME}.data/data/{name}"] = content
    files.update(licenses)
    files[f"{info}/METADATA"] = metadata()
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: cukiln\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = "".join(record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    path = folder / f"{NAME}-{tag}.whl"
    write_zip(path, files)
    return path


def main(folder: Path, executables: dict[str, Path]) -> None:
    shared = shared_files()
    folder.mkdir(exist_ok=True)
    for stale in folder.glob(f"{NAME}-*"):
        stale.unlink()
    made = []
    for platform, executable in executables.items():
        made.append(write_archive(folder, platform, executable, shared))
        made.append(write_wheel(folder, platform, executable, shared))
        if platform == "win-64":
            # Windows on Arm runs it under emulation, but an Arm Python takes no x64 wheel.
            made.append(write_wheel(folder, "win-arm64", executable, shared))
    sums = (f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}\n" for path in made)
    (folder / "SHA256SUMS").write_text("".join(sums))
    print(*made, folder / "SHA256SUMS", sep="\n")


if __name__ == "__main__":
    pairs = (argument.split("=", 1) for argument in sys.argv[2:])
    main(Path(sys.argv[1]), {platform: Path(executable) for platform, executable in pairs})
