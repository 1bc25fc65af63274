#include "plan/file_kind.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/benchmarks/read_sweep.h"
#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/logs/read_logs.h"
#include "capplan/util/encoding.h"
#include "plan/yaml/yaml_outline.h"

namespace capplan {
namespace {

constexpr size_t kLongestQuotedKind = 40;

/// Returns true if the first two lines are each a whole JSON object, as in a log of JSON lines.
bool starts_with_json_records(const std::string& head) {
  const Strings lines = split(head, '\n');
  const auto is_record = [](const std::string& line) { return line.starts_with("{\"") && outline_yaml(line).is_valid; };
  return lines.size() > 1 && is_record(lines[0]) && is_record(lines[1]);
}

/// Returns the section of a key, such as "traffic" for "traffic.peak_rps". The text may go on to a value, as it does
/// where the space after a colon is missing.
std::string_view first_section(std::string_view key) { return key.substr(0, key.find_first_of(".:")); }

/// Returns true if the top level has a section that logs and benchmark results do not have.
bool has_plan_section(const YamlOutline& outline) {
  return std::ranges::any_of(outline.keys, [](const std::string& key) {
    return is_one_of(first_section(key), {"traffic", "capacity", "pools", "capplan", "factors", "fleet", "actual",
                                          "slo", "replica", "clusters"});
  });
}

bool looks_like_plan(const std::string& head) {
  const YamlOutline outline = outline_yaml(head);
  if (outline.is_valid) return has_plan_section(outline);

  // A plan with a syntax error is still a plan, and most of its lines are valid on their own.
  return std::ranges::any_of(split(head, '\n'),
                             [](const std::string& line) { return has_plan_section(outline_yaml(line)); });
}

/// Returns true if the text starts like an actuals file, or holds nothing at all.
bool looks_like_actuals(const std::string& head) {
  const YamlOutline outline = outline_yaml(head);
  // The header of a table whose first column has no name, as pandas writes it, parses as an empty document.
  if (!outline.first_scalar) return outline.is_valid && !trim(head).starts_with(',');

  // A map without braces is no log, even if its first key is misspelt.
  return outline.is_block_map ||
         is_one_of(first_section(*outline.first_scalar),
                   {"as_of", "traffic", "fleet", "cost", "actual", "pools", "clusters", "capplan", "name"});
}

bool has_yaml_extension(std::string_view name) { return name.ends_with(".yaml") || name.ends_with(".yml"); }

}  // namespace

void refuse_other_kinds(const InputFile& file, const char* needed) {
  if (const std::string saved = read_document_kind(file); !saved.empty()) {
    refuse(file.path,
           fmt::format("this is a saved {} report, but the command needs {}", truncate_text(saved, kLongestQuotedKind),
                       needed),
           "give the YAML file instead. To read a saved plan, use capplan diff, check or export");
  }

  const std::string head = read_head(file);
  const bool has_records = starts_with_json_records(head);
  if (!has_records && (has_yaml_extension(file.path) || looks_like_plan(head))) return;

  if (looks_like_benchmark(file)) {
    refuse(file.path, fmt::format("these are benchmark results, but the command needs {}", needed),
           "read them with `capplan capacity`, or start a plan with `capplan init`");
  }
  if (has_records || looks_like_log(file)) {
    refuse(file.path, fmt::format("this is a log, but the command needs {}", needed),
           "read it with `capplan profile`, or start a plan with `capplan init`");
  }
}

bool is_actuals_file(const InputFile& file) {
  if (has_yaml_extension(lower(file.name()))) return true;
  return looks_like_actuals(read_head(file)) && !is_saved_profile(file) && !looks_like_log(file);
}

}  // namespace capplan
