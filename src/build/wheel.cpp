// `kind = "wheel"`. Each job keeps an environment with just its build requirements. That isolates
// the build as a temporary one would, and the paths of its headers stay the same for the cache.
#include "base/archive.h"
#include "base/glob.h"
#include "base/pattern.h"
#include "build/build_tree.h"
#include "build/cibuildwheel.h"
#include "build/cmake_hook.h"
#include "build/kinds.h"
#include "build/python.h"
#include "config/placeholders.h"
#include "platform/build_host.h"

namespace cukiln::build {
namespace {

// Writes one stage of the build requirements to a file. The second stage asks the back end, which
// the first installs.
constexpr auto kListRequirements = R"(
import sys, build
builder = build.ProjectBuilder(".")
stage, file = sys.argv[1:]
wanted = builder.build_system_requires if stage == "static" else builder.get_requires_for_build(stage)
with open(file, "w", encoding="utf-8") as out:
    out.write("".join(line + "\n" for line in sorted(wanted)))
)";

class WheelBuild {
 public:
  WheelBuild(Session& session, const config::Build& table, std::vector<fs::path> needed)
      : session_(session), table_(table), python_(session), needed_(std::move(needed)) {
    update_file(pins_, pins_for(needed_));
  }

  fs::path build_wheel() {
    const fs::path scratch = session_.tree / "dist";
    fs::remove_all(scratch);
    keep_work_in(session_.tree / "work");
    Strings argv = table_.builder == "cibuildwheel" ? cibuildwheel_command(scratch)
                                                    : build_command("--wheel", scratch);
    argv.append_range(arguments_of(session_, table_));
    session_.run("building the wheel", argv);
    return deliver(scratch, "*.whl");
  }

  /// An sdist that lacks a file only shows it when it is built in turn.
  fs::path build_sdist() {
    const auto earlier = expand_glob(shelf_, "*.tar.gz");
    if (earlier.size() == 1 && is_done("sdist", needs_key())) {
      return earlier.front();
    }
    const fs::path scratch = session_.tree / "sdist";
    fs::remove_all(scratch);
    session_.run("building the sdist", build_command("--sdist", scratch));
    const fs::path sdist = deliver(scratch, "*.tar.gz");
    extract_archive(sdist, {.folder = scratch / "source", .strip = 1});
    keep_work_in(scratch / "work");
    Strings install = {"--no-build-isolation", "--no-deps",       "--no-cache", "--target",
                       scratch / "site",       scratch / "source"};
    for (const std::string& argument : arguments_of(session_, table_)) {
      if (argument.starts_with("-C") && argument.size() > 2) install.push_back(argument);
    }
    python_.install(interpreter_, install, "installing the sdist");
    mark_done("sdist", needs_key());
    return sdist;
  }

  void check(const fs::path& file) {
    const std::string step = "twine" + file.extension().string();
    if (!table_.twine || is_done(step, platform::change_stamp(file))) return;
    Strings argv = python_.tool("twine");
    argv.append_range(Strings{"check", file});
    session_.run("twine", argv);
    mark_done(step, platform::change_stamp(file));
  }

 private:
  /// Whether the step was last finished with this key. If not, it counts as unfinished from now on.
  [[nodiscard]] bool is_done(const std::string& step, const std::string& key) const {
    const fs::path record = session_.tree / (step + ".done");
    if (read_if_present(record) == key) return true;
    fs::remove(record);
    return false;
  }

  void mark_done(const std::string& step, const std::string& key) const {
    write_file(session_.tree / (step + ".done"), key);
  }

  [[nodiscard]] std::string needs_key() const {
    std::string key;
    for (const fs::path& wheel : needed_) key += wheel.native() + platform::change_stamp(wheel);
    return key;
  }

  void prepare_environment() {
    Hasher key;
    Strings wanted = {"build"};
    for (const std::string& requirement : table_.requirements.on(session_.job.platform)) {
      wanted.push_back(config::fill_in(requirement, session_.placeholders));
    }
    key.field(needs_key()).field(join(wanted, "\n"));
    for (const char* name : {"pyproject.toml", "setup.py", "setup.cfg"}) {
      key.field(read_if_present(session_.dir / name).value_or(""));
    }
    if (!is_done("environment", key.digest()) || !fs::exists(interpreter_)) {
      python_.create_environment(environment_);
      // uv would split a path at its spaces, and takes a URL whole.
      const std::string pins = "--constraint=" + file_url(pins_);
      if (!needed_.empty()) wanted.push_back(pins);
      python_.install(interpreter_, wanted);
      const fs::path list = session_.tree / "requirements.txt";
      for (const char* stage : {"static", "wheel"}) {
        session_.run("asking for the build requirements",
                     {interpreter_, "-I", "-c", kListRequirements, stage, list});
        if (fs::file_size(list) > 0) python_.install(interpreter_, {"-r", list, pins});
      }
      mark_done("environment", key.digest());
    }
    platform::prepend_path(session_.env, "PATH", interpreter_.parent_path());
  }

  /// Gives the back end's files a path that is equal in every run, for the compiler cache.
  void keep_work_in(const fs::path& folder) {
    fs::create_directories(folder / "setuptools");
    const std::string base = replace_all((folder / "setuptools").native(), "%", "%%");
    update_file(folder / "setup.cfg", fmt("[build]\nbuild_base = {}\n", base));
    session_.env["DIST_EXTRA_CONFIG"] = folder / "setup.cfg";
    session_.env["SKBUILD_BUILD_DIR"] = folder / "cmake";
    // A setup.py that runs Cargo by itself would look for the result in the usual place.
    const std::string settings = read_if_present(session_.dir / "pyproject.toml").value_or("");
    if (Pattern("maturin|setuptools[-_]rust").found_in(settings)) {
      session_.env["CARGO_TARGET_DIR"] = folder / "cargo";
    }
  }

  Strings build_command(const std::string& what, const fs::path& output) {
    prepare_environment();
    return {interpreter_, "-I", "-m", "build", what, "--no-isolation", "--outdir", output};
  }

  Strings cibuildwheel_command(const fs::path& output) {
    steer_cibuildwheel(session_, table_, needed_.empty() ? fs::path() : pins_);
    Strings argv = python_.tool("cibuildwheel");
    argv.append_range(Strings{"--output-dir", output});
    return argv;
  }

  /// Moves the one file that fits to the job's shelf, unless the same bytes are there already.
  fs::path deliver(const fs::path& folder, const std::string& pattern) const {
    const auto made = expand_glob(folder, pattern);
    if (made.size() != 1) {
      throw Error({.message = fmt("the build made {} ({})", count_of(made.size(), "file"), pattern),
                   .place = table_.place,
                   .hint = "each job makes one: list the Python versions in `python`"});
    }
    const fs::path kept = shelf_ / made.front().filename();
    if (fs::exists(kept) && sha256_file(kept) == sha256_file(made.front())) return kept;
    for (const fs::path& old : expand_glob(shelf_, pattern)) fs::remove(old);
    fs::create_directories(shelf_);
    fs::rename(made.front(), kept);
    return kept;
  }

  Session& session_;
  const config::Build& table_;
  Python python_;
  std::vector<fs::path> needed_;
  fs::path shelf_ = session_.workspace.wheels(session_.job.id);
  fs::path pins_ = session_.tree / "pins.txt";
  fs::path environment_ = session_.tree / "environment";
  fs::path interpreter_ = interpreter_in(environment_);
};

}  // namespace

void build_wheel(Session& session, const config::Build& table, BuildTree& tree,
                 Products& products) {
  // setuptools follows no headers and forgets no module, so only the environment outlasts a change.
  if (!tree.claim(arguments_of(session, table)).is_empty()) {
    tree.remove_generated_sources();
    for (const fs::path& path : expand_glob(session.tree, "*")) {
      if (!path.filename().native().starts_with("environment")) fs::remove_all(path);
    }
  }
  session.run_setup();
  session.env.try_emplace("SOURCE_DATE_EPOCH", "315532800");  // 1980, the first date of a zip.
  // A build by hand may have left Cython's output beside the sources.
  session.env.try_emplace("CYTHON_FORCE_REGEN", "1");
  if (session.toolkit) {
    session.env["CMAKE_ARGS"] =
        shell_join(cmake_hook_arguments(session)) + " " + session.variable("CMAKE_ARGS");
  }
  // A Python from conda would write its own folder into the RPATH of every extension.
  if (kWindows) {
    prefer_ninja(session);
    // setuptools would choose a compiler of its own.
    if (session.find("cl")) session.env.try_emplace("DISTUTILS_USE_SDK", "1");
  } else if (fs::exists(fs::canonical(session.provide("python3", "python")).parent_path() /
                        "../compiler_compat")) {
    session.env.try_emplace("LDSHARED", "gcc -pthread -shared");
    session.env.try_emplace("LDCXXSHARED", "g++ -pthread -shared");
  }
  WheelBuild build(session, table, products.wheels);
  const fs::path wheel = build.build_wheel();
  build.check(wheel);
  products.wheels.insert(products.wheels.begin(), wheel);
  products.outputs["wheel"] = wheel;
  products.outputs.erase("sdist");
  if (table.sdist) build.check(products.outputs["sdist"] = build.build_sdist());
  find_outputs(session, table, tree, {session.dir, session.tree}, products);
  tree.commit();
}

}  // namespace cukiln::build
