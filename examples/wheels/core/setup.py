import os
from pathlib import Path

import demo_bindings
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildWithKernels(build_ext):
    def build_extension(self, extension):
        Path(self.build_temp).mkdir(parents=True, exist_ok=True)
        kernels = f"{self.build_temp}/square.o"
        archs = os.environ.get("CUKILN_GENCODE", "").split()
        self.spawn(["nvcc", *archs, "-Xcompiler=-fPIC", "-c", "demo_core/square.cu", "-o", kernels])
        extension.extra_objects = [kernels]
        super().build_extension(extension)


native = Extension(
    "demo_core._native",
    ["demo_core/native.c"],
    include_dirs=demo_bindings.__path__,
    library_dirs=[f"{os.environ['CUDA_HOME']}/lib64"],
    libraries=["cudart", "stdc++"],
)
setup(ext_modules=[native], cmdclass={"build_ext": BuildWithKernels})
