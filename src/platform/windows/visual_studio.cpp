#include "platform/visual_studio.h"

#include <algorithm>
#include <set>

#include "base/error.h"
#include "platform/process.h"
#include "platform/windows/win32.h"

namespace cukiln::platform {
namespace {

std::string arch_of(const std::string& platform) {
  return platform == "win-arm64" ? "arm64" : "x64";
}

std::set<fs::path> installations() {
  std::set<fs::path> found;
  if (const fs::path entered = variable("VSINSTALLDIR"); entered.is_absolute())
    found.insert((entered / "").parent_path());
  const fs::path vswhere =
      fs::path(variable("ProgramFiles(x86)")) / "Microsoft Visual Studio/Installer/vswhere.exe";
  if (!vswhere.is_absolute() || !fs::exists(vswhere)) return found;
  const std::string listing = output_of({.argv = {vswhere, "-products", "*", "-prerelease",
                                                  "-property", "installationPath", "-utf8"}});
  for (const std::string_view line : lines(listing)) found.insert(line);
  return found;
}

std::vector<int> numbers_of(const Toolset& toolset) {
  std::vector<int> numbers;
  for (const std::string& part : split(toolset.version, '.'))
    numbers.push_back(parse_number<int>(part).value_or(0));
  return numbers;
}

/// Undoes an earlier run of the script, whose settings would win over a second's.
void leave_toolset(Environment& env) {
  const auto entered = env.find("VSINSTALLDIR");
  if (entered == env.end()) return;
  const fs::path installation = entered->second;
  for (const char* name : {"PATH", "INCLUDE", "EXTERNAL_INCLUDE", "LIB", "LIBPATH"}) {
    Strings kept;
    for (const fs::path& folder : split_path_list(env[name])) {
      if (!is_within(folder, installation) && !folder.native().contains("/Windows Kits/"))
        kept.push_back(native_text(folder));
    }
    env[name] = join(kept, ";");
  }
  std::erase_if(env, [](const auto& entry) {
    return starts_with_any(lowercase(entry.first),
                           {"vscmd_", "__vscmd_", "vsinstalldir", "vcinstalldir", "vctools",
                            "visualstudioversion", "devenvdir"});
  });
}

}  // namespace

std::vector<Toolset> visual_studio_toolsets(const std::string& platform) {
  std::vector<Toolset> toolsets;
  if (!platform.starts_with("win")) return toolsets;
  for (const fs::path& installation : installations()) {
    std::error_code no_compilers;
    for (const fs::path& folder :
         fs::directory_iterator(installation / "VC/Tools/MSVC", no_compilers)) {
      // Arm machines run x64 compilers too, more slowly.
      for (const std::string& host : {arch_of(host_platform()), std::string("x64")}) {
        const fs::path compiler = folder / "bin" / ("Host" + host) / arch_of(platform) / "cl.exe";
        if (!fs::exists(compiler)) continue;
        toolsets.push_back({installation, folder.filename(), platform, compiler});
        break;
      }
    }
  }
  std::ranges::stable_sort(toolsets, std::greater{}, numbers_of);
  return toolsets;
}

void enter_toolset(Environment& env, const Toolset& toolset) {
  const auto is_entered = [&](Environment& given) {
    return given.contains("VCToolsVersion") && given["VCToolsVersion"] == toolset.version &&
           given["VSCMD_ARG_TGT_ARCH"] == arch_of(toolset.platform);
  };
  if (is_entered(env)) return;
  leave_toolset(env);
  // `set` prints a value of several lines as if it were several variables.
  Environment given = env;
  std::erase_if(given, [](const auto& entry) { return entry.second.contains('\n'); });
  given["VSCMD_SKIP_SENDTELEMETRY"] = "1";
  const fs::path script = toolset.installation / "VC/Auxiliary/Build/vcvarsall.bat";
  given["CUKILN_VCVARSALL"] = native_text(script);

  const std::string target = arch_of(toolset.platform);
  const bool on_arm = toolset.compiler.parent_path().parent_path().filename() == "Hostarm64";
  const std::string host = on_arm ? "arm64" : "x64";
  const TempDir scratch;
  write_file(scratch.path() / "enter.bat",
             fmt("@call \"%CUKILN_VCVARSALL%\" {} -vcvars_ver={} 1>&2\r\n"
                 "@if errorlevel 1 exit /b 1\r\n"
                 "@\"%SystemRoot%\\System32\\cmd.exe\" /d /u /c set\r\n",
                 host == target ? target : host + "_" + target, toolset.version));
  const Outcome outcome = run({.argv = {scratch.path() / "enter.bat"}, .env = given});
  const std::string listing =
      win32::utf8({reinterpret_cast<const wchar_t*>(outcome.out.data()), outcome.out.size() / 2});
  Environment result = env;
  for (const std::string_view line : lines(listing)) {
    const std::size_t equals = line.find('=');
    if (equals != 0 && equals != std::string_view::npos)
      result[std::string(line.substr(0, equals))] = line.substr(equals + 1);
  }
  result.erase("CUKILN_VCVARSALL");
  if (!outcome.ok() || !is_entered(result)) {
    throw Error({.message = fmt("{} did not set up MSVC {} for {}", script.string(),
                                toolset.version, toolset.platform),
                 .cause = std::string(trim(outcome.err)),
                 .hint = "repair it in the Visual Studio Installer"});
  }
  env = std::move(result);
}

}  // namespace cukiln::platform
