# Only cukiln and its tests are instrumented: the injection libraries load into plain programs.
set(CUKILN_SANITIZE "" CACHE STRING "What to give -fsanitize=, such as address,undefined")
if(CUKILN_SANITIZE)
  # Warnings are left to GCC and clang-tidy.
  add_compile_options(-w)
  if(CUKILN_SANITIZE MATCHES fuzzer)
    add_compile_options(-O1)
  endif()
  target_compile_options(cukiln_libraries INTERFACE -fsanitize=${CUKILN_SANITIZE}
    -fno-sanitize-recover=all -fno-omit-frame-pointer -g1 -D_GLIBCXX_ASSERTIONS)
  target_link_options(cukiln_libraries INTERFACE -fsanitize=${CUKILN_SANITIZE})
  target_link_libraries(cukiln_libraries INTERFACE standalone)
endif()
