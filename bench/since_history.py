"""Replays a CMake project's commits with `--since`, and looks for a build that was wrongly skipped.

Nothing is compiled: a stand-in only lists each file's headers. The check does not use what cukiln
learned. It configures every commit in a tree of its own, and takes a build's output to have changed
if any compile command did, or the content of any file that one reads.
"""

import argparse
import hashlib
import json
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

from bench.timing import CUKILN

# Called as a compiler or linker launcher. System headers are left out, as no commit changes them.
STAND_IN = r"""#!/bin/bash
case $PWD in */CMakeScratch/* | */CMakeTmp*) exec "$@" ;; esac
while (($#)); do
  case $1 in
    -o) out=$2 ;; -c) source=$2 ;; -MF) list=$2 ;;
    -I* | -D*) flags+=("$1") ;;
    -include | -isystem) flags+=("$1" "$2") ;;
  esac
  shift
done
case $source in "") exec touch "$out" ;; *.c) language=c ;; *) language=c++ ;; esac
gcc -x $language -MM -MG -nostdinc -MT object "${flags[@]}" "$source" 2>/dev/null |
  tr ' ' '\n' | while read -r word; do [[ $word == /* ]] && echo "$word"; done > "$out"
[[ -s $out ]] || { echo "no headers were listed for $source"; exit 1; }
[[ -z $list ]] || echo "$out:" $(<"$out") > "$list"
"""


def output(*command: str | Path, cwd: Path) -> str:
    return subprocess.check_output(command, cwd=cwd, text=True, stderr=subprocess.STDOUT)


class Oracle:
    """What would go into each object of a build."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.reads: dict[str, dict[str, str]] = {}
        self.contents: dict[str, str] = {}

    def enter(self, added: list[str]) -> None:
        """Before a new commit. A new file may hide a header of the same name."""
        names = {Path(path).name for path in added}
        self.reads = {
            command: known
            for command, known in self.reads.items()
            if not names or names.isdisjoint(map(os.path.basename, known))
        }
        self.contents.clear()

    def content(self, path: str) -> str:
        if path not in self.contents:
            data = Path(path).read_bytes() if Path(path).exists() else b"gone"
            self.contents[path] = hashlib.sha256(data).hexdigest()
        return self.contents[path]

    def look(self, name: str, arguments: list[str]) -> dict[str, dict[str, str]]:
        tree = self.root / "oracle" / name
        flags = ["-GNinja", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", *arguments]
        output("cmake", "-S", "project", "-B", tree, *flags, cwd=self.root)
        objects = {}
        for entry in json.loads((tree / "compile_commands.json").read_text()):
            command = entry["command"]
            known = self.reads.get(command)
            if not known or any(self.content(path) != digest for path, digest in known.items()):
                listing = self.root / "listing"
                output(self.root / "stand-in", *shlex.split(command), "-o", listing, cwd=tree)
                known = {path: self.content(path) for path in listing.read_text().split()}
            objects[command] = self.reads[command] = known
        return objects


def write_config(root: Path, builds: dict[str, list[str]], ignore: list[str]) -> None:
    launchers = [f"{each}_COMPILER" for each in ("C", "CXX", "CUDA")] + ["C_LINKER", "CXX_LINKER"]
    config = ["[changes]", f"ignore = {json.dumps(ignore)}"]
    for name, arguments in builds.items():
        config += [f"[build.{name}]", 'kind = "cmake"', "cuda = false"]
        config.append(f"args = {json.dumps(arguments)}")
        config += [f'env.CMAKE_{each}_LAUNCHER = "{root}/stand-in"' for each in launchers]
    (root / "project/cukiln.toml").write_text("\n".join(config))
    (root / "project/.git/info/exclude").write_text("cukiln.toml\n")
    (root / "stand-in").write_text(STAND_IN)
    (root / "stand-in").chmod(0o755)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path)
    parser.add_argument("--build", action="append", required=True, metavar="NAME=CMAKE_ARGS")
    parser.add_argument("--ignore", action="append", default=[], metavar="PATTERN")
    parser.add_argument("--commits", type=int, default=100)
    parser.add_argument("--until", default="HEAD")
    options = parser.parse_args(argv)
    builds = {each.partition("=")[0]: shlex.split(each.partition("=")[2]) for each in options.build}
    planned = skipped = unchanged = wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        root, project = Path(scratch), Path(scratch) / "project"
        os.environ["CUKILN_HOME"] = str(root / "home")
        output("git", "clone", "--shared", options.repository.resolve(), project, cwd=root)
        write_config(root, builds, options.ignore)
        history = ["--first-parent", "--reverse", f"-{options.commits + 1}", options.until]
        oracle = Oracle(root)
        before: dict[str, dict[str, dict[str, str]]] = {}
        for commit in output("git", "rev-list", *history, cwd=project).split():
            added = ["--name-only", "--no-renames", "--diff-filter=A", "HEAD", commit]
            oracle.enter(output("git", "diff", *added, cwd=project).splitlines())
            output("git", "checkout", "-q", commit, cwd=project)
            plan = json.loads(output(CUKILN, "plan", "--json", "--since", "HEAD~", cwd=project))
            output(CUKILN, "build", "--since", "HEAD~", cwd=project)
            now = {name: oracle.look(name, arguments) for name, arguments in builds.items()}
            for job in plan["jobs"] if before else []:
                same = now[job["name"]] == before[job["name"]]
                planned += 1
                unchanged += same
                skipped += not job["run"]
                wrong += not job["run"] and not same
                state = "same" if same else "changed" if job["run"] else "WRONGLY SKIPPED"
                print(f"{commit[:10]} {job['name']} {state}: {job['reason']}", flush=True)
            before = now
    print(f"{skipped} of {planned} builds skipped, {wrong} wrongly; {unchanged} were unchanged")
    return 1 if wrong else 0
