# What `cmake --install` puts in place. Release archives and wheels hold the same files.
install(TARGETS cukiln COMPONENT bin)
install(FILES LICENSE LICENSE.third-party DESTINATION share/licenses/cukiln COMPONENT share)

# install_output(FOLDER NAME ARG...) installs what `cukiln ARG...` prints. That is saved at build
# time, so that installing as root runs nothing and leaves the build tree alone.
function(install_output folder name)
  add_custom_command(TARGET cukiln POST_BUILD COMMAND cukiln ${ARGN} > ${name} VERBATIM)
  install(FILES ${PROJECT_BINARY_DIR}/${name} DESTINATION share/${folder} COMPONENT share)
endfunction()

if(NOT CMAKE_CROSSCOMPILING AND NOT CUKILN_SANITIZE)
  install_output(bash-completion/completions cukiln.bash completions bash)
  install_output(zsh/site-functions _cukiln completions zsh)
  install_output(fish/vendor_completions.d cukiln.fish completions fish)
  install_output(cukiln completions.ps1 completions powershell)
  install_output(cukiln cukiln.schema.json schema)
endif()
