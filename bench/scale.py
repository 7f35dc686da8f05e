"""Times each command at a usual size and at ten times that, with its peak memory."""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

from bench.compilers import PEERS
from bench.scale_cases import CASES, Case, Step

MOST_GROWTH = 15  # For ten times the work. Times under a tenth of a second are noise.
MOST_STREAMING_MB = 128


def measure(step: Step, project: Path) -> tuple[float, float]:
    """Seconds, and the megabytes of the largest process."""
    peak = project.parent / "peak"
    # A child of Python would start its count at Python's own size.
    command = [str(PEERS / "bin" / "time"), "--quiet", "-f", "%M", "-o", str(peak), *step.argv]
    os.sync()
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=project, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
    )
    seconds = time.perf_counter() - start
    if done.returncode != step.status:
        raise SystemExit(f"{step.title}: exit {done.returncode}\n{done.stderr[-2000:].decode()}")
    return seconds, int(peak.read_text()) * 1024 / 1e6


def run_case(case: Case, factor: int) -> list[tuple[Step, float, float]]:
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch) / "project"
        project.mkdir()
        for name in [name for name in os.environ if name.startswith("CUKILN_")]:
            del os.environ[name]
        os.environ["CUKILN_HOME"] = f"{scratch}/home"
        return [(step, *measure(step, project)) for step in case(project, factor)]


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench scale", description=__doc__)
    parser.add_argument("cases", nargs="*", choices=list(CASES), help="by default, all")
    missed = False
    for name in parser.parse_args(argv).cases or CASES:
        print(f"{name}: {CASES[name].__doc__}", flush=True)
        runs = zip(run_case(CASES[name], 1), run_case(CASES[name], 10), strict=True)
        for (step, usual, usual_mb), (_, large, large_mb) in runs:
            fault = "  grows too fast" if large > MOST_GROWTH * max(usual, 0.1) else ""
            if step.streams and large_mb > MOST_STREAMING_MB:
                fault += f"  over {MOST_STREAMING_MB} MB"
            missed |= bool(fault)
            figures = f"{usual:8.3f} s {usual_mb:5.0f} MB {large:8.3f} s {large_mb:5.0f} MB"
            print(f"  {step.title:<28}{figures}{fault}", flush=True)
    return int(missed)
