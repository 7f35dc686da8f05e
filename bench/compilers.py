"""Plain nvcc and the three caches, each set up at its best, behind one interface."""

import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from bench.timing import CUKILN

PEERS = Path(__file__).parent.parent / ".dev" / "peers"
SCCACHE_VERSION = "0.16.0"  # From its makers' PyPI package, which is newer than conda-forge's.
NAMES = ("nvcc", "ccache", "sccache", "cukiln")


@dataclass
class Compile:
    folder: Path
    argv: list[str]


@dataclass
class Tool:
    name: str
    store: Path
    remote: str = ""
    env: dict[str, str] = field(init=False)

    def __post_init__(self) -> None:
        steering = ("CCACHE_", "SCCACHE_", "CUKILN_", "MAKEFLAGS")
        self.env = {key: value for key, value in os.environ.items() if not key.startswith(steering)}
        self.env |= {
            "CUKILN_HOME": str(self.store),
            "CCACHE_DIR": str(self.store),
            "CCACHE_INODECACHE": "1",
            "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime",
            "SCCACHE_DIR": str(self.store),
            "SCCACHE_SERVER_UDS": f"{self.store}.socket",
            "SCCACHE_IDLE_TIMEOUT": "3600",
        }
        if self.remote:
            url = f"{self.remote}/{self.name}"
            self.env |= {
                "CUKILN_REMOTE": url,
                "CCACHE_REMOTE_STORAGE": url,
                "SCCACHE_WEBDAV_ENDPOINT": url,
            }
        if self.name == "sccache":
            if not (PEERS / "bin" / "sccache").exists():
                pip = [str(PEERS / "bin" / "pip"), "install", "--quiet"]
                subprocess.run([*pip, f"sccache=={SCCACHE_VERSION}"], check=True)
            self.ask("--start-server")

    @property
    def launcher(self) -> list[str]:
        if self.name == "nvcc":
            return []
        return [str(CUKILN if self.name == "cukiln" else PEERS / "bin" / self.name)]

    def ask(self, *arguments: str) -> str:
        command = [*self.launcher, *arguments]
        return subprocess.check_output(command, env=self.env, text=True, stderr=subprocess.DEVNULL)

    def build(self, compiles: list[Compile], jobs: int) -> float:
        """Wall seconds for all the compiles."""

        def run(job: Compile) -> None:
            command = [*self.launcher, *job.argv]
            done = subprocess.run(
                command, cwd=job.folder, env=self.env, capture_output=True, check=False
            )
            if done.returncode != 0:
                sys.exit(f"{self.name} failed: {done.stderr.decode(errors='replace')}")

        with ThreadPoolExecutor(jobs) as pool:
            start = time.perf_counter()
            list(pool.map(run, compiles))
            return time.perf_counter() - start

    def counts(self) -> dict[str, int]:
        """cukiln's, since the last call."""
        counts: dict[str, int] = json.loads(self.ask("cache", "stats", "--json", "--zero"))
        return counts

    def close(self) -> None:
        """Finishes uploads, and removes the local store."""
        if self.name == "sccache":
            self.ask("--stop-server")
        if self.name == "cukiln":
            self.ask("cache", "flush")
        shutil.rmtree(self.store, ignore_errors=True)
