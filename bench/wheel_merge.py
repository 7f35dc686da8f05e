"""`cukiln wheel merge` beside unpacking and repacking with Python's `wheel`."""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

from bench.examples import CUKILN, timed


def make_wheel(wheel: list[str], scratch: Path, library: Path, major: int, size: int) -> Path:
    """A wheel of about `size` bytes, cut from a real library so that it compresses like one."""
    tree = scratch / "source"
    (tree / "pkg").mkdir(parents=True)
    (tree / "pkg-1.0.dist-info").mkdir()
    (tree / "pkg/__init__.py").write_text(f"MAJOR = {major}\n")
    (tree / "pkg-1.0.dist-info/METADATA").write_text(
        "Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\n"
    )
    (tree / "pkg-1.0.dist-info/WHEEL").write_text("Wheel-Version: 1.0\nTag: py3-none-any\n")
    content = library.read_bytes()
    for index, start in enumerate(range(0, size, len(content))):
        (tree / f"pkg/native{index}.so").write_bytes(content[: size - start])
    timed([*wheel, "pack", f"{tree}"], scratch)
    shutil.rmtree(tree)
    return (scratch / "pkg-1.0-py3-none-any.whl").rename(
        scratch / f"pkg-1.0-py3-none-any.cu{major}.whl"
    )


def repack(wheel: list[str], scratch: Path, inputs: list[Path]) -> float:
    seconds = 0.0
    for index, path in enumerate(inputs):
        plain = scratch / "pkg-1.0-py3-none-any.whl"
        plain.hardlink_to(path)
        seconds += timed([*wheel, "unpack", f"{plain}", "-d", f"part{index}"], scratch)
        plain.unlink()
    merged = scratch / "part0/pkg-1.0"
    parts = [(scratch / f"part{i}/pkg-1.0/pkg").rename(scratch / f"cu{12 + i}") for i in (0, 1)]
    (merged / "pkg").mkdir()
    for part in parts:
        part.rename(merged / "pkg" / part.name)
    return seconds + timed([*wheel, "pack", f"{merged}"], scratch)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench wheel_merge", description=__doc__)
    parser.add_argument("--library", type=Path, default=CUKILN, help="the content of the wheels")
    parser.add_argument("--megabytes", type=int, default=450, help="of each, before compression")
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        timed([sys.executable, "-m", "venv", "venv"], scratch)
        timed(["venv/bin/pip", "install", "wheel"], scratch)
        wheel = [os.fspath(scratch / "venv/bin/wheel")]
        size = options.megabytes * 10**6
        inputs = [make_wheel(wheel, scratch, options.library, major, size) for major in (12, 13)]
        ours = timed([os.fspath(CUKILN), "wheel", "merge", *map(str, inputs), "-o", "out"], scratch)
        theirs = repack(wheel, scratch, inputs)
        print(f"two wheels of {inputs[0].stat().st_size / 10**6:.0f} MB")
        print(f"wheel {theirs:.2f} s, cukiln {ours:.2f} s: {theirs / ours:.1f}x")
    return 0
