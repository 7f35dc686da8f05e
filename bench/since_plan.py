"""`plan --since` for 1,000 jobs, 50,000 inputs and 1,000 changed files, beyond git's own time."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench.timing import CUKILN

TARGET_MS = 100
BUILDS, CELLS, TESTS, FILES, CHANGED = 100, 2, 4, 500, 1000
CMAKE = """cmake_minimum_required(VERSION 4.4)
project(part NONE)
file(GLOB_RECURSE inputs src/*.cuh)
foreach(input IN LISTS inputs)
  file(SIZE ${input} size)
endforeach()
"""


def source(project: Path, build: int, number: int) -> Path:
    return project / f"part{build}/src/group{number % 10}/header{number}.cuh"


def prepare(project: Path, env: dict[str, str]) -> None:
    """Runs every job once for real, then commits the change."""
    config = ['[changes]\nignore = ["docs/**", "*.md"]']
    for build in range(BUILDS):
        for number in range(FILES):
            source(project, build, number).parent.mkdir(parents=True, exist_ok=True)
            source(project, build, number).write_text("\n")
        (project / f"part{build}/CMakeLists.txt").write_text(CMAKE)
        (project / f"part{build}/check.sh").write_text("\n")
        config.append(f'[build.b{build}]\nkind = "cmake"\ncuda = false\ndir = "part{build}"')
        config.append(f"axes.cell = {list(range(CELLS))}")
        for test in range(TESTS):
            config.append(f'[test.t{build}_{test}]\nbuild = "b{build}"\ngpu = false\nrun = "true"')
            config.append(f'files = "part{build}/*.sh"')
    (project / "cukiln.toml").write_text("\n".join(config))
    commit = "git add -A && git -c user.name=bench -c user.email=bench@example.invalid commit -qm x"
    subprocess.run(f"git init -q && {commit}", shell=True, cwd=project, check=True)
    subprocess.run([CUKILN, "run"], cwd=project, env=env, check=True, capture_output=True)
    for change in range(CHANGED):
        source(project, change % (BUILDS // 2), change // (BUILDS // 2)).write_text("// edit\n")
    subprocess.run(commit, shell=True, cwd=project, check=True)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the project between runs")
    kept = parser.parse_args(argv).keep
    with tempfile.TemporaryDirectory() as scratch:
        root = (kept or Path(scratch)).resolve()
        project, trace = root / "project", Path(scratch) / "trace"
        env = {**os.environ, "CUKILN_HOME": str(root / "home")}
        if not project.exists():
            prepare(project, env)
        totals, gits, cpus = [], [], []
        for _ in range(15):
            trace.unlink(missing_ok=True)
            start = time.perf_counter()
            with subprocess.Popen(
                [CUKILN, "plan", "--json", "--since", "HEAD~"],
                cwd=project,
                env={**env, "GIT_TRACE2_EVENT": str(trace)},
                stdout=subprocess.PIPE,
            ) as process:
                assert process.stdout
                printed = process.stdout.read()
                os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
                totals.append(1000 * (time.perf_counter() - start))
                # Unlike the time that passed, this does not grow on a busy machine.
                cpus.append(
                    int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0]) / 1e6
                )
            events = [json.loads(line) for line in trace.read_text().splitlines()]
            ends = [each for each in events if each["event"] == "atexit" and "/" not in each["sid"]]
            gits.append(1000 * sum(each["t_abs"] for each in ends))
    jobs = json.loads(printed)["jobs"]
    running = sum(job["run"] for job in jobs)
    own = statistics.median(total - git for total, git in zip(totals, gits, strict=True))
    print(f"{running} of {len(jobs)} jobs run; git {statistics.median(gits):.0f} ms")
    print(f"cukiln's CPU time {statistics.median(cpus):.0f} ms, load {os.getloadavg()[0]:.1f}")
    print(f"cukiln {own:.0f} ms; the target is under {TARGET_MS} ms")
    return 0 if own < TARGET_MS and 2 * running == len(jobs) else 1
