#include "runner/python_cases.h"

#include <iterator>

#include "runner/embedded.h"

namespace cukiln::runner {

PythonCases::PythonCases(const fs::path& scratch, fs::path junit, Hooks hooks)
    : folder_(scratch), junit_(std::move(junit)), hooks_(std::move(hooks)) {
  fs::create_directory(folder_.path() / "site");
  write_file(folder_.path() / "site" / "sitecustomize.py", embedded::python_hooks());
  write_file(folder_.path() / "events", "");
  events_.open(folder_.path() / "events", std::ios::binary);
}

void PythonCases::install(platform::Environment& env) const {
  platform::prepend_path(env, "PYTHONPATH", folder_.path() / "site");
  env["CUKILN_CASES"] = folder_.path();
}

void PythonCases::poll() {
  events_.seekg(events_.tellg());  // A C library may remember that it met the end.
  unread_.append(std::istreambuf_iterator<char>(events_), {});
  const std::size_t whole = unread_.rfind('\n') + 1;
  const std::string text = unread_.substr(0, whole);
  unread_.erase(0, whole);
  for (const std::string_view line : lines(text)) handle(parse_json(line, "an event of Python's"));
}

void PythonCases::handle(const Json& event) {
  const std::string kind = event.at("event");
  if (kind == "opened") {
    ++open_sessions;
    following_ = junit_.empty() || fs::path(event.at("report").get<std::string>()) == junit_;
    followed |= following_;
  } else if (kind == "closed") {
    --open_sessions;
    bad_status |= event.at("status") != 0;
  } else if (kind == "listed") {
    const Strings names = event.at("names");
    const Strings wanted = following_ ? hooks_.choose(names) : names;
    if (following_) chosen.insert_range(wanted);
    replace_file(folder_.path() / event.at("token").get<std::string>(),
                 dump_json({{"names", wanted}, {"may_stop", following_}}));
  } else if (kind == "stopped") {
    lost = true;
  } else if (kind == "lost") {
    cuda_errors_.emplace(event.at("name").get<std::string>(), event.at("error").get<int>());
  } else if (kind == "started" && following_) {
    running.insert(event.at("name").get<std::string>());
    hooks_.started(event.at("name"));
  } else if (kind == "ended" && following_) {
    const std::string status = event.at("status");
    const std::string name = event.at("name");
    running.erase(name);
    std::optional<int> cuda_error;
    if (const auto found = cuda_errors_.find(name); found != cuda_errors_.end())
      cuda_error = found->second;
    attributed_loss_count += cuda_errors_.erase(name);
    hooks_.ended({.name = name,
                  .status = status == "passed"    ? CaseStatus::kPassed
                            : status == "skipped" ? CaseStatus::kSkipped
                                                  : CaseStatus::kFailed,
                  .seconds = event.at("seconds"),
                  .message = event.at("message"),
                  .output = event.at("output")},
                 cuda_error);
  }
}

}  // namespace cukiln::runner
