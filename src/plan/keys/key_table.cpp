#include "capplan/plan/keys/fields.h"

namespace capplan {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a path of members
#define AT(member) [](Inputs& in, [[maybe_unused]] const Strings& names) -> Target { return &in.member; }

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

std::vector<Field> table() {
  using enum Type;
  return {
#define KEY(...) {__VA_ARGS__},
#include "capplan/catalog/plan_keys.def"
#undef KEY
  };
}

#undef AT

/// A trigger takes values like those of the key that it watches.
void add_trigger_fields(std::vector<Field>& all) {
  for (const std::string key :
       {"peak_rps", "mean_rps", "requests_per_day", "peak_ratio", "peak_hour_share", "burst", "mean_prompt_tokens",
        "mean_output_tokens", "median_prompt_tokens", "median_output_tokens", "prefix_cache_hit"}) {
    const Field watched = *std::ranges::find(all, "traffic."_key + key, &Field::key);
    for (const std::string side : {"above", "below"}) {
      all.push_back({join({"triggers", key, side}, "."), watched.type, watched.bounds, "", nullptr,
                     join({"The plan no longer holds when", watched.key, "is", side, "this."}, " ")});
    }
  }
}

bool may_differ_by_holding(const Field& field) {
  if (is_one_of(field.key, {"model.weights"_key, "model.weight_dtype"_key, "model.kv_dtype"_key})) return true;
  if (is_one_of(field.key, {"capacity.phase"_key, "capacity.basis"_key, "capacity.refuted_rps"_key})) return false;
  return is_under(field.key, "replica"_key) || is_under(field.key, "capacity"_key) ||
         (field.rules.traits & kOfThePrice) != 0;
}

/// They follow the holding's own keys. `rows` has to stay where it is.
void add_holding_fields(std::vector<Field>& all, const std::vector<Field>& rows) {
  auto place = std::ranges::find(all, "fleet.holdings.*.ends"_key, &Field::key);
  for (const Field& field : rows) {
    if (!may_differ_by_holding(field)) continue;
    place = all.insert(place + 1, {"fleet.holdings.*."_key + field.key,
                                   field.type,
                                   field.bounds,
                                   "",
                                   nullptr,
                                   field.help,
                                   {.words = field.rules.words},
                                   &field});
  }
}

}  // namespace

std::span<const Field> fields() {
  static const std::vector<Field> stated = table();
  static const std::vector<Field> all = [] {
    std::vector<Field> rows = stated;
    add_holding_fields(rows, stated);
    add_trigger_fields(rows);
    return rows;
  }();
  return all;
}

}  // namespace capplan
