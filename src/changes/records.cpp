#include "changes/records.h"

namespace cukiln::changes {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Facts, globs, loose, any_name, unseen, seconds,
                                                bundle, has_checkout_path, failed, time)

namespace {

void set_bit(std::string& bits, std::size_t place) {
  if (bits.size() <= place / 8) bits.resize(place / 8 + 1);
  bits[place / 8] = static_cast<char>(bits[place / 8] | 1 << (place % 8));
}

}  // namespace

void to_json(Json& json, const Record& record) {
  json = static_cast<const Facts&>(record);
  json["files"] = record.files;
  json["names"] = record.names;
}

void from_json(const Json& json, Record& record) {
  record = {json.get<Facts>(), json.at("files"), json.at("names")};
}

Records Records::parse(const store::Entry& entry) {
  Records records;
  records.paths = split(entry.text("paths"), '\0');
  const std::string bits = entry.text("bits");
  std::size_t at = 0;
  for (const Json& job : parse_json(entry.text("jobs"), "the record of an earlier run")) {
    const std::size_t size = job.at(2);
    records.jobs[job.at(0)] = {job.at(1).get<Facts>(), bits.substr(at, size)};
    at += size;
  }
  return records;
}

Records Records::load(const store::Store& store, const Digest& key) {
  Records records;
  if (const auto local = store.find(key, store::Store::Reach::kLocal)) records = parse(*local);
  if (const auto remote = store.fetch(key)) {
    records.import_jobs(parse(*remote), [](const std::string&) { return true; });
  }
  return records;
}

void Records::save(const store::Store& store, const Digest& key) const {
  Json listed = Json::array();
  std::string bits;
  for (const auto& [id, job] : jobs) {
    listed.push_back({id, static_cast<const Facts&>(job), job.bits.size()});
    bits += job.bits;
  }
  store::EntryWriter entry;
  entry.add("paths", join(paths, std::string_view("\0", 1))).add("bits", bits);
  store.put(key, entry.add("jobs", listed.dump(-1, ' ', false, Json::error_handler_t::replace)));
}

std::size_t Records::place_of(const std::string& path) {
  for (std::size_t i = places_.size(); i < paths.size(); ++i) places_[paths[i]] = i;
  const auto [found, is_new] = places_.try_emplace(path, paths.size());
  if (is_new) paths.push_back(path);
  return found->second;
}

void Records::put(const std::string& id, const Record& record) {
  Job& job = jobs[id] = {record};
  for (const std::string& file : record.files) set_bit(job.bits, place_of(file));
  for (const std::string& name : record.names) set_bit(job.bits, place_of("/" + name));
}

const Records::Job* Records::find_pass(const std::string& id) const {
  const auto found = jobs.find(id);
  return found == jobs.end() || found->second.failed ? nullptr : &found->second;
}

void Records::import_jobs(const Records& other,
                          const std::function<bool(const std::string&)>& filter) {
  std::vector<std::optional<std::size_t>> moved(other.paths.size());
  for (const auto& [id, theirs] : other.jobs) {
    if ((jobs.contains(id) && jobs.at(id).time >= theirs.time) || !filter(id)) continue;
    Job& job = jobs[id] = {static_cast<const Facts&>(theirs)};
    for (std::size_t i = 0; i < std::min(moved.size(), 8 * theirs.bits.size()); ++i) {
      if (!theirs.has(i)) continue;
      if (!moved[i]) moved[i] = place_of(other.paths[i]);
      set_bit(job.bits, *moved[i]);
    }
  }
}

Record Records::get(const std::string& id) const {
  const Job& job = jobs.at(id);
  Record record{static_cast<const Facts&>(job)};
  for (std::size_t i = 0; i < paths.size(); ++i) {
    if (!job.has(i)) continue;
    paths[i].starts_with('/') ? record.names.insert(paths[i].substr(1))
                              : record.files.insert(paths[i]);
  }
  return record;
}

}  // namespace cukiln::changes
