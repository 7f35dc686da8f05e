#include "runner/gpus.h"

#include <array>
#include <future>
#include <thread>

#include "platform/cuda_driver.h"
#include "platform/interrupt.h"
#include "platform/process.h"

namespace cukiln::runner {
namespace {

using namespace std::chrono_literals;
using enum Gpus::State;

constexpr auto kPatience = 120s;  // Many GPUs with no persistence daemon take this long to wake.
constexpr std::uint32_t kMark = 0xC0FFEE;
constexpr const char* kKernel = R"(.version 6.0
.target sm_50
.address_size 64
.visible .entry cukiln_probe(.param .u64 word) {
  .reg .u64 %address;
  ld.param.u64 %address, [word];
  st.u32 [%address], 0xC0FFEE;
  ret;
})";

class Examiner {
 public:
  explicit Examiner(const platform::CudaDriver& driver) : driver_(driver) {}

  template <class... Arguments>
  void must(const char* function, Arguments... arguments) const {
    const int error = driver_.call(function, arguments...);
    if (error == 0) return;
    const char* text = "unknown error";
    driver_.call("cuGetErrorString", error, &text);
    throw Error(fmt("{} failed with error {} ({})", function, error, text));
  }

  [[nodiscard]] Device examine(int ordinal, bool launch) const {
    int handle = 0;
    must("cuDeviceGet", &handle, ordinal);
    std::array<char, 256> name{};
    must("cuDeviceGetName", name.data(), int{name.size() - 1}, handle);
    constexpr int kComputeMode = 20, kMajor = 75, kMinor = 76;
    Device device{.name = name.data(),
                  .sm = 10 * attribute(kMajor, handle) + attribute(kMinor, handle),
                  .exclusive = attribute(kComputeMode, handle) != 0};
    void* context = nullptr;
    must("cuDevicePrimaryCtxRetain", &context, handle);
    must("cuCtxSetCurrent", context);
    must("cuMemGetInfo_v2", &device.free_memory, &device.memory);
    if (write_and_read(launch) != kMark) throw Error(device.name + " returned wrong data");
    must("cuDevicePrimaryCtxRelease_v2", handle);
    return device;
  }

 private:
  [[nodiscard]] int attribute(int which, int handle) const {
    int value = 0;
    must("cuDeviceGetAttribute", &value, which, handle);
    return value;
  }

  [[nodiscard]] std::uint32_t write_and_read(bool launch) const {
    std::uint64_t word = 0;
    must("cuMemAlloc_v2", &word, sizeof kMark);
    if (launch) {
      void* module = nullptr;
      void* kernel = nullptr;
      must("cuModuleLoadData", &module, kKernel);
      must("cuModuleGetFunction", &kernel, module, "cukiln_probe");
      void* argument = &word;
      must("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, nullptr, &argument, nullptr);
    } else {
      must("cuMemsetD32_v2", word, kMark, std::size_t{1});
    }
    std::uint32_t value = 0;
    must("cuMemcpyDtoH_v2", &value, word, sizeof value);
    return value;
  }

  const platform::CudaDriver& driver_;
};

platform::Command helper() {
  platform::Environment env = platform::environment();
  env["CUDA_DEVICE_MAX_CONNECTIONS"] = "1";  // The helper's own context is then made sooner.
  return {.argv = {platform::own_executable(), "gpus", "--json"}, .env = env};
}

Gpus unusable(const platform::Outcome& outcome) {
  return {.state = kUnusable,
          .reason = outcome.timed_out ? "the driver did not answer"
                                      : "the driver ended its probe with status " +
                                            platform::status_text(outcome.status)};
}

/// Runs the helper for as long as this process lives.
class Holder {
 public:
  Holder() {
    auto answer = answer_.get_future();
    std::thread(&Holder::hold, this).detach();
    gpus = answer.wait_for(kPatience) == std::future_status::ready ? answer.get()
                                                                   : unusable({.timed_out = true});
  }

  Gpus gpus;

 private:
  void hold() {
    std::string text;
    bool answered = false;
    const auto give = [&](Gpus found) {
      if (!std::exchange(answered, true)) answer_.set_value(std::move(found));
    };
    try {
      platform::Command command = helper();
      command.argv.emplace_back("--hold");
      command.on_out = [&](std::string_view piece) {
        text += piece;
        if (text.ends_with("\n}\n")) give(parse_gpus(text));
      };
      give(unusable(platform::run(command)));
    } catch (const std::exception& error) {
      give({.state = kUnusable, .reason = error.what()});
    } catch (const platform::Interrupted&) {
      give({});
    }
  }

  std::promise<Gpus> answer_;
};

}  // namespace

const Gpus& probe_gpus() {
  // Never destroyed: the helper ends with this process, which need not wait for the driver.
  static const Holder* const holder = new Holder;
  platform::throw_if_interrupted();
  return holder->gpus;
}

Gpus probe_gpus_again() {
  platform::Command command = helper();
  command.timeout = kPatience;
  const platform::Outcome outcome = platform::run(command);
  return outcome.out.ends_with("\n}\n") ? parse_gpus(outcome.out) : unusable(outcome);
}

Gpus examine_gpus(bool launch) {
  const platform::CudaDriver driver;
  const Gpus::State if_unseen = platform::has_nvidia_device() ? kUnusable : kNone;
  if (!driver.error().empty()) {
    return {.state = if_unseen,
            .reason = if_unseen == kNone ? "no NVIDIA driver is installed" : driver.error()};
  }
  Gpus gpus{.driver = driver.version(), .library = driver.file()};
  const Examiner examiner(driver);
  try {
    constexpr int kStubLibrary = 34, kNoDevice = 100;
    const int error = driver.call("cuInit", 0);
    gpus.state = error == kStubLibrary || error == kNoDevice ? if_unseen : kUnusable;
    examiner.must("cuInit", 0);
    examiner.must("cuDriverGetVersion", &gpus.cuda);
    int count = 0;
    examiner.must("cuDeviceGetCount", &count);
    if (count == 0) return {.state = if_unseen, .reason = "the driver shows no device"};
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      gpus.devices.push_back(examiner.examine(ordinal, launch));
    }
    gpus.state = kUsable;
  } catch (const Error& error) {
    gpus.reason = error.what();
    if (platform::environment().contains("CUDA_VISIBLE_DEVICES")) {
      gpus.reason +=
          fmt(", with CUDA_VISIBLE_DEVICES=\"{}\"", platform::variable("CUDA_VISIBLE_DEVICES"));
    }
  }
  return gpus;
}

}  // namespace cukiln::runner
