# One executable per folder, so that an edit relinks and reruns little.
find_package(GTest CONFIG REQUIRED)
include(GoogleTest)
add_compile_options(-O0)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp support/${this_system}/*.cpp)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC cukiln_core GTest::gmock GTest::gtest_main)
target_compile_definitions(test_support PUBLIC
  CUKILN_SOURCE_DIR="${PROJECT_SOURCE_DIR}" CUKILN_BINARY_DIR="${PROJECT_BINARY_DIR}"
  CUKILN_CMAKE="${CMAKE_COMMAND}" CUKILN_CXX="${CMAKE_CXX_COMPILER}")
if(CMAKE_CROSSCOMPILING)
  target_link_libraries(test_support PUBLIC standalone)
endif()
target_precompile_headers(test_support PRIVATE ${common_headers} <gmock/gmock.h> <gtest/gtest.h>)

file(GLOB folders RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS *)
foreach(folder IN LISTS folders)
  file(GLOB test_sources CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/${this_system}/*.cpp)
  if(test_sources AND NOT folder STREQUAL "support")
    add_executable(${folder}_tests ${test_sources})
    target_link_libraries(${folder}_tests PRIVATE test_support)
    if(NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
      target_precompile_headers(${folder}_tests REUSE_FROM test_support)
    endif()
    gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST TEST_PREFIX ${folder}.
      DISCOVERY_TIMEOUT 120 NO_PRETTY_VALUES PROPERTIES TIMEOUT 900 LABELS ${folder})

    # Small programs for the tests to run, each from one file.
    file(GLOB helper_sources CONFIGURE_DEPENDS ${folder}/helpers/*.cpp)
    foreach(source IN LISTS helper_sources)
      cmake_path(GET source STEM name)
      add_executable(helper_${name} ${source})
      target_link_libraries(helper_${name} PRIVATE standalone)
      set_target_properties(helper_${name} PROPERTIES OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY helpers)
      add_dependencies(${folder}_tests helper_${name})
    endforeach()
    include(${folder}/helpers.cmake OPTIONAL)
  endif()
endforeach()
