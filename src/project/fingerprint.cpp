#include "project/fingerprint.h"

#include "project/workspace.h"

namespace cukiln::project {
namespace {

fs::path get_list_directory(const config::Config& config) {
  return Workspace{config.project}.state() / "inputs";
}

}  // namespace

Digest make_fingerprint(const config::Config& config, const Digest& source_digest,
                        const InputStates& inputs) {
  if (source_digest.empty() || inputs.empty()) return source_digest;
  const std::string list = serialize_inputs(inputs);
  const Digest list_digest = sha256(list);
  update_file(get_list_directory(config) / list_digest, list);
  return source_digest + "+" + list_digest;
}

Digest get_source_digest(const Digest& fingerprint) {
  return fingerprint.substr(0, fingerprint.find('+'));
}

FingerprintValidator::FingerprintValidator(Digest source_digest, const config::Config& config)
    : source_digest_(std::move(source_digest)), list_directory_(get_list_directory(config)) {
  reader_.emplace(config);
}

std::optional<std::string> FingerprintValidator::find_change(const Digest& fingerprint) {
  if (get_source_digest(fingerprint) != source_digest_) return "the sources or the config changed";
  if (!reader_ || fingerprint == source_digest_) return std::nullopt;
  const Digest list_digest = fingerprint.substr(source_digest_.size() + 1);
  const auto list = read_if_present(list_directory_ / fs::path(list_digest).filename());
  if (!list) return std::nullopt;
  if (sha256(*list) != list_digest) return "the list of its inputs is corrupt";
  return reader_->find_change(parse_inputs(*list));
}

}  // namespace cukiln::project
