"""Python cases that reach the GPU through the driver alone."""

import ctypes
import unittest


def fill(address: int | None = None, *, synchronize: bool = True) -> object:
    driver = ctypes.CDLL("libcuda.so.1")
    context, word = ctypes.c_void_p(), ctypes.c_uint64()
    driver.cuInit(0)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxSetCurrent(context)
    driver.cuMemAlloc_v2(ctypes.byref(word), ctypes.c_size_t(4))
    if address is None:
        return driver.cuMemsetD32_v2(word, 1, ctypes.c_size_t(1)) or driver.cuCtxSynchronize()
    module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    code = f""".version 6.0\n.target sm_50\n.address_size 64
        .visible .entry k() {{ .reg .u64 %a; mov.u64 %a, {address}; st.u32 [%a], 1; ret; }}"""
    driver.cuModuleLoadData(ctypes.byref(module), code.encode())
    driver.cuModuleGetFunction(ctypes.byref(kernel), module, b"k")
    driver.cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, None, None, None)
    return driver.cuCtxSynchronize() if synchronize else 0


class Driver(unittest.TestCase):
    def test_1_faults(self) -> None:
        self.assertEqual(fill(address=0), 0)

    def test_2_unchecked(self) -> None:
        self.assertEqual(fill(address=0, synchronize=False), 0)

    def test_3_sound(self) -> None:
        self.assertEqual(fill(), 0)
