// The host keeps each file of a bundle once, under its digest, and lays out a fresh copy of the
// bundle for each job.
#include <atomic>
#include <set>
#include <thread>

#include "base/archive.h"
#include "base/glob.h"
#include "bundle/manifest.h"
#include "engines/channel.h"
#include "engines/container.h"
#include "engines/ssh.h"
#include "platform/file_lock.h"
#include "platform/interrupt.h"
#include "platform/process.h"
#include "platform/process_tree.h"
#include "platform/shared_file.h"

namespace cukiln::engines {
namespace {

constexpr auto kKeptFor = std::chrono::days(30);
/// Every kept file has this time, so one that a test wrote to through its link stands out.
const auto kUntouched = std::chrono::clock_cast<fs::file_time_type::clock>(
    std::chrono::sys_days(std::chrono::year(2020) / 1 / 1));

fs::path folder(const char* name) { return platform::home() / "ssh" / name; }

bool is_kept(const Digest& digest) {
  std::error_code missing;
  return fs::last_write_time(folder("files") / digest, missing) == kUntouched;
}

/// Asks for the files that are not here yet.
void complete(Channel& channel, const bundle::Manifest& manifest, const std::string& owner) {
  const auto all = manifest.files | std::views::values | std::ranges::to<std::set>();
  replace_file(folder("bundles") / sha256(owner + manifest.id),
               join(Strings(all.begin(), all.end()), "\n"));
  const auto lacking = all | std::views::filter(std::not_fn(is_kept)) | std::ranges::to<Strings>();
  channel.send("want", "", join(lacking, "\n"));
  if (lacking.empty()) return;
  const TempDir incoming(folder("work"));
  Message piece{.verb = "piece"};
  const Source source = [&]() -> std::string_view {
    if (piece.verb == "piece") piece = channel.receive(kPatience);
    return piece.body;
  };
  extract_archive(source, "the files that were sent", {.folder = incoming.path()});
  fs::create_directories(folder("files"));
  for (const Digest& digest : lacking) {
    const fs::path file = incoming.path() / digest;
    if (sha256_file(file) != digest) throw Error("a file changed while it was being sent");
    fs::permissions(file, fs::perms(0755));
    fs::last_write_time(file, kUntouched);
    fs::rename(file, folder("files") / digest);
  }
}

void lay_out(const bundle::Manifest& manifest, const std::string& text, const fs::path& root) {
  replace_file(root / "manifest.json", text);
  for (const std::string& name : manifest.folders) fs::create_directories(root / name);
  std::set<Digest> linked;
  for (const auto& [name, digest] : manifest.files) {
    const fs::path file = root / name;
    fs::create_directories(file.parent_path());
    // Programs and libraries are the large files, and tests have no cause to write to them.
    if (manifest.binaries.contains(name) && linked.insert(digest).second) {
      fs::create_hard_link(folder("files") / digest, file);
    } else {
      fs::copy_file(folder("files") / digest, file);
      if (!manifest.executables.contains(name)) fs::permissions(file, fs::perms(0644));
    }
  }
  for (const auto& [name, target] : manifest.links) {
    fs::create_directories((root / name).parent_path());
    fs::create_symlink(target, root / name);
  }
}

Message run_job(Channel& channel, const Json& request) {
  const std::string id = request.at("job");
  const std::string text = request.at("manifest");
  const bundle::Manifest manifest = bundle::parse_manifest(text, id, bundle::kRoot);
  const TempDir work(folder("work"));
  // Under the name that it has on the client, where a failure is reproduced.
  const std::string name = fmt(".cukiln/bundles/{}.tar.zst", manifest.id);
  lay_out(manifest, text, work.path() / name);
  if (request.contains("image")) {
    Packing packing{.texts = {{"manifest.json", text}}, .links = manifest.links};
    for (const auto& each : manifest.folders) packing.files[each] = work.path() / name / each;
    for (const auto& each : manifest.files | std::views::keys) {
      packing.files[each] = work.path() / name / each;
    }
    const fs::path archive = work.path() / fs::path(name).filename();
    write_tar_zst(archive, packing);
    const runner::JobResult result =
        test_in_container({request.at("image"), request.at("options")}, archive,
                          {.id = id, .kind = "test", .fingerprint = manifest.fingerprint});
    return {"result", "", runner::to_json_text(result)};
  }
  const platform::Outcome outcome =
      platform::run({.argv = {platform::own_executable(), "test", name, "--job", id},
                     .dir = work.path(),
                     .merge_stderr = true,
                     .on_out = [&](std::string_view piece) { channel.send("log", "", piece); }});
  const auto result = read_if_present(runner::result_path(work.path() / ".cukiln/results", id));
  if (!result) throw Error(fmt("cukiln exited there with {}, and left no result", outcome.status));
  return {"result", "shown", *result};
}

/// Keeps the files of each bundle's last version.
void tidy() {
  const auto alone = platform::FileLock::try_acquire(folder("lock"));
  if (!alone) return;
  fs::remove_all(folder("work"));
  const auto oldest = fs::file_time_type::clock::now() - kKeptFor;
  for (const char* pattern : {"bundles/*", "cukiln-*"}) {
    for (const fs::path& file : expand_glob(folder(""), pattern)) {
      if (fs::last_write_time(file) < oldest) fs::remove(file);
    }
  }
  std::set<Digest> used;
  for (const fs::path& list : expand_glob(folder("bundles"), "*")) {
    used.insert_range(split(read_file(list), '\n'));
  }
  for (const fs::path& file : expand_glob(folder("files"), "*")) {
    if (!used.contains(file.filename())) fs::remove(file);
  }
}

void serve(Channel& channel) {
  const auto reporting = [&](const std::function<void()>& work) {
    try {
      work();
      return true;
    } catch (const std::exception& error) {
      channel.send("error", "", error.what());
    } catch (const platform::Interrupted&) {
      return false;  // The main thread sees it too.
    }
    return false;
  };
  const auto in_use =
      platform::FileLock::acquire(folder("lock"), platform::FileLock::Kind::kShared);
  channel.send("ready");
  std::atomic<bool> busy = false;
  std::jthread worker;
  for (Message message; (message = channel.receive(kPatience)).verb == "job";) {
    const Json request = parse_json(message.body, "the client's request");
    if (!reporting([&] {
          const std::string text = request.at("manifest");
          complete(channel, bundle::parse_manifest(text, "the bundle", bundle::kRoot),
                   request.at("project"));
        })) {
      break;
    }
    // This thread goes on listening, to notice when the client is gone.
    worker = {};
    busy = true;
    worker = std::jthread([&, request] {
      reporting([&] {
        const Message result = run_job(channel, request);
        busy = false;
        channel.send(result.verb, result.word, result.body);
      });
    });
  }
  if (busy) platform::interrupt_self();  // Ends whatever the worker waits for, a container too.
}

}  // namespace

void serve_ssh_client() {
  Channel channel(platform::Link::standard());
  platform::touch(platform::own_executable());
  serve(channel);
  platform::kill_descendants();
  tidy();
}

}  // namespace cukiln::engines
