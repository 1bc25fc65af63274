#include "plan/file_kind.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/benchmarks/read_sweep.h"
#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/logs/read_logs.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

constexpr size_t kLongestQuotedKind = 40;

/// Returns true if the first two lines are each a whole JSON object, as in a log of JSON lines.
bool starts_with_json_records(const std::string& head) {
  const Strings lines = split(head, '\n');
  const auto is_record = [](const std::string& line) { return line.starts_with("{\"") && trim(line).ends_with('}'); };
  return lines.size() > 1 && is_record(lines[0]) && is_record(lines[1]);
}

bool has_plan_section(const std::string& head) {
  return std::ranges::any_of(split(head, '\n'), [](const std::string& line) {
    return has(line, ":") &&
           has_word(words_of(line.substr(0, 200)), "traffic capacity pools capplan factors fleet actual slo replica");
  });
}

bool has_yaml_extension(std::string_view name) { return name.ends_with(".yaml") || name.ends_with(".yml"); }

}  // namespace

void refuse_other_kinds(const InputFile& file, const char* needed) {
  if (const std::string saved = document_kind(read_head(file)); !saved.empty()) {
    refuse(file.path,
           fmt::format("this is a saved {} report, and {} is needed", clipped(saved, kLongestQuotedKind), needed),
           "give the YAML file; saved plans are read by diff, check and export");
  }

  const std::string head = read_head(file);
  const bool has_records = starts_with_json_records(head);
  if (!has_records && (has_yaml_extension(file.path) || has_plan_section(head))) return;

  if (looks_like_benchmark(file)) {
    refuse(file.path, fmt::format("these are benchmark results, and {} is needed", needed),
           "read them with `capplan capacity`, or start a plan with `capplan init`");
  }
  if (has_records || looks_like_log(file)) {
    refuse(file.path, fmt::format("this is a log, and {} is needed", needed),
           "read it with `capplan profile`, or start a plan with `capplan init`");
  }
}

bool is_actuals_file(const InputFile& file) {
  if (has_yaml_extension(lower(file.name()))) return true;

  for (const std::string& line : split(read_head(file), '\n')) {
    const size_t start = line.find_first_not_of(" \t\r{\"-");
    if (start == std::string::npos || line[start] == '#') continue;
    const std::string key = line.substr(start, line.find_first_of(".:\",;\t", start) - start);
    const bool ours = is_one_of(key, {"as_of", "traffic", "fleet", "cost", "actual", "pools", "capplan", "name"});
    return (ours || has(line, ": ")) && !is_saved_profile(file) && !looks_like_log(file) && (ours || !has(line, ","));
  }
  return true;
}

}  // namespace capplan
