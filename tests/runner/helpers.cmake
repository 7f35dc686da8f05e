add_dependencies(runner_tests helper_actor)

# On Linux the tests compile these themselves, with the machine's own compiler and libraries.
if(WIN32)
  add_executable(helper_cases ${CMAKE_CURRENT_LIST_DIR}/programs/cases.cc)
  target_link_libraries(helper_cases PRIVATE GTest::gtest standalone)
  add_library(helper_driver SHARED ${CMAKE_CURRENT_LIST_DIR}/programs/driver.cc)
  target_link_libraries(helper_driver PRIVATE -static)
  foreach(name cases driver)
    target_compile_options(helper_${name} PRIVATE -w)
    set_target_properties(helper_${name} PROPERTIES
      PREFIX "" OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY helpers)
    add_dependencies(runner_tests helper_${name})
  endforeach()
endif()
