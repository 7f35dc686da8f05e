#include "compile/cutoff.h"

#include "compile/words.h"

namespace cukiln::compile {
namespace {

// A probe takes about as long as eight.
constexpr std::uint64_t kPreprocessingsPerHeavyRun = 45;

bool has_option(const Step& cicc, const std::function<bool(const std::string&)>& matches) {
  return std::ranges::any_of(
      cicc.words, [&](const std::string& word) { return word.starts_with('-') && matches(word); });
}

/// Options under which the IR is not known to decide the output, or is itself an output.
bool rules_out_cutoff(const std::string& option) {
  return option == "-g" ||
         contains_any(option, {"lto", "debug", "sanitiz", "optix", "split", "Ofast",
                               "-info=", "remark", "inline-info", "syntax", "-show-src"});
}

/// Whether every message is one of the front end's numbered diagnostics, which a probe repeats.
bool from_front_end(const Messages& messages) {
  // On Windows they come on stdout.
  const std::string text = messages.out + messages.err;
  return std::ranges::all_of(lines(text), [](std::string_view line) {
    return line.empty() || line.starts_with(' ') ||
           line.starts_with("Remark: The warnings can be suppressed") ||
           (line.contains("-D: ") && contains_any(line, {"): warning #", "): remark #"}));
  });
}

bool holds_positions(const std::string& ptx_file) {
  bool found = false;
  search_file(ptx_file, [&](std::string_view window) {
    found |= std::ranges::any_of(
        Choices{kRootToken, "\t.file\t", "__cuda_local_var_"},
        [&](std::string_view sign) { return find_text(window, sign) != kNowhere; });
  });
  return found;
}

/// What cicc makes of one text, apart from PTX.
struct Front {
  Digest code;  ///< Names the PTX: the digest of the IR, or of the text while no probe has run.
  std::string stub;
  Messages messages;
};

class Cutoff {
 public:
  Cutoff(Steps& steps, Step cicc, Digest text)
      : steps_(steps),
        cicc_(std::move(cicc)),
        text_(std::move(text)),
        names_(temporary_names(cicc_, steps.recipe)),
        command_(Hasher()
                     .field(steps.command_key(cicc_))
                     .field(read_file(cicc_.value_of("--module_id_file_name")))
                     .field(ignores_positions(cicc_) ? "" : fs::current_path().native())
                     .digest()),
        seen_("seen:" + command_.substr(0, 16)) {}

  /// Leaves the PTX in place.
  Front run() {
    std::optional<Front> front = stored_front();
    // If this command never ran on this source, nothing can match. A new list of architectures that
    // changes the text mostly changes the code too, as Thrust and CUB put it into their names.
    const std::string seen_with_list = seen_ + architecture_list();
    const bool probes =
        !front && steps_.history.cost(seen_) && (steps_.history.cost(seen_with_list) || is_heavy());
    steps_.history.note(seen_with_list, {});
    if (probes) front = probe(cicc_);
    steps_.history.note(seen_, {});
    if (front && (reuse_ptx(*front) || (probes && probe_earlier_text() && reuse_ptx(*front)))) {
      if (probes) store_front(*front);
      return *front;
    }

    const Steps::Ran ran = steps_.run(cicc_);
    Front whole{.code = front ? front->code : text_, .stub = stub(), .messages = ran.messages};
    store_ptx(whole.code, from_front_end(whole.messages) ? Messages{} : whole.messages,
              ran.cost.milliseconds, cicc_.outputs.front());
    store_front(whole);
    if (whole.code == text_) {
      steps_.store.put(
          key("earlier"),
          store::EntryWriter().add("code", text_).add_file("text", cicc_.inputs.front()));
    }
    return whole;
  }

 private:
  [[nodiscard]] Digest key(std::string_view kind, std::string_view digest = "") const {
    return Hasher().field(kind).field(command_).field(digest).digest();
  }

  [[nodiscard]] std::string stub() const {
    return read_if_present(cicc_.value_of("--stub_file_name")).value_or("");
  }

  [[nodiscard]] std::string architecture_list() const {
    for (const std::string& macro : steps_.recipe.preprocessor.macros) {
      if (macro.starts_with("__CUDA_ARCH_LIST__ ")) return replace_all(macro, " ", "=");
    }
    return "";
  }

  /// Preprocessing stands in for the size of the text and the speed of the machine.
  [[nodiscard]] bool is_heavy() const {
    const auto whole = steps_.history.cost(history_name(cicc_));
    const auto preprocessing = steps_.history.cost(history_name(steps_.recipe.steps.front()));
    return whole && preprocessing &&
           whole->milliseconds > kPreprocessingsPerHeavyRun * preprocessing->milliseconds;
  }

  Front probe(const Step& cicc) {
    const std::string ir = cicc.outputs.front() + ".ir";
    fs::remove(ir);
    Messages messages = steps_.run(as_probe(cicc, ir)).messages;
    return {.code = sha256_file(ir), .stub = stub(), .messages = std::move(messages)};
  }

  /// Files the PTX of the text that was compiled with no probe under its IR. False if there is
  /// none.
  bool probe_earlier_text() {
    const auto earlier = steps_.store.find(key("earlier"));
    const auto ptx = earlier && earlier->has("text")
                         ? steps_.store.find(key("ptx", earlier->text("code")))
                         : std::nullopt;
    if (!ptx) return false;
    Step cicc = cicc_;
    cicc.replace_word(cicc_.inputs.front(), cicc_.inputs.front() + ".earlier.ii");
    earlier->extract("text", cicc.inputs.front());
    ptx->extract("ptx", cicc.outputs.front());
    store_ptx(probe(cicc).code, read_messages(*ptx, names_),
              parse_number<std::uint64_t>(ptx->text("ms")).value_or(0), cicc.outputs.front());
    steps_.store.put(key("earlier"), store::EntryWriter().add("probed", ""));
    if (ptx->from_remote) steps_.used_remote = true;
    return true;
  }

  std::optional<Front> stored_front() {
    const auto entry = steps_.store.find(key("front", text_));
    if (!entry) return std::nullopt;
    return Front{.code = entry->text("code"),
                 .stub = names_.decode(entry->text("stub")),
                 .messages = read_messages(*entry, names_)};
  }

  void store_front(const Front& front) {
    store::EntryWriter entry;
    add_messages(entry, front.messages, names_);
    steps_.store.put(key("front", text_),
                     entry.add("code", front.code).add("stub", names_.encode(front.stub)));
  }

  void store_ptx(const Digest& code, const Messages& back_end, std::uint64_t milliseconds,
                 const std::string& file) {
    store::EntryWriter entry;
    add_messages(entry, back_end, names_);
    steps_.store.put(key("ptx", code),
                     entry.add("ms", std::to_string(milliseconds)).add_file("ptx", file));
  }

  bool reuse_ptx(const Front& front) {
    const auto entry = steps_.store.find(key("ptx", front.code));
    if (!entry) return false;
    // If the back end printed something, only a whole run of this text has it in the right place.
    if (const Messages said = read_messages(*entry, names_);
        !said.empty() && said != front.messages)
      return false;
    entry->extract("ptx", cicc_.outputs.front());
    steps_.note_reuse(*entry);
    return true;
  }

  Steps& steps_;
  Step cicc_;
  Digest text_;
  Aliases names_;
  Digest command_;
  std::string seen_;
};

}  // namespace

PinnedText pin(const std::string& file, const Preprocessed& text, const Setting& setting,
               const std::vector<Prototype>& left_out) {
  const std::string copy = fs::path(file).replace_extension(".pinned.ii");
  Hasher hasher;
  std::optional<PinnedLines> lines;
  replace_in_pieces(copy, [&](const Sink& sink) {
    lines.emplace(text, left_out, setting.roots, [&](std::string_view piece) {
      hasher.update(piece);
      sink(piece);
    });
  });
  return {.file = copy, .digest = hasher.digest(), .lines = std::move(*lines)};
}

bool ignores_positions(const Step& cicc) {
  return !has_option(cicc, [](const std::string& option) {
    return rules_out_cutoff(option) || option.contains("line-info");
  });
}

Step on_pinned_text(Step cicc, const PinnedText& pinned, const Setting& setting) {
  cicc.replace_word(cicc.inputs.front(), pinned.file);
  cicc.dir = "/";  // The IR records it.
  for (const char* option : {"--orig_src_file_name", "--orig_src_path_name"}) {
    const std::string path = cicc.value_of(option);
    cicc.replace_word(path, setting.roots.encode(path));
  }
  return cicc;
}

Step as_probe(Step cicc, const std::string& file) {
  cicc.replace_word(cicc.outputs.front(), file);
  cicc.words.emplace_back("-lto");
  cicc.probe = true;
  return cicc;
}

Messages compile_device_code(Steps& steps, const Step& cicc, const PinnedText* pinned) {
  if (has_option(cicc, rules_out_cutoff)) return steps.run_cached(cicc);
  const std::string stub_file = cicc.value_of("--stub_file_name");
  if (pinned == nullptr || !ignores_positions(cicc)) {
    const Front front = Cutoff(steps, cicc, sha256_file(cicc.inputs.front())).run();
    if (!stub_file.empty()) write_file(stub_file, front.stub);
    return front.messages;
  }
  const Front front =
      Cutoff(steps, on_pinned_text(cicc, *pinned, steps.setting), pinned->digest).run();
  if (holds_positions(cicc.outputs.front())) throw Uncacheable("cicc put positions into the PTX");
  const auto restore = [&](const std::string& text) {
    return steps.setting.roots.decode(pinned->lines.restore(text));
  };
  if (!stub_file.empty()) write_file(stub_file, restore(front.stub));
  return {restore(front.messages.out), restore(front.messages.err)};
}

}  // namespace cukiln::compile
