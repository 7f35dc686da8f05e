"""The projects of the property test, and a model that predicts their verdicts.

Each project builds a program that exits with the XOR of many one-bit inputs: sources, headers,
flags, link targets, file modes and data. Changing any one input therefore inverts the verdict, so
a stale object or a wrongly reused result shows as a wrong pass or as a wrong failure.
"""

import re
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["cmake", "make", "cargo", "wheel"]
KINDS: tuple[Kind, ...] = ("cmake", "make", "cargo", "wheel")

# In the compiler's search order for `#include "value.h"` in src/core.c.
VALUE_HEADERS = ("src/value.h", "override/value.h", "include/value.h")
IGNORED_FILES = ("include/local.h", "data/local.txt")
MODE_FILES = ("options/build_mode", "data/test_mode")
CFLAGS_VALUE = "-DENVIRONMENT_BIT=1"


@dataclass(frozen=True)
class File:
    """A regular file, or a symbolic link whose target is `text`."""

    text: str
    is_executable: bool = False
    is_link: bool = False


@dataclass
class Project:
    """All inputs of a verdict. The keys of `files` are relative to the project's root."""

    kind: Kind
    declares_inputs: bool
    files: dict[str, File]
    variables: dict[str, str] = field(default_factory=dict)


CORE_SOURCE = """\
#define CORE_BIT 0
#include <stdio.h>
#include <unistd.h>
#include "value.h"
#include "linked.h"
#if __has_include("local.h")
#include "local.h"
#else
#define LOCAL_BIT 0
#endif
#if __has_include(<generated.h>)
#include <generated.h>
#else
#define GENERATED_BIT 0
#endif
#if __has_include(<from_cpath.h>)
#include <from_cpath.h>
#else
#define CPATH_BIT 0
#endif
#ifndef ENVIRONMENT_BIT
#define ENVIRONMENT_BIT 0
#endif

int part_parity;

static int read_bit(const char* path) {
  int bit = 0;
  FILE* file = fopen(path, "r");
  return file && fscanf(file, "DATA_BIT %d", &bit) == 1 && bit;
}

int compute_parity(const char* data_directory) {
  if (chdir(data_directory) != 0) return 2;
  return CORE_BIT ^ VALUE_BIT ^ LINKED_BIT ^ LOCAL_BIT ^ GENERATED_BIT ^ CPATH_BIT ^ FLAG_BIT ^
         ENVIRONMENT_BIT ^ MODE_BIT ^ part_parity ^ read_bit("input.txt") ^ read_bit("current") ^
         read_bit("local.txt") ^ (access("test_mode", X_OK) == 0);
}
"""

MAIN_SOURCE = """\
int compute_parity(const char* data_directory);
int main(int argc, char** argv) { return argc == 2 ? compute_parity(argv[1]) : 2; }
"""

PART_SOURCE = """\
#define PART_BIT 1
extern int part_parity;
__attribute__((constructor)) static void add_part(void) { part_parity ^= PART_BIT; }
"""

CMAKE_LISTS = """\
cmake_minimum_required(VERSION 3.29)
project(parity C)
enable_testing()
file(GLOB parts src/parts/*.c)
add_executable(parity src/main.c src/core.c ${parts})
target_include_directories(parity PRIVATE override include ${PROJECT_BINARY_DIR})
target_compile_definitions(parity PRIVATE FLAG_BIT=0)
if(IS_EXECUTABLE ${PROJECT_SOURCE_DIR}/options/build_mode)
  target_compile_definitions(parity PRIVATE MODE_BIT=1)
else()
  target_compile_definitions(parity PRIVATE MODE_BIT=0)
endif()
configure_file(options/generated.h.in generated.h)
add_test(NAME parity COMMAND parity ${PROJECT_SOURCE_DIR}/data)
"""

# It builds among the sources and tracks headers, as a careful handwritten Makefile does.
MAKEFILE = """\
objects := $(patsubst %.c,%.o,src/main.c src/core.c $(wildcard src/parts/*.c))
mode := $(shell test -x options/build_mode && echo 1 || echo 0)
parity: $(objects)
\t$(CC) $^ -o $@
%.o: %.c
\t$(CC) $(CFLAGS) -MMD -MP -DFLAG_BIT=0 -DMODE_BIT=$(mode) -Ioverride -Iinclude -I. -c $< -o $@
generated.h: options/generated.h.in
\tcp $< $@
src/core.o: generated.h
-include $(objects:.o=.d)
"""

CARGO_MANIFEST = """\
[package]
name = "parity"
version = "1.0.0"
edition = "2021"

[profile.dev]
debug = false
incremental = false
"""

CARGO_LIBRARY = """\
#[test]
fn parity_is_even() {
    extern "C" {
        fn compute_parity(data_directory: *const u8) -> i32;
    }
    assert_eq!(unsafe { compute_parity(b"data\\0".as_ptr()) }, 0);
}
"""

# It watches only one source, as many real build scripts do.
CARGO_BUILD_SCRIPT = """\
use std::{env, fs, os::unix::fs::PermissionsExt, process::Command};

fn main() {
    println!("cargo:rerun-if-changed=src/core.c");
    let out = env::var("OUT_DIR").unwrap();
    fs::copy("options/generated.h.in", format!("{out}/generated.h")).unwrap();
    let mode = fs::metadata("options/build_mode").unwrap().permissions().mode() >> 6 & 1;
    let script = format!(
        "$CC $CFLAGS -DFLAG_BIT=0 -DMODE_BIT={mode} -Ioverride -Iinclude -I$OUT_DIR -fPIC -r \\
         -nostdlib src/core.c $(find src/parts -name '*.c' | sort) -o $OUT_DIR/core.o && \\
         ar crsD $OUT_DIR/libnative.a $OUT_DIR/core.o"
    );
    assert!(Command::new("sh").args(["-c", &script]).status().unwrap().success());
    println!("cargo:rustc-link-search=native={out}");
    println!("cargo:rustc-link-lib=static=native");
}
"""

PYPROJECT = """\
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]
"""

# Like setuptools, it keeps build/ among the sources and compares only a source's own mtime.
WHEEL_BACKEND = """\
import os, shutil, subprocess, zipfile
from pathlib import Path

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    Path("build").mkdir(exist_ok=True)
    shutil.copy("options/generated.h.in", "build/generated.h")
    mode = int(os.access("options/build_mode", os.X_OK))
    flags = ["-DFLAG_BIT=0", f"-DMODE_BIT={mode}", "-Ioverride", "-Iinclude", "-Ibuild"]
    flags += os.environ.get("CFLAGS", "").split()
    objects = []
    for source in sorted(Path("src").rglob("*.c")):
        output = Path("build", source.stem + ".o")
        if not output.exists() or output.stat().st_mtime < source.stat().st_mtime:
            subprocess.check_call([os.environ["CC"], *flags, "-c", source, "-o", output])
        objects.append(output)
    subprocess.check_call([os.environ["CC"], *objects, "-o", "build/parity"])
    members = {
        "data/scripts/parity": Path("build/parity").read_bytes(),
        "dist-info/METADATA": "Metadata-Version: 2.1\\nName: parity\\nVersion: 1.0\\n",
        "dist-info/WHEEL": "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n",
        "dist-info/RECORD": "",
    }
    members["dist-info/RECORD"] = "".join(f"parity-1.0.{name},,\\n" for name in members)
    wheel_name = "parity-1.0-py3-none-any.whl"
    with zipfile.ZipFile(Path(wheel_directory, wheel_name), "w") as wheel:
        for name, content in members.items():
            member = zipfile.ZipInfo("parity-1.0." + name)
            member.external_attr = 0o100755 << 16
            wheel.writestr(member, content)
    return wheel_name
"""


@dataclass(frozen=True)
class BuildSystem:
    """What differs between the kinds of project."""

    build_file: str
    files: dict[str, str]
    generator_line: str  # The line of `build_file` that causes generated.h to be written.
    build_keys: str
    test_keys: str


BUILD_SYSTEMS: dict[Kind, BuildSystem] = {
    "cmake": BuildSystem(
        build_file="CMakeLists.txt",
        files={"CMakeLists.txt": CMAKE_LISTS},
        generator_line="configure_file(options/generated.h.in generated.h)",
        build_keys='kind = "cmake"',
        test_keys="",
    ),
    "make": BuildSystem(
        build_file="Makefile",
        files={"Makefile": MAKEFILE},
        generator_line="src/core.o: generated.h",
        build_keys='kind = "command"\nrun = "make"\noutputs = { program = "parity" }',
        test_keys='run = "{program} data"',
    ),
    "cargo": BuildSystem(
        build_file="build.rs",
        files={
            "Cargo.toml": CARGO_MANIFEST,
            "Cargo.lock": 'version = 3\n\n[[package]]\nname = "parity"\nversion = "1.0.0"\n',
            "src/lib.rs": CARGO_LIBRARY,
            "build.rs": CARGO_BUILD_SCRIPT,
        },
        generator_line='fs::copy("options/generated.h.in"',
        build_keys='kind = "cargo"\nargs = ["--offline", "--locked"]',
        test_keys="",
    ),
    "wheel": BuildSystem(
        build_file="backend.py",
        files={"pyproject.toml": PYPROJECT, "backend.py": WHEEL_BACKEND},
        generator_line='shutil.copy("options/generated.h.in"',
        build_keys='kind = "wheel"\ntwine = false',
        test_keys='run = "parity data"',
    ),
}


def get_comment_prefix(kind: Kind) -> str:
    """Returns the text that disables a line of the kind's build file."""
    return "// " if kind == "cargo" else "# "


def create_project(kind: Kind, declares_inputs: bool) -> Project:
    """Returns a project that passes."""
    ignored = [*IGNORED_FILES, "*.o", "*.d", "/parity", "/generated.h", "/build", "__pycache__"]
    texts = {
        ".gitignore": "\n".join(ignored) + "\n",
        "README.md": "Revision 0\n",
        "src/core.c": CORE_SOURCE,
        "src/main.c": MAIN_SOURCE,
        "src/parts/part0.c": PART_SOURCE,
        "include/value.h": "#define VALUE_BIT 0\n",
        "override/unused.h": "",
        "variants/zero.h": "#define LINKED_BIT 0\n",
        "variants/one.h": "#define LINKED_BIT 1\n",
        "options/generated.h.in": "#define GENERATED_BIT 1\n",
        "options/build_mode": "",
        "data/input.txt": "DATA_BIT 0\n",
        "data/zero.txt": "DATA_BIT 0\n",
        "data/one.txt": "DATA_BIT 1\n",
        "data/test_mode": "",
        **BUILD_SYSTEMS[kind].files,
    }
    files = {path: File(text) for path, text in texts.items()}
    files["include/linked.h"] = File("../variants/zero.h", is_link=True)
    files["data/current"] = File("zero.txt", is_link=True)
    return Project(kind, declares_inputs, files)


def format_config(project: Project, test_names: tuple[str, ...]) -> str:
    """Returns cukiln.toml. The test named "reused" has `reuse = true`."""
    system = BUILD_SYSTEMS[project.kind]
    text = f'[changes]\nignore = ["*.md"]\n\n[build.app]\ncuda = false\n{system.build_keys}\n'
    if project.declares_inputs:
        inputs = ["src", "include", "override", "variants", "options", *system.files]
        text += f"inputs = {inputs}\n"
    for name in test_names:
        text += f'\n[test.{name}]\nbuild = "app"\ngpu = false\nfiles = ["data"]\n'
        text += f"reuse = {str(name == 'reused').lower()}\n{system.test_keys}\n"
    return text


BIT_PATTERN = re.compile(r"(?<=_BIT[ =])[01]")


def read_bit(project: Project, path: str) -> int:
    """Returns the first bit in the file at `path`, following a link; 0 if there is no file."""
    file = project.files.get(path)
    if file is None:
        return 0
    if file.is_link:
        is_sibling = not file.text.startswith("../")
        return read_bit(project, f"data/{file.text}" if is_sibling else file.text[3:])
    return int(BIT_PATTERN.findall(file.text)[0])


def find_value_header(project: Project) -> str | None:
    """Returns the value.h that the compiler finds, or None if the build must fail."""
    return next((path for path in VALUE_HEADERS if path in project.files), None)


def is_generator_enabled(project: Project) -> bool:
    system = BUILD_SYSTEMS[project.kind]
    disabled_line = get_comment_prefix(project.kind) + system.generator_line
    return disabled_line not in project.files[system.build_file].text


def predict_pass(project: Project) -> bool:
    """Returns whether a build from scratch gives a program that exits with 0."""
    value_header = find_value_header(project)
    if value_header is None:
        return False
    paths = [value_header, "src/core.c", "include/linked.h", "data/input.txt", "data/current"]
    paths += [BUILD_SYSTEMS[project.kind].build_file, *IGNORED_FILES]
    paths += [path for path in project.files if re.fullmatch(r"src/parts/.*\.c", path)]
    if is_generator_enabled(project):
        paths.append("options/generated.h.in")
    bit_count = sum(read_bit(project, path) for path in paths) + len(project.variables)
    bit_count += sum(project.files[path].is_executable for path in MODE_FILES)
    return bit_count % 2 == 0
