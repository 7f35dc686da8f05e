#include "demo_module.h"

int demo_built_with(void);
const char* demo_square(double* value);

static PyObject* built_with(PyObject* self, PyObject* unused) {
  return PyLong_FromLong(demo_built_with());
}

static PyObject* square(PyObject* self, PyObject* arguments) {
  double value;
  if (!PyArg_ParseTuple(arguments, "d", &value)) return NULL;
  const char* error = demo_square(&value);
  return error ? PyErr_Format(PyExc_RuntimeError, "%s", error) : PyFloat_FromDouble(value);
}

static PyMethodDef methods[] = {
    {"built_with", built_with, METH_NOARGS, "The CUDA major of the build."},
    {"square", square, METH_VARARGS, "Squares a number on the GPU."},
    {NULL}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_native", NULL, -1, methods};

PyMODINIT_FUNC PyInit__native(void) { return demo_create_module(&definition); }
