#include "toolkit/host_compiler.h"

#include <algorithm>

#include "base/pattern.h"
#include "platform/console.h"
#include "platform/mapped_file.h"
#include "platform/process.h"
#include "toolkit/layout.h"
#include "toolkit/provide.h"

namespace cukiln::toolkit {
namespace {

struct Family {
  std::string_view title;
  std::string c;
  std::string cxx;
};
const Family kGcc{"GCC", "gcc", "g++"};
const Family kClang{"Clang", "clang", "clang++"};
constexpr int kOldest = 7;

/// The newest that each release takes. Only for advice: a toolkit's own header decides.
struct Limits {
  std::string_view cuda;
  int gcc;
  int clang;
  int msvc;
};
constexpr Limits kLimits[] = {
    {"12.0", 12, 14, 1939}, {"12.1", 12, 15, 1939}, {"12.3", 12, 16, 1939}, {"12.4", 13, 17, 1949},
    {"12.6", 13, 18, 1949}, {"12.8", 14, 19, 1949}, {"13.0", 15, 20, 1949}, {"13.1", 15, 21, 1949},
    {"13.2", 15, 21, 1959}, {"13.4", 16, 22, 1959}};

std::string or_newer_cuda(int Limits::* family, int version) {
  const auto* fits = std::ranges::lower_bound(kLimits, version, {}, family);
  return fits == std::end(kLimits) ? "" : fmt(", or use CUDA {} or newer", fits->cuda);
}

/// The number after `test` in the first `#if` of crt/host_config.h that starts with `start`.
std::optional<int> limit_in_header(const fs::path& root, std::string_view start,
                                   std::string_view test) {
  const std::string header =
      read_if_present(target_dir(root) / "include/crt/host_config.h").value_or("");
  for (std::string_view line : lines(header)) {
    if (!line.starts_with(start) || !line.contains(test)) continue;
    line.remove_prefix(line.find(test) + test.size());
    return parse_number<int>(line.substr(0, line.find_first_of(" )")));
  }
  return std::nullopt;
}

std::optional<int> newest_for(const Family& family, const fs::path& root) {
  if (&family == &kGcc) return newest_gcc_for(root);
  return limit_in_header(root, "#if (__clang_major__", ">= ").transform([](int n) {
    return n - 1;
  });
}

std::optional<int> major_of(const fs::path& compiler, const Strings& options) {
  Strings argv = {compiler};
  argv.append_range(options);
  const platform::Outcome outcome = platform::run({.argv = argv});
  const auto version = cuda::Version::parse(outcome.out);
  if (!outcome.ok() || !version) return std::nullopt;
  return version->major();
}

std::optional<int> major_of(const Family& family, const std::optional<fs::path>& compiler) {
  if (!compiler) return std::nullopt;
  return &family == &kGcc ? gcc_major(*compiler) : major_of(*compiler, {"-dumpversion"});
}

fs::path get_c_compiler(const Family& family, const fs::path& cxx) {
  return cxx.parent_path() / replace_all(cxx.filename().string(), family.cxx, family.c);
}

/// nvcc, CMake and the cc crate each look for the compiler under one of these names.
fs::path under_plain_names(const Family& family, const fs::path& cxx, bool as_default,
                           const fs::path& project) {
  const fs::path c = get_c_compiler(family, cxx);
  std::map<std::string, fs::path> links = {{family.cxx, cxx}, {family.c, c}};
  if (as_default) links.insert({{"g++", cxx}, {"c++", cxx}, {"gcc", c}, {"cc", c}});
  return folder_of_links(links, project) / family.cxx;
}

fs::path install(const Family& family, int major, const std::string& platform) {
  // Which compiler a machine lacks is its own affair, so the project's lock does not pin it.
  const Request context{.platform = platform};
  const bool gcc = &family == &kGcc;
  const std::string package = gcc ? "gxx_" + platform : "clangxx";
  const std::string cpu = platform == "linux-64" ? "x86_64" : "aarch64";
  return provide(tool_spec(fmt("{}@{}", package, major), context), context).root / "bin" /
         (gcc ? cpu + "-conda-linux-gnu-g++" : "clang++");
}

std::string too_new(const Family& family, int present, int newest, const Toolkit& toolkit) {
  return fmt("{0} {1} is too new for CUDA {2}, which takes {0} {3} or older", family.title, present,
             toolkit.version, newest);
}

/// Nothing if `usual` fits.
std::optional<fs::path> find_older(const Family& family, const std::optional<fs::path>& usual,
                                   const Toolkit& toolkit) {
  const auto newest = newest_for(family, toolkit.root);
  const auto present = newest ? major_of(family, usual) : std::nullopt;
  if (!present || *present <= *newest) return std::nullopt;
  for (int major = *newest; major >= kOldest; --major) {
    auto older = platform::find_program(fmt("{}-{}", family.cxx, major));
    if (major_of(family, older) == major) return older;
  }
  try {
    return install(family, *newest, toolkit.platform);
  } catch (const Error& error) {
    throw Error(
        {.message = too_new(family, *present, *newest, toolkit),
         .cause = fmt("there is no older {} on PATH, and {}", family.cxx, error.what()),
         .hint = fmt("install {}-{}{}", family.cxx, *newest,
                     or_newer_cuda(&family == &kGcc ? &Limits::gcc : &Limits::clang, *present))});
  }
}

/// A compiler that the user named stays, since they may pass -allow-unsupported-compiler too.
void warn_if_too_new(const std::string& chosen, const Toolkit& toolkit) {
  const Family& family = fs::path(chosen).filename().native().contains("clang") ? kClang : kGcc;
  const auto newest = newest_for(family, toolkit.root);
  const auto present = major_of(family, platform::find_program(chosen));
  if (newest && present > newest) {
    console::status("Warning", fmt("{}: {}", chosen, too_new(family, *present, *newest, toolkit)),
                    console::Tone::kWarning);
  }
}

/// Whether an outer cukiln, or `toolkit env`, set this value of CUDAHOSTCXX or NVCC_CCBIN.
bool is_own_choice(const std::string& compiler) { return compiler.contains("/.links/"); }

void choose_gcc(Toolkit& toolkit, const fs::path& default_gcc, const Request& request) {
  const auto older = find_older(kGcc, default_gcc, toolkit);
  if (!older) return;
  // From a directory, nvcc compiles with `gcc` and links with `g++`. The default g++ must link,
  // since host-only objects need its newer libstdc++.
  const auto linker = platform::find_program(kGcc.cxx);
  if (linker && !request.replace_gcc) {
    toolkit.host_compiler =
        folder_of_links({{kGcc.c, get_c_compiler(kGcc, *older)}, {kGcc.cxx, *linker}},
                        request.project) /
        kGcc.cxx;
  }
  // NVCC_PREPEND_FLAGS is split at spaces.
  toolkit.replaces_default_compiler =
      toolkit.host_compiler.empty() || toolkit.host_compiler.native().contains(' ');
  if (toolkit.replaces_default_compiler) {
    toolkit.host_compiler = under_plain_names(kGcc, *older, true, request.project);
  }
  toolkit.compiler_note = fmt(
      "CUDA {} does not accept the default gcc ({}): {}", toolkit.version, default_gcc.string(),
      toolkit.replaces_default_compiler
          ? fmt("{} replaces gcc and g++ for all code, including host-only code", older->string())
          : fmt("nvcc compiles with {}, and host-only code keeps the default", older->string()));
}

void choose_on_linux(Toolkit& toolkit, const Request& request) {
  std::string chosen;
  for (const std::string& name : {request.host_compiler, platform::variable("CUDAHOSTCXX"),
                                  platform::variable("NVCC_CCBIN")}) {
    if (chosen.empty() && !is_own_choice(name)) chosen = name;
  }
  const bool any_clang = chosen == kClang.cxx || chosen == kClang.c;
  if (!chosen.empty() && !any_clang) return warn_if_too_new(chosen, toolkit);
  if (const auto gcc = any_clang ? std::nullopt : platform::find_program("gcc")) {
    return choose_gcc(toolkit, *gcc, request);
  }
  // Unless it is told otherwise, nvcc runs `gcc`, and finds out from its macros what that is.
  const auto usual = platform::find_program(kClang.cxx);
  const auto older = find_older(kClang, usual, toolkit);
  if (!older && (any_clang || !usual)) return;
  const fs::path& compiler = older ? *older : *usual;
  toolkit.host_compiler = under_plain_names(kClang, compiler, !any_clang, request.project);
  toolkit.replaces_default_compiler = true;
  toolkit.compiler_note =
      fmt("with CUDA {}, all code that is compiled by {} gets {}", toolkit.version,
          any_clang ? "clang++" : "clang++, g++ or c++", compiler.string());
}

/// _MSC_VER of a toolset's version: 1944 for "14.44.35207".
int msc_number(const std::string& version) {
  return 1900 + cuda::Version::parse(version).value_or(cuda::Version{}).minor();
}

std::pair<int, int> msc_range(const fs::path& root) {
  return {limit_in_header(root, "#if _MSC_VER <", "< ").value_or(0),
          limit_in_header(root, "#if _MSC_VER <", ">= ").value_or(10'000) - 1};
}

}  // namespace

std::optional<int> newest_gcc_for(const fs::path& root) {
  return limit_in_header(root, "#if __GNUC__ > ", "> ");
}

std::optional<int> gcc_major(const fs::path& compiler) {
  // Only GCC has the first option, and it prints once for the two.
  return major_of(compiler, {"-dumpfullversion", "-dumpversion"});
}

platform::Toolset choose_toolset(const Toolkit& toolkit,
                                 std::span<const platform::Toolset> toolsets) {
  const auto [oldest, newest] = msc_range(toolkit.root);
  Strings versions;
  for (const platform::Toolset& toolset : toolsets) {
    const int number = msc_number(toolset.version);
    if (number >= oldest && number <= newest) return toolset;
    versions.push_back(toolset.version);
  }
  const int present = toolsets.empty() ? 0 : msc_number(toolsets.back().version);
  throw Error({.message = fmt("CUDA {} takes MSVC 14.{} to 14.{}", toolkit.version, oldest % 100,
                              newest % 100),
               .cause = "this machine has " + join(versions, ", "),
               .hint = "add such build tools in the Visual Studio Installer" +
                       (present > newest ? or_newer_cuda(&Limits::msvc, present) : "")});
}

Toolkit choose_host_compiler(Toolkit toolkit, const Request& request) {
  if (toolkit.platform != platform::host_platform()) return toolkit;
  if (!kWindows) {
    choose_on_linux(toolkit, request);
    toolkit.identity += toolkit.host_compiler.string();
    return toolkit;
  }
  // That of a developer prompt comes first.
  const std::string entered = platform::variable("VCToolsVersion");
  auto toolsets = platform::visual_studio_toolsets(toolkit.platform);
  std::ranges::stable_partition(toolsets, [&](const auto& one) { return one.version == entered; });
  if (toolsets.empty()) return toolkit;
  const platform::Toolset toolset = choose_toolset(toolkit, toolsets);
  toolkit.identity += toolset.compiler.string();
  if (toolset.version != entered) toolkit.toolset = toolset;
  if (toolset.version != toolsets.front().version) {
    toolkit.compiler_note =
        fmt("CUDA {} does not accept MSVC {}: all code is compiled with MSVC {}", toolkit.version,
            toolsets.front().version, toolset.version);
  }
  return toolkit;
}

void apply_host_compiler(const Toolkit& toolkit, platform::Environment& environment) {
  if (toolkit.host_compiler.empty()) return;
  for (const char* name : {"CUDAHOSTCXX", "NVCC_CCBIN"}) {
    if (environment.contains(name) && is_own_choice(environment.at(name))) environment.erase(name);
  }
  const fs::path directory = toolkit.host_compiler.parent_path();
  if (toolkit.replaces_default_compiler) {
    platform::prepend_path(environment, "PATH", directory);
    environment.try_emplace("CUDAHOSTCXX", toolkit.host_compiler);
    return;
  }
  environment["NVCC_CCBIN"] = directory;
  // Older releases ignore that variable, and a wrapper script may overwrite it.
  if (cuda::Version::parse(toolkit.version) < cuda::Version{{12, 8}} ||
      platform::MappedFile(toolkit.nvcc).bytes().starts_with("#!")) {
    std::string& flags = environment["NVCC_PREPEND_FLAGS"];
    const std::string option = "-ccbin=" + directory.string();
    if (!flags.contains(option)) flags = trim(option + " " + flags);
  }
}

bool needs_replaced_gcc(const std::string& setting, const std::string& command,
                        const fs::path& directory) {
  if (!setting.empty()) return setting != "0";
  // The cc crate passes the C++ compiler and FindCUDA the C compiler.
  // PyTorch's extension builder checks the C++ compiler.
  static const Pattern kSharesCompiler(
      R"((?im)^[^#\n]*(\bcargo |-ccbin|-compiler-bindir|cpp_extension|(set *\( *|-D)(CMAKE_)?CUDA_HOST_COMPILER|)"
      R"(find_package *\( *(CUDA|Torch)\b))");
  return kSharesCompiler.found_in(command) ||
         std::ranges::any_of(
             Strings{"CMakeLists.txt", "GNUmakefile", "Makefile", "makefile", "setup.py"},
             [&](const std::string& name) {
               return fs::is_regular_file(directory / name) &&
                      kSharesCompiler.found_in(read_file(directory / name));
             });
}

}  // namespace cukiln::toolkit
