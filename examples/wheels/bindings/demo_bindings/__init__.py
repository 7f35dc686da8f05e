"""The CUDA driver, from Python. Its major version is that of the toolkit which built it."""

from demo_bindings._driver import built_with, run_kernel

__all__ = ["built_with", "run_kernel"]
