import pytest

from kernel_timer import cycles_in, spin


@pytest.mark.parametrize("microseconds", [10, 1000])
def test_the_kernel_spins_long_enough(microseconds):
    cycles = cycles_in(microseconds, 1500)
    assert spin(cycles) >= cycles
