cmake_minimum_required(VERSION 4.4)
project(tinyrt_cuda LANGUAGES CUDA)

add_library(tinyrt_cuda SHARED plugin.cu)
set_target_properties(tinyrt_cuda PROPERTIES WINDOWS_EXPORT_ALL_SYMBOLS ON)
