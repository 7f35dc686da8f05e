"""Kernels for Python."""

from demo_core._native import built_with, square

__all__ = ["built_with", "square"]
