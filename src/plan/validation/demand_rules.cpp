// The validation rules about traffic and the factors that are applied to it. rules.h describes each.
#include <fmt/format.h>

#include <algorithm>

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/keys/fields.h"
#include "capplan/util/show.h"
#include "plan/validation/rules.h"

namespace capplan {
namespace {

// Shares such as three times 33.3% pass for 100%.
constexpr double kLowestTotalShare = 0.999;
constexpr double kHighestTotalShare = 1.001;

bool lacks_requests_per_user(const Traffic& traffic) { return traffic.daily_users && !traffic.requests_per_user; }

bool has_any_peak_key(const Traffic& traffic) {
  return traffic.peak_rps || traffic.peak_ratio || traffic.peak_hour_share;
}

bool loses_every_zone(const Validation& validation) {
  const Factors& factors = validation.inputs.factors;
  if (factors.zones > 1) return factors.zones_lost >= factors.zones;
  // With one zone, `zones_lost` has no effect. A value above its default then suggests that `zones` was forgotten.
  return factors.zones_lost > 1 && !validation.skipped.contains("factors") &&
         !is_stated(validation.settings, "factors.zones"_key);
}

}  // namespace

void check_peak_is_stated(Validation& validation) {
  const Traffic& traffic = validation.inputs.traffic;
  if (lacks_requests_per_user(traffic)) {
    validation.report_missing("traffic.requests_per_user"_key,
                              "traffic.daily_users is set, so capplan also needs the number of requests that each user "
                              "sends per day",
                              "add this key", "traffic.daily_users"_key);
    return;
  }
  if (validation.skipped.contains(kSkipPeak)) return;

  const bool has_mean = compute_demand(traffic).mean_rps.has_value();
  if (!has_any_peak_key(traffic)) {
    std::string fix =
        "set traffic.peak_rps, or name request logs in traffic.from. You can also set "
        "traffic.mean_rps with traffic.peak_ratio, or traffic.requests_per_day "
        "with traffic.peak_hour_share";
    if (has_mean) fix += fmt::format(". {}", kUsualPeakShares);
    validation.report_missing("traffic.peak_rps"_key, "the plan needs a peak load", fix);
  } else if (!traffic.peak_rps && !has_mean) {
    validation.report_missing("traffic.mean_rps"_key,
                              "the peak is given relative to the mean load, but the mean is missing",
                              "add traffic.mean_rps, traffic.requests_per_day or traffic.daily_users",
                              traffic.peak_ratio ? "traffic.peak_ratio"_key : "traffic.peak_hour_share"_key);
  }
}

void check_peak_is_above_mean(Validation& validation) {
  const Traffic& traffic = validation.inputs.traffic;
  if (validation.skipped.contains(kSkipPeak) || lacks_requests_per_user(traffic)) return;

  const Demand demand = compute_demand(traffic);
  if (!demand.mean_rps || !exceeds(*demand.mean_rps, demand.peak_rps)) return;

  // A `peak_ratio` is at least 1, so only the other two ways to state a peak can be too low.
  std::string peak_key = "traffic.peak_rps"_key;
  std::string fix = "check whether the peak and the mean are swapped, or are in different units";
  if (!traffic.peak_rps) {
    peak_key = "traffic.peak_hour_share"_key;
    fix = "raise the value. The busiest of 24 hours has at least 4.17% of the day's requests";
  }
  const auto is_beside_peak = [&](const char* mean_key) { return validation.are_entered_together(peak_key, mean_key); };
  if (std::ranges::none_of(kMeanKeys, is_beside_peak)) return;

  validation.report(peak_key,
                    fmt::format("the peak of {} requests/s is below the mean of {}", show::number(demand.peak_rps),
                                show::number(demand.mean_rps)),
                    fix);
}

void check_traffic_classes(Validation& validation) {
  const auto& classes = validation.inputs.traffic.classes;
  if (classes.empty()) return;

  double total_share = 0;
  int without_share = 0;
  for (const auto& [name, traffic_class] : classes) {
    const std::string key = "traffic.classes."_key + name;
    total_share += traffic_class.share.value_or(0);
    if (!traffic_class.share && ++without_share > 1) {
      validation.report_missing(key + ".share", "only one class may omit its share key",
                                "set this class's percentage of the requests", key);
    }
    if (!traffic_class.mix.prompt) {
      validation.report_missing(key + ".mean_prompt_tokens",
                                "a class needs both a mean prompt length and a mean output length", "add this key",
                                key);
    }
    if (!traffic_class.mix.output) {
      validation.report_missing(key + ".mean_output_tokens",
                                "a class needs both a mean prompt length and a mean output length", "add this key",
                                key);
    }
  }

  if (total_share > kHighestTotalShare || (without_share == 0 && total_share < kLowestTotalShare)) {
    validation.report_missing(
        "traffic.classes"_key, fmt::format("the percentages of the classes add up to {}", show::percent(total_share)),
        "change them so that they add up to 100%, or remove share from one class so that it gets the "
        "remaining requests");
  }
}

void check_factors(Validation& validation) {
  const Factors& factors = validation.inputs.factors;
  if (loses_every_zone(validation)) {
    validation.report("factors.zones_lost"_key,
                      fmt::format("losing {} of {} leaves no zone to serve requests", factors.zones_lost,
                                  show::plural(factors.zones, "zone")),
                      "set it to less than factors.zones");
  }

  if (factors.monthly_growth != 0 && !factors.horizon_months) {
    validation.report_missing(
        "factors.horizon_months"_key, "the plan has growth, so capplan needs to know how many months to plan for",
        "set this key to the number of months that the order has to last. That is its lead time plus "
        "the time until you can place the next order",
        "factors.monthly_growth"_key);
  }

  const auto& autoscaling = validation.inputs.autoscaling;
  if (autoscaling.scale_in_at >= autoscaling.scale_out_at &&
      is_stated(validation.settings, "autoscaling.scale_in_at"_key)) {
    validation.report("autoscaling.scale_in_at"_key,
                      "this value is not below autoscaling.scale_out_at, so replicas would be added and removed "
                      "over and over",
                      "set it to less than autoscaling.scale_out_at");
  }
}

void check_pool_size(Validation& validation) {
  const auto hides_missing_keys = [](const std::string& section) {
    return section != kSkipHoldingOverrides && section != kSkipPeak;
  };
  if (!validation.errors.empty() || std::ranges::any_of(validation.skipped, hides_missing_keys)) return;

  // The pools' migrations are checked together, and later.
  Inputs alone = validation.inputs;
  alone.departures.clear();
  if (evaluate_size(alone).too_large) {
    validation.report("traffic.peak_rps"_key,
                      "this demand needs more than ten million replicas, which is the limit for one pool",
                      "check the units of the peak, of capacity.rps and of the growth", "traffic");
  }
}

}  // namespace capplan
