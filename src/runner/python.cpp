#include "runner/python.h"

#include "build/python.h"
#include "bundle/relocate.h"
#include "config/placeholders.h"
#include "job/failure.h"
#include "job/python_environment.h"
#include "platform/process.h"
#include "toolkit/lock_file.h"

namespace cukiln::runner {
namespace {

// The paths of the interpreter's own packages. `venv --system-site-packages` would miss them if the
// interpreter is itself in a virtual environment, as it is in many images.
constexpr const char* kShareSitePackages = R"py(
import site, subprocess, sys
folder = subprocess.check_output(
    [sys.argv[1], "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"], text=True)
with open(folder.strip() + "/zz_system_packages.pth", "w") as file:
    for path in site.getsitepackages() + [site.getusersitepackages()] * bool(site.ENABLE_USER_SITE):
        print(f"import site; site.addsitedir({path!r})", file=file)
)py";

// RECORD tells apart two builds of one version. It also lists files that differ in each install.
constexpr const char* kListPackages = R"py(
import hashlib, sys
from importlib.metadata import distributions
def digest(package):
    rows = (package.read_text("RECORD") or "").splitlines()
    rows = [row for row in rows if not row.startswith("..") and ".dist-info/" not in row]
    return hashlib.sha256("".join(sorted(rows)).encode()).hexdigest()
print(sys.version, sorted(f"{p.metadata['Name']} {p.version} {digest(p)}" for p in distributions()))
)py";

constexpr const char* kPrintVersion = R"py(
import ensurepip, sys, sysconfig
flags = getattr(sys, "abiflags", "t" if sysconfig.get_config_var("Py_GIL_DISABLED") else "")
print("%d.%d" % sys.version_info[:2] + flags)
)py";

Strings requirements_of(const Session& session) {
  Strings words = session.config.pip_arguments(session.platform());
  for (std::string& word : words) word = config::fill_in(word, session.placeholders);
  return words;
}

}  // namespace

bool needs_python_environment(const Session& session) {
  return !session.job.wheels.empty() || !session.job.python.empty() ||
         !session.config.requirements.on(session.platform()).empty() ||
         names_tool(session.config.tools.on(session.platform()), "python");
}

std::optional<std::string> missing_python(const Session& session) {
  if (!needs_python_environment(session)) return std::nullopt;
  if (names_tool(session.config.tools.on(session.platform()), "python")) return std::nullopt;
  std::string tool = session.job.python.empty() ? "python" : "python@" + session.job.python;
  // The lock's plain `python` is only for a machine that has none.
  const bool is_pinned = !session.job.python.empty() && !session.config.system_packages &&
                         toolkit::is_tool_pinned(tool, session.toolkit_request);
  // The one on PATH is used as it is, since its path decides which system packages it has.
  if (!is_pinned && platform::find_program(bundle::kPython)) {
    const platform::Outcome found =
        platform::run({.argv = {bundle::kPython, "-I", "-c", kPrintVersion}});
    const bool fits = session.job.python.empty() || trim(found.out) == session.job.python;
    if (found.ok() && fits) return std::nullopt;
  }
  return tool;
}

void make_python_environment(Session& session) {
  if (!needs_python_environment(session)) return;
  // The machine's own settings could let another copy of a package win over the wheel under test.
  for (const char* name : {"PYTHONPATH", "PYTHONHOME"}) {
    if (!session.config.env.on(session.platform()).contains(name)) session.env.erase(name);
  }
  const fs::path root = session.scratch / "python";
  const std::string python = build::interpreter_in(root);
  job::run_infrastructure_work([&] {
    run_step(session, {bundle::kPython, "-I", "-m", "venv", root}, "making a Python environment");
  });

  Strings install{python,       "-I",          "-m",
                  "pip",        "install",     "--disable-pip-version-check",
                  "--no-input", "--no-compile"};
  // Only pip's log tells an unreachable index from one that lacks the package.
  const fs::path log_file = session.scratch / "pip.log";
  install.append_range(Strings{"--log", log_file});
  if (!session.job.constraints.empty()) {
    write_file(root / "constraints.txt", join(session.job.constraints, "\n"));
    install.append_range(Strings{"--constraint", root / "constraints.txt"});
  }
  if (!session.job.requirements.empty()) {
    install.append_range(Strings{"--no-index", "--find-links", session.job.requirements});
  }
  const auto& wheels = session.job.wheels;
  install.insert(install.end(), wheels.begin(), wheels.end());
  if (session.config.system_packages) {
    // The wheels go in first: pip would pass over one whose version the machine already has.
    if (!wheels.empty()) {
      Strings wheels_alone = install;
      wheels_alone.emplace_back("--no-deps");
      run_step(session, wheels_alone, "installing the wheels");
    }
    run_step(session, {bundle::kPython, "-c", kShareSitePackages, python},
             "sharing the machine's Python packages");
  }
  const Strings requirements = requirements_of(session);
  install.append_range(requirements);
  if (!wheels.empty() || !requirements.empty()) {
    run_step(session, install, "installing the Python packages", log_file);
  }
  job::activate_python_environment(root, session.env);
}

std::string python_packages(const Session& session) {
  const auto path = session.env.find("PATH");
  if (path == session.env.end() || !platform::find_program(bundle::kPython, path->second))
    return "";
  return platform::output_of({.argv = {bundle::kPython, "-c", kListPackages}, .env = session.env});
}

}  // namespace cukiln::runner
