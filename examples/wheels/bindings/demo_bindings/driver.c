#include "demo_module.h"

#include <cuda.h>
#include <dlfcn.h>

// The driver is opened on first use, so the module imports where there is none.
#define SPELL(name) #name
#define CALL(function, ...)                                                              \
  do {                                                                                   \
    CUresult status = ((__typeof__(&function))dlsym(driver, SPELL(function)))(__VA_ARGS__); \
    if (status) return PyErr_Format(PyExc_RuntimeError, #function " gave %d", status);   \
  } while (0)

static PyObject* built_with(PyObject* self, PyObject* unused) {
  return PyLong_FromLong(CUDA_VERSION / 1000);
}

static PyObject* run_kernel(PyObject* self, PyObject* arguments) {
  const char *path, *name;
  if (!PyArg_ParseTuple(arguments, "ss", &path, &name)) return NULL;
  void* driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (!driver) return PyErr_Format(PyExc_RuntimeError, "%s", dlerror());
  CUcontext context;
  CUmodule module;
  CUfunction kernel;
  CUdeviceptr slot;
  void* parameters[] = {&slot};
  int result;
  CALL(cuInit, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, 0);
  CALL(cuCtxSetCurrent, context);
  CALL(cuModuleLoad, &module, path);
  CALL(cuModuleGetFunction, &kernel, module, name);
  CALL(cuMemAlloc, &slot, sizeof result);
  CALL(cuLaunchKernel, kernel, 1, 1, 1, 1, 1, 1, 0, NULL, parameters, NULL);
  CALL(cuMemcpyDtoH, &result, slot, sizeof result);
  CALL(cuMemFree, slot);
  CALL(cuModuleUnload, module);
  return PyLong_FromLong(result);
}

static PyMethodDef methods[] = {
    {"built_with", built_with, METH_NOARGS, "The CUDA major of the build."},
    {"run_kernel", run_kernel, METH_VARARGS, "The int that a kernel of a fatbin file writes."},
    {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_driver", NULL, -1, methods};

PyMODINIT_FUNC PyInit__driver(void) { return demo_create_module(&definition); }
