// Builds the key table from catalog/plan_keys.def, and adds the rows for holdings, clusters and triggers that follow
// from it.
#include <algorithm>
#include <cassert>

#include "capplan/plan/keys/fields.h"

namespace capplan {
namespace {

// The rows of plan_keys.def use this macro and these constants.
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a path of members
#define AT(member) [](Inputs& inputs, [[maybe_unused]] const Strings& names) -> InputsMember { return &inputs.member; }

constexpr Bounds kAny{};
constexpr Bounds kPositive{.above_least = true};
constexpr Bounds kFromOne{1, 1e6};
constexpr Bounds kTokens{0, 1e9};
constexpr Bounds kReplicas{0, kMaxReplicas};
constexpr Bounds kWholeRange{0, 1};
constexpr Bounds kShareAboveZero{0, 1, true};
constexpr Bounds kShareBelowOne{0, 1, false, true};
constexpr Bounds kUpToTenYears{0, 3653 * kDay};
constexpr Bounds kUpToADay{0, kDay};
constexpr unsigned kObserved = kInPlan | kInActuals;
constexpr unsigned kShared = kInPlan | kAcrossPools;

std::vector<KeySpec> list_defined_keys() {
  using enum ValueType;
  return {
#define KEY(...) {__VA_ARGS__},
#include "capplan/catalog/plan_keys.def"
#undef KEY
  };
}

#undef AT

/// Adds `triggers.KEY.above` and `.below`, which take values like those of the traffic key that they watch.
void add_trigger_keys(std::vector<KeySpec>& table) {
  for (const std::string key :
       {"peak_rps", "mean_rps", "requests_per_day", "peak_ratio", "peak_hour_share", "burst", "mean_prompt_tokens",
        "mean_output_tokens", "median_prompt_tokens", "median_output_tokens", "prefix_cache_hit"}) {
    // This is a copy, because adding rows moves the table.
    const KeySpec watched = *std::ranges::find(table, "traffic."_key + key, &KeySpec::key);
    for (const std::string side : {"above", "below"}) {
      table.push_back({.key = join({"triggers", key, side}, "."),
                       .type = watched.type,
                       .bounds = watched.bounds,
                       .help = join({"The plan needs to be reviewed when", watched.key, "is", side,
                                     "this value. It replaces any limits that capplan calculates for that key."},
                                    " ")});
    }
  }
}

/// Returns true if a holding may override the key: its replicas may be another deployment, or have another price.
bool may_differ_by_holding(const KeySpec& field) {
  if (is_one_of(field.key, {"model.weights"_key, "model.weight_dtype"_key, "model.kv_dtype"_key})) return true;
  if (is_one_of(field.key, {"capacity.phase"_key, "capacity.basis"_key, "capacity.refuted_rps"_key})) return false;
  return is_under(field.key, "replica"_key) || is_under(field.key, "capacity"_key) ||
         (field.rules.traits & kDescribesPrice) != 0;
}

bool is_price_of_gpu(const KeySpec& field) { return (field.rules.traits & kDescribesPrice) != 0; }

bool may_differ_by_cluster(const KeySpec& field) {
  return is_price_of_gpu(field) || is_under(field.key, "cost.extras"_key) ||
         is_one_of(field.key, {"cost.term_months"_key, "cost.max_per_month"_key});
}

/// Inserts a row after the key `after` for each key that may be restated in the same section. The new rows point into
/// `defined`, so that has to stay where it is.
void add_restated_keys(std::vector<KeySpec>& table, const std::vector<KeySpec>& defined, std::string_view after,
                       bool (*may_restate)(const KeySpec&)) {
  auto last = std::ranges::find(table, after, &KeySpec::key);
  assert(last != table.end());
  const std::string section(after.substr(0, after.rfind('.') + 1));
  const unsigned scope = last->rules.scope;

  for (const KeySpec& field : defined) {
    if (!may_restate(field)) continue;
    last = table.insert(last + 1, KeySpec{.key = section + field.key,
                                          .type = field.type,
                                          .bounds = field.bounds,
                                          .help = field.help,
                                          .rules = {.scope = scope, .words = field.rules.words},
                                          .restates = &field});
  }
}

}  // namespace

std::span<const KeySpec> key_table() {
  static const std::vector<KeySpec> defined = list_defined_keys();
  static const std::vector<KeySpec> table = [] {
    std::vector<KeySpec> rows = defined;
    add_restated_keys(rows, defined, "fleet.holdings.*.ends"_key, may_differ_by_holding);
    add_restated_keys(rows, defined, "clusters.*.lead_time"_key, may_differ_by_cluster);
    add_restated_keys(rows, defined, "clusters.*.holdings.*.ends"_key, is_price_of_gpu);
    add_trigger_keys(rows);
    return rows;
  }();
  return table;
}

}  // namespace capplan
