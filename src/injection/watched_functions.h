// The driver functions that the observer wraps.
//
//   X(name, version suffix, role)
//   S(name, version suffix, suffix of its variant for the per-thread default stream, role)
#pragma once

#define WATCHED(X, S)                                    \
  S(cuLaunchKernel, , _ptsz, kLaunch)                    \
  S(cuLaunchKernelEx, , _ptsz, kLaunch)                  \
  S(cuLaunchCooperativeKernel, , _ptsz, kLaunch)         \
  X(cuLaunch, , kLaunch)                                 \
  X(cuLaunchGrid, , kLaunch)                             \
  X(cuLaunchGridAsync, , kLaunch)                        \
  X(cuLaunchCooperativeKernelMultiDevice, , kLaunch)     \
  S(cuGraphLaunch, , _ptsz, kGraph)                      \
  S(cuMemcpy, , _ptds, kTransfer)                        \
  S(cuMemcpyPeer, , _ptds, kTransfer)                    \
  S(cuMemcpy3DPeer, , _ptds, kTransfer)                  \
  S(cuMemcpyHtoD, _v2, _ptds, kTransfer)                 \
  S(cuMemcpyDtoH, _v2, _ptds, kTransfer)                 \
  S(cuMemcpyDtoD, _v2, _ptds, kTransfer)                 \
  S(cuMemcpyDtoA, _v2, _ptds, kTransfer)                 \
  S(cuMemcpyAtoD, _v2, _ptds, kTransfer)                 \
  S(cuMemcpyHtoA, _v2, _ptds, kTransfer)                 \
  S(cuMemcpyAtoH, _v2, _ptds, kTransfer)                 \
  S(cuMemcpyAtoA, _v2, _ptds, kTransfer)                 \
  S(cuMemcpy2D, _v2, _ptds, kTransfer)                   \
  S(cuMemcpy2DUnaligned, _v2, _ptds, kTransfer)          \
  S(cuMemcpy3D, _v2, _ptds, kTransfer)                   \
  S(cuMemsetD8, _v2, _ptds, kTransfer)                   \
  S(cuMemsetD16, _v2, _ptds, kTransfer)                  \
  S(cuMemsetD32, _v2, _ptds, kTransfer)                  \
  S(cuMemsetD2D8, _v2, _ptds, kTransfer)                 \
  S(cuMemsetD2D16, _v2, _ptds, kTransfer)                \
  S(cuMemsetD2D32, _v2, _ptds, kTransfer)                \
  S(cuMemcpyHtoDAsync, _v2, _ptsz, kTransfer)            \
  S(cuMemcpyDtoHAsync, _v2, _ptsz, kTransfer)            \
  S(cuMemcpyDtoDAsync, _v2, _ptsz, kTransfer)            \
  S(cuMemcpyHtoAAsync, _v2, _ptsz, kTransfer)            \
  S(cuMemcpyAtoHAsync, _v2, _ptsz, kTransfer)            \
  S(cuMemcpy2DAsync, _v2, _ptsz, kTransfer)              \
  S(cuMemcpy3DAsync, _v2, _ptsz, kTransfer)              \
  S(cuMemcpyBatchAsync, _v2, _ptsz, kTransfer)           \
  S(cuMemcpy3DBatchAsync, _v2, _ptsz, kTransfer)         \
  S(cuMemcpyAsync, , _ptsz, kTransfer)                   \
  S(cuMemcpyPeerAsync, , _ptsz, kTransfer)               \
  S(cuMemcpy3DPeerAsync, , _ptsz, kTransfer)             \
  S(cuMemcpyBatchAsync, , _ptsz, kTransfer)              \
  S(cuMemcpy3DBatchAsync, , _ptsz, kTransfer)            \
  S(cuMemcpyWithAttributesAsync, , _ptsz, kTransfer)     \
  S(cuMemcpy3DWithAttributesAsync, , _ptsz, kTransfer)   \
  S(cuMemsetD8Async, , _ptsz, kTransfer)                 \
  S(cuMemsetD16Async, , _ptsz, kTransfer)                \
  S(cuMemsetD32Async, , _ptsz, kTransfer)                \
  S(cuMemsetD2D8Async, , _ptsz, kTransfer)               \
  S(cuMemsetD2D16Async, , _ptsz, kTransfer)              \
  S(cuMemsetD2D32Async, , _ptsz, kTransfer)              \
  X(cuModuleLoad, , kLoad)                               \
  X(cuModuleLoadData, , kLoad)                           \
  X(cuModuleLoadDataEx, , kLoad)                         \
  X(cuModuleLoadFatBinary, , kLoad)                      \
  X(cuModuleGetFunction, , kLoad)                        \
  X(cuLibraryLoadData, , kLoad)                          \
  X(cuLibraryGetKernel, , kLoad)                         \
  X(cuLibraryGetModule, , kLoad)                         \
  X(cuKernelGetFunction, , kLoad)                        \
  X(cuMemAlloc, _v2, kAllocate)                          \
  S(cuMemAllocAsync, , _ptsz, kAllocate)                 \
  S(cuMemAllocFromPoolAsync, , _ptsz, kAllocate)         \
  X(cuMemCreate, , kAllocate)                            \
  X(cuMemFree, _v2, kFree)                               \
  S(cuMemFreeAsync, , _ptsz, kFree)                      \
  X(cuMemRelease, , kFree)                               \
  X(cuMemGetInfo, _v2, kGauge)                           \
  X(cuStreamCreate, , kStream)                           \
  X(cuStreamCreateWithPriority, , kStream)               \
  X(cuGreenCtxStreamCreate, , kStream)                   \
  S(cuStreamBeginCapture, _v2, _ptsz, kBeginCapture)     \
  S(cuStreamBeginCaptureToGraph, , _ptsz, kBeginCapture) \
  S(cuStreamEndCapture, , _ptsz, kEndCapture)            \
  X(cuDevicePrimaryCtxRetain, , kRetainContext)          \
  X(cuDevicePrimaryCtxRelease, , kReleaseContext)        \
  X(cuDevicePrimaryCtxReset, , kDestroyContext)          \
  X(cuCtxDestroy, , kDestroyContext)                     \
  X(cuDevicePrimaryCtxRelease, _v2, kReleaseContext)     \
  X(cuDevicePrimaryCtxReset, _v2, kDestroyContext)       \
  X(cuCtxDestroy, _v2, kDestroyContext)                  \
  X(cuGreenCtxDestroy, , kDestroyContext)                \
  X(cuCtxDetach, , kDestroyContext)                      \
  X(cuMemAllocPitch, _v2, kMayFail)                      \
  X(cuArray3DCreate, _v2, kMayFail)                      \
  X(cuCtxCreate, _v2, kMayFail)                          \
  X(cuMemAllocManaged, , kMayFail)                       \
  X(cuCtxSynchronize, , kMayFail)                        \
  X(cuEventSynchronize, , kMayFail)                      \
  S(cuStreamSynchronize, , _ptsz, kMayFail)              \
  X(cuGetProcAddress, , kLookUp)                         \
  X(cuGetProcAddress, _v2, kLookUp)
