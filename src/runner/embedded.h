// The files of src/injection/, as cmake/injection.cmake puts them in the executable.
#pragma once
#include <string_view>

extern "C" const char cukiln_observer_library[], cukiln_observer_library_end[];
extern "C" const char cukiln_tracer_library[], cukiln_tracer_library_end[];
extern "C" const char cukiln_python_hooks[], cukiln_python_hooks_end[];

namespace cukiln::runner::embedded {

inline std::string_view observer() {
  return {cukiln_observer_library, cukiln_observer_library_end};
}
inline std::string_view tracer() { return {cukiln_tracer_library, cukiln_tracer_library_end}; }
inline std::string_view python_hooks() { return {cukiln_python_hooks, cukiln_python_hooks_end}; }

}  // namespace cukiln::runner::embedded
