#include "logs/tally/value_sums.h"

#include "capplan/util/diagnostic.h"
#include "logs/tally/value_ids.h"

namespace capplan::logs {

Sums& ValueSums::find_or_add(std::string_view text) {
  if (const auto known = sums_.find(text); known != sums_.end()) return known->second;
  if (sums_.size() == kMostDistinctValues) {
    refuse("", "the column has more than a million different values",
           "use --by with a column that has fewer different values");
  }
  return sums_[std::string(text)];
}

void ValueSums::add(const Batch& batch, bool is_rollup) {
  for (size_t row = 0; row < batch.rows.size(); ++row) {
    find_or_add(batch.labels[row]).add(Sums::from_row(batch.rows[row], is_rollup));
  }
}

void ValueSums::add(const ValueSums& other) {
  for (const auto& [text, sums] : other.sums_) find_or_add(text).add(sums);
}

UsageByValue ValueSums::list_usage(double unit) const {
  std::map<std::string, Sums> by_name;
  for (const auto& [text, sums] : sums_) {
    if (sums.weight > 0) by_name[name_value(text)].add(sums);
  }

  UsageByValue usage;
  for (const auto& [name, sums] : by_name) {
    usage[name] = {.requests = sums.weight * unit,
                   .mean_prompt = sums.mean_prompt(unit),
                   .mean_uncached_prompt = safe_divide(sums.uncached, sums.with_prompt * unit),
                   .mean_output = sums.mean_output(unit)};
  }
  return usage;
}

}  // namespace capplan::logs
