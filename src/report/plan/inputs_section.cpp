// The section that lists every key of a pool, with its value and its reason.
#include <fmt/format.h>

#include "capplan/plan/clusters.h"
#include "capplan/plan/keys/values.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// Returns "120", or "120 (100 to 150)" for a setting with a range.
std::string format_value_with_range(const std::string& key, const Setting& setting) {
  std::string value = show_value(key, setting.value);
  if (!setting.has_range()) return value;

  const std::string low = setting.low ? show_value(key, *setting.low) : value;
  const std::string high = setting.high ? show_value(key, *setting.high) : value;
  return fmt::format("{} ({})", value, format_range(low, high));
}

std::string format_reason_or_origin(const Settings& settings, const std::string& key) {
  const Setting& setting = settings.at(key);
  Strings parts;
  if (setting.from_evidence()) parts.push_back("read from " + evidence_key_for(key, settings));
  if (setting.is_inherited() && setting.reason.empty()) parts.emplace_back("from the cluster");
  if (!setting.reason.empty()) parts.push_back(setting.reason);
  return join(parts, "; ");
}

}  // namespace

void add_inputs_section(Document& document, const PoolResult& pool) {
  Table table{{"Key", "Value", "Reason or origin"}};
  Strings defaults;
  for (const std::string& key : ordered_keys(pool.settings())) {
    // The plan's name and dates, and each source, stand beside what they describe.
    if (is_plan_wide(key) || key.ends_with(".source")) continue;

    const Setting& setting = pool.settings().at(key);
    if (pool.is_cluster && (setting.is_default() || setting.is_inherited())) continue;
    if (setting.is_default()) {
      defaults.push_back(fmt::format("{} {}", key, show_value(key, setting.value)));
    } else {
      table.add({pool.is_cluster ? to_cluster_key(pool.resolved.name, key) : key, format_value_with_range(key, setting),
                 format_reason_or_origin(pool.settings(), key)});
    }
  }

  document.heading("Inputs");
  document.table(table);
  if (!defaults.empty()) document.paragraph(say("These keys have their default values: {}.", join(defaults, ", ")));
}

}  // namespace capplan::section
