"""What the replay compiles: a scratch clone of a repository, with its nvcc commands."""

import json
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from bench.compilers import Compile
from bench.timing import install_toolkit

OWN = Path(__file__).parent / "replay_workload"
# The history of our own workload: a message, then the file and the text that it replaces.
OWN_COMMITS = [
    ("Declare a query", "api.h", "int rank(", "bool is_empty(const Tensor& tensor);\nint rank("),
    ("Add a status", "api.h", "kOk,", "kOk, kBusy,"),
    ("Log from a host helper", "tiles.cuh", "  return (size", '  puts("sizing");\n  return (size'),
    ("Change a device constant", "tiles.cuh", "1e-6f", "1e-5f"),
]
ARCH_OPTIONS = ("-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code", "--gpu-code")


def git(folder: Path, *arguments: str) -> str:
    identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
    command = ["git", "-C", str(folder), *identity, *arguments]
    return subprocess.check_output(command, text=True).strip()


def own_repository(folder: Path) -> Path:
    shutil.copytree(OWN, folder)
    git(folder, "init", "--quiet")
    git(folder, "add", ".")
    git(folder, "commit", "--quiet", "--message", "Start")
    for message, name, old, new in OWN_COMMITS:
        (folder / name).write_text((folder / name).read_text().replace(old, new))
        git(folder, "commit", "--quiet", "--all", "--message", message)
    # Run by itself, a toolkit's nvcc refuses a gcc as new as the usual one.
    found = shutil.which("nvcc")
    nvcc = [found] if found else [str(install_toolkit("12.8") / "bin" / "nvcc"), "-ccbin=g++-12"]
    entries = [
        {
            "directory": str(folder),
            "file": str(source),
            "arguments": [*nvcc, "-O3", "-c", str(source)],
        }
        for source in sorted(folder.glob("*.cu"))
    ]
    (folder / "compile_commands.json").write_text(json.dumps(entries))
    return folder


def without(argv: list[str], options: tuple[str, ...]) -> list[str]:
    """The words less these options and their values."""
    return [
        word
        for before, word in zip(["", *argv], argv, strict=False)
        if before not in options and word.split("=")[0] not in options
    ]


@dataclass
class Workload:
    clone: Path
    commands: list[Compile]  # With no output.

    @staticmethod
    def load(repository: Path, database: Path, pattern: str, scratch: Path) -> "Workload":
        clone = scratch / "clone"
        git(scratch, "clone", "--quiet", "--shared", str(repository), str(clone))
        # Generated files stay in the real build folder, even where that is inside the repository.
        build = database.parent
        spare = f"(?!{re.escape(str(build))}(/|$))" if repository in build.parents else ""
        moved = re.compile(spare + re.escape(str(repository)) + r"(?![\w.-])")
        commands = []
        for entry in json.loads(database.read_text()):
            argv = entry.get("arguments") or shlex.split(entry["command"])
            if Path(argv[0]).name != "nvcc" or not re.search(pattern, entry["file"]):
                continue
            source = str((Path(entry["directory"]) / entry["file"]).resolve())
            argv = [source if word == entry["file"] else word for word in argv]
            argv = [word for word in without(argv, ("-o", "-MF", "-MT")) if word != "-MD"]
            folder = Path(moved.sub(str(clone), entry["directory"]))
            commands.append(Compile(folder, [moved.sub(str(clone), word) for word in argv]))
        return Workload(clone, commands)

    def compiles(self, archs: list[str]) -> list[Compile]:
        """For these architectures, or with none for the project's own."""
        targets = [f"-gencode=arch=compute_{arch},code=sm_{arch}" for arch in archs]
        return [
            Compile(
                command.folder,
                [
                    *without(command.argv, ARCH_OPTIONS if archs else ()),
                    *targets,
                    "-o",
                    str(self.clone.parent / f"{number}.o"),
                ],
            )
            for number, command in enumerate(self.commands)
        ]

    def header_commits(self, count: int) -> list[str]:
        """The last commits that touch what the compiles read, oldest first, after their base."""
        read: set[Path] = set()
        for command in self.commands:
            argv = [word for word in command.argv if word != "-c"]
            rule = subprocess.check_output([*argv, "-M"], cwd=command.folder, text=True)
            read |= {(command.folder / name).resolve() for name in rule.split(":", 1)[1].split()}
        inputs = [str(path) for path in read if path.is_relative_to(self.clone)]
        log = git(self.clone, "log", "--format=%h", f"-{count + 1}", "--", *inputs)
        return log.split()[::-1]

    def check_out(self, revision: str) -> None:
        git(self.clone, "checkout", "--quiet", revision)
