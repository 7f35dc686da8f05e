target_link_libraries(helper_actor PRIVATE ${system_libraries})

# The Windows programs and DLLs that the tests run and bundle.
if(NOT WIN32)
  return()
endif()
set(programs ${CMAKE_CURRENT_LIST_DIR}/windows/programs)

foreach(name inner outer late)
  add_library(helper_${name} SHARED ${programs}/library.cc)
  target_compile_definitions(helper_${name} PRIVATE NAME=${name})
  target_link_libraries(helper_${name} PRIVATE -static)
endforeach()
target_compile_definitions(helper_outer PRIVATE NEXT=inner)
target_link_libraries(helper_outer PRIVATE helper_inner)

file(CONFIGURE OUTPUT late.def CONTENT "LIBRARY late.dll\nEXPORTS\nlate\n")
add_custom_command(OUTPUT late_loader.a COMMAND ${CMAKE_DLLTOOL} -d late.def -y late_loader.a)
add_executable(helper_user ${programs}/user.cc late_loader.a)
target_link_libraries(helper_user PRIVATE
  helper_outer ${CMAKE_CURRENT_BINARY_DIR}/late_loader.a GTest::gtest_main standalone)

add_executable(helper_vswhere ${programs}/vswhere.cc)
target_link_libraries(helper_vswhere PRIVATE standalone)

foreach(name inner outer late user vswhere)
  set_target_properties(helper_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY helpers)
  add_dependencies(platform_tests helper_${name})
endforeach()
