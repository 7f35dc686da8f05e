#include "build/wheel_file.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "platform/system.h"

namespace cukiln::build {
namespace {

/// The two digits after the last `marker` in `text` that has them; else 0.
int major_after(std::string_view text, std::string_view marker) {
  int major = 0;
  for (std::size_t at = 0; (at = text.find(marker, at)) != std::string_view::npos;) {
    at += marker.size();
    const int number = parse_number<int>(text.substr(at, 2)).value_or(0);
    if (number >= 10 && number < 30) major = number;
  }
  return major;
}

int major_in_name(std::string_view name) {
  return std::max({major_after(name, "cu"), major_after(name, "cuda"), major_after(name, "cuda-")});
}

}  // namespace

Strings header_values(std::string_view text, std::string_view field) {
  Strings values;
  for (const std::string_view line : lines(text)) {
    if (line.empty()) break;
    if (lowercase(line.substr(0, field.size() + 1)) == lowercase(field) + ":") {
      values.emplace_back(trim(line.substr(field.size() + 1)));
    }
  }
  return values;
}

std::string record_hash(std::string_view hex) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::string text;
  for (std::size_t at = 0; at < hex.size(); at += 3) {  // Three hex digits make two of base64.
    const auto bits = std::stoul(
        std::string(hex.substr(at, 3)).append("00", 3 - hex.substr(at, 3).size()), nullptr, 16);
    text += {kDigits[bits >> 6], kDigits[bits & 63]};
  }
  return "sha256=" + text.substr(0, 43);
}

WheelFile::WheelFile(const fs::path& file) : path(file), plain_name(file.filename()) {
  const auto refuse = [&](const std::string& cause) {
    throw Error({.message = file.string() + " is not a valid wheel", .cause = cause});
  };
  for (const ZipMember& member : list_zip(file)) {
    // Also as Windows would read the name.
    const Strings parts = split(replace_all(member.name, "\\", "/"), '/');
    if (parts.empty() || parts[0].empty() || parts[0].contains(':') ||
        std::ranges::contains(parts, "..")) {
      refuse(fmt("`{}` leads out of its folder", member.name));
    }
    if (files.contains(member.name)) refuse(fmt("it holds `{}` twice", member.name));
    files[member.name].member = member;
    if (member.name.ends_with(".dist-info/METADATA") && std::ranges::count(member.name, '/') == 1) {
      info = member.name.substr(0, member.name.find('/') + 1);
    }
  }
  if (info.empty() || !files.contains(info + "WHEEL")) refuse("it has no METADATA or no WHEEL");
  if (files.contains(info + "RECORD")) record_ = files.at(info + "RECORD").member.text();
  for (const char* own : {"RECORD", "RECORD.jws", "RECORD.p7s"}) files.erase(info + own);

  metadata = files.at(info + "METADATA").member.text();
  name = lowercase(join(header_values(metadata, "Name"), ""));
  name = replace_all(replace_all(name, "_", "-"), ".", "-");
  while (name.contains("--")) name = replace_all(name, "--", "-");
  version = join(header_values(metadata, "Version"), "");
  tags.insert_range(header_values(files.at(info + "WHEEL").member.text(), "Tag"));
  const std::string suffix = file.stem().extension();
  if (suffix.starts_with(".cu") && parse_number<int>(suffix.substr(3))) {
    plain_name = file.stem().stem().string() + ".whl";
  }
}

void WheelFile::verify() {
  std::map<std::string, std::string_view> recorded;
  for (const std::string_view line : lines(record_)) {
    const std::size_t hash = line.rfind(",sha256=");
    if (hash == std::string_view::npos) continue;
    const bool quoted = line.starts_with('"') && hash > 1;
    recorded[quoted ? replace_all(line.substr(1, hash - 2), "\"\"", "\"")
                    : std::string(line.substr(0, hash))] = line.substr(hash + 1, 50);
  }
  std::vector<File*> largest_first;
  largest_first.reserve(files.size());
  for (auto& [member, file] : files) largest_first.push_back(&file);
  std::ranges::sort(largest_first, std::greater(), [](File* file) { return file->member.size; });
  parallel_for(largest_first.size(), platform::core_count(), [&](std::size_t index) {
    File& file = *largest_first[index];
    Hasher hasher;
    file.member.read([&](std::string_view piece) { hasher.update(piece); });
    file.hash = record_hash(hasher.digest());
    const auto expected = recorded.find(file.member.name);
    if (expected != recorded.end() && expected->second != file.hash) {
      throw Error(fmt("`{}` in {} is not what its RECORD says", file.member.name, path.string()));
    }
  });
}

int WheelFile::guess_cuda_major() const {
  if (const int major = major_in_name(path.filename().native().substr(plain_name.find('-') + 1))) {
    return major;
  }
  for (const std::string& requirement : header_values(metadata, "Requires-Dist")) {
    const std::string text = replace_all(replace_all(lowercase(requirement), " ", ""), "_", "-");
    const int major =
        std::max({major_after(text, "cuda-bindings=="), major_after(text, "cuda-bindings~="),
                  major_after(text, "cuda-runtime-cu"), major_after(text, "cuda-runtime==")});
    if (major != 0 && !text.contains("extra==")) return major;
  }
  if (const int major = major_in_name(fs::absolute(path).parent_path().filename().native())) {
    return major;
  }
  for (const auto& [member, file] : files) {
    if (!member.contains(".so") && !member.ends_with(".pyd")) continue;
    std::string window;
    int major = 0;
    file.member.read([&](std::string_view piece) {
      if (major != 0) return;
      // A marker may lie across two pieces.
      window.erase(0, window.size() - std::min<std::size_t>(window.size(), 64)).append(piece);
      major = std::max({major_after(window, "libcudart.so."), major_after(window, "cudart64_"),
                        major_after(window, "Cuda compilation tools, release ")});
    });
    if (major != 0) return major;
  }
  return 0;
}

}  // namespace cukiln::build
