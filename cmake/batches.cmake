# GCC spends a second on <format> and JSON in every file, even with precompiled headers: most of an
# unoptimised build, and a third of an optimised one. A batch pays that once. Each of its files is from
# another folder, and so in another namespace, where their private names cannot clash.
function(compile_in_batches target)
  get_target_property(sources ${target} SOURCES)
  # These define macros, or include the system's headers.
  list(FILTER sources EXCLUDE REGEX "/src/(base|platform)/")
  foreach(source IN LISTS sources)
    string(REGEX REPLACE ".*/src/([^/]+)/.*" "\\1" folder ${source})
    math(EXPR count_${folder} "0${count_${folder}} + 1")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${count_${folder}})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
