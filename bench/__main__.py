"""Runs a benchmark: `./dev bench [NAME] [ARGS]`. Each is a module here with a `main`."""

import importlib
import sys
from pathlib import Path


def main() -> int:
    names = sorted(
        path.stem
        for path in Path(__file__).parent.glob("[a-z]*.py")
        if "\ndef main(" in path.read_text()
    )
    arguments = sys.argv[1:]
    name = arguments.pop(0) if arguments and arguments[0] in names else "replay"
    if sys.argv[1:] in (["-h"], ["--help"]):
        print(f"./dev bench [{'|'.join(names)}] [ARGS]; the default is replay.\n")
    status: int = importlib.import_module(f"bench.{name}").main(arguments)
    return status


sys.exit(main())
