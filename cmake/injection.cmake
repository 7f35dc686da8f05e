# What cukiln loads into the tests that it runs: two libraries and a Python module. They travel
# inside the executable, where src/runner/embedded.h finds them.
set(injection_source ${PROJECT_SOURCE_DIR}/src/injection)

embed(python_hooks ${injection_source}/sitecustomize.py)
if(WIN32)
  file(CONFIGURE OUTPUT injection/empty CONTENT "")
  embed(observer_library ${PROJECT_BINARY_DIR}/injection/empty)
  embed(tracer_library ${PROJECT_BINARY_DIR}/injection/empty)
  return()
endif()

# The observer depends on the driver by this name, which is a link to the real one at run time.
file(CONFIGURE OUTPUT injection/empty.cpp CONTENT "")
add_library(cukiln-driver SHARED ${PROJECT_BINARY_DIR}/injection/empty.cpp)

foreach(name observer tracer)
  add_library(${name} MODULE ${injection_source}/${name}.cpp)
  target_include_directories(${name} PRIVATE src)
  # Unoptimised, the headers of libstdc++ call into that library, which these must not need.
  target_compile_options(${name} PRIVATE -O2 -fvisibility=hidden -fno-exceptions -fno-threadsafe-statics)
  target_link_libraries(${name} PRIVATE -s -static-libgcc -nostdlib++ -Wl,--no-undefined -pthread ${CMAKE_DL_LIBS})
  remove_rpath(${name})
endforeach()
target_sources(observer PRIVATE ${injection_source}/context_monitor.cpp)
target_link_libraries(observer PRIVATE -Wl,--no-as-needed cukiln-driver -Wl,--as-needed)
set_target_properties(cukiln-driver observer tracer PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY injection SKIP_BUILD_RPATH ON)

embed(observer_library ${PROJECT_BINARY_DIR}/injection/libobserver.so)
embed(tracer_library ${PROJECT_BINARY_DIR}/injection/libtracer.so)
add_dependencies(cukiln_core observer tracer)
