#include "toolkit/rust_channel.h"

#include "base/encoding.h"

namespace cukiln::toolkit {

std::optional<std::string> find_rust_channel(const config::Build& build,
                                             const fs::path& directory) {
  if (!build.rust.empty()) return build.rust;
  for (const std::string_view name : {"rust-toolchain", "rust-toolchain.toml"}) {
    const auto text = read_if_present(directory / name).and_then(plain_text);
    if (!text) continue;
    if (!text->contains('=')) return std::string(trim(*text));
    auto file = config::Table::parse(*text, directory / name);
    return file.table("toolchain", "").text("channel", "").value_or("");
  }
  if (!directory.has_relative_path()) return std::nullopt;
  return find_rust_channel(build, directory.parent_path());
}

}  // namespace cukiln::toolkit
