// For packages that build on this one.
#pragma once
#include <Python.h>

// Makes a module that does not turn the GIL back on in a free-threaded Python.
static inline PyObject* demo_create_module(PyModuleDef* definition) {
  PyObject* module = PyModule_Create(definition);
#ifdef Py_GIL_DISABLED
  if (module) PyUnstable_Module_SetGIL(module, Py_MOD_GIL_NOT_USED);
#endif
  return module;
}
