cmake_minimum_required(VERSION 3.24)
project(field_native LANGUAGES CUDA)

add_library(field_native STATIC multiply.cu)
set_target_properties(field_native PROPERTIES POSITION_INDEPENDENT_CODE ON)
install(TARGETS field_native DESTINATION .)
