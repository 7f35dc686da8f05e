"""Rebuilds of the examples: cukiln's cost when nothing changed, and cicc runs on a warm cache."""

import argparse
import os
import shlex
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
CUKILN = ROOT / "build" / "cukiln"


def timed(command: list[str], folder: Path) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise SystemExit(f"{shlex.join(command)} failed:\n{done.stdout}{done.stderr}")
    return time.perf_counter() - start


def check_out(example: str, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(ROOT / "examples" / example, folder, ignore=shutil.ignore_patterns(".cukiln"))
    for command in (["git", "init", "-q"], ["git", "add", "."]):
        timed(command, folder)


def traced(command: list[str], folder: Path, log: Path) -> list[str]:
    """The programs that a command starts, as strace sees them."""
    timed(["strace", "-fqq", "--seccomp-bpf", "-etrace=execve", f"-o{log}", *command], folder)
    return [line.split('"')[1] for line in log.read_text().splitlines() if 'execve("' in line]


def own_time(command: list[str], folder: Path, log: Path) -> float:
    """The time during which the build tool, the first program in each job's log, is not running."""
    trace = ["strace", "-fqttt", "--seccomp-bpf", "-etrace=execve", "-s4096", f"-o{log}"]
    timed([*trace, *command], folder)
    lines = [line.split(None, 2) for line in log.read_text().splitlines()]
    started: dict[str, float] = {}
    inside = 0.0
    for pid, clock, event in lines:
        if any(mark in event for mark in ('"--build"', '"cargo", "test"', '"-m", "build"')):
            if not started:
                started[pid] = float(clock)
        elif event.startswith("+++ exited") and pid in started:
            inside += float(clock) - started.pop(pid)
    return float(lines[-1][1]) - float(lines[0][1]) - inside


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench examples", description=__doc__)
    parser.add_argument("examples", nargs="*", default=["saxpy", "cargo", "wheels"])
    parser.add_argument("--job", default="build-*12.8*", help="the jobs to build")
    options = parser.parse_args(argv)
    if not shutil.which("strace"):
        parser.error("it needs strace")
    build = [os.fspath(CUKILN), "build", options.job]
    print(
        f"{'example':<8} {'first':>8} {'clean':>8} {'cicc':>5} {'no change':>10} {'cukiln/job':>11}"
    )
    for example in options.examples:
        with tempfile.TemporaryDirectory() as scratch:
            project, log = Path(scratch, "project"), Path(scratch, "trace")
            check_out(example, project)
            first = timed(build, project)
            check_out(example, project)
            ciccs = sum(Path(name).name == "cicc" for name in traced(build, project, log))
            check_out(example, project)
            clean = timed(build, project)
            idle = statistics.median(timed(build, project) for _ in range(5))
            own = statistics.median(own_time(build, project, log) for _ in range(3))
            jobs = len(list(project.glob(".cukiln/bundles/*")))
            print(
                f"{example:<8} {first:7.1f}s {clean:7.1f}s {ciccs:5} "
                f"{idle * 1000:8.0f}ms {own * 1000 / jobs:9.0f}ms"
            )
    return 0
