"""Checks on a real GPU that each planted fault is caught, and blamed on the right test."""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from bench import gpu_bundles

# By the name of its table: the exit status of each job, what it must print, and its failed cases.
EXPECTED: dict[str, tuple[int, list[str], list[str]]] = {
    "sound": (0, ["2 passed"], []),
    "memcheck": (1, ["in overrun(int *) at "], ["Tool.Memcheck"]),
    "racecheck": (1, ["in race(int *) at "], ["Tool.Racecheck"]),
    "initcheck": (1, ["in copy(int *, const int *) at "], ["Tool.Initcheck"]),
    "synccheck": (1, ["in diverge(int *) at "], ["Tool.Synccheck"]),
    "blame": (1, ["(1 order-dependent)"], ["Blame.Crash", "Blame.Quit", "Blame.Sticky"]),
    "lost": (
        1,
        ["illegal address", "4 passed"],
        [
            "Lost.BeforeReset",
            "Lost.NeverSynchronized",
            "Lost.NonBlockingStream",
            "Lost.OtherThread",
            "Lost.TrapUnchecked",
        ],
    ),
    "lost-program": (1, ["lost its CUDA context"], ["lost-program/Lost.NeverSynchronized"]),
    "lost-script": (1, ["lost its CUDA context"], ["lost-script"]),
    "expected-loss": (0, ["3 passed"], []),
    "rejected": (1, ["every kernel launch was rejected"], []),
    "correct": (0, ["5 passed"], []),
    "correct-unsynchronized": (0, ["3 passed"], []),
    "persistent": (0, ["1 passed"], []),
    "transfer": (0, ["1 passed"], []),
    "hang": (1, ["timed out"], ["Hang.Kernel"]),
    "flaky": (0, ["1 flaky"], []),
    "late": (1, ["SIGABRT"], ["Late.Crash"]),
    "forgiven": (0, ["forgiven: was ended by SIGABRT: planted"], []),
    "idle": (1, ["no test did any GPU work"], []),
    "skipped": (1, ["every test was skipped"], []),
    "memory": (0, ["2 passed"], []),
    "streams": (0, ["3 passed"], []),
    "metric": (1, ["no_such__metric"], ["Sound.First"]),
    "own-ncu": (0, ["1 passed"], []),
    "bypass": (0, ["could not be observed"], []),
    "hidden": (1, ["no test did any GPU work"], []),
    "truncated": (1, ["truncated"], ["truncated"]),
    "unittest": (
        1,
        ["1 passed"],
        ["test_driver.Driver.test_1_faults", "test_driver.Driver.test_2_unchecked"],
    ),
    "pytest": (
        1,
        ["1 passed"],
        ["test_driver.py::Driver::test_1_faults", "test_driver.py::Driver::test_2_unchecked"],
    ),
}


class Checker:
    def __init__(self, cukiln: Path, scratch: Path) -> None:
        self.cukiln = cukiln
        self.scratch = scratch
        self.misses = 0

    def check(
        self,
        title: str,
        arguments: list[str | Path],
        expected: tuple[int, list[str], list[str]],
        **variables: str,
    ) -> None:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        run = subprocess.run(
            [self.cukiln, "test", *arguments],
            cwd=folder,
            env={**os.environ, "CUKILN_HOME": str(self.scratch / "home"), **variables},
            capture_output=True,
            text=True,
            check=False,
        )
        cases = [case for result in gpu_bundles.results(folder) for case in result["cases"]]
        failed = sorted(case["name"] for case in cases if case["status"] == "failed")
        printed = [text for text in expected[1] if text in run.stderr]
        caught = (run.returncode, printed, failed) == expected
        self.misses += not caught
        print(f"{'ok' if caught else 'WRONG':>5} {title}", flush=True)
        if not caught:
            print(f"exit {run.returncode}, expected {expected}\n{run.stderr[-1500:]}", flush=True)


def check_baseline(checker: Checker, unpacked: Path, job: str) -> None:
    arguments: list[str | Path] = [unpacked, "--job", job]
    saving = [*arguments, "--save-baseline", unpacked / "project/baseline.json"]
    checker.check(f"{job} saves a baseline", saving, (0, ["Saved"], []))
    checker.check(f"{job} meets it", arguments, (0, ["1 passed"], []))
    slower = (1, ["against a baseline"], ["Timed.Spin"])
    checker.check(f"{job} 30% slower", arguments, slower, SLOWER="1")


def main(argv: list[str]) -> int:
    parser = gpu_bundles.parser(__doc__)
    parser.add_argument("names", nargs="*", help="check only these tables of its cukiln.toml")
    options = parser.parse_args(argv)
    cukiln, bundle = options.cukiln.resolve(), options.bundles.resolve() / "faults.tar.zst"
    gpu_bundles.build(cukiln, "gpu_faults", [bundle], lambda _: None)
    if options.build_only:
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        checker = Checker(cukiln, Path(scratch))
        unpacked = Path(scratch) / "bundle"
        manifest = gpu_bundles.unpack(bundle, unpacked)
        for job in manifest["jobs"]:
            if options.names and job["name"] not in options.names:
                continue
            arguments: list[str | Path] = [bundle, "--job", job["id"]]
            if job["name"] == "timed":
                job["test"]["baseline"] = "baseline.json"
                (unpacked / "manifest.json").write_text(json.dumps(manifest))
                check_baseline(checker, unpacked, job["id"])
            elif (job["name"], job["mode"]) == ("sound", "cupti"):
                checker.check(job["id"], arguments, (0, ["1 of 8 kernels", "never_launched"], []))
            else:
                checker.check(job["id"], arguments, EXPECTED[job["name"]])
        hidden = [bundle, "--job", "skipped", "--here"]
        checker.check("an unusable GPU", hidden, (3, ["unusable"], []), CUDA_VISIBLE_DEVICES="9")
    return 1 if checker.misses else 0
