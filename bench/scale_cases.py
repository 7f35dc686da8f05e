"""The inputs of `./dev bench scale`. Each case makes its own, and yields the commands to time.

A case's docstring gives its usual size, which `factor` multiplies.
"""

import base64
import hashlib
import json
import os
import random
import subprocess
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from bench.scale_results import write_results
from bench.timing import CUKILN, install_toolkit
from bench.toolkit import manifest_entry, serve
from bench.workloads import git

TOOLS = Path(__file__).parent.parent / ".dev" / "env"


@dataclass
class Step:
    title: str
    argv: list[str]
    status: int = 0
    streams: bool = False


Case = Callable[[Path, int], Iterator[Step]]


def cukiln(words: str, title: str = "", status: int = 0, streams: bool = False) -> Step:
    return Step(title or words, [str(CUKILN), *words.split()], status, streams)


def megabytes(count: int) -> Iterator[bytes]:
    """They compress to half, as GPU libraries do, and none repeats."""
    dice = random.Random(1)
    for _ in range(count):
        yield dice.randbytes(500_000) + bytes(500_000)


def write_megabytes(file: Path, count: int) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("wb") as stream:
        stream.writelines(megabytes(count))


def matrix(project: Path, factor: int) -> Iterator[Step]:
    """250 jobs, with results for 10,000 tests"""
    write_results(project, 250 * factor, 10_000 * factor)
    yield cukiln("plan --json")
    yield cukiln("gate --junit ../junit.xml", "gate --junit", status=1)
    yield cukiln("report")
    yield cukiln("doctor")


def jobs(project: Path, factor: int) -> Iterator[Step]:
    """250 jobs that do nothing"""
    parts = json.dumps([f"p{number}" for number in range(125 * factor)])
    (project / "cukiln.toml").write_text(
        f"[build.a]\nkind = 'command'\ncuda = false\naxes.part = {parts}\nrun = 'true'\n"
        "[test.a]\nbuild = 'a'\ngpu = false\nrun = 'true'\n"
    )
    yield cukiln("run")


def sources(project: Path, factor: int) -> Iterator[Step]:
    """a checkout of 10,000 files"""
    for number in range(10_000 * factor):
        folder = project / f"part{number // 100}"
        folder.mkdir(exist_ok=True)
        (folder / f"k{number}.cu").write_text(f"// {number}\n" * 200)
    (project / "CMakeLists.txt").write_text("project(large CUDA)\n")
    (project / "cukiln.toml").write_text("[check.lint]\nrun = 'true'\n")
    for command in (["init", "-q"], ["add", "."], ["-c", "gc.auto=0", "commit", "-qm", "Start"]):
        git(project, *command)
    yield cukiln("init --print")
    yield cukiln("run", "run, one check")
    yield cukiln("gate")
    yield cukiln("plan --since HEAD")


def cache(project: Path, factor: int) -> Iterator[Step]:
    """1,000 small C compiles, beside 2 GB in 20,000 other entries"""
    home = Path(os.environ["CUKILN_HOME"])
    for number in range(20_000 * factor):
        key = hashlib.sha256(str(number).encode()).hexdigest()
        entry = home / "cache" / "entries" / key[:2] / key[2:]
        entry.parent.mkdir(parents=True, exist_ok=True)
        with entry.open("wb") as stream:
            os.posix_fallocate(stream.fileno(), 0, 100_000)
    for number in range(1000 * factor):
        (project / f"{number}.c").write_text(f"int f(void) {{ return {number}; }}\n")
    os.environ["CUKILN_CACHE_SIZE"] = f"{2 * factor}G"
    compile_all = ["sh", "-c", 'ls | grep c$ | xargs -n1 -P"$(nproc)" "$0" gcc -c', str(CUKILN)]
    yield cukiln("cache trim", "cache trim, counting")
    yield Step("compiles, all misses", compile_all)
    yield Step("compiles, all hits", compile_all)
    for command in ("stats", "explain", "verify"):
        yield cukiln(f"cache {command}")
    os.environ["CUKILN_CACHE_SIZE"] = f"{factor}G"
    yield cukiln("cache trim", "cache trim, to half")


def tests(project: Path, factor: int) -> Iterator[Step]:
    """10,000 GoogleTest cases in ten programs, each case a CTest test"""
    count = 1000 * factor
    (project / "cases.cpp").write_text(
        "#include <gtest/gtest.h>\nusing Sum = testing::TestWithParam<int>;\n"
        "TEST_P(Sum, Holds) { EXPECT_GE(GetParam(), 0); }\n"
        f"INSTANTIATE_TEST_SUITE_P(All, Sum, testing::Range(0, {count}));\n"
    )
    (project / "CMakeLists.txt").write_text("""cmake_minimum_required(VERSION 3.20)
project(many CXX)
enable_testing()
find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
add_library(cases OBJECT cases.cpp)
target_link_libraries(cases GTest::gtest_main)
foreach(number RANGE 9)
  add_executable(t${number})
  target_link_libraries(t${number} cases)
  gtest_discover_tests(t${number} TEST_PREFIX t${number}. NO_PRETTY_VALUES DISCOVERY_TIMEOUT 99)
endforeach()
""")
    arguments = [
        f"-DCMAKE_PREFIX_PATH={TOOLS}",
        f"-DCMAKE_CXX_COMPILER={TOOLS}/bin/x86_64-conda-linux-gnu-g++",
    ]
    (project / "cukiln.toml").write_text(
        f"[build.a]\nkind = 'cmake'\ncuda = false\nargs = {json.dumps(arguments)}\n"
        "[test.a]\nbuild = 'a'\ngpu = false\n"
    )
    subprocess.run([CUKILN, "build"], cwd=project, check=True, capture_output=True)
    yield Step(
        "ctest's listing, alone",
        ["sh", "-c", "ctest --test-dir .cukiln/build/* --show-only=json-v1"],
    )
    yield cukiln("build", "build, nothing changed")
    (bundle,) = project.glob(".cukiln/bundles/*.tar.zst")
    yield cukiln(f"test {bundle} --junit ../junit.xml", "test --junit")


def bundle(project: Path, factor: int) -> Iterator[Step]:
    """500 MB in five files"""
    for number in range(5):
        write_megabytes(project.parent / "data" / f"{number}.bin", 100 * factor)
    (project / "cukiln.toml").write_text(
        "[build.a]\nkind = 'command'\ncuda = false\nrun = 'mv ../data {build_dir} || true'\n"
        "outputs.data = 'data'\n[test.a]\nbuild = 'a'\ngpu = false\nrun = 'ls {data}'\n"
    )
    yield cukiln("build", streams=True)
    yield cukiln("build", "build, nothing changed", streams=True)
    (file,) = project.glob(".cukiln/bundles/*.tar.zst")
    yield cukiln(f"inspect {file}", "inspect", streams=True)
    yield cukiln(f"test {file}", "test", streams=True)
    yield cukiln(f"unpack {file} opened", "unpack", streams=True)


def download(project: Path, factor: int) -> Iterator[Step]:
    """a toolkit with a library of 200 MB"""
    root = install_toolkit("12.8")
    write_megabytes(project / "top" / "lib" / "libcublas.so", 200 * factor)
    archive = project / "libcublas.tar.xz"
    subprocess.run(["tar", "-I", "xz -0 -T0", "-cf", archive, "top"], cwd=project, check=True)
    manifest = {"libcublas": manifest_entry(archive, "12.8")}
    for name, files in {
        "cuda_nvcc": ["bin/nvcc", "bin/nvcc.profile"],
        "cuda_cudart": ["targets/x86_64-linux/include/cuda_runtime.h"],
        "cuda_cccl": ["targets/x86_64-linux/include/nv"],
    }.items():
        archive = project / f"{name}.tar.xz"
        rename = r"--transform=s,^\(targets/[^/]*/\)\?,top/,"
        subprocess.run(["tar", rename, "-chaf", archive, *files], cwd=root, check=True)
        manifest[name] = manifest_entry(archive, "12.8")
    (project / "redistrib_12.8.0.json").write_text(json.dumps(manifest))
    os.environ["CUKILN_REDIST_URL"] = serve(project)
    install = "toolkit install 12.8 --source redist --component cublas"
    yield cukiln(install, "toolkit install", streams=True)
    yield cukiln(install, "toolkit install, warm")
    yield cukiln("toolkit remove 12.8", "toolkit remove")


def wheels(project: Path, factor: int) -> Iterator[Step]:
    """two wheels of 200 MB"""
    names = [f"pkg-1.0-py3-none-any.cu{major}.whl" for major in (12, 13)]
    for name in names:
        members = {
            "pkg/__init__.py": iter([name.encode()]),
            "pkg/native.so": megabytes(200 * factor),
            "pkg-1.0.dist-info/METADATA": iter(
                [b"Metadata-Version: 2.1\nName: pkg\nVersion: 1.0\n"]
            ),
            "pkg-1.0.dist-info/WHEEL": iter([b"Wheel-Version: 1.0\nTag: py3-none-any\n"]),
        }
        record = "pkg-1.0.dist-info/RECORD,,\n"
        with zipfile.ZipFile(project / name, "w") as wheel:
            for member, pieces in members.items():
                digest = hashlib.sha256()
                with wheel.open(member, "w", force_zip64=True) as stream:
                    for piece in pieces:
                        digest.update(piece)
                        stream.write(piece)
                text = base64.urlsafe_b64encode(digest.digest()).decode().rstrip("=")
                record += f"{member},sha256={text},{wheel.getinfo(member).file_size}\n"
            wheel.writestr("pkg-1.0.dist-info/RECORD", record)
    yield cukiln(f"wheel merge {' '.join(names)} -o merged", "wheel merge", streams=True)
    yield Step("cat of both, alone", ["sh", "-c", "cat *.whl > both"])


CASES: dict[str, Case] = {
    case.__name__: case for case in (matrix, jobs, sources, cache, tests, bundle, download, wheels)
}
