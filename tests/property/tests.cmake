# A short slice of the property test. Each kind gets different edits from the same seed.
cmake_path(REPLACE_FILENAME CMAKE_COMMAND python OUTPUT_VARIABLE python)
add_custom_target(property_tests DEPENDS cukiln)
foreach(kind IN ITEMS cmake make cargo wheel)
  add_test(NAME property.${kind}
    COMMAND ${python} -B ${CMAKE_CURRENT_LIST_DIR}/edit_sequences.py $<TARGET_FILE:cukiln>
      --kinds ${kind} --steps 4 --cmake ${CMAKE_COMMAND} --wheelhouse wheelhouse)
  set_tests_properties(property.${kind} PROPERTIES TIMEOUT 900 LABELS property)
endforeach()
