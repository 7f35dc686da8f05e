#include "platform/windows/path.h"

#include <algorithm>
#include <cctype>
#include <ostream>
#include <vector>

#include "platform/windows/win32.h"

namespace cukiln::fs {
namespace {

constexpr auto kNone = std::string::npos;

std::size_t root_name_size(std::string_view text) {
  if (text.size() > 1 && text[1] == ':' && std::isalpha(static_cast<unsigned char>(text[0])) != 0)
    return 2;
  if (text.size() < 3 || !text.starts_with("//") || text[2] == '/') return 0;
  const std::size_t server_end = text.find('/', 2);
  return std::min(server_end == kNone ? kNone : text.find('/', server_end + 1), text.size());
}

/// With all the slashes after the root name.
std::size_t root_size(std::string_view text) {
  return std::min(text.find_first_not_of('/', root_name_size(text)), text.size());
}

/// Where the last name starts.
std::size_t name_start(std::string_view text) {
  return std::max(text.rfind('/') + 1, root_size(text));
}

std::size_t extension_start(std::string_view text) {
  const std::size_t name = name_start(text);
  const std::size_t dot = text.rfind('.');
  return dot == kNone || dot <= name || text.substr(name) == ".." ? text.size() : dot;
}

std::string capitals(std::string_view text) {
  const std::wstring units = win32::wide(text);
  std::wstring upper = units;
  const int size = static_cast<int>(units.size());
  LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, units.data(), size, upper.data(), size,
                nullptr, nullptr, 0);
  return win32::utf8(upper);
}

int rank(char letter) {
  if (letter == '/') return 0;
  return static_cast<unsigned char>(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

std::weak_ordering compare_ascii(std::string_view left, std::string_view right) {
  return std::lexicographical_compare_three_way(
      left.begin(), left.end(), right.begin(), right.end(),
      [](char first, char second) { return rank(first) <=> rank(second); });
}

}  // namespace

std::weak_ordering compare_names(std::string_view left, std::string_view right) {
  const auto is_ascii = [](char letter) { return (letter & 0x80) == 0; };
  if (std::ranges::all_of(left, is_ascii) && std::ranges::all_of(right, is_ascii))
    return compare_ascii(left, right);
  return compare_ascii(capitals(left), capitals(right));
}

path::path(std::string&& text) : text_(std::move(text)) {
  std::ranges::replace(text_, '\\', '/');
  if (text_.starts_with("//?/UNC/")) {
    text_.erase(2, 6);
  } else if (text_.starts_with("//?/") && root_name_size(text_.substr(4)) == 2) {
    text_.erase(0, 4);
  }
}

path path::root_name() const { return text_.substr(0, root_name_size(text_)); }

path path::root_path() const {
  return text_.substr(0, std::min(root_size(text_), root_name_size(text_) + 1));
}

path path::relative_path() const { return text_.substr(root_size(text_)); }

path path::parent_path() const {
  std::size_t end = name_start(text_);
  for (const std::size_t root = root_size(text_); end > root && text_[end - 1] == '/';) --end;
  return text_.substr(0, end);
}

path path::filename() const { return text_.substr(name_start(text_)); }

path path::stem() const {
  return text_.substr(0, extension_start(text_)).substr(name_start(text_));
}

path path::extension() const { return text_.substr(extension_start(text_)); }

bool path::is_absolute() const {
  const std::size_t name = root_name_size(text_);
  return name > 2 || (name == 2 && root_size(text_) > name);
}

path path::lexically_normal() const {
  if (empty()) return {};
  const bool rooted = root_size(text_) > root_name_size(text_);
  std::vector<std::string> names;
  bool is_folder = false;
  const path rest = relative_path();
  for (const path& part : rest) {
    const std::string& name = part.native();
    is_folder = name.empty() || name == "." || name == "..";
    if (name == ".." && !names.empty() && names.back() != "..") {
      names.pop_back();
    } else if (!is_folder || (name == ".." && !rooted)) {
      names.push_back(name);
    }
  }
  std::string normal = root_path();
  for (const std::string& name : names) normal += name + "/";
  if (!names.empty() && (!is_folder || names.back() == "..")) normal.pop_back();
  return normal.empty() ? "." : normal;
}

path path::lexically_relative(const path& base) const {
  if (root_name() != base.root_name() || is_absolute() != base.is_absolute() ||
      has_root_path() != base.has_root_path()) {
    return {};
  }
  const path own = relative_path();
  const path other = base.relative_path();
  auto [rest, base_rest] = std::ranges::mismatch(own, other);
  int up = 0;
  for (; base_rest != other.end(); ++base_rest) {
    up += *base_rest == ".." ? -1 : base_rest->empty() || *base_rest == "." ? 0 : 1;
  }
  if (up < 0) return {};
  if (up == 0 && (rest == own.end() || rest->empty())) return ".";
  path result;
  for (; up > 0; --up) result /= "..";
  for (; rest != own.end(); ++rest) result /= *rest;
  return result;
}

path path::lexically_proximate(const path& base) const {
  path relative = lexically_relative(base);
  return relative.empty() ? *this : relative;
}

path& path::operator/=(const path& rest) {
  const std::size_t name = root_name_size(rest.text_);
  if (rest.is_absolute() || (name > 0 && rest.root_name() != root_name())) return *this = rest;
  const std::string addition = rest.text_.substr(name);
  if (addition.starts_with('/')) {
    text_.resize(root_name_size(text_));
  } else if (has_filename() || (is_absolute() && !text_.ends_with('/'))) {
    text_ += '/';
  }
  text_ += addition;
  return *this;
}

path& path::operator+=(const path& rest) {
  text_ += rest.text_;
  return *this;
}

path& path::replace_filename(const path& name) {
  text_.resize(name_start(text_));
  return *this /= name;
}

path& path::replace_extension(const path& extension) {
  text_.resize(extension_start(text_));
  if (!extension.empty() && !extension.text_.starts_with('.')) text_ += '.';
  return *this += extension;
}

std::ostream& path::print(std::ostream& stream) const { return stream << '"' << text_ << '"'; }

path::iterator path::begin() const { return empty() ? end() : iterator(this, 0); }
path::iterator path::end() const { return {}; }

path::iterator::iterator(const path* whole, std::size_t at) : whole_(whole), at_(at) {
  const std::string& text = whole->text_;
  const std::size_t name = root_name_size(text);
  const std::size_t end = at < name ? name : at < root_size(text) ? at + 1 : text.find('/', at);
  part_.text_ = text.substr(at, end - at);
}

path::iterator& path::iterator::operator++() {
  const std::string& text = whole_->text_;
  const std::size_t end = at_ + part_.text_.size();
  const std::size_t next = at_ < root_name_size(text) ? end : text.find_first_not_of('/', end);
  if (end == text.size() || (next == kNone && part_.text_ == "/")) return *this = {};
  return *this = {whole_, std::min(next, text.size())};
}

}  // namespace cukiln::fs
