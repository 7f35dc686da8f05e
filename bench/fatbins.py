"""Times `inspect` against cuobjdump, and checks that the two list the same images."""

import argparse
import json
import re
import subprocess
from collections import Counter
from pathlib import Path

from bench.timing import CUKILN, install_toolkit, medians


def output(command: list[str]) -> str:
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./dev bench fatbins", description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="by default, cuBLAS from conda-forge")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args(argv)
    root = install_toolkit("13.2", "cuobjdump", *([] if options.files else ["cublas"]))
    met = True
    for file in options.files or [root / "lib64" / f"libcublas{lt}.so" for lt in ("", "Lt")]:
        peer = [str(root / "bin" / "cuobjdump"), "--list-elf", "--list-ptx", str(file)]
        ours = [str(CUKILN), "inspect", "--json", str(file)]
        # cuobjdump leaves out the suffix `f`, and at times `a`.
        theirs = Counter(re.findall(r"(sm_\d+)[af]?\.(cubin|ptx)$", output(peer), re.MULTILINE))
        listed = Counter(
            (image["arch"].rstrip("af"), image["kind"])
            for image in json.loads(output(ours))["images"]
            if image["kind"] != "lto"
        )
        slow, fast = medians([peer, ours], options.runs)
        print(
            f"{file.name}: {listed.total()} images, {'the same' if listed == theirs else 'OTHERS'} "
            f"in cuobjdump; cuobjdump {slow * 1000:.1f} ms, cukiln {fast * 1000:.1f} ms: "
            f"{slow / fast:.1f}x (target 2x)"
        )
        met = met and listed == theirs and slow / fast >= 2
    return 0 if met else 1
