#!/usr/bin/env python3
"""The Linux half of the stand-in for cl.exe: clang in its cl mode, with MSVC's paths and habits.

$CL_CLANG is the clang to run.
"""

import os
import re
import subprocess
import sys
from pathlib import Path


def to_linux(text):
    drives = {"z": "", "c": os.environ["WINEPREFIX"] + "/drive_c"}
    return re.sub(r"(?i)([cz]):(?=/)", lambda on: drives[on[1].lower()], re.sub(r"\\+", "/", text))


def split(line):
    """As Microsoft's C library does, for backslashes that are not doubled before a quote."""
    words = re.findall(r'(?:\\"|"(?:\\"|[^"])*"|[^\s"])+', line)
    return [re.sub(r'\\"|"', lambda found: found[0][1:], word) for word in words]


def expand(words):
    for word in words:
        if word.startswith("@"):
            data = Path(to_linux(word[1:])).read_bytes()
            yield from split(data.decode("utf-16" if data.startswith(b"\xff\xfe") else "utf-8-sig"))
        else:
            yield word


def as_msvc_names_it(found):
    path = found[2].decode()
    if path.startswith("<"):
        return b""
    if path not in typed:
        path = "Z:" + os.path.abspath(path).replace("/", "\\")
    return b'#line %s "%s"' % (found[1], typed.get(path, path).replace("\\", "\\\\").encode())


exchange = to_linux(sys.argv[1])
folder, line, include = Path(exchange).read_text().split("\n")
os.chdir(to_linux(folder))
words = list(expand(split(line)[1:]))
sources = [
    word
    for before, word in zip(["", *words], words, strict=False)
    if re.search(r"^[^-].*\.(cu|cpp|c|ii)$", word) and before != "-FI"
]
typed = {to_linux(source): source for source in sources}
options = [word if "=" in word else to_linux(word) for word in words if word not in sources]
command = [os.environ["CL_CLANG"], "--driver-mode=cl", "-fms-compatibility-version=19.44", "-X"]
command += ["--no-default-config", "--target=x86_64-pc-windows-msvc", "-Brepro"]
command += ["-U__clang__", "-Wno-builtin-macro-redefined", "-Wno-unknown-pragmas"]
command += ["-Wno-unused-command-line-argument", "-Wno-ignored-attributes", *options]
command += [f"-I{to_linux(place)}" for place in include.split(";") if place]
run = subprocess.run([*command, "--", *typed], capture_output=True, check=False)
name = Path(next(iter(typed), "")).name.encode() + b"\n"
if "-E" in words:
    out, err = (
        re.sub(rb'(?m)^#(?:line)? (\d+) "(.*)".*', as_msvc_names_it, run.stdout),
        name + run.stderr,
    )
else:
    out, err = name + run.stdout + run.stderr, b""
for part, content in ("out", out), ("err", err):
    Path(f"{exchange}.{part}").write_bytes(content.replace(b"\n", b"\r\n"))
Path(f"{exchange}.done").write_text("2" if run.returncode else "0")
os.rename(f"{exchange}.done", f"{exchange}.status")
