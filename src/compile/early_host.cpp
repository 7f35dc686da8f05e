#include "compile/early_host.h"

#include "compile/embed_fatbin.h"
#include "compile/words.h"

namespace cukiln::compile {
namespace {

/// Whether `-S` and then the assembler give the object of `-c`, whatever the size of the fatbin.
bool can_stop_halfway(const Recipe& recipe, const HostCompiler& compiler) {
  if (!recipe.host || recipe.host->records_positions || compiler.clang ||
      recipe.with_role(Role::kFatbin).empty()) {
    return false;
  }
  const auto driver = platform::find_program(recipe.host->program, recipe.env.at("PATH"));
  return driver && is_plain_compiler(*driver) &&
         std::ranges::none_of(recipe.host->flags,
                              [](const std::string& flag) { return flag.contains("larger-than"); });
}

}  // namespace

EarlyHost::EarlyHost(Steps& steps, const HostCompiler& compiler)
    : steps_(steps), assembly_(steps.recipe.folder / "host.s") {
  const Recipe& recipe = steps.recipe;
  if (!can_stop_halfway(recipe, compiler)) return;
  std::vector<const Step*> makers = recipe.with_role(Role::kDevice);
  std::erase_if(makers, [&](const Step* cicc) { return !recipe.feeds_host(*cicc); });
  if (makers.size() == 1) stub_file_ = makers.front()->value_of("--stub_file_name");
}

void EarlyHost::note_done(const Step& step) {
  if (!stub_file_.empty() && steps_.recipe.feeds_host(step) && --awaited_ == 0)
    running_ = std::async(std::launch::async, [this] { compile(); });
}

Digest EarlyHost::digest_with_stubs(const std::string& outline) const {
  return Hasher().field(sha256_file(stub_file_)).field(outline).digest();
}

void EarlyHost::compile() {
  const Recipe& recipe = steps_.recipe;
  Step empty = *recipe.with_role(Role::kFatbin).front();
  std::erase_if(empty.words, [](const std::string& word) { return word.starts_with("--image"); });
  if (!platform::run(command_for(empty, recipe)).ok()) return;
  const std::string outline = embed_as_binary(empty.outputs.front());
  if (outline.empty()) return;
  Digest seen = digest_with_stubs(outline);

  Step host = recipe.steps.back();
  host.replace_word("-c", "-S");
  host.replace_word(recipe.output(), assembly_);
  messages_ = steps_.run(host).messages;
  // The lines of the real file have other numbers.
  if (!messages_.err.contains(fs::path(empty.outputs.front()).filename().native()))
    seen_ = std::move(seen);
}

void EarlyHost::wait() {
  if (running_.valid()) running_.get();
}

std::optional<Messages> EarlyHost::assemble(const std::string& outline) {
  if (seen_.empty() || seen_ != digest_with_stubs(outline)) return std::nullopt;
  const Recipe& recipe = steps_.recipe;
  Step step{.role = Role::kHost, .words = recipe.host->common_words(), .assembles = true};
  step.words.append_range(Strings{"-c", "-x", "assembler", assembly_, "-o", recipe.output()});
  if (!steps_.run(step).messages.empty()) return std::nullopt;
  return messages_;
}

}  // namespace cukiln::compile
