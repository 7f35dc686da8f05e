// What a Table is made of, for the files that implement it.
#pragma once
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "config/document.h"
#include "config/table.h"

namespace cukiln::config {

/// All that the readers of a table have said about one key. The schema is made from these.
struct Declaration {
  enum class Form {
    kText,
    kTexts,
    kFlag,
    kInteger,
    kNumber,
    kDuration,
    kSize,
    kVariables,
    kPlatformText,
    kPlatformTexts,
    kPlatformVariables,
    kTable,
    kTables,
    kNamedTables,
  };

  std::string help;
  std::set<Form> forms;
  Table::Offer offer;
  std::int64_t least = 0;
  std::int64_t most = 0;
  bool required = false;
  std::vector<std::shared_ptr<Table::State>> tables;  ///< Those read from the key.
};

/// The keys of a value that is given per platform.
Strings platform_keys();

struct Table::State {
  /// `node` lies under `root`, and is a table.
  State(std::shared_ptr<const Node> root, const Node& node, std::string file, std::string name,
        std::string path);

  /// Null if the key is not given.
  [[nodiscard]] const Node* find(Key key) const;
  /// As `find`, and makes the key known.
  const Node* declare(Key key, Help help, Declaration::Form form);
  Declaration& declaration(Key key) { return known[std::string(key)]; }
  [[nodiscard]] std::string place(const Node& at) const { return fmt("{}:{}", file, at.line); }
  [[noreturn]] void wrong(const Node& at, Key key, std::string_view wanted) const;
  /// The table at a declared key, or an empty one for null.
  Table open(const Node* at, Key key);

  std::shared_ptr<const Node> root;  ///< Keeps `node` alive.
  const Node& node;
  std::string file;
  std::string name;
  std::string path;  ///< "test.unit".
  std::map<Key, const Node*> given;
  std::map<std::string, Declaration, std::less<>> known;
};

}  // namespace cukiln::config
