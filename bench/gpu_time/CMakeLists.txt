cmake_minimum_required(VERSION 4.4)
project(gpu_time CXX CUDA)
find_package(GTest REQUIRED)
include(GoogleTest)
enable_testing()

add_library(cases OBJECT cases.cc)
target_link_libraries(cases GTest::gtest_main)
add_library(program OBJECT program.cc)

# Twenty kernels, each in a whole-program test and in a GoogleTest program of five cases.
foreach(number RANGE 1 20)
  add_library(kernel${number} OBJECT kernel.cu)
  target_compile_definitions(kernel${number} PRIVATE FACTOR=${number})
  add_executable(program${number})
  target_link_libraries(program${number} program kernel${number})
  add_test(program.${number} program${number})
  add_executable(suite${number})
  target_link_libraries(suite${number} cases kernel${number})
  gtest_discover_tests(suite${number} TEST_PREFIX suite.${number}. TEST_FILTER "*/0:*/1:*/2:*/3:*/4"
    NO_PRETTY_VALUES)
endforeach()

gtest_discover_tests(suite1 TEST_PREFIX short. NO_PRETTY_VALUES)
foreach(number RANGE 2 5)
  add_test(long.${number} program${number} 1000000000)
endforeach()
