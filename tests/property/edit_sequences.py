"""Checks that cukiln's verdicts after random edits equal those of a fresh clone.

A sequence is determined by its kind, seed, step count and list of edits. It keeps two checkouts:
one for `run`, whose config also has a test with `reuse = true`, and one for `run --since`. After
each edit, their verdicts and those of `gate` are compared with `run` in a new clone that has an
empty cukiln home. That verdict is in turn compared with the model in projects.py.
"""

import argparse
import shlex
import shutil
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from random import Random

from checkouts import Checkout, Invocation, Tools, prepare_tools
from edits import EDITS, Edit, generate_edits
from projects import KINDS, Kind, create_project, predict_pass

PASSED, FAILED, INCOMPLETE = 0, 1, 3


class MismatchError(Exception):
    """A verdict differs from the expected one."""


def require_status(label: str, invocation: Invocation, allowed: set[int]) -> None:
    if invocation.status not in allowed:
        expected = " or ".join(map(str, sorted(allowed)))
        message = f"{label} exited with {invocation.status}, expected {expected}"
        raise MismatchError(f"{message}\n{invocation.output}")


@dataclass
class Report:
    """The outcome of one sequence."""

    history: list[str] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    mismatch: str | None = None


class Sequence:
    def __init__(self, tools: Tools, directory: Path, kind: Kind, seed: int) -> None:
        self.tools = tools
        self.directory = directory
        self.random = Random(f"{kind} {seed}")
        self.project = create_project(kind, declares_inputs=self.random.random() < 0.5)
        self.incremental = Checkout(tools, directory / "run", self.project, ("plain", "reused"))
        self.since = Checkout(tools, directory / "since", self.project, ("plain",))
        self.commits: list[str] = []  # Of `self.since`, oldest first.
        self.report = Report()

    def run_steps(self, step_count: int, edit_names: list[str]) -> None:
        self.report.history.append(f"create; declares_inputs={self.project.declares_inputs}")
        for checkout in (self.incremental, self.since):
            checkout.initialize()
            require_status("the first run", checkout.run_cukiln("run"), {PASSED})
        self.commits.append(self.since.run_git("rev-parse", "HEAD"))
        previous_status = PASSED
        for edit in islice(generate_edits(self.project, self.random, edit_names), step_count):
            status = self.run_step(edit)
            self.report.counts["steps"] += 1
            if status != previous_status:
                self.report.counts["fail to pass" if status == PASSED else "pass to fail"] += 1
            previous_status = status

    def run_step(self, edit: Edit) -> int:
        """Returns the exit status of the fresh clone."""
        base_distance = self.random.choice([0, 0, self.random.randrange(len(self.commits))])
        base = self.commits[-1 - base_distance]
        is_committed = self.random.random() < 0.7
        self.report.history.append(
            f"{edit.description}; mtime={edit.mtime} committed={is_committed} "
            f"since=HEAD~{base_distance + is_committed}"
        )
        for checkout in (self.incremental, self.since):
            checkout.apply_edit(edit)
            if is_committed:
                checkout.commit()
        if is_committed:
            self.commits.append(self.since.run_git("rev-parse", "HEAD"))

        expected = self.run_fresh_clone()
        run = self.check_command(self.incremental, ["run"], edit, expected)
        for name in ("plain", "reused"):
            has_passed, is_reused = self.incremental.read_test_result(name)
            self.report.counts["reused passes"] += is_reused
            if has_passed != (expected == PASSED):
                message = f"the result of test.{name} has passed={has_passed} reused={is_reused}"
                raise MismatchError(f"{message}; a fresh clone exits with {expected}\n{run.output}")

        mtime_before = self.get_result_mtime()
        self.check_command(self.since, ["run", "--since", base], edit, expected)
        is_skipped = expected == PASSED and self.get_result_mtime() in (mtime_before, None)
        self.report.counts["skipped by --since"] += is_skipped
        return expected

    def get_result_mtime(self) -> int | None:
        path = self.since.get_result_path("plain")
        return path.stat().st_mtime_ns if path else None

    def run_fresh_clone(self) -> int:
        shutil.rmtree(self.directory / "fresh", ignore_errors=True)
        fresh = Checkout(self.tools, self.directory / "fresh", self.project, ("plain",))
        fresh.clone_from(self.since)
        invocation = fresh.run_cukiln("run")
        predicted = PASSED if predict_pass(self.project) else FAILED
        require_status("run in a fresh clone", invocation, {predicted})
        return invocation.status

    def check_command(
        self, checkout: Checkout, command: list[str], edit: Edit, expected: int
    ) -> Invocation:
        label = " ".join(command[:2])
        if edit.core_before_build is not None:
            checkout.schedule_core_edit(edit.core_before_build)
            disturbed_run = checkout.run_cukiln(*command)
            if checkout.finish_core_edit():
                self.report.counts["edits during a compile"] += 1
                # The old text may have failed, but a pass must hold for the new text.
                allowed = {expected, FAILED, INCOMPLETE}
                require_status(f"{label} with an edit during it", disturbed_run, allowed)
        require_status(f"gate before {label}", checkout.run_cukiln("gate"), {expected, INCOMPLETE})
        invocation = checkout.run_cukiln(*command)
        require_status(label, invocation, {expected})
        require_status(f"gate after {label}", checkout.run_cukiln("gate"), {expected})
        if modified_files := checkout.find_modified_files():
            raise MismatchError(f"{label} modified {', '.join(modified_files)}")
        return invocation


def parse_seeds(text: str) -> list[int]:
    """Parses a list such as "3,10-19"."""
    seeds: list[int] = []
    for item in text.split(","):
        first, _, last = item.partition("-")
        seeds += range(int(first), int(last or first) + 1)
    if not seeds:
        raise ValueError(text)
    return seeds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("executable", type=Path, help="the cukiln to test")
    parser.add_argument("--seeds", type=parse_seeds, default=[1], help="for each kind, as in 1-125")
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=KINDS)
    parser.add_argument("--edits", nargs="+", choices=EDITS, default=list(EDITS))
    parser.add_argument("--steps", type=int, default=6, help="edits in each sequence")
    parser.add_argument("--workers", type=int, default=1, help="sequences at once")
    parser.add_argument("--cmake", type=Path, help="a cmake with ninja beside it; default: PATH")
    parser.add_argument("--wheelhouse", type=Path, help="keeps the wheels of `build` and uv")
    parser.add_argument("--keep", action="store_true", help="keep the files of failed sequences")
    arguments = parser.parse_args()
    if arguments.steps < 1 or arguments.workers < 1:
        parser.error("--steps and --workers must be at least 1")
    if not arguments.executable.is_file():
        parser.error(f"the executable {arguments.executable} does not exist")
    return arguments


def format_failure(arguments: argparse.Namespace, kind: Kind, seed: int, report: Report) -> str:
    replay = ["python3", sys.argv[0], str(arguments.executable), "--keep", "--kinds", kind]
    replay += ["--seeds", str(seed), "--steps", str(max(len(report.history) - 1, 1))]
    if arguments.edits != list(EDITS):
        replay += ["--edits", *arguments.edits]
    for option in ("cmake", "wheelhouse"):
        if value := getattr(arguments, option):
            replay += [f"--{option}", str(value)]
    steps = "".join(f"  {index}. {step}\n" for index, step in enumerate(report.history))
    return f"WRONG: {kind}, seed {seed}\n{steps}{report.mismatch}\nreplay: {shlex.join(replay)}\n"


def run_sequence(arguments: argparse.Namespace, tools: Tools, kind: Kind, seed: int) -> Report:
    directory = Path(tempfile.mkdtemp(prefix=f"{kind}-{seed}-", dir=tools.directory))
    sequence = Sequence(tools, directory, kind, seed)
    try:
        sequence.run_steps(arguments.steps, arguments.edits)
    except MismatchError as error:
        sequence.report.mismatch = str(error)
        print(format_failure(arguments, kind, seed, sequence.report), flush=True)
    if sequence.report.mismatch is None or not arguments.keep:
        shutil.rmtree(directory)
    return sequence.report


def main() -> int:
    arguments = parse_arguments()
    start_time = time.monotonic()
    directory = Path(tempfile.mkdtemp(prefix="edit-sequences-")).resolve()
    wheelhouse = arguments.wheelhouse or directory / "wheelhouse"
    try:
        needs_python = "wheel" in arguments.kinds
        tools = prepare_tools(
            arguments.executable, directory, arguments.cmake, wheelhouse if needs_python else None
        )
        with ThreadPoolExecutor(arguments.workers) as pool:
            jobs = [(kind, seed) for seed in arguments.seeds for kind in arguments.kinds]
            reports = list(pool.map(lambda job: run_sequence(arguments, tools, *job), jobs))
    finally:
        if arguments.keep:
            print(f"files: {directory}")
        else:
            shutil.rmtree(directory)
    wrong_count = sum(report.mismatch is not None for report in reports)
    counts = sum((report.counts for report in reports), Counter[str]())
    print("; ".join(f"{name}: {count}" for name, count in sorted(counts.items())))
    print(f"{len(reports)} sequences, {wrong_count} wrong, {time.monotonic() - start_time:.0f} s")
    return 1 if wrong_count else 0


if __name__ == "__main__":
    sys.exit(main())
