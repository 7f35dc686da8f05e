// A wheel, read and checked against its RECORD.
#pragma once
#include <map>
#include <set>
#include <string>

#include "base/text.h"
#include "build/zip.h"

namespace cukiln::build {

struct WheelFile {
  struct File {
    ZipMember member;
    std::string hash;  ///< As RECORD has it; filled in by `verify`.
  };

  explicit WheelFile(const fs::path& file);
  /// Reads every file. Throws if one is not what RECORD says.
  void verify();
  /// The CUDA major that its name, its folder, its requirements or its libraries show; else 0.
  [[nodiscard]] int guess_cuda_major() const;

  fs::path path;
  std::string plain_name;  ///< The file name, without a `.cu12` before `.whl`.
  std::string info;        ///< "name-1.0.dist-info/".
  std::string metadata;
  std::string name;  ///< Normalised.
  std::string version;
  std::set<std::string> tags;
  std::map<std::string, File> files;  ///< Without RECORD and its signatures.

 private:
  std::string record_;
};

/// The values of a field in the header of METADATA or WHEEL.
Strings header_values(std::string_view text, std::string_view field);
/// A SHA-256 in hex as RECORD has it: "sha256=" and unpadded URL-safe base64.
std::string record_hash(std::string_view hex);

}  // namespace cukiln::build
