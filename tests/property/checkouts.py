"""Real checkouts of a modelled project, and the tools that build them with no network."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

from edits import Edit
from projects import File, Project, format_config

OLD_MTIME_NS = 10**18  # September 2001.
COMMAND_TIMEOUT_SECONDS = 600


@dataclass(frozen=True)
class Tools:
    """What all sequences share."""

    executable: Path
    directory: Path
    environment: dict[str, str]


def write_script(path: Path, text: str) -> None:
    path.write_text("#!/bin/sh\n" + text)
    path.chmod(0o755)


def quote(path: Path | str) -> str:
    return shlex.quote(str(path))


def prepare_python(directory: Path, wheelhouse: Path) -> None:
    """Puts uv and python3 into `directory`/bin. Fills `wheelhouse` from PyPI if it lacks a wheel."""
    template = directory / "venv"
    subprocess.run([sys.executable, "-m", "venv", template], check=True)
    requirements = ["build"] + ([] if shutil.which("uv") else ["uv"])
    if not all(any(wheelhouse.glob(f"{name}-*.whl")) for name in requirements):
        download = [template / "bin/pip", "download", "--quiet", "--dest", wheelhouse]
        subprocess.run([*map(str, download), *requirements], check=True)
    if "uv" in requirements:
        with zipfile.ZipFile(max(wheelhouse.glob("uv-*.whl"))) as wheel:
            member = next(name for name in wheel.namelist() if name.endswith("/scripts/uv"))
            (directory / "bin/uv").write_bytes(wheel.read(member))
        (directory / "bin/uv").chmod(0o755)
    # Installing pip into a test's new environment would be most of a step's time. The wrapper
    # makes that environment import the template's pip.
    site_packages = next(template.glob("lib/*/site-packages"))
    python = quote((template / "bin/python").resolve())
    write_script(
        directory / "bin/python3",
        f'[ "$1" != -c ] || exec {python} -S "$@"\n'
        f'[ "$# $1 $2 $3" = "4 -I -m venv" ] || exec {python} "$@"\n'
        f'{python} "$@" --without-pip &&\n'
        f'echo {quote(site_packages)} >"$4"/{site_packages.relative_to(template)}/pip.pth\n',
    )


def prepare_tools(
    executable: Path, directory: Path, cmake: Path | None, wheelhouse: Path | None
) -> Tools:
    """`cmake` has Ninja beside it; None takes both from PATH. No `wheelhouse` means no Python."""
    (directory / "bin").mkdir()
    (directory / "cpath").mkdir()
    (directory / "cpath/from_cpath.h").write_text("#define CPATH_BIT 1\n")
    if cmake:
        for name in ("cmake", "ctest", "ninja"):
            (directory / "bin" / name).symlink_to(cmake.absolute().with_name(name))
    inherited = ("HOME", "LD_LIBRARY_PATH", "RUSTUP_HOME", "CARGO_HOME", "TMPDIR")
    environment = {name: os.environ[name] for name in inherited if name in os.environ}
    environment |= {
        "PATH": f"{directory / 'bin'}:{os.environ['PATH']}",
        "CUKILN_REDIST_URL": "http://127.0.0.1:1",
        "GIT_CONFIG_GLOBAL": os.devnull,
    }
    # The sanitizers' options, for a sanitized executable.
    environment |= {name: value for name, value in os.environ.items() if "SAN_OPTIONS" in name}
    # `reuse` lists the packages of python3, which takes seconds if there are many. -S hides them.
    write_script(directory / "bin/python3", f'exec {quote(sys.executable)} -S "$@"\n')
    if wheelhouse:
        prepare_python(directory, wheelhouse)
        environment |= {
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": str(wheelhouse.absolute()),
            "UV_CACHE_DIR": str(directory / "uv-cache"),
        }
    return Tools(executable.absolute(), directory, environment)


@dataclass(frozen=True)
class Invocation:
    """One finished cukiln command."""

    status: int
    output: str


class Checkout:
    """A git checkout with its own cukiln home, which follows the model of a project."""

    def __init__(
        self, tools: Tools, directory: Path, project: Project, test_names: tuple[str, ...]
    ) -> None:
        self.tools = tools
        self.directory = directory
        self.project = project
        self.root = directory / "project"
        self.config = format_config(project, test_names)
        self.files: dict[str, File] = {}
        self.root.mkdir(parents=True)
        # The compiler moves a pending edit into the checkout after it has read src/core.c. It
        # then touches the object, as if the compile had lasted past the edit.
        self.pending_core = directory / "pending_core.c"
        write_script(
            directory / "cc",
            'gcc "$@" || exit\n'
            'case "$*" in *src/core.c*) ;; *) exit 0 ;; esac\n'
            f"[ -f {quote(self.pending_core)} ] || exit 0\n"
            f"cat {quote(self.pending_core)} >{quote(self.root / 'src/core.c')}\n"
            f"rm {quote(self.pending_core)}\n"
            'while [ "$1" != -o ]; do shift; done\n'
            'sleep 0.02; touch "$2"\n',
        )

    def run_git(self, *arguments: str) -> str:
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        command = ["git", *identity, "-c", "gc.auto=0", *arguments]
        environment = self.tools.environment
        return subprocess.check_output(command, cwd=self.root, env=environment, text=True).strip()

    def initialize(self) -> None:
        self.run_git("init", "--quiet", "--initial-branch=main")
        (self.root / "cukiln.toml").write_text(self.config)
        self.apply_edit(Edit("create"))
        self.commit()

    def clone_from(self, origin: "Checkout") -> None:
        """Clones `origin`, then adds its uncommitted changes and its ignored files."""
        self.run_git("clone", "--quiet", str(origin.root), ".")
        for name in self.run_git("ls-files").splitlines():
            if name != "cukiln.toml":
                self.files[name] = self.read_file(name)
        self.apply_edit(Edit("clone"))

    def commit(self) -> None:
        self.run_git("add", "--all")
        self.run_git("commit", "--quiet", "--allow-empty", "--message=edit")

    def read_file(self, name: str) -> File:
        path = self.root / name
        if path.is_symlink():
            return File(os.readlink(path), is_link=True)
        return File(path.read_text(), is_executable=bool(path.stat().st_mode & 0o100))

    def apply_edit(self, edit: Edit) -> None:
        """Changes exactly the files that differ from the model."""
        for source, destination in edit.renames:
            (self.root / source).rename(self.root / destination)
            self.files[destination] = self.files.pop(source)
        for name in self.files.keys() - self.project.files.keys():
            (self.root / name).unlink()
        for name, file in self.project.files.items():
            previous = self.files.get(name)
            if file == previous:
                continue
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if file.is_link:
                path.unlink(missing_ok=True)
                path.symlink_to(file.text)
                continue
            keeps_mtime = previous is not None and edit.mtime == "preserved"
            mtime_ns = path.stat().st_mtime_ns if keeps_mtime else OLD_MTIME_NS
            if previous is None or previous.text != file.text:
                path.write_text(file.text)
            path.chmod(0o755 if file.is_executable else 0o644)
            if edit.mtime != "current":
                os.utime(path, ns=(mtime_ns, mtime_ns))
        self.files = dict(self.project.files)

    def schedule_core_edit(self, core_before_build: str) -> None:
        self.pending_core.write_text(self.files["src/core.c"].text)
        (self.root / "src/core.c").write_text(core_before_build)

    def finish_core_edit(self) -> bool:
        """Applies the scheduled edit if no compile did. Returns whether a compile did."""
        if not self.pending_core.exists():
            return True
        (self.root / "src/core.c").write_text(self.pending_core.read_text())
        self.pending_core.unlink()
        return False

    def find_modified_files(self) -> list[str]:
        """Returns the user's files that differ from what the edits wrote."""
        return [
            name
            for name, file in self.files.items()
            if not os.path.lexists(self.root / name) or self.read_file(name) != file
        ]

    def run_cukiln(self, *arguments: str) -> Invocation:
        environment = self.tools.environment | {
            "CUKILN_HOME": str(self.directory / "home"),
            "CC": str(self.directory / "cc"),
        }
        for name, value in self.project.variables.items():
            environment[name] = value.format(cpath=self.tools.directory / "cpath")
        process = subprocess.run(
            [str(self.tools.executable), *arguments],
            cwd=self.root,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            timeout=COMMAND_TIMEOUT_SECONDS,
            check=False,
        )
        return Invocation(process.returncode, process.stdout)

    def get_result_path(self, test_name: str) -> Path | None:
        return next(self.root.glob(f".cukiln/results/test-{test_name}*.json"), None)

    def read_test_result(self, test_name: str) -> tuple[bool, bool]:
        """Returns whether the stored result is a pass, and whether a case in it was reused."""
        path = self.get_result_path(test_name)
        result = json.loads(path.read_text()) if path else {}
        is_reused = any(case.get("reused") for case in result.get("cases", []))
        return result.get("status") == "passed", is_reused
