# It links only in the tree that ./dev fuzz makes.
add_executable(fuzzer EXCLUDE_FROM_ALL fuzz/driver/main.cpp fuzz/parsers.cpp)
target_link_libraries(fuzzer PRIVATE test_support -fsanitize=fuzzer)
add_dependencies(fuzzer cukiln)
