import os
import sys
import sysconfig

import demo_bindings
import demo_core

MAJOR = int(os.environ["EXPECTED_MAJOR"])


def test_the_merged_wheel_picks_the_installed_major():
    assert demo_core.built_with() == MAJOR
    assert f"cu{MAJOR}" in demo_core.__file__


def test_the_bindings_are_of_the_same_major():
    assert demo_bindings.built_with() == MAJOR


def test_the_test_binary_came_along():
    assert os.path.getsize(os.environ["FATBIN"]) > 0


def test_a_free_threaded_python_stays_so():
    gil = getattr(sys, "_is_gil_enabled", lambda: True)()
    assert gil != bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
