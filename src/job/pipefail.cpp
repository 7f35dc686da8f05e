// A recursive-descent parser finds the commands of each pipeline, and only inserts text around
// them. With two descriptors that the script does not name, such as 8 and 9, `A | B` becomes
//
//   { { WRAP(1, A) | WRAP(2, B); } 8>&1 >&9 | cukiln_pipe_status 2; } 9>&1
//
// WRAP runs the command in a subshell, as the pipeline would, and writes its index and status to
// descriptor 8. cukiln_pipe_status reads them. A status that never arrives is a failure.
#include "job/pipefail.h"

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/pattern.h"
#include "base/text.h"

namespace cukiln::job {
namespace {

constexpr std::string_view kStatusFunction =
    "cukiln_pipe_status() { IFS=' '; set -- $1 $1 0 0; while [ $2 != 0 ]; do read -r i s || return "
    "1; "
    "[ $s != 141 ] || [ $i = $1 ] || s=0; [ $s = 0 ] || [ $i -lt $3 ] || set -- $1 $2 $i $s; "
    "set -- $1 $(($2 - 1)) $3 $4; done; return $4; }; ";
constexpr int kMaxDepth = 200;

struct SyntaxError {};

/// The state that a parser shares with those of its command substitutions.
struct Rewrite {
  char status_descriptor;
  char output_descriptor;
  std::multimap<std::size_t, std::string> insertions;  ///< By offset in the script.
  int depth = 0;
};

/// Whether the status of a pipeline is tested by `if`, `while`, `until` or `!`.
enum class Context { kCommand, kCondition };

class Parser {
 public:
  Parser(std::string_view text, std::size_t offset, Rewrite& rewrite)
      : text_(text), offset_(offset), rewrite_(rewrite) {}

  /// Parses commands up to the token `terminator`, and returns the offset after it.
  std::size_t parse_script(std::string_view terminator) {
    advance();
    parse_list(Context::kCommand);
    if (token_ != terminator) throw SyntaxError();
    return offset_;
  }

 private:
  struct HereDocument {
    std::string delimiter;
    bool strips_tabs;
  };

  /// Limits the recursion, since the script is input.
  class DepthGuard {
   public:
    explicit DepthGuard(int& depth) : depth_(depth) {
      if (++depth_ > kMaxDepth) throw SyntaxError();
    }
    DepthGuard(const DepthGuard&) = delete;
    DepthGuard& operator=(const DepthGuard&) = delete;
    ~DepthGuard() { --depth_; }

   private:
    int& depth_;
  };

  bool consume_text(std::string_view prefix) {
    if (!text_.substr(offset_).starts_with(prefix)) return false;
    offset_ += prefix.size();
    return true;
  }

  /// Skips one character, or the whole quoted string or expansion that starts at it.
  void skip_word_part(bool in_double_quotes) {
    const DepthGuard guard(rewrite_.depth);
    if (offset_ >= text_.size()) throw SyntaxError();
    if (consume_text("\\")) {
      offset_ = std::min(offset_ + 1, text_.size());
    } else if (!in_double_quotes && consume_text("'")) {
      offset_ = text_.find('\'', offset_) + 1;
      if (offset_ == 0) throw SyntaxError();
    } else if (consume_text("\"")) {
      while (!consume_text("\"")) skip_word_part(true);
    } else if (consume_text("$((")) {
      for (int open_count = 2; open_count > 0;) {
        if (consume_text("(")) {
          ++open_count;
        } else if (consume_text(")")) {
          --open_count;
        } else {
          skip_word_part(true);
        }
      }
    } else if (consume_text("$(")) {
      offset_ = Parser(text_, offset_, rewrite_).parse_script(")");
    } else if (consume_text("${")) {
      while (!consume_text("}")) skip_word_part(in_double_quotes);
    } else if (consume_text("`")) {
      skip_backquoted_script();
    } else {
      ++offset_;
    }
  }

  void skip_backquoted_script() {
    const std::size_t start = offset_;
    while (!consume_text("`")) {
      offset_ += text_.substr(offset_).starts_with('\\') ? 2 : 1;
      if (offset_ >= text_.size()) throw SyntaxError();
    }
    // The shell removes these backslashes before it parses, so the tokens would differ.
    if (Pattern(R"(\\[\\`$"])").found_in(text_.substr(start, offset_ - start))) return;
    Parser(text_.substr(0, offset_ - 1), start, rewrite_).parse_script("");
  }

  void skip_here_documents() {
    for (const HereDocument& document : std::exchange(here_documents_, {})) {
      while (offset_ < text_.size()) {
        const std::size_t end = std::min(text_.find('\n', offset_), text_.size());
        std::string_view line = text_.substr(offset_, end - offset_);
        offset_ = std::min(end + 1, text_.size());
        while (document.strips_tabs && line.starts_with('\t')) line.remove_prefix(1);
        if (line == document.delimiter) break;
      }
    }
  }

  /// Reads the next token into `token_`, which is empty at the end of the text.
  void advance() {
    previous_end_ = offset_;
    if (token_ == "\n") skip_here_documents();
    while (consume_text(" ") || consume_text("\t") || consume_text("\\\n")) {
    }
    if (consume_text("#")) offset_ = std::min(text_.find('\n', offset_), text_.size());
    token_start_ = offset_;
    is_word_ = std::ranges::none_of(
        std::initializer_list<std::string_view>{"<<-", "&&", "||", ";;", "<<", ">>", "<&", ">&",
                                                "<>", ">|", "&", "|", ";", "<", ">", "(", ")",
                                                "\n"},
        [&](std::string_view symbol) { return consume_text(symbol); });
    while (is_word_ && offset_ < text_.size() &&
           !std::string_view(" \t\n&|;<>()").contains(text_[offset_])) {
      skip_word_part(false);
    }
    token_ = text_.substr(token_start_, offset_ - token_start_);
    is_word_ = is_word_ && !token_.empty();
  }

  bool accept(std::string_view token) {
    if (token_ != token) return false;
    advance();
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) throw SyntaxError();
  }

  void expect_word() {
    if (!is_word_) throw SyntaxError();
    advance();
  }

  void skip_newlines() {
    while (accept("\n")) {
    }
  }

  [[nodiscard]] bool is_at_list_end() const {
    return std::ranges::contains(
        std::initializer_list<std::string_view>{"", ")", "}", ";;", "then", "elif", "else", "fi",
                                                "do", "done", "esac"},
        token_);
  }

  void parse_list(Context context) {
    const DepthGuard guard(rewrite_.depth);
    for (skip_newlines(); !is_at_list_end(); skip_newlines()) {
      parse_pipeline(context);
      while (accept("&&") || accept("||")) {
        skip_newlines();
        parse_pipeline(context);
      }
      const std::size_t command_end = previous_end_;
      if (accept(";")) {
        // In `A; test $? = 2` the status is the condition. `A && :` keeps it from `set -e`.
        if (starts_with_any(text_.substr(token_start_),
                            {"test $?", "test \"$?", "[ $?", "[ \"$?"})) {
          rewrite_.insertions.emplace(command_end, " && :");
        }
      } else if (!accept("&") && token_ != "\n") {
        return;
      }
    }
  }

  void parse_pipeline(Context context) {
    if (accept("!")) context = Context::kCondition;
    std::vector<std::pair<std::size_t, std::size_t>> commands;
    do {
      if (!commands.empty()) skip_newlines();
      const std::size_t start = token_start_;
      parse_command(context);
      commands.emplace_back(start, previous_end_);
    } while (accept("|"));
    if (commands.size() == 1 || context == Context::kCondition) return;

    const char status = rewrite_.status_descriptor;
    const char output = rewrite_.output_descriptor;
    rewrite_.insertions.emplace(commands.front().first, "{ { ");
    for (std::size_t i = 0; i < commands.size(); ++i) {
      const auto [start, end] = commands[i];
      // `trap` resets `$?`, which the command may read.
      const std::string_view command = text_.substr(start, end - start);
      const bool restores_status = command.contains("$?") || command.contains("${?");
      rewrite_.insertions.emplace(
          start,
          fmt("{{ {}trap 'echo {} $? >&{}' EXIT; ( {}", restores_status ? "cukiln_last=$?; " : "",
              i + 1, status, restores_status ? "(exit $cukiln_last) && :; " : ""));
      rewrite_.insertions.emplace(end, fmt(" ) {}>&- {}>&-; }}", status, output));
    }
    rewrite_.insertions.emplace(commands.back().second,
                                fmt("; }} {0}>&1 >&{1} | cukiln_pipe_status {2}; }} {1}>&1", status,
                                    output, commands.size()));
  }

  void parse_command(Context context) {
    const DepthGuard guard(rewrite_.depth);
    // In bash `[[` starts another grammar, in which `|` need not be a pipe.
    if (is_at_list_end() || token_ == "[[") throw SyntaxError();
    const bool is_compound = parse_compound_command(context);
    if (!is_compound && !parse_redirection()) {
      expect_word();
      if (accept("(")) {
        expect(")");
        skip_newlines();
        return parse_command(Context::kCommand);
      }
    }
    for (;;) {
      if (parse_redirection()) continue;
      // A reserved word can directly follow a compound command, as in `{ { a; } }`.
      if (!is_word_ || (is_compound && is_at_list_end())) return;
      advance();
    }
  }

  bool parse_redirection() {
    if (is_word_ || !starts_with_any(token_, {"<", ">"})) return false;
    const std::string_view symbol = token_;
    advance();
    if (symbol.starts_with("<<")) {
      std::string delimiter(token_);
      std::erase_if(delimiter, [](char c) { return c == '\'' || c == '"' || c == '\\'; });
      here_documents_.push_back({delimiter, symbol == "<<-"});
    }
    expect_word();
    return true;
  }

  bool parse_compound_command(Context context) {
    const auto parse_until = [&](std::string_view terminator, Context list_context) {
      parse_list(list_context);
      expect(terminator);
    };
    if (accept("(")) {
      parse_until(")", context);
    } else if (accept("{")) {
      parse_until("}", context);
    } else if (accept("if")) {
      do {
        parse_until("then", Context::kCondition);
        parse_list(context);
      } while (accept("elif"));
      if (accept("else")) parse_list(context);
      expect("fi");
    } else if (accept("while") || accept("until")) {
      parse_until("do", Context::kCondition);
      parse_until("done", context);
    } else if (accept("for")) {
      expect_word();
      skip_newlines();
      if (accept("in")) {
        while (is_word_) advance();
      }
      accept(";");
      skip_newlines();
      expect("do");
      parse_until("done", context);
    } else if (accept("case")) {
      parse_case_clause(context);
    } else {
      return false;
    }
    return true;
  }

  void parse_case_clause(Context context) {
    expect_word();
    skip_newlines();
    expect("in");
    for (skip_newlines(); token_ != "esac"; skip_newlines()) {
      accept("(");
      do {
        expect_word();
      } while (accept("|"));
      expect(")");
      parse_list(context);
      if (!accept(";;")) break;
    }
    expect("esac");
  }

  std::string_view text_;
  std::size_t offset_;
  Rewrite& rewrite_;
  std::string_view token_;
  bool is_word_ = false;
  std::size_t token_start_ = 0;
  std::size_t previous_end_ = 0;              ///< The offset after the token before `token_`.
  std::vector<HereDocument> here_documents_;  ///< Those whose bodies follow the next newline.
};

}  // namespace

std::optional<std::string> add_pipefail(std::string_view script) {
  if (!script.contains('|') && !script.contains("$?")) return std::string(script);
  std::string descriptors;
  for (char digit = '9'; digit >= '3'; --digit) {
    if (!Pattern(fmt(R"(\b{0}[<>]|[<>]&{0})", digit)).found_in(script)) descriptors += digit;
  }
  if (descriptors.size() < 2) return std::nullopt;
  Rewrite rewrite{.status_descriptor = descriptors[1], .output_descriptor = descriptors[0]};
  try {
    Parser(script, 0, rewrite).parse_script("");
  } catch (const SyntaxError&) {
    return std::nullopt;
  }
  std::string result(rewrite.insertions.empty() ? "" : kStatusFunction);
  std::size_t copied = 0;
  for (const auto& [offset, text] : rewrite.insertions) {
    result.append(script.substr(copied, offset - copied)).append(text);
    copied = offset;
  }
  return result.append(script.substr(copied));
}

}  // namespace cukiln::job
