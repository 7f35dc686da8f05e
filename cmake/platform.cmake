# What differs between Linux and Windows. Sources in a folder named ${other_system} are left out.
# An executable that links `standalone` runs where nothing but the system is installed.
add_library(standalone INTERFACE)

if(WIN32)
  set(this_system windows)
  set(other_system posix)
  add_compile_definitions(NOMINMAX WIN32_LEAN_AND_MEAN _WIN32_WINNT=0x0A00 LIBARCHIVE_STATIC LZMA_API_STATIC)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wa,-mbig-obj>)
  set(system_libraries stdc++exp ws2_32 crypt32 bcrypt psapi shell32 ole32 version uuid ntdll)

  enable_language(RC)
  file(CONFIGURE OUTPUT manifest.rc CONTENT "1 24 \"${CMAKE_CURRENT_LIST_DIR}/windows.manifest\"\n")
  set_source_files_properties(${PROJECT_BINARY_DIR}/manifest.rc PROPERTIES
    OBJECT_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/windows.manifest)
  add_library(manifest OBJECT ${PROJECT_BINARY_DIR}/manifest.rc)
  # The stack is as large as Linux's.
  target_link_libraries(standalone INTERFACE $<TARGET_OBJECTS:manifest> -static
    -Wl,--no-insert-timestamp,--stack,8388608)
else()
  set(this_system posix)
  set(other_system windows)
  add_compile_options(-ffunction-sections -fdata-sections)
  set(system_libraries ${CMAKE_DL_LIBS})
  target_link_libraries(standalone INTERFACE -static-libstdc++ -static-libgcc)
endif()

function(remove_rpath target)
  add_custom_command(TARGET ${target} POST_BUILD
    COMMAND ${CMAKE_COMMAND} -DFILE=$<TARGET_FILE:${target}> -P ${PROJECT_SOURCE_DIR}/cmake/remove_rpath.cmake)
endfunction()
