"""Builds the tinyrt wheel and its CUDA plugin."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--cuda-home", type=Path, required=True)
parser.add_argument("--archs", required=True)
parser.add_argument("--build-dir", type=Path, required=True)
options = parser.parse_args()

source = Path(__file__).parent
native = options.build_dir / "native"
package = shutil.copytree(source / "python", options.build_dir / "python", dirs_exist_ok=True)
settings = [
    "-DCMAKE_BUILD_TYPE=Release",
    f"-DCMAKE_CUDA_COMPILER={shutil.which('nvcc', path=options.cuda_home / 'bin')}",
    f"-DCMAKE_CUDA_ARCHITECTURES={options.archs}",
]
for command in (
    ["cmake", "-G", "Ninja", "-S", source / "native", "-B", native, *settings],
    ["cmake", "--build", native],
    [sys.executable, "-m", "pip", "wheel", "-q", "-w", options.build_dir / "dist", package],
):
    subprocess.run(command, check=True)
