#include "runner/tool_output.h"

#include <cxxabi.h>

#include <algorithm>
#include <memory>
#include <ranges>

namespace cukiln::runner {
namespace {

/// Each kernel's launches, as the values of each metric.
class Launches {
 public:
  void add(const std::string& kernel, const std::string& metric, double value) {
    values_[kernel][metric].push_back(value);
  }

  [[nodiscard]] std::vector<KernelRecord> records() const {
    std::vector<KernelRecord> records;
    for (const auto& [kernel, metrics] : values_) {
      KernelRecord& record = records.emplace_back(demangle(kernel));
      for (const auto& [metric, values] : metrics) {
        record.launches = std::max<std::uint64_t>(record.launches, values.size());
        record.metrics[metric] = median(values);
      }
    }
    return records;
  }

 private:
  std::map<std::string, std::map<std::string, std::vector<double>>> values_;
};

/// Reads "scale(float *)+0x70 in scale.cu:5 [256 hazards]". Older versions of the tool write
/// "0x70 in scale.cu:5:scale(float *)".
void read_frame(std::string_view frame, Finding& finding) {
  if (frame.ends_with(" hazards]")) frame = frame.substr(0, frame.rfind(" ["));
  const std::size_t in = frame.find(" in ");
  const std::string_view rest = in == std::string_view::npos ? "" : frame.substr(in + 4);
  if (!frame.starts_with("0x")) {
    finding.kernel = frame.substr(0, std::min(frame.rfind("+0x", in), in));
    finding.place = rest;
    return;
  }
  const std::size_t colon = rest.find(':');
  const std::size_t end = rest.find_first_not_of("0123456789", colon + 1);
  const bool has_place = colon != std::string_view::npos && end != std::string_view::npos &&
                         end > colon + 1 && rest[end] == ':';
  finding.place = has_place ? rest.substr(0, end) : "";
  finding.kernel = has_place ? rest.substr(end + 1) : rest;
}

Strings csv_fields(std::string_view line) {
  if (line.size() < 2) return {};
  Strings fields;
  for (const auto field :
       std::views::split(line.substr(1, line.rfind('"') - 1), std::string_view("\",\""))) {
    fields.emplace_back(std::string_view(field));
  }
  return fields;
}

/// ncu writes numbers as the user's locale does: "1,234.50", "1.234,50" or "1 234,50". Its
/// fractions never have three digits, which tells a decimal mark from one between thousands.
std::optional<double> read_number(std::string_view text) {
  const std::size_t mark = text.find_last_of(".,");
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i == mark && text.size() - i != 4) plain += '.';
    const bool groups = std::string_view(".,' ").contains(text[i]) || (text[i] & 0x80) != 0;
    if (!groups) plain += text[i];
  }
  return parse_number<double>(plain);
}

}  // namespace

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::string demangle(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, void (*)(void*)> plain(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : name;
}

SanitizerLog read_sanitizer_log(std::istream& log) {
  constexpr std::string_view kPrefix = "========= ";
  constexpr std::size_t kMostFindings = 20, kMostReports = 10'000;
  SanitizerLog result;
  std::vector<Finding> reports;
  std::string bad_summary;
  for (std::string line; std::getline(log, line);) {
    if (!line.starts_with(kPrefix)) continue;
    const std::string_view text = trim(std::string_view(line).substr(kPrefix.size()));
    if (text.empty() || text == "COMPUTE-SANITIZER") continue;
    if (const std::size_t summary = text.find(" SUMMARY: "); summary != std::string_view::npos) {
      result.complete = result.summed_up = true;
      if (!text.substr(summary).starts_with(" SUMMARY: 0 ") ||
          (text.contains('(') && !text.contains("(0 errors, 0 warnings)"))) {
        bad_summary = text;
      }
    } else if (text.contains("terminated before first instrumented API call")) {
      result.complete = true;
    } else if (line[kPrefix.size()] != ' ') {
      if (reports.size() == kMostReports) reports.pop_back();
      Finding& report = reports.emplace_back(std::string(text));
      if (const std::size_t at = text.find(" access at "); at != std::string_view::npos) {
        report.what = text.substr(0, at + 7);
        read_frame(text.substr(at + 11), report);
      }
    } else if (reports.empty()) {
      continue;
    } else if (text.starts_with("at ")) {
      read_frame(text.substr(3), reports.back());
    } else if (text.starts_with("Device Frame:")) {  // The last of these is the kernel.
      read_frame(trim(text.substr(13)), reports.back());
    } else if (text.starts_with("and ") && text.contains(" access at ")) {
      Finding other;
      read_frame(text.substr(text.find(" access at ") + 11), other);
      reports.back().what += fmt(" {}{}", text.substr(0, text.find(" at ")),
                                 other.place.empty() ? "" : " (" + other.place + ")");
    }
  }
  // With a clean summary, what else was printed is only a remark.
  if (result.complete && bad_summary.empty()) return result;
  for (const Finding& report : reports) {
    const bool known = std::ranges::contains(result.findings, to_string(report),
                                             [](const Finding& each) { return to_string(each); });
    if (!known && result.findings.size() < kMostFindings) result.findings.push_back(report);
  }
  if (result.findings.empty() && !bad_summary.empty()) result.findings.push_back({bad_summary});
  return result;
}

NcuLog read_ncu_log(std::istream& log) {
  NcuLog result;
  Launches launches;
  Strings header;
  for (std::string line; std::getline(log, line);) {
    if (line.starts_with("==ERROR== ") && !line.contains("application returned an error code") &&
        result.error.empty()) {
      result.error = line.substr(10);
    }
    if (!line.starts_with('"')) continue;
    const Strings fields = csv_fields(line);
    if (line.starts_with("\"ID\",")) {
      header = fields;
      continue;
    }
    const auto field = [&](std::string_view name) {
      const std::size_t column = std::ranges::find(header, name) - header.begin();
      return column < std::min(header.size(), fields.size()) ? fields[column] : "";
    };
    const std::string metric = field("Metric Name");
    if (const auto value = read_number(field("Metric Value"))) {
      launches.add(field("Kernel Name"), metric == "gpu__time_duration.sum" ? "duration" : metric,
                   *value);
    } else if (field("Metric Value") == "n/a" && result.error.empty()) {
      result.error = fmt("this GPU has no metric `{}`", metric);
    }
  }
  result.kernels = launches.records();
  return result;
}

Activity read_activity(std::istream& log) {
  Activity activity;
  Launches launches;
  std::map<std::string, std::uint64_t> peaks;
  for (std::string line; std::getline(log, line);) {
    const Strings words = split(line, ' ');
    activity.worked |= line == "work";
    activity.out_of_memory |= line == "out-of-memory";
    activity.gauged |= line == "gauged";
    activity.needs_streams |= line == "streams";
    if (line.starts_with("untraced ")) activity.untraced = line.substr(9);
    activity.launched |= line == "launched";
    if (words.size() < 2) continue;
    if (words[0] == "rejected") activity.launch_error = parse_number<int>(words[1]).value_or(0);
    if (words[0] == "lost")
      activity.lost_context_errors.push_back(parse_number<int>(words[1]).value_or(0));
    if (words.size() != 3) continue;
    if (words[0] == "memory") peaks[words[1]] = parse_number<std::uint64_t>(words[2]).value_or(0);
    if (words[0] == "kernel") {
      launches.add(words[2], "duration", parse_number<double>(words[1]).value_or(0));
    }
  }
  for (const auto& [process, peak] : peaks) activity.memory += peak;
  activity.kernels = launches.records();
  return activity;
}

}  // namespace cukiln::runner
