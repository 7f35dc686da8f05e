# Third-party code, all header-only or static, so that the executable needs only the system's own
# libraries. The packages' CMake targets are not used: they bring shared libraries.
add_library(cukiln_libraries INTERFACE)

find_path(LIBRARY_HEADERS nlohmann/json.hpp REQUIRED)
target_include_directories(cukiln_libraries SYSTEM INTERFACE ${LIBRARY_HEADERS})

foreach(name archive lzma zstd bz2 z xxhash ssl crypto)
  find_library(LIBRARY_${name} lib${name}.a REQUIRED)
  target_link_libraries(cukiln_libraries INTERFACE ${LIBRARY_${name}})
endforeach()

if(NOT WIN32)
  # libarchive's writer links only once unused sections are dropped.
  target_link_options(cukiln_libraries INTERFACE -Wl,--gc-sections,--as-needed)
endif()
target_link_libraries(cukiln_libraries INTERFACE -pthread ${system_libraries})
