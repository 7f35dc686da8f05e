extern "C" __global__ void compiler_major(int* major) { *major = __CUDACC_VER_MAJOR__; }
