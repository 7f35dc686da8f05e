// A planted fault for each way in which a GPU test can fail, between cases that are sound.
#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>
#include <thread>

__global__ void fill(int* to) { to[threadIdx.x] = 1; }
__global__ void overrun(int* to) { to[threadIdx.x + 32] = 1; }
__global__ void copy(int* to, const int* from) { *to = *from; }
__global__ void never_launched(int* to) { *to = 2; }
__global__ void trap() { __trap(); }

__global__ void race(int* to) {
  __shared__ int shared[64];
  shared[threadIdx.x] = 1;
  to[threadIdx.x % 32] = shared[63 - threadIdx.x];
}

__global__ void diverge(int* to) {
  if (threadIdx.x < 17) __syncwarp(0xffff);
  *to = 1;
}

__global__ void spin(int* to, int rounds) {
  for (int round = 0; round < rounds; ++round) atomicAdd(to, 1);
}

namespace {

int* words() {
  int* memory = nullptr;
  cudaMalloc(&memory, 32 * sizeof(int));
  return memory;
}

void sound() {
  fill<<<1, 32>>>(words());
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}

/// Runs a kernel whose fault shows only under a sanitizer.
void unchecked(void (*kernel)(int*), int threads) {
  kernel<<<1, threads>>>(words());
  cudaDeviceSynchronize();
}

void hold_most_memory() {
  std::size_t free = 0, total = 0;
  cudaMemGetInfo(&free, &total);
  void* memory = nullptr;
  ASSERT_EQ(cudaMalloc(&memory, total / 10 * 6), cudaSuccess);
  sleep(1);
  sound();
}

/// Submits a kernel that faults only after the host code of its case has returned.
void launch_delayed_fault(cudaStream_t stream) {
  spin<<<1, 1, 0, stream>>>(words(), 1 << 22);
  fill<<<1, 1, 0, stream>>>(nullptr);
}

void trap_and_abort() {
  trap<<<1, 1>>>();
  if (cudaDeviceSynchronize() != cudaSuccess) abort();
}

bool polluted = false;

}  // namespace

TEST(Sound, First) { sound(); }
TEST(Tool, Memcheck) { unchecked(overrun, 2); }
TEST(Tool, Racecheck) { unchecked(race, 64); }
TEST(Tool, Synccheck) { unchecked(diverge, 32); }
TEST(Tool, Initcheck) {
  copy<<<1, 1>>>(words(), words());
  cudaDeviceSynchronize();
}
TEST(Blame, Sticky) {
  fill<<<1, 1>>>(nullptr);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}
TEST(Blame, AfterSticky) { sound(); }
TEST(Blame, MeantSticky) {
  fill<<<1, 1>>>(nullptr);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}
TEST(Blame, AfterMeantSticky) { sound(); }
TEST(Blame, Crash) { abort(); }
TEST(Blame, Quit) { exit(0); }
TEST(Order, Pollutes) { polluted = true; }
TEST(Order, Victim) { ASSERT_FALSE(polluted); }
TEST(Hang, Kernel) {
  spin<<<1, 32>>>(words(), 1 << 29);
  cudaDeviceSynchronize();
}
TEST(Flaky, Once) {
  const bool tried = std::ifstream("tried").good();
  std::ofstream("tried").put('x');
  ASSERT_TRUE(tried);
}
TEST(Late, Crash) {
  atexit(abort);
  sound();
}
TEST(Idle, OnlyAContext) { cudaFree(words()); }
TEST(Idle, Skips) { GTEST_SKIP(); }
TEST(Memory, One) { hold_most_memory(); }
TEST(Memory, Two) { hold_most_memory(); }
TEST(Streams, Two) {
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);
  ASSERT_EQ(getenv("CUDA_DEVICE_MAX_CONNECTIONS"), nullptr);
  sound();
}
TEST(Timed, Spin) {
  for (int i = 0; i < 5; ++i) spin<<<1, 1>>>(words(), getenv("SLOWER") != nullptr ? 26000 : 20000);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
}
TEST(Lost, TrapUnchecked) {
  trap<<<1, 1>>>();
  cudaDeviceSynchronize();
}
TEST(Lost, NeverSynchronized) { launch_delayed_fault(nullptr); }
TEST(Lost, InnocentHostCode) {}
TEST(Lost, InnocentKernel) { sound(); }
TEST(Lost, NonBlockingStream) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  launch_delayed_fault(stream);
}
TEST(Lost, OtherThread) { std::thread(launch_delayed_fault, cudaStreamPerThread).join(); }
TEST(Lost, BeforeReset) {
  launch_delayed_fault(nullptr);
  cudaDeviceReset();
}
TEST(TrapDeathTest, Forked) { EXPECT_DEATH(trap_and_abort(), ""); }
TEST(TrapDeathTest, Executed) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  sound();
  EXPECT_DEATH(trap_and_abort(), "");
}
TEST(Rejected, TooManyThreads) {
  cudaMemset(words(), 0, 4);
  fill<<<1, 2048>>>(words());
}
TEST(Correct, Reset) {
  fill<<<1, 32>>>(words());
  ASSERT_EQ(cudaDeviceReset(), cudaSuccess);
  sound();
}
TEST(Correct, Fork) {
  fill<<<1, 32>>>(words());
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) exit(0);
  int status = -1;
  waitpid(child, &status, 0);
  ASSERT_EQ(status, 0);
}
TEST(Correct, GraphCapture) {
  int* memory = words();
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  fill<<<1, 32, 0, cudaStreamPerThread>>>(memory);
  ASSERT_EQ(cudaStreamEndCapture(cudaStreamPerThread, &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&executable, graph), cudaSuccess);
  ASSERT_EQ(cudaGraphLaunch(executable, cudaStreamPerThread), cudaSuccess);
}
TEST(Correct, NeverSynchronized) { fill<<<1, 32>>>(words()); }
TEST(Persistent, RunsAtExit) { spin<<<1024, 1024>>>(words(), 1 << 30); }
TEST(Transfer, Memset2D) { ASSERT_EQ(cudaMemset2D(words(), 32, 0, 8, 2), cudaSuccess); }
TEST(Sound, Last) { sound(); }
