# Cross-compiles for 64-bit Arm Linux, from what ./dev put under .dev/linux-aarch64.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../../.dev/linux-aarch64 environment)
set(CMAKE_C_COMPILER ${environment}/bin/aarch64-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${environment}/bin/aarch64-conda-linux-gnu-g++)
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/../../tools/targets/emulate.sh linux-aarch64)
include(${CMAKE_CURRENT_LIST_DIR}/libraries_only.cmake)
