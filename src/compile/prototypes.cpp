#include "compile/prototypes.h"

#include <set>
#include <span>
#include <unordered_map>

#include "compile/words.h"

namespace cukiln::compile {
namespace {

using Tokens = std::span<const std::string_view>;

bool is_name(std::string_view token) {
  return leading_identifier(token) == token && !is_digit(token.front());
}

/// The words that can be part of an expression, or that give a declaration an effect.
bool is_risky(std::string_view word) {
  return (word.starts_with("__") && word != "__restrict__") || word.starts_with("co_") ||
         is_one_of(word, {"alignof",  "and",    "and_eq", "asm",    "bitand",   "bitor",
                          "compl",    "delete", "new",    "not",    "not_eq",   "operator",
                          "or",       "or_eq",  "sizeof", "static", "template", "throw",
                          "typename", "using",  "xor",    "xor_eq"});
}

bool is_plain_type(Tokens tokens) {
  return !tokens.empty() && std::ranges::all_of(tokens, [](std::string_view token) {
    return is_name(token) ? !is_risky(token) : is_one_of(token, {"*", "&", ":", "."});
  });
}

/// `Registrar r(a * b);` defines an object. A parameter that is no expression rules that out.
bool is_no_expression(Tokens parameter) {
  return is_one_of(parameter.front(), {"void", "bool", "char", "short", "int", "long", "float",
                                       "double", "signed", "unsigned", "const"}) ||
         (parameter.size() > 1 && is_name(parameter[0]) && is_name(parameter[1])) ||
         is_one_of(parameter.back(), {"*", "&"});
}

Tokens without_name(Tokens parameter) {
  const bool named = parameter.size() > 1 && is_name(parameter.back()) &&
                     !is_one_of(parameter[parameter.size() - 2],
                                {"struct", "class", "union", "enum", "const", "volatile", ":"});
  return parameter.first(parameter.size() - (named ? 1 : 0));
}

std::string spelling(Tokens tokens) {
  std::string text;
  for (const std::string_view token : tokens) text.append(token).append(" ");
  return text;
}

/// Drops what an export macro leaves before a declaration.
Tokens without_export(Tokens tokens) {
  for (const std::string_view start :
       {"extern \"C\" ", "__attribute__ ( ( visibility ( \"default\" ) ) ) ",
        "__declspec ( dllexport ) ", "__declspec ( dllimport ) "}) {
    const auto count = static_cast<std::size_t>(std::ranges::count(start, ' '));
    if (tokens.size() > count && spelling(tokens.first(count)) == start)
      return without_export(tokens.subspan(count));
  }
  return tokens;
}

struct Signature {
  std::string_view name;
  Strings types;
};

/// `statement` is without its semicolon. Nothing unless it is `TYPE NAME(TYPE [NAME], …)`.
std::optional<Signature> read_signature(Tokens statement) {
  const Tokens tokens = without_export(statement);
  const auto open = static_cast<std::size_t>(std::ranges::find(tokens, "(") - tokens.begin());
  if (open < 2 || open == tokens.size() || tokens.back() != ")" || !is_name(tokens.front()) ||
      !is_plain_type(tokens.first(open)) || !is_name(tokens[open - 1]) || tokens[open - 2] == ":")
    return std::nullopt;
  Signature signature{.name = tokens[open - 1], .types = {spelling(tokens.first(open - 1))}};
  const Tokens parameters = tokens.subspan(open + 1, tokens.size() - open - 2);
  bool function = parameters.empty() || (open == 2 && tokens.front() == "void");
  for (const auto part : std::views::split(parameters, std::string_view(","))) {
    const Tokens parameter(part);
    if (!is_plain_type(parameter)) return std::nullopt;
    function |= is_no_expression(parameter);
    signature.types.push_back(spelling(without_name(parameter)));
  }
  return function ? std::optional(signature) : std::nullopt;
}

/// Needs no declaration, and no declaration that uses it can have an effect.
bool is_fundamental(const std::string& type) {
  return std::ranges::all_of(split(trim(type), ' '), [](const std::string& word) {
    return is_one_of(word, {"void", "bool", "char", "short", "int", "long", "float", "double",
                            "signed", "unsigned", "const", "extern", "__restrict__", "*", "&"});
  });
}

template <class Visit>
void for_each_token(std::string_view text, Visit visit) {
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t end = static_cast<unsigned char>(text[at]) <= ' ' ? at : skip_token(text, at);
    if (end > at) visit(text.substr(at, end - at));
    at = std::max(end, at + 1);
  }
}

/// Follows the project's text statement by statement, and enters only namespaces.
class Scanner {
 public:
  void add_line(const Segment& segment, std::string_view line, std::uint32_t number) {
    if (trim(line).starts_with('#')) {
      whole_lines_ = false;  // A pragma may be about the next declaration.
      return;
    }
    // Comments that were kept, and digraphs, would hide braces.
    lost_ |= contains_any(line, {"/*", "//", "<%", "%>"}) && has_odd_token(line);
    if (tokens_.empty()) {
      start_ = line.data();
      places_.clear();
    }
    if (depth_ == 0) places_.emplace_back(segment.file, number);
    const char* const last = &trim(line).back();
    for_each_token(line, [&](std::string_view token) {
      if (token == "{" || token == "}" || token == ";") {
        if (token == ";" && depth_ == 0 && whole_lines_ && token.data() == last)
          end_declaration({start_, line.data() + line.size()});
        follow_scope(token);
        tokens_.clear();
        whole_lines_ = token.data() == last;
      } else if (depth_ == 0) {
        tokens_.push_back(token);
      }
    });
  }

  void add_library_text() {
    if (!tokens_.empty()) whole_lines_ = false;
  }

  struct Candidate {
    Prototype prototype;
    std::string_view name;
  };
  [[nodiscard]] std::vector<Candidate> finish() && {
    if (lost_ || depth_ != 0 || !scopes_.empty()) found_.clear();
    return std::move(found_);
  }

 private:
  static bool has_odd_token(std::string_view line) {
    bool found = false;
    for_each_token(line, [&](std::string_view token) {
      found |= starts_with_any(line.substr(token.data() - line.data()), {"/*", "//", "<%", "%>"});
    });
    return found;
  }

  void follow_scope(std::string_view token) {
    if (token == "{") {
      const std::string opening = spelling(tokens_);
      if (depth_ == 0 && (opening == "extern \"C\" " || opening.starts_with("namespace "))) {
        scopes_.push_back(opening.starts_with("namespace") ? opening : "");
      } else {
        ++depth_;
      }
    } else if (token == "}" && depth_ > 0) {
      --depth_;
    } else if (token == "}") {
      lost_ |= scopes_.empty();
      if (!lost_) scopes_.pop_back();
    }
  }

  void end_declaration(std::string_view text) {
    const auto signature = read_signature(tokens_);
    const std::string scope = join(scopes_, "");
    // In an anonymous namespace, the compiler warns of a function that is not used.
    if (!signature || std::ranges::contains(scopes_, "namespace ")) return;
    bool known = true;
    for (const std::string& type : signature->types)
      known &= is_fundamental(type) || !types_.insert(scope + "/" + type).second;
    if (!known) return;
    Prototype prototype{.text = text};
    for (const auto& [file, number] : places_)
      prototype.places.push_back(fmt("{}({})", file, number));
    found_.push_back({std::move(prototype), signature->name});
  }

  std::vector<std::string_view> tokens_;
  std::vector<std::pair<std::string_view, std::uint32_t>> places_;
  const char* start_ = nullptr;
  bool whole_lines_ = true;
  Strings scopes_;
  std::size_t depth_ = 0;  ///< Of braces other than those of `scopes_`.
  bool lost_ = false;
  std::set<std::string> types_;
  std::vector<Candidate> found_;
};

}  // namespace

std::vector<Prototype> unused_prototypes(const Preprocessed& text) {
  Scanner scanner;
  for (const Segment& segment : text.segments()) {
    if (segment.library) {
      scanner.add_library_text();
      continue;
    }
    for_each_line(segment, [&](std::string_view line, std::uint32_t number) {
      scanner.add_line(segment, line, number);
    });
  }
  auto candidates = std::move(scanner).finish();
  if (candidates.empty()) return {};

  std::unordered_map<std::string_view, int> uses;
  for (const auto& candidate : candidates) uses[candidate.name] = 0;
  for (const Segment& segment : text.segments()) {
    // Words in strings count too, since a pragma or an attribute may name a function in one.
    for (std::string_view rest = segment.body; !rest.empty();) {
      const std::string_view word = leading_identifier(rest);
      if (const auto use = word.empty() ? uses.end() : uses.find(word); use != uses.end())
        ++use->second;
      rest.remove_prefix(std::max<std::size_t>(word.size(), 1));
    }
  }
  std::vector<Prototype> unused;
  for (auto& [prototype, name] : candidates) {
    if (uses.at(name) == 1) unused.push_back(std::move(prototype));
  }
  return unused;
}

}  // namespace cukiln::compile
