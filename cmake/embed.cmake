# embed(SYMBOL FILE) defines cukiln_SYMBOL and cukiln_SYMBOL_end around the bytes of FILE.
function(embed symbol file)
  set(source ${PROJECT_BINARY_DIR}/embedded/${symbol}.cpp)
  set(section .rodata)
  if(WIN32)
    set(section [[.rdata,"dr"]])
  endif()
  file(CONFIGURE OUTPUT ${source} CONTENT [[
// This puts the file in the depfile. A compiler cache does not see what .incbin reads.
#if __has_embed("@file@")
#endif
asm(R"(.section @section@
.globl cukiln_@symbol@, cukiln_@symbol@_end
cukiln_@symbol@: .incbin "@file@"
cukiln_@symbol@_end: .text)");
]] @ONLY)
  set_source_files_properties(${source} PROPERTIES OBJECT_DEPENDS ${file} SKIP_PRECOMPILE_HEADERS ON)
  target_sources(cukiln_core PRIVATE ${source})
endfunction()
