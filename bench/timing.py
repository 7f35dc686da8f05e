"""What the benchmarks share."""

import os
import statistics
import subprocess
import time
from pathlib import Path

CUKILN = Path(__file__).parent.parent / "build" / "cukiln"


def install_toolkit(version: str, *components: str) -> Path:
    """From conda-forge, into the store that the tests use."""
    home = (Path(__file__).parent.parent / ".dev" / "env").resolve().parent / "test-home"
    command = [str(CUKILN), "toolkit", "install", version, "--source", "conda"]
    command += [f"--component={component}" for component in components]
    environment = {**os.environ, "CUKILN_HOME": str(home)}
    return Path(subprocess.check_output(command, env=environment, text=True).splitlines()[-1])


def medians(commands: list[list[str]], runs: int, prepare: str = "") -> list[float]:
    """Seconds for each command. They take turns, so that a busy spell slows all alike."""
    times: list[list[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, taken in zip(commands, times, strict=True):
            if prepare:
                subprocess.run(prepare, shell=True, check=True)
            start = time.perf_counter()
            quiet = subprocess.DEVNULL
            subprocess.run(command, check=True, stdout=quiet, stderr=quiet)
            taken.append(time.perf_counter() - start)
    return [statistics.median(taken) for taken in times]
