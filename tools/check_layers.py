"""Checks that includes under src/ point one way, and that only platform/ tests for the OS."""

import re
import sys
from pathlib import Path

# A folder may include itself and those before it.
LAYERS = [
    "base",
    "platform",
    "store",
    "cuda",
    "config",
    "plan",
    "job",
    "project",
    "toolkit",
    "compile",
    "build",
    "bundle",
    "test",
    "runner",
    "report",
    "changes",
    "engines",
    "init",
    "cli",
]
# These include nothing of ours, so base/ may use them too.
FOR_ALL = ["platform/os.h", "platform/interrupt.h", "platform/allocation.h"]


def faults(source: Path) -> list[str]:
    layer = source.parts[1]
    text = source.read_text()
    allowed = LAYERS[: LAYERS.index(layer) + 1] if layer in LAYERS else [layer]
    if layer == "test":  # test/ and runner/ are one layer.
        allowed.append("runner")
    found = [
        f"{source}: {layer}/ may not include {used}/"
        for header, used in re.findall(r'^#include "((\w+)/.*)"', text, re.MULTILINE)
        if used in LAYERS and used not in allowed and header not in FOR_ALL
    ]
    if layer != "platform" and re.search(r"^#if.*\b_WIN32\b", text, re.MULTILINE):
        found.append(f"{source}: only platform/ may test for the operating system")
    return found


if __name__ == "__main__":
    sources = [path for path in Path("src").glob("*/**/*") if path.suffix in (".h", ".cpp")]
    sys.exit("\n".join(fault for path in sorted(sources) for fault in faults(path)) or 0)
