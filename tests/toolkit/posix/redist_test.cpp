// The redist source, the store, the lock and the remote cache, against mirror.py.
#include "base/parallel.h"
#include "config/table.h"
#include "toolkit/catalogues.h"
#include "toolkit/mirror.h"
#include "toolkit/pin.h"

namespace cukiln::testing {
namespace {

constexpr std::string_view kProject =
    "[matrix]\ncuda = 12.8\n[toolkit]\nsource = 'redist'\n"
    "[build.b]\nkind = 'command'\nrun = 'true'\n";

TEST_F(Redist, FindsVersionsAndComponentsAcrossRenames) {
  struct Case {
    const char* why;
    Strings arguments;
    const char* file;
    const char* content;
  };
  const Case cases[] = {
      {"the newest update", {"12.8"}, "bin/nvcc", "V12.8.93"},
      {"an exact update", {"12.8.0"}, "bin/nvcc", "V12.8.61"},
      {"nvcc's own number", {"12.8.61"}, "bin/nvcc", "V12.8.61"},
      {"a major alone", {"13"}, "bin/nvcc", "V13.4.59"},
      {"newer than the tables", {"14.1"}, "bin/nvcc", "V14.1.30"},
      {"nvcc links from lib64", {"12.8"}, "lib64/libcudart.so", ""},
      {"split off in 13", {"13.0"}, "nvvm/bin/cicc", ""},
      {"renamed in 13.3, and moved in 13", {"13.4"}, "include/cccl/cuda/version", ""},
      {"any source's name", {"12.8", "--component", "libcublas-dev"}, "include/cublas_v2.h", ""},
      {"the last cuDNN for it", {"12.8", "--component", "cudnn"}, "include/cudnn.h", "14.0 for 12"},
      {"a given cuDNN", {"13.0", "--component", "cudnn@9.14"}, "include/cudnn.h", "14.0 for 13"},
      {"ncu from another release", {"12.8", "--component", "ncu@2026.2"}, "bin/ncu", "2026.2.1"},
      {"Arm servers", {"12.8", "--platform", "linux-aarch64"}, "bin/nvcc", "V12.8.93"},
      {"zip", {"13.4", "--platform", "win-arm64"}, "bin/nvcc.exe", "V13.4.59"},
  };
  for (const Case& c : cases) {
    EXPECT_THAT(read_if_present(install(box, c.arguments) / c.file),
                ::testing::Optional(HasSubstr(c.content)))
        << c.why;
  }
}

TEST_F(Redist, SaysWhatCannotBeHad) {
  const std::pair<Strings, const char*> cases[] = {
      {{"12.7"}, "there is no CUDA 12.7"},
      {{"13.0", "--platform", "win-arm64"}, "starts at CUDA 13.4"},
      {{"13.0", "--platform", "linux-aarch64"}, "lists no such archive"},
      {{"12.8", "--component", "cufft"}, "there is no cufft"},
      {{"12.8", "--component", "cublass"}, "did you mean `cublas`"},
      {{"12.8", "--component", "ncu@2025.2"}, "there is no ncu 2025.2"},
      {{"11.3", "--platform", "win-64"}, "unpacks to over 200 times its size"},
  };
  for (const auto& [arguments, message] : cases) {
    const platform::Outcome outcome = try_install(box, arguments);
    EXPECT_NE(outcome.status, 0);
    EXPECT_THAT(outcome.err, HasSubstr(message));
  }
  EXPECT_TRUE(store_is_empty());
}

TEST_F(Redist, AWarmStoreAsksNothingAndAFurtherComponentOnlyItself) {
  const fs::path root = install(box, {"12.8"});
  requests();
  EXPECT_EQ(install(box, {"12.8"}), root);
  EXPECT_EQ(requests(), "");
  install(box, {"12.8", "--component", "cublas"});
  EXPECT_THAT(requests(), AllOf(HasSubstr("libcublas-linux"), Not(HasSubstr("cuda_nvcc-linux"))));
}

TEST_F(Redist, RetriesResumesAndFollowsRedirects) {
  fault("cut");
  install(box, {"12.8"});
  EXPECT_THAT(requests(), HasSubstr("12.8.93-archive.tar.xz bytes="));
  fault("cut no-range");
  install(box, {"12.8.0"});
  fault("busy redirect");
  EXPECT_THAT(read_file(install(box, {"13.0"}) / "bin/nvcc"), HasSubstr("V13.0.88"));
}

TEST_F(Redist, ShowsNothingWithTheWrongDigest) {
  fault("corrupt");
  const platform::Outcome outcome = try_install(box, {"12.8"});
  EXPECT_EQ(outcome.status, 3);
  EXPECT_THAT(outcome.err, HasSubstr("wrong SHA-256"));
  EXPECT_TRUE(store_is_empty());
  EXPECT_THAT(expand_glob(box.home(), "toolkits/.packages/*"), ::testing::IsEmpty());
  fault("");
  install(box, {"12.8"});
}

TEST_F(Redist, AnArchiveStaysInItsFolder) {
  for (const char* version : {"11.1", "11.2"}) {
    EXPECT_EQ(try_install(box, {version}).status, 3) << version;
  }
  EXPECT_TRUE(store_is_empty());
  EXPECT_THAT(expand_glob(box.home().parent_path(), "**/escaped"), ::testing::IsEmpty());
  EXPECT_FALSE(fs::exists(folder.path() / "cuda_runtime.h"));
}

TEST_F(Redist, TheNextRunCompletesAKilledOne) {
  fault("stall");
  box.run({"sh", "-c",
           fmt("{} toolkit install 12.8 --source redist & "
               "until find {} -size +5k | grep -q downloads/; do sleep 0.05; done; kill -9 $!",
               shell_quote(executable().string()), shell_quote(box.home().string()))});
  EXPECT_TRUE(store_is_empty());
  fault("");
  EXPECT_TRUE(fs::exists(install(box, {"12.8"}) / "bin/bulk"));
  EXPECT_THAT(requests(), HasSubstr("12.8.93-archive.tar.xz bytes="));
  EXPECT_THAT(expand_glob(box.home(), "toolkits/.staging/*/*"), ::testing::IsEmpty());
}

TEST_F(Redist, ProcessesThatInstallAtOnceDownloadOnce) {
  std::vector<fs::path> roots(4);
  parallel_for(4, 4, [&](std::size_t index) { roots[index] = install(box, {"12.8"}); });
  EXPECT_THAT(roots, ::testing::Each(roots[0]));
  const std::string log = requests();
  EXPECT_EQ(log.find("cuda_nvcc-linux"), log.rfind("cuda_nvcc-linux"));
}

TEST_F(Redist, MendsADamagedRootAndRemovesAllOfOne) {
  const fs::path root = install(box, {"12.8"});
  fs::remove(root / "bin/bulk");
  EXPECT_TRUE(fs::exists(install(box, {"12.8"}) / "bin/bulk"));
  fs::permissions(root / "bin/nvcc", fs::perms::owner_read);
  EXPECT_EQ(box.run({"test", "-x", install(box, {"12.8"}) / "bin/nvcc"}).status, 0);
  EXPECT_THAT(box.cukiln({"toolkit", "list"}).out, HasSubstr(root.string()));
  EXPECT_EQ(box.cukiln({"toolkit", "remove", "12.8"}).status, 0);
  EXPECT_TRUE(store_is_empty());
  EXPECT_THAT(expand_glob(box.home(), "toolkits/.packages/*"), ::testing::IsEmpty());
  EXPECT_EQ(box.cukiln({"toolkit", "remove", "12.8"}).status, 1);
}

TEST_F(Redist, UsesAProxyAndKeepsPasswordsOutOfErrors) {
  box.env["CUKILN_REDIST_URL"] = "http://me:hunter2@127.0.0.1:1/cuda/redist/";
  box.env["http_proxy"] = "http://user:secret@" + address;
  install(box, {"12.8"});
  EXPECT_THAT(requests(), AllOf(HasSubstr("http://127.0.0.1:1/cuda"), HasSubstr("Basic ")));
  box.env["NO_PROXY"] = "localhost, 127.0.0.1";
  EXPECT_THAT(try_install(box, {"13.0"}).err,
              AllOf(HasSubstr("cannot GET"), Not(HasSubstr("hunter2"))));
  EXPECT_EQ(requests(), "");
}

TEST_F(Redist, TheLockPinsAndLockedRefusesDrift) {
  box.write("cukiln.toml", kProject);
  EXPECT_THAT(try_install(box, {"12.8", "--locked"}).err, HasSubstr("does not pin CUDA 12.8"));
  EXPECT_FALSE(fs::exists(box.dir() / "cukiln.lock"));

  // A lock from the time when 12.8.0 was the newest.
  install(box, {"12.8.0"});
  const std::string old = replace_all(box.read("cukiln.lock"), "\"12.8.0\"", "\"12.8\"");
  EXPECT_THAT(old, Not(HasSubstr("127.0.0.1")));
  Sandbox other;
  point_at_mirror(other);
  other.write("cukiln.toml", kProject);
  other.write("cukiln.lock", old);
  requests();
  EXPECT_THAT(read_file(install(other, {"12.8", "--locked"}) / "bin/nvcc"), HasSubstr("V12.8.61"));
  EXPECT_THAT(requests(), Not(HasSubstr(".json")));
  EXPECT_NE(try_install(other, {"12.8", "--locked", "--component", "cublas"}).status, 0);
  EXPECT_EQ(other.cukiln({"toolkit", "lock"}).status, 0);
  EXPECT_EQ(other.read("cukiln.lock"), old);
  EXPECT_EQ(other.cukiln({"toolkit", "lock", "--update"}).status, 0);
  EXPECT_THAT(other.read("cukiln.lock"), AllOf(HasSubstr("12.8.93"), Not(HasSubstr("12.8.61"))));
}

TEST_F(Redist, LockingCoversOtherPlatformsAndTheToolsOfModes) {
  box.write("cukiln.toml", std::string(kProject) +
                               "include = { platform = 'linux-aarch64' }\n"
                               "[test.t]\nbuild = 'b'\nmodes = 'cupti'\n");
  EXPECT_EQ(box.cukiln({"toolkit", "lock", "--update"}).status, 0);
  EXPECT_THAT(box.read("cukiln.lock"),
              AllOf(HasSubstr("cuda_nvcc-linux-sbsa"), HasSubstr("cuda_cupti-linux-sbsa")));
  EXPECT_THAT(requests(), Not(HasSubstr(".tar.xz")));
}

TEST_F(Redist, ToolkitsTravelThroughTheRemoteCache) {
  const TempDir remote;
  box.env["CUKILN_REMOTE"] = remote.path();
  install(box, {"13.0"});
  const auto install_elsewhere = [&] {
    Sandbox other;
    point_at_mirror(other);
    other.env["CUKILN_REMOTE"] = remote.path();
    requests();
    const fs::path root = install(other, {"13.0"});
    EXPECT_THAT(other.run({root / "bin/nvcc"}).out, HasSubstr("V13.0.88"));
    EXPECT_TRUE(fs::exists(root / "lib64/libcudart.so"));
    return requests();
  };
  EXPECT_EQ(install_elsewhere(), "");
  for (const fs::path& file : expand_glob(remote.path(), "**")) {
    if (fs::is_regular_file(file) && fs::file_size(file) > 10'000) fs::resize_file(file, 5'000);
  }
  EXPECT_THAT(install_elsewhere(), HasSubstr("cuda_nvcc-linux")) << "damage is a miss";
  EXPECT_EQ(install_elsewhere(), "") << "and is repaired";
}

TEST_F(Redist, ARootThatTheRemoteRefusesIsNotPackedForEveryJob) {
  const TempDir remote;
  const std::string name = install(box, {"13.0"}).filename();
  fs::create_directories(remote.path() / "main/toolkits" / sha256("root " + name));
  box.env["CUKILN_REMOTE"] = remote.path();
  EXPECT_THAT(try_install(box, {"13.0"}).err, HasSubstr("was not uploaded"));
  EXPECT_EQ(try_install(box, {"13.0"}).err, "");
}

TEST_F(Redist, ARemoteAddressThatCannotWorkIsRefusedWithoutItsSecret) {
  box.env["AWS_ENDPOINT_URL"] = "http://" + address;
  for (const std::string& remote :
       Strings{"s3://", "s3://key:hunter2@bucket", fmt("http://{}/c?sig=hunter2", address)}) {
    box.env["CUKILN_REMOTE"] = remote;
    const platform::Outcome outcome = try_install(box, {"13.0"});
    EXPECT_EQ(outcome.status, 2) << remote;
    EXPECT_THAT(outcome.err, Not(HasSubstr("hunter2")));
  }
}

TEST_F(Redist, InstallsAToolAtItsOwnVersion) {
  const platform::Outcome outcome = box.cukiln(
      {"exec", "--cuda", "12.8", "--source", "redist", "--tool", "ncu@2026.2", "--", "ncu"});
  EXPECT_EQ(outcome.out, "Version 2026.2.1.5\n") << outcome;
}

TEST(Catalogues, AWheelWithARangeComesInTheVersionOfItsRelease) {
  const config::Variables right = {{"nvidia-cublas", "13.1.0.3.*"},
                                   {"nvidia-nvjitlink", "13.0.88.*"}};
  EXPECT_THAT(toolkit::parse_wheel_versions(
                  "Name: cuda-toolkit\r\n"
                  "Requires-Dist: nvidia_cublas (==13.1.0.3.*) ; extra == 'cublas'\r\n"
                  "Requires-Dist: nvidia-nvjitlink<14,>=13.0.88; extra == 'nvjitlink'\r\n"),
              ::testing::ElementsAreArray(right));
}

TEST(Lock, OpensFormatOneAndRefusesWhatItCannotTrust) {
  const std::string sample = read_file(source_dir() / "tests/toolkit/format-1.lock");
  const auto pins = toolkit::parse_pins(replace_all(sample, "\n", "\r\n"), "lock");
  EXPECT_EQ(pins.at(0).packages.at(0).version, "12.8.93");
  EXPECT_EQ(toolkit::format_pins(pins), sample);
  for (const auto& [from, to] : config::Variables{
           {"format = 1", "format = 2"}, {"0011", "../."}, {"cuda/cuda_nvcc", "cuda/.."}}) {
    EXPECT_THROW(toolkit::parse_pins(replace_all(sample, from, to), "lock"), Error) << to;
  }
}

}  // namespace
}  // namespace cukiln::testing
