#include "store/remote.h"

#include <algorithm>
#include <chrono>

#include "base/error.h"
#include "base/hash.h"
#include "base/http.h"
#include "base/masking.h"
#include "platform/system.h"
#include "store/transports.h"

namespace cukiln::store {
namespace {

using platform::variable;
using FileClock = fs::file_time_type::clock;

// After a failure the remote is left alone for this many times as long as the failure took, so one
// that hangs costs a build under 1%, and one that refuses at once is tried again at once.
constexpr int kRestFactor = 120;
constexpr auto kSlowMiss = std::chrono::milliseconds(500);
constexpr auto kLongestRest = std::chrono::minutes(30);

}  // namespace

std::string get_remote_scope() {
  for (const char* name :
       {"CUKILN_REMOTE_SCOPE", "CI_MERGE_REQUEST_IID", "CHANGE_ID", "CIRCLE_PULL_REQUEST",
        "BUILDKITE_PULL_REQUEST", "SYSTEM_PULLREQUEST_PULLREQUESTID",
        "CI_EXTERNAL_PULL_REQUEST_IID", "TRAVIS_PULL_REQUEST", "BITBUCKET_PR_ID",
        "DRONE_PULL_REQUEST", "CI_COMMIT_PULL_REQUEST", "APPVEYOR_PULL_REQUEST_NUMBER",
        "GERRIT_CHANGE_NUMBER"}) {
    if (std::string id = variable(name); !id.empty() && id != "false") return id;
  }
  const std::string ref = variable("GITHUB_REF");
  // pull_request_target runs with the base's ref. Some projects copy pull requests to branches.
  if (variable("GITHUB_EVENT_NAME").starts_with("pull_request") || ref.starts_with("refs/pull/") ||
      ref.starts_with("refs/heads/pull-request/")) {
    return ref + ":" + variable("GITHUB_HEAD_REF");
  }
  return "";
}

Strings get_credential_names(const std::string& address) {
  // The address can contain a password.
  Strings names = {"CUKILN_REMOTE", "CUKILN_REMOTE_TOKEN"};
  if (lowercase(address).starts_with("s3://")) {
    names.append_range(Strings{"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"});
  }
  return names;
}

namespace {

Transport transport_for(const std::string& address) {
  const std::size_t end = address.find("://");
  if (end == std::string::npos) return folder_transport(address);
  const std::string scheme = lowercase(address.substr(0, end));
  std::string rest = address.substr(end + 3);
  while (rest.ends_with('/')) rest.pop_back();
  if (scheme == "file") return folder_transport(rest);
  if (scheme == "http" || scheme == "https") return http_transport(scheme + "://" + rest);
  if (scheme == "s3") return s3_transport(rest);
  throw Error({.message = fmt("the remote cache cannot be a `{}://` address", scheme),
               .hint = "give a folder, https://HOST/PATH or s3://BUCKET/PREFIX",
               .exit = Exit::kUsage});
}

}  // namespace

Remote::Remote(const std::string& address)
    : transport_(transport_for(address)),
      prefixes_{"main/"},
      writable_(std::ranges::contains(Strings{"", "0", "false", "no", "off"},
                                      lowercase(variable("CUKILN_REMOTE_READONLY")))) {
  if (const std::string change = get_remote_scope(); !change.empty()) {
    prefixes_.insert(prefixes_.begin(), "pr/" + sha256(change).substr(0, 32) + "/");
  }
  const std::string place = address.contains("://") ? mask_url(address) : address;
  state_folder_ = platform::home() / "cache" / "remotes" /
                  Hasher().field(place).field(prefixes_.front()).digest().substr(0, 32);
}

bool Remote::attempt(const char* kind, const std::function<bool()>& request) const {
  const fs::path rest = state_folder_ / fmt("no-{}-until", kind);
  const auto started = FileClock::now();
  std::error_code ignored;
  if (const auto until = fs::last_write_time(rest, ignored);
      !ignored && started < until && until <= started + kLongestRest) {
    return false;
  }
  try {
    return request();
  } catch (const std::exception& failure) {
    const auto now = FileClock::now();
    try {
      replace_file(state_folder_ / "failure", failure.what());
      replace_file(rest, "");
      fs::last_write_time(
          rest, now + std::min<FileClock::duration>((now - started) * kRestFactor, kLongestRest));
    } catch (const std::exception&) {
      // With a full or read-only disk, the remote is merely tried again.
      return false;
    }
    return false;
  }
}

bool Remote::get(const std::string& name, const Sink& sink) const {
  return attempt("reads", [&] {
    return std::ranges::any_of(prefixes_, [&](const std::string& prefix) {
      const auto started = std::chrono::steady_clock::now();
      if (transport_.get(prefix + name, sink)) return true;
      // A compile asks for a dozen entries or more, so a remote can be too slow and never time out.
      if (std::chrono::steady_clock::now() - started > kSlowMiss && ++*slow_misses_ >= 3) {
        throw Error("the remote takes over half a second to answer");
      }
      return false;
    });
  });
}

bool Remote::put(const std::string& name, const fs::path& file) const {
  // Writes rest when reads do, but not the reverse: many readers have no right to write.
  return writable_ && attempt("reads", [&] {
           return attempt("writes", [&] {
             transport_.put(prefixes_.front() + name, file);
             return true;
           });
         });
}

std::string Remote::last_failure() const {
  return read_if_present(state_folder_ / "failure").value_or("");
}

std::string remote_address(const std::string& configured, const fs::path& project) {
  const std::string overriding = variable("CUKILN_REMOTE");
  std::string address(trim(overriding.empty() ? configured : overriding));
  if (address.empty() || address.contains("://")) return address;
  if (address.starts_with("~/")) return variable("HOME") + address.substr(1);
  return fs::absolute(overriding.empty() ? project / address : fs::path(address));
}

}  // namespace cukiln::store
