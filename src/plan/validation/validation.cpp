#include "capplan/plan/validation.h"

#include <fmt/format.h>

#include <array>

#include "capplan/plan/resolved.h"
#include "capplan/prometheus/metrics.h"
#include "plan/validation/rules.h"

namespace capplan {
namespace {

/// Each key under `accept` has to be the code of a finding that can be accepted.
void check_acceptances(Validation& validation) {
  for (const auto& [code, unused] : map_of(validation.settings, "accept"_key)) {
    const FindingKind* kind = find_finding_kind(code);
    if (kind != nullptr && kind->withholds == Withholds::kUnlessAccepted) continue;

    Strings acceptable;
    for (const FindingKind& other : finding_kinds()) {
      if (other.withholds == Withholds::kUnlessAccepted) acceptable.emplace_back(other.name);
    }
    validation.report("accept."_key + code,
                      kind == nullptr ? "no finding has this code" : "this finding cannot be accepted",
                      fmt::format("remove the key. The findings that you can accept are {}", format_list(acceptable)));
  }
}

/// The review must not be before the plan's date.
void check_review_date(Validation& validation) {
  const MaybeDate review = Date::parse(text_of(validation.settings, "review"_key));
  if (review && review < validation.inputs.as_of && validation.are_entered_together("review"_key, "as_of"_key)) {
    validation.report("review"_key, "the review date is before as_of",
                      "choose a later date, or remove the key to review the plan one month after as_of");
  }
}

/// A peak that is entered by hand cannot have been observed after the plan's date.
void check_observation_date(Validation& validation) {
  const Inputs& inputs = validation.inputs;
  const Setting* day = find_setting(validation.settings, "traffic.observed_on"_key);
  const bool has_log = validation.settings.contains("traffic.from"_key);
  if (day != nullptr && !has_log && inputs.as_of && inputs.traffic.observed_on > inputs.as_of) {
    validation.report("traffic.observed_on"_key, "this date is after as_of",
                      "give the date on which the peak was observed, or set as_of to a later date");
  }
}

/// Labels go into PromQL as they are, so each has to be a valid label name.
void check_metric_labels(Validation& validation) {
  for (const std::string section : {"monitoring.labels"_key, "monitoring.gpu_labels"_key}) {
    for (const auto& [label, values] : map_of(validation.settings, section)) {
      if (is_label_name(label)) continue;
      validation.report(fmt::format("{}.{}", section, label),
                        "the name of a Prometheus label may have only letters, digits and _",
                        "correct the label's name");
    }
  }
}

/// What it means when a rule fails.
enum class RuleKind {
  kNeededToEvaluate,  ///< The arithmetic relies on it, so it applies to saved plans too.
  kLikelyMistake,     ///< The plan could be evaluated, so a saved plan is not held to it.
};

struct ValidationRule {
  void (*check)(Validation&);
  RuleKind kind;
};

/// Every rule across keys, in the order in which they run.
constexpr auto kRules = std::to_array<ValidationRule>({
    {check_peak_is_stated, RuleKind::kNeededToEvaluate},    {check_peak_is_above_mean, RuleKind::kLikelyMistake},
    {check_traffic_classes, RuleKind::kNeededToEvaluate},   {check_capacity, RuleKind::kNeededToEvaluate},
    {check_gpu_is_known, RuleKind::kLikelyMistake},         {check_kv_offload, RuleKind::kLikelyMistake},
    {check_parallelism, RuleKind::kNeededToEvaluate},       {check_factors, RuleKind::kLikelyMistake},
    {check_events_and_orders, RuleKind::kNeededToEvaluate}, {check_prices, RuleKind::kNeededToEvaluate},
    {check_holdings, RuleKind::kNeededToEvaluate},          {check_acceptances, RuleKind::kLikelyMistake},
    {check_review_date, RuleKind::kLikelyMistake},          {check_observation_date, RuleKind::kLikelyMistake},
    {check_currency_signs, RuleKind::kLikelyMistake},       {check_metric_labels, RuleKind::kNeededToEvaluate},
    {check_batch_jobs, RuleKind::kLikelyMistake},           {check_keda_keys, RuleKind::kNeededToEvaluate},
    {check_pool_size, RuleKind::kNeededToEvaluate},  // This has to stay last.
});

}  // namespace

Place Validation::find_place(const Strings& keys) const {
  for (const std::string& key : keys) {
    for (auto entry = settings.lower_bound(key); entry != settings.end() && entry->first.starts_with(key); ++entry) {
      const Place& place = entry->second.from.place;
      if (is_under(entry->first, key) && !place.file.empty()) return place;
    }
  }
  return whole;
}

void Validation::report(const std::string& key, std::string message, std::string fix, const std::string& near) {
  Strings keys = {key};
  if (!near.empty()) keys.push_back(near);
  errors.push_back({find_place(keys), key, std::move(message), std::move(fix)});
}

void Validation::report_missing(const std::string& key, std::string message, std::string fix, const std::string& near) {
  if (!skipped.contains(split(key, '.')[0])) report(key, std::move(message), std::move(fix), near);
}

void Validation::require(const std::string& section, const std::string& name) {
  const std::string key = section + "." + name;
  if (!settings.contains(key)) report_missing(key, "this required key is missing", "add it to the plan", section);
}

bool Validation::are_entered_together(const std::string& a, const std::string& b) const {
  const Setting* first = find_setting(settings, a);
  const Setting* second = find_setting(settings, b);
  if (first == nullptr || second == nullptr || first->from_evidence() || second->from_evidence()) return false;
  return first->from.tier != kNoTier && first->from.tier == second->from.tier;
}

Diagnostics validate_settings(const Settings& settings, const Inputs& inputs, const Place& whole,
                              const std::set<std::string>& skipped) {
  Validation validation{settings, inputs, whole, skipped};
  for (const ValidationRule& rule : kRules) rule.check(validation);
  return std::move(validation.errors);
}

Diagnostics validate_saved_settings(const Settings& settings, const Inputs& inputs, std::set<std::string> skipped) {
  const Place nowhere;
  skipped.insert(kSkipHoldingOverrides);
  Validation validation{settings, inputs, nowhere, skipped};
  for (const ValidationRule& rule : kRules) {
    if (rule.kind == RuleKind::kNeededToEvaluate) rule.check(validation);
  }
  return std::move(validation.errors);
}

}  // namespace capplan
