// Tries the early cutoff on a toolkit before trusting it. The sample is written as preprocessed
// text with no headers, so that each run of cicc takes only milliseconds.
#include "compile/cutoff.h"
#include "compile/manifest.h"
#include "compile/step_words.h"
#include "compile/words.h"
#include "platform/file_lock.h"

namespace cukiln::compile {
namespace {

constexpr std::string_view kSample = R"(
struct Options { int size; };
__attribute__((device)) int table[2] = {11, 12};
namespace {
__attribute__((device)) float scale(float x) { return x * 3.5f; }
}
template <int N>
__attribute__((global)) void __attribute__((launch_bounds(128))) fill(float* out, const float* in) {
  int never_used;
  out[0] = scale(in[table[N]]);
  out[1] = in[1];
  asm volatile("membar.gl; ");
}
template __attribute__((global)) void fill<1>(float*, const float*);
)";

/// As gcc and as cl.exe leave it.
constexpr std::pair<std::string_view, std::string_view> kDialects[] = {
    {"# 1 ", "#line 1 "},
    {"__attribute__((device))", "__declspec(__device__)"},
    {"__attribute__((global))", "__declspec(__global__)"},
    {"__attribute__((launch_bounds(", "__declspec(launch_bounds("},
    {"))) fill", ")) fill"}};

/// Each must change the IR.
constexpr std::pair<std::string_view, std::string_view> kDeviceEdits[] = {
    {"3.5f", "4.5f"}, {"12}", "13}"}, {"128", "256"}, {"membar.gl; ", "membar.sys;"}};

class Trial {
 public:
  /// Of the user's command only the dialect and the architecture are kept.
  Trial(const Steps& steps, const Step& cicc)
      : setting_(steps.setting), folder_(steps.recipe.folder) {
    Strings words{cicc.words.front()};
    for (const std::string& word : cicc.words) {
      if (starts_with_any(word, {"--c++", "--gnu_version=", "--clang", "--ms_c++",
                                 "--microsoft_version=", "--msvc_target_version="}))
        words.push_back(word);
    }
    microsoft_ = std::ranges::any_of(
        words, [](const std::string& word) { return word.starts_with("--microsoft"); });
    const auto file = [&](const char* suffix) {
      return (folder_.path() / "sample").native() + suffix;
    };
    words.insert(words.end(), {"--display_error_number",
                               "--orig_src_file_name",
                               "sample.cu",
                               "--orig_src_path_name",
                               "sample.cu",
                               "--allow_managed",
                               "-arch",
                               cicc.value_of("-arch"),
                               "-m64",
                               "--no-version-ident",
                               "--include_file_name",
                               "sample.fatbin.c",
                               "-tused",
                               "--module_id_file_name",
                               file(".module_id"),
                               "--gen_c_file_name",
                               file(".c"),
                               "--stub_file_name",
                               file(".stub.c"),
                               "--gen_device_file_name",
                               file(".gpu"),
                               file(".ii"),
                               "-o",
                               file(".ptx")});
    recipe_ = {.folder = folder_.path(), .env = steps.recipe.env, .steps = {read_step(words)}};
    recipe_.steps.front().inputs = {file(".ii")};
    recipe_.set_module_id("_00000000_9_sample_cu_00000000");
  }

  [[nodiscard]] bool passes() const {
    const Output real = compile(kSample, Input::kReal, false);
    const Output pinned = compile(kSample, Input::kPinned, false);
    if (real.ptx.empty() || real.messages.empty() || pinned.ptx != real.ptx ||
        pinned.messages != real.messages) {
      return false;
    }
    const Output probed = compile(kSample, Input::kPinned, true);
    const Output moved =
        compile("\nint host_only(int);\n" + std::string(kSample), Input::kPinned, true);
    if (probed.ir.empty() || probed.stub != pinned.stub || probed.messages != real.messages ||
        moved.ir != probed.ir)
      return false;
    // Whatever the IR keeps of columns, these edits must show by themselves, so none moves any.
    return std::ranges::all_of(kDeviceEdits, [&](const auto& edit) {
      return compile(replace_all(kSample, edit.first, edit.second), Input::kPinned, true).ir !=
             probed.ir;
    });
  }

 private:
  enum class Input { kReal, kPinned };
  struct Output {
    std::string ptx;
    std::string ir;
    std::string stub;
    std::string messages;
  };

  [[nodiscard]] Output compile(std::string_view code, Input input, bool front_only) const {
    Step cicc = *recipe_.with_role(Role::kDevice).at(0);
    std::string text = "# 1 \"sample.cu\"" + std::string(code);
    for (const auto& [gnu, microsoft] : kDialects) {
      if (microsoft_) text = replace_all(text, gnu, microsoft);
    }
    const std::string ir = folder_.path() / "sample.ir";
    const std::string ptx = cicc.outputs.front();
    for (const std::string& stale : {ir, ptx}) fs::remove(stale);
    write_file(cicc.inputs.front(), text);
    const PinnedText pinned = pin(cicc.inputs.front(), Preprocessed(text, setting_), setting_);
    if (input == Input::kPinned) cicc = on_pinned_text(cicc, pinned, setting_);
    if (front_only) cicc = as_probe(cicc, ir);
    const platform::Outcome outcome = platform::run(command_for(cicc, recipe_));
    if (outcome.signal != 0) throw Uncacheable("cicc was killed");
    if (!outcome.ok()) return {};
    return {.ptx = read_if_present(ptx).value_or(""),
            .ir = read_if_present(ir).value_or(""),
            .stub = read_if_present(cicc.value_of("--stub_file_name")).value_or(""),
            .messages = pinned.lines.restore(outcome.out + outcome.err)};
  }

  const Setting& setting_;
  TempDir folder_;
  Recipe recipe_;
  bool microsoft_ = false;
};

}  // namespace

bool passes_self_test(Steps& steps) {
  const Step& step = *steps.recipe.with_role(Role::kDevice).front();
  const std::string cicc = steps.tool_files(step).front();
  const Digest key = Hasher()
                         .field("self-test 2")
                         .field(digest_of(steps.store, cicc, platform::status_of(cicc)))
                         .digest();
  if (steps.store.find(key)) return true;
  const auto lock = platform::FileLock::acquire(store::cache_folder() / "self-test.lock");
  if (steps.store.find(key, store::Store::Reach::kLocal)) return true;
  // A failure is not stored, since its cause may be transient, such as a full disk.
  if (!Trial(steps, step).passes()) return false;
  steps.store.put(key, store::EntryWriter().add("passed", ""));
  return true;
}

}  // namespace cukiln::compile
