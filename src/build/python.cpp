#include "build/python.h"

#include <algorithm>
#include <set>

#include "base/http.h"
#include "config/placeholders.h"

namespace cukiln::build {
namespace {

struct Requirement {
  std::string name;       ///< In lower case, with `-` for `_` and `.`.
  std::string specifier;  ///< What follows the name and its extras.
};

Requirement parse_requirement(std::string_view text) {
  text = trim(text);
  const std::size_t name_size = std::min(text.find_first_of(" [=<>~!;@("), text.size());
  std::string_view specifier = trim(text.substr(name_size));
  if (specifier.starts_with('[')) specifier.remove_prefix(specifier.find(']') + 1);
  return {replace_all(replace_all(lowercase(text.substr(0, name_size)), "_", "-"), ".", "-"),
          std::string(trim(specifier))};
}

}  // namespace

fs::path interpreter_in(const fs::path& environment) {
  return environment / (kWindows ? "Scripts/python.exe" : "bin/python");
}

std::string file_url(const fs::path& path) {
  return (path.native().starts_with('/') ? "file://" : "file:///") +
         http::encode(path.native(), kWindows ? "/:" : "/");
}

Python::Python(Session& session) : session_(session), uv_(session.provide("uv", "uv")) {
  // On Windows, the `python` on PATH may only be an advertisement for the Store's.
  if (kWindows && session.job.python.empty()) session.add_tools({"python"});
  interpreter_ = session.provide(kWindows ? "python" : "python3", "python");
  if (!session.configured_variables.contains("UV_PYTHON_DOWNLOADS"))
    session.env["UV_PYTHON_DOWNLOADS"] = "never";
  for (const auto& [pip, uv] : {std::pair{"PIP_INDEX_URL", "UV_DEFAULT_INDEX"},
                                {"PIP_EXTRA_INDEX_URL", "UV_EXTRA_INDEX_URL"},
                                {"PIP_CERT", "SSL_CERT_FILE"}}) {
    if (session.env.contains(pip)) session.env.try_emplace(uv, session.env.at(pip));
  }
}

fs::path Python::create_environment(const fs::path& folder) const {
  fs::remove_all(folder);
  session_.run("making a Python environment",
               {uv_, "venv", "--quiet", "--no-project", "--python", interpreter_, folder});
  return interpreter_in(folder);
}

void Python::install(const fs::path& interpreter, const Strings& arguments,
                     const std::string& step) const {
  Strings argv = {uv_, "pip", "install", "--quiet", "--python", interpreter};
  const std::string places = replace_all(session_.variable("PIP_FIND_LINKS"), "\n", " ");
  for (const std::string& place : split(places, ' ')) {
    if (place.contains("://") || (!place.empty() && fs::exists(session_.dir / place))) {
      argv.push_back("--find-links=" + place);
    }
  }
  if (std::ranges::contains(Strings{"1", "on", "t", "true", "y", "yes"},
                            lowercase(session_.variable("PIP_NO_INDEX")))) {
    argv.emplace_back("--no-index");
  }
  argv.append_range(arguments);
  session_.run(step, argv);
}

Strings Python::tool(const std::string& name) const {
  if (const auto found = session_.find(name)) return {*found};
  return {uv_, "tool", "run", "--quiet", name};
}

std::string distribution_of(const fs::path& wheel) {
  return split(wheel.filename().native(), '-').at(0);
}

std::string pins_for(std::span<const fs::path> wheels) {
  std::string text;
  for (const fs::path& wheel : wheels) {
    text += fmt("{} @ {}\n", distribution_of(wheel), file_url(wheel));
  }
  return text;
}

Strings get_test_constraints(const config::Config& config, const plan::Plan& plan,
                             const plan::Job& test, const std::string& cuda) {
  std::set<std::string> constrained_names;
  for (const std::string& text : config.test(test.name).requirements.on(test.platform)) {
    if (const Requirement own = parse_requirement(text); !own.specifier.empty())
      constrained_names.insert(own.name);
  }
  const config::Variables placeholders = cell_placeholders(test, cuda);
  Strings constraints;
  // Breadth first, so that the test's own build takes precedence over those that it needs.
  Strings job_ids = {test.build};
  for (std::size_t i = 0; i < job_ids.size(); ++i) {
    const auto job = std::ranges::find(plan.jobs, job_ids[i], &plan::Job::id);
    if (job == plan.jobs.end()) continue;
    for (const std::string& id : job->needs) {
      if (!std::ranges::contains(job_ids, id)) job_ids.push_back(id);
    }
    for (const std::string& text : config.build(job->name).requirements.on(test.platform)) {
      const auto [name, specifier] = parse_requirement(config::fill_in(text, placeholders));
      const bool selects_version =
          specifier.starts_with("==") ||
          (text.contains('{') && starts_with_any(specifier, {"~", "<", ">"}));
      if (selects_version && !name.starts_with('-') && !specifier.contains('{') &&
          constrained_names.insert(name).second) {
        constraints.push_back(name + specifier);
      }
    }
  }
  return constraints;
}

void download_requirements(const config::Config& config, const plan::Plan& plan,
                           const plan::Job& job, const Options& options, Products& products) {
  for (const plan::Job& test : plan.jobs) {
    if (test.kind != plan::Kind::kTest || !test.run) continue;
    const config::Test& table = config.test(test.name);
    if (!table.offline || (test.build != job.id && test.id != job.id)) continue;

    // The test's own `env` and `tools` are for the machine that runs it.
    const config::JobTable place{.name = table.name, .place = table.place, .dir = table.dir};
    Session session(config, test, place, options);
    const std::string& cuda = test.cuda.empty() ? products.cuda : test.cuda;
    const config::Variables values = cell_placeholders(test, cuda);
    const std::string constraints = join(get_test_constraints(config, plan, test, cuda), "\n");
    const Deliverables& files = products.under(test.cuda);
    Strings wanted(files.wheels.begin(), files.wheels.end());
    for (const std::string& word : table.pip_arguments(test.platform)) {
      wanted.push_back(config::fill_in(word, values));
    }
    if (wanted.empty()) continue;

    // Jobs that want the same share a folder, which is filled again when the sources change.
    const std::string name =
        "requirements-" +
        sha256(join(wanted, "\n") + constraints + test.python + table.dir).substr(0, 8);
    const fs::path folder = session.workspace.wheels(name);
    const fs::path record = session.workspace.state() / name;
    products.requirements[test.id] = folder;
    if (fs::exists(folder) && read_if_present(record) == options.fingerprint) continue;
    fs::remove(record);
    fs::remove_all(folder);
    const Python python(session);
    const fs::path interpreter = python.create_environment(session.state("pip"));
    python.install(interpreter, {"pip"});
    Strings argv = {interpreter, "-m", "pip", "wheel", "--quiet", "--wheel-dir", folder};
    replace_file(session.state("constraints.txt"), constraints);
    argv.append_range(Strings{"--constraint", session.state("constraints.txt")});
    argv.append_range(wanted);
    session.run("downloading the requirements of " + test.id, argv);
    for (const fs::path& wheel : files.wheels) fs::remove(folder / wheel.filename());
    replace_file(record, options.fingerprint);
  }
}

}  // namespace cukiln::build
