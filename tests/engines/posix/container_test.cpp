// A runner's container, with a mock engine and a mock driver.
#include "pipeline/project.h"
#include "platform/build_host.h"

namespace cukiln::testing {
namespace {

// Records its arguments and the mode of the work directory, and runs the test with no driver.
constexpr const char* kMockEngine = R"sh(#!/bin/sh
[ "$1" = --version ] && exec echo "$ENGINE_VERSION"
echo "$*" > "$ENGINE_LOG"
for argument; do
  case $argument in
    *:/cukiln/cukiln:ro) program=${argument%%:*} ;;
    *.tar.zst:ro) archive=${argument%%:*} ;;
    *:/cukiln/work) work=${argument%%:*} ;;
  esac
done
stat -c 'mode %a' "$work/.cukiln/results" >> "$ENGINE_LOG"
cd "$work" && CUDA_VISIBLE_DEVICES= LD_LIBRARY_PATH= exec "$program" test "$archive"
)sh";

class ContainerEngine : public ::testing::Test, public Sandbox {
 protected:
  void SetUp() override {
    // Only these directories, so that a real engine in /usr/bin cannot be found.
    for (const char* name : {"echo", "sh", "stat", "true"}) {
      fs::create_directories(programs_);
      fs::create_symlink(*platform::find_program(name), programs_ / name);
    }
    env["PATH"] = programs_;
    env["ENGINE_LOG"] = home() / "engine.log";
    env.erase("CUDA_VISIBLE_DEVICES");
    env.erase("SLURM_JOB_ID");
  }

  void install_engine(const std::string& name, const std::string& version) {
    write_script(programs_ / name, kMockEngine);
    env["ENGINE_VERSION"] = version;
  }

  platform::Outcome run_with_options(const std::string& options) {
    write("cukiln.toml", fmt("[test.unit]\ngpu = 'box'\nrun = 'true'\n[check.lint]\nrun = 'true'\n"
                             "[runner.box.container]\nimage = 'image:1'\noptions = '{}'\n",
                             options));
    return cukiln({"run", "--here"});
  }

  std::string get_engine_arguments(const std::string& options) {
    run_with_options(options);
    return read_file(home() / "engine.log");
  }

  fs::path programs_ = home() / "bin";
};

TEST_F(ContainerEngine, PodmanGetsCdiDevicesUnderEitherName) {
  for (const char* name : {"podman", "docker"}) {
    install_engine(name, "podman version 4.9.3");
    const std::pair<const char*, const char*> translations[] = {
        {"", "= --device nvidia.com/gpu=all --volume"},
        {"--gpus=2", "= --device nvidia.com/gpu=0 --device nvidia.com/gpu=1 --volume"},
        {"--gpus \"device=1,3\"", "= --device nvidia.com/gpu=1 --device nvidia.com/gpu=3 --volume"},
        {"--device nvidia.com/gpu=0", "= --device nvidia.com/gpu=0 --volume"}};
    for (const auto& [options, expected] : translations)
      EXPECT_THAT(get_engine_arguments(options), HasSubstr(expected)) << name;
  }
}

TEST_F(ContainerEngine, AnyImageGetsTheVisibleDevicesAndAWritableDirectory) {
  install_engine("docker", "Docker version 28.0.1");
  EXPECT_THAT(get_engine_arguments(""),
              AllOf(HasSubstr("--entrypoint= --gpus all"), HasSubstr("mode 777"),
                    Not(HasSubstr("CUDA_VISIBLE_DEVICES"))));
  env["CUDA_VISIBLE_DEVICES"] = "1";
  EXPECT_THAT(get_engine_arguments(""), HasSubstr("--env CUDA_VISIBLE_DEVICES=1 "));
  EXPECT_THAT(get_engine_arguments("--gpus device=3"), Not(HasSubstr("CUDA_VISIBLE_DEVICES")));
  env["SLURM_JOB_ID"] = "7";
  write_script(programs_ / "nvidia-smi", "#!/bin/sh\necho GPU-first; echo GPU-second\n");
  EXPECT_THAT(get_engine_arguments(""), HasSubstr("--env CUDA_VISIBLE_DEVICES=GPU-second "));
}

TEST_F(ContainerEngine, NoGpuInTheContainerIsBrokenOnlyOnAHostWithADriver) {
  install_engine("podman", "podman version 4.9.3");
  if (!platform::has_gpu_driver()) {
    EXPECT_THAT(run_with_options(""), ExitsSaying(0, "1 left for another machine"));
  }
  fs::create_directories(home() / "driver");
  platform::output_of({.argv = {"g++", source_dir() / "tests/runner/programs/driver.cc", "-shared",
                                "-fPIC", "-o", home() / "driver/libcuda.so.1"}});
  env["LD_LIBRARY_PATH"] = home() / "driver";
  env["FAKE_GPUS"] = "1";
  env["FAKE_MODEL"] = "Mock H100";
  EXPECT_THAT(run_with_options(""),
              ExitsSaying(3, "podman found no GPU in a container of image:1"));
}

TEST_F(ContainerEngine, DoctorDoesNotAcceptApptainerForARunner) {
  install_engine("apptainer", "apptainer version 1.4");
  run_with_options("");
  const platform::Outcome outcome = cukiln({"doctor"});
  EXPECT_THAT(outcome.out + outcome.err, HasSubstr("its runner has a container"));
}

}  // namespace
}  // namespace cukiln::testing
