"""Launches a kernel that spins, for a profiler to time. It needs the driver and nothing else."""

import ctypes
import sys

PTX = b"""
.version 7.0
.target sm_75
.address_size 64
.visible .entry spin(.param .u64 cycles_in, .param .u64 spent_out) {
  .reg .u64 cycles, out, start, spent;
  .reg .pred more;
  ld.param.u64 cycles, [cycles_in];
  ld.param.u64 out, [spent_out];
  mov.u64 start, %clock64;
again:
  mov.u64 spent, %clock64;
  sub.u64 spent, spent, start;
  setp.lt.u64 more, spent, cycles;
  @more bra again;
  st.global.u64 [out], spent;
  ret;
}
"""


def cycles_in(microseconds: float, megahertz: float) -> int:
    """The clock cycles in a span of time.

    >>> cycles_in(10, 1980)
    19800
    """
    return round(microseconds * megahertz)


def spin(cycles: int) -> int:
    """Keeps the GPU busy for at least that many cycles, and returns how many it was."""
    driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")

    def call(name, *arguments):
        if status := getattr(driver, name)(*arguments):
            raise RuntimeError(f"{name} gave {status}")

    context, module, kernel = (ctypes.c_void_p() for _ in range(3))
    wanted, slot, spent = ctypes.c_uint64(cycles), ctypes.c_uint64(), ctypes.c_uint64()
    size = ctypes.c_size_t(ctypes.sizeof(spent))
    parameters = (ctypes.c_void_p * 2)(ctypes.addressof(wanted), ctypes.addressof(slot))
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuModuleLoadData", ctypes.byref(module), PTX)
    call("cuModuleGetFunction", ctypes.byref(kernel), module, b"spin")
    call("cuMemAlloc_v2", ctypes.byref(slot), size)
    call("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)
    call("cuMemcpyDtoH_v2", ctypes.byref(spent), slot, size)
    call("cuMemFree_v2", slot)
    return spent.value
