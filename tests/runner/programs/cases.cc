// GoogleTest cases made from the variable CASES, such as "ok crash ok". Each is named for what it
// does and its position: T.ok0, T.crash1. They reach the driver as the CUDA runtime does.
#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#ifdef _WIN32
#include <windows.h>
#define dlopen(name, mode) LoadLibraryA("nvcuda.dll")
#define dlsym(library, name) GetProcAddress(static_cast<HMODULE>(library), name)
#define pause() Sleep(INFINITE)
// As it ends in a program from Visual C++.
#define abort() (fflush(stdout), TerminateProcess(GetCurrentProcess(), 0xC0000409))
#else
#include <dlfcn.h>
#endif

namespace {

template <class... Arguments>
int cuda(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  if (driver == nullptr) return 0;
  int (*function)(Arguments...) = nullptr;
  reinterpret_cast<int (*)(const char*, void*)>(dlsym(driver, "cuGetProcAddress_v2"))(name, &function);
  return function(arguments...);
}

std::string variable(const char* name) { return getenv(name) != nullptr ? getenv(name) : "-"; }

int polluted = 0;

class Case : public testing::Test {
 public:
  explicit Case(std::string action) : action_(std::move(action)) {}

  void TestBody() override {
    const char* name = testing::UnitTest::GetInstance()->current_test_info()->name();
    std::ofstream(variable("LOG"), std::ios::app | std::ios::binary)
        << getpid() << ' ' << (getenv("NAMES") != nullptr ? "named" : name) << ' '
        << variable("CUDA_VISIBLE_DEVICES") << ' ' << variable("CUDA_DEVICE_MAX_CONNECTIONS") << '\n';
    if (action_ == "idle") return;
    if (action_ == "skip") GTEST_SKIP() << "no reason";
    if (action_ == "fail" || action_ == "unlisted") FAIL() << "planted failure";
    if (action_ == "crash") abort();
    if (action_ == "quit") exit(0);
    if (action_ == "hang") pause();
    if (action_ == "pollute") ++polluted;
    if (action_ == "victim") ASSERT_EQ(polluted, 0);
    if (action_ == "teardown") atexit([] { abort(); });
    if (action_ == "leak") atexit([] { _exit(1); });
    if (action_ == "stream") cuda("cuStreamCreate");
    if (action_ == "gauge") cuda("cuMemGetInfo");
    if (action_ == "busy" || action_ == "busyfail") {
      const std::string mark = variable("LOG") + ".busy";
      ASSERT_NE(access(mark.c_str(), F_OK), 0);
      std::ofstream(mark).put('x');
      usleep(50'000);
      std::remove(mark.c_str());
      ASSERT_EQ(action_, "busy");
    }
    if ((action_ == "flaky" || action_ == "gauge") && access((variable("LOG") + ".tried").c_str(), F_OK) != 0) {
      std::ofstream(variable("LOG") + ".tried").put('x');
      FAIL() << "first try";
    }
    std::uint64_t address = 0;
    if (action_ == "big") ASSERT_EQ(cuda("cuMemAlloc", &address, std::size_t{6} << 30), 0);
    if (action_ == "big" || action_ == "slow") usleep(300'000);
    if (action_ == "unsynchronized" || action_ == "reset" || (action_ == "faultifpolluted" && polluted > 0)) {
      cuda("cuLaunchKernel", "fault");
      if (action_ == "reset") cuda("cuDevicePrimaryCtxReset", 0);
      return;
    }
    if (action_ == "reject") {
      cuda("cuMemsetD8");
      cuda("cuLaunchKernel", "reject");
      return;
    }
    for (const char* style : {"fast", "threadsafe"}) {
      if (action_ != "death") break;
      testing::FLAGS_gtest_death_test_style = style;
      EXPECT_DEATH((cuda("cuLaunchKernel", "fault"), cuda("cuCtxSynchronize"), abort()), "");
    }
    const bool faults = action_ == "fault" || action_ == "expectfault";
    cuda("cuLaunchKernel", faults ? "fault" : "kernel");
    ASSERT_EQ(cuda("cuCtxSynchronize"), action_ == "expectfault" ? 700 : 0);
  }

 private:
  std::string action_;
};

/// AROUND is "skip" or "fail".
class Around : public testing::Environment {
  void SetUp() override {
    if (variable("AROUND") == "skip") GTEST_SKIP() << "no GPU";
  }
  void TearDown() override { EXPECT_NE(variable("AROUND"), "fail"); }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  std::istringstream actions(variable("CASES"));
  testing::AddGlobalTestEnvironment(new Around);
  int position = 0;
  for (std::string action; actions >> action;) {
    if (action == "unlisted" && testing::FLAGS_gtest_list_tests) continue;
    testing::RegisterTest("T", (action + std::to_string(position++)).c_str(), nullptr, nullptr,
                          __FILE__, __LINE__, [=] { return new Case(action); });
  }
  // NAMES has further cases, separated by `|`. A case fails if `!` precedes its name.
  std::istringstream names(getenv("NAMES") != nullptr ? getenv("NAMES") : "");
  for (std::string name; std::getline(names, name, '|');) {
    const bool fails = name[0] == '!';
    testing::RegisterTest("T", name.substr(fails).c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [=] { return new Case(fails ? "fail" : "idle"); });
  }
  return RUN_ALL_TESTS();
}
