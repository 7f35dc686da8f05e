# Cross-compiles for 64-bit Windows with mingw-w64, from what ./dev put under .dev/win-64.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
file(REAL_PATH ${CMAKE_CURRENT_LIST_DIR}/../../.dev/win-64 environment)
set(CMAKE_C_COMPILER ${environment}/bin/x86_64-w64-mingw32-gcc)
set(CMAKE_CXX_COMPILER ${environment}/bin/x86_64-w64-mingw32-g++)
set(CMAKE_RC_COMPILER ${environment}/bin/x86_64-w64-mingw32-windres)
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_CURRENT_LIST_DIR}/../../tools/targets/emulate.sh win-64)
include(${CMAKE_CURRENT_LIST_DIR}/libraries_only.cmake)
