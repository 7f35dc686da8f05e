"""A bundle beside a zip of its build tree less the object files: size, packing and opening."""

import argparse
import os
import shutil
import tempfile
from pathlib import Path

from bench.examples import CUKILN, check_out, timed


def best(command: list[str], folder: Path, remove: Path) -> float:
    times = []
    for _ in range(3):
        if remove.is_dir():
            shutil.rmtree(remove)
        remove.unlink(missing_ok=True)
        times.append(timed(command, folder))
    return min(times)


def compare(project: Path, job: str, scratch: Path) -> None:
    build = [os.fspath(CUKILN), "build", job]
    timed(build, project)
    bundle = max(project.glob(".cukiln/bundles/*.tar.zst"), key=lambda path: path.stat().st_mtime)
    tree = project / ".cukiln" / "build" / bundle.name.removesuffix(".tar.zst")
    archive, folder = scratch / "tree.zip", scratch / "opened"
    # Packing is what a build takes with its bundle removed, less what it takes with it there.
    idle = best(build, project, scratch / "nothing")
    pack = best(build, project, bundle) - idle
    opening = best([os.fspath(CUKILN), "unpack", f"{bundle}", f"{folder}"], project, folder)
    zipping = best(["zip", "-qry", f"{archive}", ".", "-x", "*.o"], tree, archive)
    unzipping = best(["unzip", "-q", f"{archive}", "-d", f"{folder}"], project, folder)
    print(f"{bundle.name}\n{'':<9}{'zip':>9}{'bundle':>9}{'ratio':>8}")
    for name, theirs, ours in (
        ("MiB", archive.stat().st_size / 2**20, bundle.stat().st_size / 2**20),
        ("pack, s", zipping, pack),
        ("open, s", unzipping, opening),
    ):
        print(f"{name:<9}{theirs:9.3f}{ours:9.3f}{theirs / ours:7.1f}x")


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench bundles", description=__doc__)
    parser.add_argument("project", nargs="?", type=Path, help="by default, the Cargo example")
    parser.add_argument("--job", default="build-*12.8*", help="one build job")
    options = parser.parse_args(argv)
    if not (shutil.which("zip") and shutil.which("unzip")):
        parser.error("it needs zip and unzip")
    with tempfile.TemporaryDirectory() as scratch:
        project = options.project or Path(scratch, "project")
        if not options.project:
            check_out("cargo", project)
        compare(project.resolve(), options.job, Path(scratch))
    return 0
