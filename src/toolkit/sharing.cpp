#include "toolkit/sharing.h"

#include <fstream>

#include "base/archive.h"
#include "platform/console.h"
#include "store/remote.h"
#include "toolkit/seal.h"
#include "toolkit/store.h"

namespace cukiln::toolkit {
namespace {

std::optional<store::Remote> remote_for(const Spec& spec, const Request& request) {
  const std::string address = store::remote_address(request.remote, request.project);
  // conda's other packages, such as Python, work only in the folder that they were installed in.
  if (address.empty() || spec.components.empty()) return std::nullopt;
  return store::Remote(address);
}

std::string pin_name(const Spec& spec, const std::string& source) {
  return "toolkits/" + sha256("pin " + source + spec.digest());
}
std::string archive_name(const std::string& root) { return "toolkits/" + sha256("root " + root); }
/// Written after the archive, so its presence shows that the archive is whole.
std::string digest_name(const std::string& root) { return "toolkits/" + sha256("digest " + root); }

std::optional<std::string> get_text(const store::Remote& remote, const std::string& name) {
  std::string text;
  if (!remote.get(name, [&](std::string_view piece) { text += piece; })) return std::nullopt;
  return text;
}

bool put_text(const store::Remote& remote, const std::string& name, std::string_view text) {
  const TempDir folder;
  write_file(folder.path() / "text", text);
  return remote.put(name, folder.path() / "text");
}

/// Present while the remote's copy is known to be damaged, so that it is replaced.
fs::path damage_note(const store::Remote& remote, const std::string& root) {
  return remote.state_folder() / "toolkits" / (root + ".damaged");
}

bool upload(const store::Remote& remote, const Pin& pin, const fs::path& root) {
  console::status("Uploading", fmt("{} to the remote cache", pin.spec.title()));
  Packing packing;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root)) {
    const std::string name = entry.path().lexically_relative(root).generic_string();
    if (entry.is_symlink()) {
      packing.links[name] = fs::read_symlink(entry);
    } else if (!name.starts_with("conda-meta/")) {  // It names the mirror that was used.
      packing.files[name] = entry.path();
    }
  }
  const Staging staging("upload-" + root.filename().string());
  write_tar_zst(staging.path(), packing);
  return remote.put(archive_name(root.filename()), staging.path()) &&
         put_text(remote, digest_name(root.filename()), sha256_file(staging.path()));
}

void share(const store::Remote& remote, const Pin& pin, const fs::path& root) {
  const std::string name = root.filename();
  const fs::path done = remote.state_folder() / "toolkits" / (name + pin.spec.digest());
  if (fs::exists(done) && !fs::exists(damage_note(remote, name))) return;
  const platform::FileLock sharing = lock("share-" + name);
  // Many servers limit the size of an upload, and then every job would pack the root in vain.
  const fs::path refused = remote.state_folder() / "toolkits" / (name + ".refused");
  if (fs::exists(refused) &&
      fs::file_time_type::clock::now() - fs::last_write_time(refused) < std::chrono::days(1)) {
    return;
  }
  const bool present =
      !fs::exists(damage_note(remote, name)) && get_text(remote, digest_name(name));
  // The small file goes first: it shows whether the remote takes uploads before a root is packed.
  if (!put_text(remote, pin_name(pin.spec, pin.source), format_memo(pin))) return;
  if (!present && !upload(remote, pin, root)) {
    replace_file(refused, "");
    throw Error(remote.last_failure());
  }
  fs::remove(damage_note(remote, name));
  replace_file(done, "");
}

}  // namespace

std::optional<Pin> fetch_pin(const Spec& spec, const Strings& sources, const Request& request) {
  const auto remote = remote_for(spec, request);
  if (!remote) return std::nullopt;
  for (const std::string& source : sources) {
    const std::string text = get_text(*remote, pin_name(spec, source)).value_or("");
    if (auto pin = parse_memo(text, spec, source)) return pin;
  }
  return std::nullopt;
}

bool fetch_root(const Pin& pin, const Request& request, const std::string& name,
                const fs::path& folder) {
  const auto remote = remote_for(pin.spec, request);
  const auto digest = remote ? get_text(*remote, digest_name(name)) : std::nullopt;
  if (!digest) return false;
  console::status("Fetching", fmt("{} from the remote cache", pin.spec.title()));
  const fs::path archive = folder.parent_path() / "archive";
  Hasher hasher;
  std::ofstream out(archive, std::ios::binary);
  const bool came = remote->get(archive_name(name), [&](std::string_view piece) {
    hasher.update(piece);
    out << piece;
  });
  out.close();
  if (!out) throw_errno("write " + archive.string());
  if (!came || hasher.digest() != *digest) {
    replace_file(damage_note(*remote, name), "");
    return false;
  }
  extract_archive(archive, {.folder = folder});
  seal(folder);
  return true;
}

void share_root(const Pin& pin, const Request& request, const fs::path& root) {
  const auto remote = remote_for(pin.spec, request);
  if (!remote || !remote->writable()) return;
  try {
    share(*remote, pin, root);
  } catch (const std::exception& error) {
    // The job has its toolkit, also where the store is read-only or too full to pack it.
    console::status("Warning", fmt("{} was not uploaded: {}", pin.spec.title(), error.what()),
                    console::Tone::kWarning);
  }
}

}  // namespace cukiln::toolkit
