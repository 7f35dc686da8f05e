"""What the GPU benchmarks share: they build on one machine, and may run on another."""

import argparse
import json
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parent.parent


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--cukiln", type=Path, default=ROOT / "build/cukiln")
    options.add_argument(
        "--bundles",
        type=Path,
        default=ROOT / "build/bench",
        help="the folder for bundles; those that are there already are not built again",
    )
    options.add_argument("--build-only", action="store_true", help="stop before the GPU is needed")
    return options


def build(cukiln: Path, project: str, bundles: list[Path], edit: Callable[[Path], None]) -> None:
    """Builds a copy of a project once for each bundle, with `edit` applied between builds."""
    if all(bundle.exists() for bundle in bundles):
        return
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(ROOT / "bench" / project, Path(scratch) / project))
        for bundle in bundles:
            subprocess.run([cukiln, "build", "-C", copy], check=True)
            bundle.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(next((copy / ".cukiln/bundles").glob("*.tar.zst")), bundle)
            edit(copy)


def unpack(bundle: Path, folder: Path) -> Any:
    """Returns the manifest, with real paths."""
    folder.mkdir(parents=True)
    subprocess.run(["cmake", "-E", "tar", "xf", bundle], cwd=folder, check=True)
    text = (folder / "manifest.json").read_text()
    return json.loads(text.replace("@CUKILN_BUNDLE@", str(folder)))


def results(folder: Path) -> list[Any]:
    """Those of the `cukiln test` runs in a folder."""
    return [json.loads(file.read_text()) for file in (folder / ".cukiln/results").glob("*.json")]
