import os

import demo_bindings
import demo_core

MAJOR = int(os.environ["EXPECTED_MAJOR"])


def test_square():
    assert demo_core.built_with() == MAJOR
    assert demo_core.square(1.5) == 2.25


def test_a_kernel_from_this_major_runs():
    assert demo_bindings.run_kernel(os.environ["FATBIN"], "compiler_major") == MAJOR
