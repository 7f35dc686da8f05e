cmake_minimum_required(VERSION 4.4)
project(saxpy LANGUAGES CXX CUDA)

# The newest standard that nvcc 12.0 takes. There are no modules to scan for.
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)

add_library(saxpy SHARED src/saxpy.cu src/sum.cu)
target_include_directories(saxpy PUBLIC include)

enable_testing()
find_package(GTest REQUIRED)
include(GoogleTest)

add_executable(saxpy_tests tests/saxpy_test.cpp)
target_link_libraries(saxpy_tests PRIVATE saxpy GTest::gtest_main)
gtest_discover_tests(saxpy_tests
  PROPERTIES ENVIRONMENT "SAXPY_CASES=${PROJECT_SOURCE_DIR}/tests/cases.txt")
