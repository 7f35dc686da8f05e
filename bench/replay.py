"""Replays a repository's commits under plain nvcc, ccache, sccache and cukiln, in one run."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench.compilers import NAMES, Compile, Tool
from bench.webdav import Server
from bench.workloads import Workload, git, own_repository

CASES = ("cold", "unchanged", "commits", "arch", "remote", "single")
Times = dict[str, float]


def parse(argv: list[str]) -> argparse.Namespace:
    def listed(text: str) -> list[str]:
        return [item for item in text.split(",") if item]

    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("repository", nargs="?", type=Path, help="a git checkout; by default, our own workload")
    add("--compile-commands", type=Path, help="by default, in the repository or its build/")
    add("--files", default="", help="a regular expression that chooses the sources")
    add("--until", default="", help="the newest commit to replay; by default, HEAD")
    add("--last", type=int, default=4, help="how many commits that touch the inputs to replay")
    add("--commits", type=listed, help="these revisions instead; the first is built cold")
    add("--archs", type=listed, default="80,86,89,90", help="empty keeps the project's own")
    add("--extra-arch", default="75", help="the one that the arch case adds")
    add("--jobs", "-j", type=int, default=len(os.sched_getaffinity(0)))
    add("--tools", type=listed, default=list(NAMES))
    add("--replayers", type=listed, default=list(NAMES), help="the tools that build each commit")
    add("--cases", type=listed, default=list(CASES[:3]), help=f"of {','.join(CASES)}")
    return parser.parse_args(argv)


def versus_peer(times: Times) -> float:
    peers = [times[name] for name in ("ccache", "sccache") if name in times]
    return min(peers) / times["cukiln"] if peers and "cukiln" in times else float("nan")


def report(case: str, times: Times, note: str = "") -> None:
    cells = "".join(f"{times[name]:>10.4g}" if name in times else " " * 10 for name in NAMES)
    print(f"{case:<24}{cells}{versus_peer(times):>9.2f}x  {note}", flush=True)


def versus_nvcc(times: Times) -> str:
    both = "nvcc" in times and "cukiln" in times
    return f"{times['cukiln'] / times['nvcc']:.3f} of nvcc's time" if both else ""


class Replay:
    def __init__(self, options: argparse.Namespace, workload: Workload) -> None:
        self.options = options
        self.workload = workload
        self.compiles = workload.compiles(options.archs)

    @contextmanager
    def empty_tools(self, names: list[str], remote: str = "") -> Iterator[list[Tool]]:
        scratch = self.workload.clone.parent
        tools = [Tool(name, scratch / name, remote) for name in self.options.tools if name in names]
        try:
            yield tools
        finally:
            for tool in tools:
                tool.close()

    def build(self, tools: list[Tool], compiles: list[Compile]) -> Times:
        return {tool.name: tool.build(compiles, self.options.jobs) for tool in tools}

    def local_cases(self, tools: list[Tool], commits: list[str]) -> None:
        caches = [tool for tool in tools if tool.name != "nvcc"]
        times = self.build(tools, self.compiles)
        report("cold", times, versus_nvcc(times))
        if "unchanged" in self.options.cases:
            time.sleep(2)  # ccache does not remember the inodes of files younger than this.
            report("nothing changed", self.repeat(caches))
        if "commits" in self.options.cases:
            replayers = [tool for tool in tools if tool.name in self.options.replayers]
            self.replay_commits(replayers, commits)
        if "arch" in self.options.cases:
            archs = [*self.options.archs, self.options.extra_arch]
            report("one arch added", self.build(caches, self.workload.compiles(archs)))

    def repeat(self, tools: list[Tool]) -> Times:
        """Medians. The tools take turns, since the machine's speed drifts."""
        runs: dict[str, list[float]] = {tool.name: [] for tool in tools}
        for _ in range(200):
            for tool in tools:
                if sum(runs[tool.name]) < 3:
                    runs[tool.name].append(tool.build(self.compiles, self.options.jobs))
        return {name: statistics.median(times) for name, times in runs.items()}

    def replay_commits(self, tools: list[Tool], commits: list[str]) -> None:
        ours = [tool for tool in tools if tool.name == "cukiln"]
        totals = dict.fromkeys((tool.name for tool in tools), 0.0)
        gains = []
        for commit in commits:
            self.workload.check_out(commit)
            for tool in ours:
                tool.counts()
            times = self.build(tools, self.compiles)
            compiled = sum(n["misses"] + n["uncached"] for n in (tool.counts() for tool in ours))
            if compiled == 0:
                gains.append(versus_peer(times))
            subject = git(self.workload.clone, "log", "-1", "--format=%s")[:50]
            report(commit, times, f"{compiled} with new device code: {subject}")
            totals = {name: totals[name] + times[name] for name in totals}
        report("all commits", totals)
        if gains:
            median = statistics.median(gains)
            print(f"median of the {len(gains)} that leave the device code alone: {median:.2f}x")

    def remote_case(self) -> None:
        server = Server()
        caches = list(NAMES[1:])
        with self.empty_tools(caches, server.url) as tools:
            self.build(tools, self.compiles)
        for server.delay in (0, 0.02):
            runs = []
            for _ in range(3):
                with self.empty_tools(caches, server.url) as tools:
                    runs.append(self.build(tools, self.compiles))
            times = {name: statistics.median(run[name] for run in runs) for name in runs[0]}
            report(f"warm remote, {server.delay * 1000:.0f} ms", times)

    def single_case(self) -> None:
        """The first file alone on an idle machine, and the launcher's own memory meanwhile."""
        job = self.compiles[0]
        with self.empty_tools(["nvcc", "cukiln"]) as (plain, ours):
            times = {"nvcc": plain.build([job], 1)}
            start = time.perf_counter()
            peak = 0
            with subprocess.Popen([*ours.launcher, *job.argv], cwd=job.folder, env=ours.env) as run:
                while run.poll() is None:
                    status = Path(f"/proc/{run.pid}/status").read_text().partition("VmHWM:")[2]
                    peak = max(peak, int(status.split()[0]) if status else 0)
                    time.sleep(0.02)
            times["cukiln"] = time.perf_counter() - start
        report("one file, idle cores", times, f"{versus_nvcc(times)}; launcher {peak >> 10} MiB")


def main(argv: list[str]) -> int:
    options = parse(argv)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        repository = (options.repository or own_repository(scratch / "own")).resolve()
        places = [repository / place / "compile_commands.json" for place in (".", "build")]
        database = options.compile_commands or next(filter(Path.exists, places), None)
        if database is None:
            raise SystemExit("there is no compile_commands.json: give --compile-commands")
        workload = Workload.load(repository, database.resolve(), options.files, scratch)
        if not workload.commands:
            raise SystemExit(f"{database} has no nvcc command that matches")
        workload.check_out(options.until or "HEAD")
        commits = options.commits or (
            workload.header_commits(options.last) if "commits" in options.cases else ["HEAD"]
        )
        workload.check_out(commits[0])

        replay = Replay(options, workload)
        print(f"{len(workload.commands)} files, archs {options.archs}, -j{options.jobs}; seconds")
        print(" " * 24 + "".join(f"{name:>10}" for name in (*NAMES, "vs peer")))
        if set(options.cases) & set(CASES[:4]):
            with replay.empty_tools(list(NAMES)) as tools:
                replay.local_cases(tools, commits[1:])
        if "remote" in options.cases:
            replay.remote_case()
        if "single" in options.cases:
            replay.single_case()
    return 0
