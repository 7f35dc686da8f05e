"""Wall time of `cukiln test` on a GPU, beside ctest at its best -j on the same programs.

cukiln's time includes unpacking the bundle and probing the GPU, and it starts with no history.
"""

import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench import gpu_bundles


@dataclass
class Workload:
    title: str
    pattern: str
    target: float
    settings: dict[str, Any] = field(default_factory=dict)


WORKLOADS = [
    Workload("200 short gtest cases", "^short", 5),
    Workload("20 whole programs", "^program", 2),
    Workload("the same, fast_start", "^program", 2, {"fast_start": True}),
    Workload("4 long programs", "^long", 1),
    Workload("reuse, 20 gtest programs of 5 cases", "^suite", 10, {"reuse": True}),
    Workload("reuse, 20 whole programs", "^program", 10, {"reuse": True}),
]


def change_one_kernel(project: Path) -> None:
    script = project / "CMakeLists.txt"
    edit = "set_property(TARGET kernel7 PROPERTY COMPILE_DEFINITIONS FACTOR=77)\n"
    script.write_text(script.read_text() + edit)


def timed(argv: list[str | Path], folder: Path) -> tuple[float, str]:
    environment = {**os.environ, "CUKILN_HOME": str(folder / "home")}
    start = time.perf_counter()
    run = subprocess.run(
        argv, cwd=folder, env=environment, capture_output=True, text=True, check=False
    )
    seconds = time.perf_counter() - start
    time.sleep(0.3)  # The driver is still shutting down.
    return seconds, run.stdout


class Race:
    def __init__(self, cukiln: Path, bundles: list[Path], scratch: Path, jobs: list[str]) -> None:
        self.cukiln = cukiln
        self.scratch = scratch
        self.jobs = jobs
        self.folders = [Path(tempfile.mkdtemp(dir=scratch)) / "bundle" for _ in bundles]
        self.manifests = [gpu_bundles.unpack(*pair) for pair in zip(bundles, self.folders)]
        self.best: dict[str, tuple[float, str, set[str]]] = {}

    def ctest(self, pattern: str) -> tuple[float, str, set[str]]:
        """Its best time, the -j that gave it, and the tests that passed."""
        script = ""
        for test in self.manifests[-1]["tests"]:
            words = " ".join(f"[==[{word}]==]" for word in [test["name"], *test["argv"]])
            script += f"add_test({words})\n"
            for name, value in test["properties"].items():
                text = ";".join(value) if isinstance(value, list) else value
                script += f"set_tests_properties({test['name']} PROPERTIES {name} [==[{text}]==])\n"
        (self.folders[-1] / "CTestTestfile.cmake").write_text(script)
        libraries = [*self.manifests[-1]["library_dirs"], os.environ.get("LD_LIBRARY_PATH", "")]
        ctest: list[str | Path] = ["env", "LD_LIBRARY_PATH=" + ":".join(libraries), "ctest"]
        if pattern not in self.best:
            runs = []
            for jobs in self.jobs:
                seconds, output = timed([*ctest, "-j", jobs, "-R", pattern], self.folders[-1])
                runs.append((seconds, jobs, set(re.findall(r"#\d+: (\S+) \.* +Passed", output))))
            self.best[pattern] = min(runs)
        return self.best[pattern]

    def pack(self, index: int, workload: Workload) -> Path:
        """The bundle as it would be with the workload's settings in its cukiln.toml."""
        folder = self.folders[index]
        original = (folder / "manifest.json").read_text()
        manifest = json.loads(original)
        del manifest["jobs"][1:]
        manifest["jobs"][0]["test"].update(workload.settings, filter=workload.pattern)
        (folder / "manifest.json").write_text(json.dumps(manifest))
        archive = self.scratch / "packed.tar.zst"
        members = sorted(path.name for path in folder.iterdir() if path.is_dir())
        tar: list[str | Path] = ["cmake", "-E", "tar", "cf", archive, "--zstd", "manifest.json"]
        subprocess.run([*tar, *members], cwd=folder, check=True)
        (folder / "manifest.json").write_text(original)
        return archive

    def run(self, workload: Workload) -> bool:
        theirs, jobs, passed = self.ctest(workload.pattern)
        times = []
        for _ in range(3):
            folder = Path(tempfile.mkdtemp(dir=self.scratch))
            if workload.settings.get("reuse"):
                timed([self.cukiln, "test", self.pack(0, workload)], folder)
            times.append(timed([self.cukiln, "test", self.pack(-1, workload)], folder)[0])
            (result,) = gpu_bundles.results(folder)
            shutil.rmtree(folder)
            if workload.target == 1:
                break
        ours = sorted(times)[len(times) // 2]
        agree = passed == {case["name"] for case in result["cases"] if case["status"] == "passed"}
        met = agree and result["status"] == "passed" and theirs / ours >= workload.target
        print(
            f"{workload.title}: ctest -j{jobs} {theirs:.2f} s, cukiln {ours:.2f} s, "
            f"{theirs / ours:.2f}x (target {workload.target}x, {'met' if met else 'MISSED'}); "
            f"{len(passed)} passed, verdicts {'agree' if agree else 'DIFFER'}",
            flush=True,
        )
        return met


def main(argv: list[str]) -> int:
    parser = gpu_bundles.parser(__doc__)
    parser.add_argument("--jobs", default="1,4,16", help="the values of -j to try for ctest")
    parser.add_argument("--only", default="", help="a regular expression on workloads' titles")
    parser.add_argument("--other", type=Path, help="also time the tests of this bundle")
    options = parser.parse_args(argv)
    cukiln, jobs = options.cukiln.resolve(), options.jobs.split(",")
    bundles = [options.bundles.resolve() / f"time-{name}.tar.zst" for name in ("old", "new")]
    gpu_bundles.build(cukiln, "gpu_time", bundles, change_one_kernel)
    if options.build_only:
        return 0
    with tempfile.TemporaryDirectory() as scratch:
        race = Race(cukiln, bundles, Path(scratch), jobs)
        met = [race.run(each) for each in WORKLOADS if re.search(options.only, each.title)]
        if options.other:
            race = Race(cukiln, [options.other.resolve()], Path(scratch), jobs)
            met.append(race.run(Workload(options.other.name, ".", 2)))
            met.append(race.run(Workload("the same, fast_start", ".", 2, {"fast_start": True})))
    return 0 if all(met) else 1
