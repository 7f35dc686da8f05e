import os
import re
from pathlib import Path

from setuptools import Extension, setup

toolkit = Path(os.environ["CUDA_HOME"])
version = re.search(r"define CUDA_VERSION (\d+)", (toolkit / "include/cuda.h").read_text())
setup(
    version=f"{int(version[1]) // 1000}.0",
    ext_modules=[
        Extension(
            "demo_bindings._driver",
            ["demo_bindings/driver.c"],
            include_dirs=[str(toolkit / "include")],
        )
    ],
)
