// The checked reader of one TOML table. Each getter declares its key, so a key that no getter asked
// for is unknown: reject_unknown_keys names it, with the nearest known one. The JSON schema is
// made from the same declarations.
//
// Getters throw an Error with Exit::kUsage and FILE:LINE. One value stands for a list of one, and a
// number or boolean stands for its text as typed, so 12.10 is "12.10".
#pragma once
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace cukiln::config {

/// A piece of text and the FILE:LINE where it stands.
struct Value {
  std::string text;
  std::string place;
};
using Values = std::vector<Value>;
using Variables = std::map<std::string, std::string>;

Strings texts_of(const Values& values);
/// Throws an Error with Exit::kUsage.
[[noreturn]] void reject(const std::string& place, std::string message, std::string hint,
                         std::string cause = {});
/// "did you mean `x`?" if one of `known` is close to `typed`, else a list of them.
std::string suggest(std::string_view typed, const Strings& known);

/// Written once, or as `{ linux = …, win-64 = …, default = … }`.
template <class T>
struct PerPlatform {
  std::map<std::string, T> choices;  ///< By platform, by "linux" or "win", or by "default".

  /// The most specific choice for a platform such as "win-64", or an empty value.
  [[nodiscard]] T on(const std::string& platform) const {
    for (const std::string& key :
         {platform, platform.substr(0, platform.find('-')), std::string("default")}) {
      if (const auto found = choices.find(key); found != choices.end()) return found->second;
    }
    return {};
  }
  [[nodiscard]] bool empty() const { return choices.empty(); }
};

class Table {
 public:
  enum class Type { kMissing, kBoolean, kScalar, kList, kTable };
  using Key = std::string_view;
  using Help = std::string_view;  ///< One line on what the key is for.

  /// The values of a key, for the schema.
  struct Offer {
    Strings values;
    std::string pattern;  ///< Fits every spelling that the reader takes. Empty: only `values`.
  };

  /// `file` names the text in errors.
  static Table parse(std::string text, std::string file);

  /// The last part of the table's name: "unit" for [test.unit].
  [[nodiscard]] const std::string& name() const;
  /// "[test.unit]".
  [[nodiscard]] std::string title() const;
  /// FILE:LINE of a key, or of the table if the key is missing or not given.
  [[nodiscard]] std::string place(Key key = {}) const;
  /// Does not declare the key.
  [[nodiscard]] Type type(Key key) const;
  /// In the order of the file. Does not declare them.
  [[nodiscard]] Strings keys() const;
  /// The table's content, whatever its comments, layout and order of keys; for fingerprints.
  [[nodiscard]] std::string canonical() const;

  /// For a key that has another form too: declares this one, and tells whether it was used.
  bool is_flag(Key key, Help help);
  bool is_text(Key key, Help help);
  /// For a key whose reader checks its values itself.
  void offer(Key key, Offer offer);

  std::optional<std::string> text(Key key, Help help);
  Strings texts(Key key, Help help);
  /// As `texts`, each with its own line.
  Values values(Key key, Help help);
  std::optional<bool> flag(Key key, Help help);
  std::optional<std::int64_t> integer(Key key, Help help, std::int64_t least = 0,
                                      std::int64_t most = INT64_MAX);
  std::optional<double> number(Key key, Help help);
  /// "90s", "10m", "1h30m", "500ms", "10 min", or a number of seconds. Above zero.
  std::optional<std::chrono::duration<double>> duration(Key key, Help help);
  /// Bytes, from "20G" or a number.
  std::optional<std::uint64_t> size(Key key, Help help);
  /// One of `allowed`, which are lower-case; it may be typed in any case.
  std::optional<std::string> choice(Key key, Help help, const Strings& allowed);
  Strings choices(Key key, Help help, const Strings& allowed);
  /// A table of names and texts.
  Variables variables(Key key, Help help);

  PerPlatform<std::string> platform_text(Key key, Help help);
  PerPlatform<Strings> platform_texts(Key key, Help help);
  /// Each variable may be given per platform: `{ A = "1", B = { win = "2" } }`.
  PerPlatform<Variables> platform_variables(Key key, Help help);

  /// A missing table reads as an empty one.
  Table table(Key key, Help help);
  /// A list of tables, such as `forgive = [{ … }]`.
  std::vector<Table> tables(Key key, Help help);
  /// The tables [KEY.NAME], in the order of the file. Names are checked to be safe in file names.
  std::vector<Table> named_tables(Key key, Help help);

  /// Throws at the key's line.
  [[noreturn]] void fail(Key key, std::string message, std::string hint,
                         std::string cause = {}) const;
  /// Throws for a required key that is not there; it blames a misspelling of it if there is one.
  [[noreturn]] void missing(Key key, std::string hint) const;
  /// Calls `missing` unless the key is given. Call it after the table's getters.
  void require(Key key, std::string hint);
  /// Checks this table and every table read from it. The loader calls it, so readers need not.
  void reject_unknown_keys() const;

  struct State;
  [[nodiscard]] const State& state() const { return *state_; }

 private:
  explicit Table(std::shared_ptr<State> state) : state_(std::move(state)) {}
  std::shared_ptr<State> state_;
};

}  // namespace cukiln::config
