#include "engines/ssh_connection.h"

#include <condition_variable>

#include "base/archive.h"
#include "bundle/manifest.h"
#include "engines/batches.h"
#include "platform/console.h"
#include "platform/interrupt.h"
#include "platform/process.h"
#include "project/workspace.h"
#include "report/terminal.h"

namespace cukiln::engines {
namespace {

/// One line with no single quote, backslash or `!`, which every login shell passes on unchanged.
std::string start_script(const fs::path& executable) {
  return fmt(
      R"(d=${{CUKILN_HOME:-${{XDG_CACHE_HOME:-$HOME/.cache}}/cukiln}}/ssh; p=$d/cukiln-{0}; )"
      R"([ -x "$p" ] || {{ mkdir -p "$d" && echo "@cukiln bare 0 `uname -s`-`uname -m`" && )"
      R"(head -c {1} >"$p.$$" && [ `wc -c <"$p.$$"` -eq {1} ] && chmod +x "$p.$$" && )"
      R"(mv "$p.$$" "$p" || {{ rm -f "$p.$$"; exit 1; }}; }}; exec "$p" ssh-host)",
      sha256_file(executable).substr(0, 16), fs::file_size(executable));
}

/// Packs the files with these digests, each under its digest.
void pack_files(const fs::path& project, const fs::path& archive, const bundle::Manifest& manifest,
                const Strings& digests, const fs::path& parcel) {
  const fs::path unpacked = parcel.parent_path() / "unpacked";
  std::set<Digest> wanted(digests.begin(), digests.end());
  std::set<fs::path> only_bundled;
  Packing packing;
  for (const auto& [name, digest] : manifest.files) {
    if (wanted.erase(digest) == 0) continue;
    // What was just built is still in place, which spares unpacking the libraries before it.
    const fs::path original = project / fs::path(name).lexically_relative("project");
    const bool in_place = name.starts_with("project/") && fs::is_regular_file(original) &&
                          sha256_file(original) == digest;
    if (!in_place) only_bundled.insert(name);
    packing.files[digest] = in_place ? original : unpacked / name;
  }
  if (!only_bundled.empty()) {
    extract_archive(archive, {.folder = unpacked, .wanted = [&](const fs::path& name) {
                                return only_bundled.contains(name);
                              }});
  }
  write_tar_zst(parcel, packing);
}

}  // namespace

SshConnection::SshConnection(config::SshHost host) : host_(std::move(host)) {
  const fs::path executable = platform::own_executable();
  start(start_script(executable));
  if (const Message greeting = expect({"ready", "bare"}); greeting.verb == "bare") {
    const std::string machine = replace_all(lowercase(greeting.word), "x86_64", "64");
    if (machine != platform::host_platform()) {
      throw Error(fmt("{} is a {} machine, and this cukiln is for {}", host_.destination, machine,
                      platform::host_platform()));
    }
    read_in_pieces(executable, [&](std::string_view piece) { channel_->send_raw(piece); });
    expect({"ready"});
  }
  heartbeat_ = std::jthread([this](const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any alarm;
    try {
      while (!alarm.wait_for(lock, stop, kHeartbeat, [&] { return stop.stop_requested(); })) {
        channel_->send("alive");
      }
    } catch (const platform::Interrupted&) {
      return;
    }
  });
}

SshConnection::~SshConnection() {
  heartbeat_ = {};
  channel_->stop_sending();
  try {
    channel_->receive(std::chrono::seconds(2));  // The host tidies up, and hangs up.
  } catch (const platform::Interrupted&) {
    return;
  }
}

void SshConnection::start(const std::string& script) {
  // A forwarded agent would lend the user's keys to the tests.
  Strings argv = {"ssh", "-T", "-a", "-oRemoteCommand=none", "-oServerAliveInterval=15"};
  if (!host_.port.empty()) argv.append_range(Strings{"-p", host_.port});
  argv.append_range(Strings{host_.destination, "sh -c '" + script + "'"});
  platform::Link near = platform::Link::pipe();
  platform::Link far = platform::Link::pipe();
  std::swap(near.writer, far.writer);
  channel_.emplace(std::move(near));
  process_ = std::jthread([this, argv, far = std::move(far)](const std::stop_token& stop) mutable {
    std::string said;
    try {
      // In this process's group, ssh can ask for a passphrase.
      platform::Command command{.argv = argv, .stop = stop, .own_group = false};
      command.input = far.reader.get();
      command.on_out = [&](std::string_view piece) {
        if (!far.write(piece)) open_ = false;
      };
      said = platform::run(command).err;
    } catch (const std::exception& error) {
      said = error.what();
    } catch (const platform::Interrupted&) {
      said = "interrupted";
    }
    const std::scoped_lock lock(mutex_);
    complaints_ = std::move(said);
    open_ = false;
    far.reader.close();
    far.writer.close();
  });
}

Message SshConnection::expect(std::initializer_list<std::string_view> verbs) {
  Message message;
  while ((message = channel_->receive()).verb == "log") console::log(message.body);
  if (std::ranges::contains(verbs, message.verb)) return message;
  open_ = false;
  if (!message.verb.empty()) throw Error(fmt("on {}: {}", host_.destination, message.body));
  const std::scoped_lock lock(mutex_);
  throw Error(
      {.message = fmt("{} {}", heartbeat_.joinable() ? "lost the connection to" : "cannot start on",
                      host_.destination),
       .cause = std::string(trim(complaints_)),
       .hint = fmt("check that `ssh {} true` works", host_.destination)});
}

runner::JobResult SshConnection::test(const config::Config& config, const plan::Job& job) {
  const fs::path archive = project::Workspace{config.project}.bundle(bundle_of(job));
  const std::string text = read_member(archive, "manifest.json").value_or("");
  Json request = {
      {"job", job.id}, {"project", sha256(config.project.native())}, {"manifest", text}};
  if (!job.runner.empty() && config.runner(job.runner).container) {
    request["image"] = config.runner(job.runner).container->image;
    request["options"] = config.runner(job.runner).container->options;
  }
  channel_->send("job", "", dump_json(request));
  if (const Strings digests = split(expect({"want"}).body, '\n'); !digests.empty()) {
    open_ = false;  // The host waits for the files, so a failure here spoils the connection.
    const bundle::Manifest manifest = bundle::parse_manifest(text, archive, bundle::kRoot);
    const TempDir scratch;
    const fs::path parcel = scratch.path() / "parcel";
    pack_files(config.project, archive, manifest, digests, parcel);
    console::status("Sending", fmt("{} of {} ({}) to {}", digests.size(),
                                   count_of(manifest.files.size(), "file"),
                                   format_size(fs::file_size(parcel)), host_.destination));
    read_in_pieces(parcel, [&](std::string_view piece) { channel_->send("piece", "", piece); });
    channel_->send("sent");
    open_ = true;
  }
  const Message answer = expect({"result"});
  runner::JobResult result = runner::parse_result(answer.body, "the host's answer");
  if (answer.word != "shown") report::print_job(result);
  return result;
}

}  // namespace cukiln::engines
