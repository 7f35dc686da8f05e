"""A one-file edit in a CMake project of 1,000 files, and a reset tree, beside Ninja with ccache."""

import argparse
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bench.timing import CUKILN

TOOLS = CUKILN.parent.parent / ".dev"
LIBRARY_COUNT = 20
CONFIG = '[build.app]\nkind = "cmake"\narchs = "90"\n[test.app]\nbuild = "app"\ngpu = false\n'
# The text of the edited file, by its name. NUMBER differs in each edit.
EDITED_FILES = {
    "small.cpp": "int compute_small() { return NUMBER; }\n",
    "containers.cpp": """#include <algorithm>
#include <map>
#include <string>
#include <vector>
int compute_containers() {
  std::map<std::string, std::vector<int>> groups{{"a", {3, 1, NUMBER}}};
  std::sort(groups["a"].begin(), groups["a"].end());
  return groups["a"][0];
}
""",
    "kernel.cu": """__global__ void fill(int* values) { values[threadIdx.x] = NUMBER; }
void launch_fill(int* values) { fill<<<1, 32>>>(values); }
""",
}


def write_project(project: Path, file_count: int) -> None:
    lines = ["cmake_minimum_required(VERSION 4.4)", "project(app CXX CUDA)", "enable_testing()"]
    for library in range(LIBRARY_COUNT):
        directory = project / f"library{library}"
        directory.mkdir(parents=True)
        indices = range(library, file_count, LIBRARY_COUNT)
        for index in indices:
            source = f'#include <cstdio>\nint compute{index}() {{ return std::puts("{index}"); }}\n'
            (directory / f"file{index}.cpp").write_text(source)
        sources = " ".join(f"{directory.name}/file{index}.cpp" for index in indices)
        lines.append(f"add_library({directory.name} {sources})")
    for name, text in EDITED_FILES.items():
        (project / name).write_text(text.replace("NUMBER", "0"))
    (project / "main.cpp").write_text("int main() {}\n")
    libraries = " ".join(f"library{library}" for library in range(LIBRARY_COUNT))
    lines += [
        f"add_executable(app main.cpp {' '.join(EDITED_FILES)})",
        f"target_link_libraries(app {libraries})",
        "add_test(NAME app COMMAND app)",
    ]
    (project / "CMakeLists.txt").write_text("\n".join(lines) + "\n")
    (project / "cukiln.toml").write_text(CONFIG)


def time_command(command: str, directory: Path, environment: dict[str, str]) -> float:
    start = time.perf_counter()
    result = subprocess.run(
        command, shell=True, cwd=directory, env=environment, capture_output=True, check=False
    )
    if result.returncode:
        raise SystemExit(f"{command} failed:\n{(result.stdout + result.stderr).decode()}")
    return time.perf_counter() - start


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench incremental", description=__doc__)
    parser.add_argument("--files", type=int, default=1000)
    parser.add_argument("--runs", type=int, default=7)
    options = parser.parse_args(argv)
    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch, "project")
        write_project(project, options.files)
        programs = Path(scratch, "bin")
        programs.mkdir()
        for path in ("env/bin/cmake", "env/bin/ctest", "env/bin/ninja", "peers/bin/ccache"):
            if (TOOLS / path).exists():
                (programs / Path(path).name).symlink_to(TOOLS / path)
        environment = {
            **os.environ,
            "PATH": f"{programs}:{os.environ['PATH']}",
            "CUKILN_HOME": f"{scratch}/home",
            "CCACHE_DIR": f"{scratch}/ccache",
        }
        configure = "cmake -S . -B ../peer -GNinja -DCMAKE_CUDA_ARCHITECTURES=90 " + " ".join(
            f"-DCMAKE_{language}_COMPILER_LAUNCHER=ccache" for language in ("CXX", "CUDA")
        )
        peer = "ninja -C ../peer && ctest --test-dir ../peer"
        cukiln = f"{shlex.quote(str(CUKILN))} run"
        commit = (
            "git init -q && git add . && git -c user.name=a -c user.email=a@localhost commit -qma"
        )
        for command in (commit, configure, peer, cukiln):
            time_command(command, project, environment)

        print(f"{'change':<26} {'Ninja, ccache':>14} {'cukiln run':>11} {'ratio':>6}")
        # A new file resets cukiln's tree. The peer is given a new tree, to do the same work.
        cases = [(f"edit {name}", name, text, peer) for name, text in EDITED_FILES.items()]
        cases.append(("reset tree", "noteNUMBER", "", f"rm -r ../peer && {configure} && {peer}"))
        for label, name, text, peer_command in cases:
            peer_seconds, cukiln_seconds = [], []
            for run in range(1, options.runs + 1):
                number = str(run)
                (project / name.replace("NUMBER", number)).write_text(
                    text.replace("NUMBER", number)
                )
                peer_seconds.append(time_command(peer_command, project, environment))
                cukiln_seconds.append(time_command(cukiln, project, environment))
            expected, actual = statistics.median(peer_seconds), statistics.median(cukiln_seconds)
            print(f"{label:<26} {expected:13.3f}s {actual:10.3f}s {actual / expected:6.2f}")
    return 0
