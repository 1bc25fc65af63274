#include "capplan/plan/evidence/recent_peaks.h"

#include <algorithm>

#include "capplan/plan/evidence/demand_growth.h"
#include "capplan/sizing/demand.h"
#include "capplan/sizing/demand_and_capacity.h"
#include "capplan/sizing/migrations.h"

namespace capplan {
namespace {

constexpr const char* kPeaksSection = "recent_peaks"_key;
constexpr int kRememberedMonths = 3;
/// The plan's own peak counts as a new one if it is this many times the highest recent peak.
constexpr double kNewPeakRatio = 1.005;
/// A plan file holds seven digits of a peak, so a smaller difference than this is only rounding.
constexpr double kWrittenPeakPrecision = 1e-5;
/// Months differ in length, so two periods that end with a month can be this many days less than two months apart.
constexpr Count kMonthEndSlackDays = 3;

/// Returns the peak in the terms of `RecentPeaks`.
double compute_unscaled_peak(const Inputs& inputs) {
  const Demand demand = compute_own_demand(inputs);
  return demand.peak_rps * compute_replica_service(inputs, demand.mix).window_factor() / inputs.traffic.scale;
}

}  // namespace

RecentPeaks::RecentPeaks(const ResolvedConfig& plan) : plan_(plan.inputs), today_(plan.inputs.as_of) {
  for (const auto& [key, setting] : plan.settings) {
    if (!is_under(key, kPeaksSection)) continue;
    const MaybeDate date = Date::parse(key.substr(key.find('.') + 1));
    if (!date) {
      throw InputError({{setting.from.place, key, "the name of each entry in recent_peaks must be a date",
                         "write it like 2026-09-30: 120"}});
    }
    peaks_[*date] = std::get<double>(setting.value);
  }
  if (!today_) return;

  const auto highest = find_highest();
  const double own_peak = compute_unscaled_peak(plan_);
  if (own_peak > kNewPeakRatio * (highest ? highest->rps : 0)) peaks_[*today_] = own_peak;
}

void RecentPeaks::add(Date date, const Inputs& observed) {
  peaks_[date] = std::max(peaks_[date], compute_unscaled_peak(observed));
}

void RecentPeaks::move_to(Date today) {
  today_ = std::max(today_, MaybeDate(today));
  std::erase_if(peaks_, [&](const auto& peak) { return peak.first < today_->plus_months(-kRememberedMonths); });
}

std::optional<DatedPeak> RecentPeaks::find_highest() const {
  if (!today_) return std::nullopt;

  // On the plan's own date, that day's launches are still in its forecast. A check on a later day has them behind it.
  const DemandDate today =
      today_ == plan_.as_of ? DemandDate::before_launches(*today_) : DemandDate::after_launches(*today_);

  std::optional<DatedPeak> highest;
  for (const auto& [date, peak] : peaks_) {
    // A forecast of decline frees nothing that was needed so lately.
    const double grown = peak * std::max(1.0, forecast_growth(plan_, DemandDate::after_launches(date), today));
    if (!highest || grown >= highest->rps) highest = DatedPeak{date, grown};
  }
  return highest;
}

bool RecentPeaks::cover_three_months() const {
  if (!today_ || std::ssize(peaks_) < kRememberedMonths) return false;
  // The oldest peak stands for the month before its date.
  const Date oldest = peaks_.begin()->first;
  return oldest <= today_->plus_months(1 - kRememberedMonths) + kMonthEndSlackDays;
}

double RecentPeaks::factor_to_highest(const Inputs& inputs) const {
  const auto highest = find_highest();
  if (!highest) return 1;
  const double factor = safe_divide(highest->rps, compute_unscaled_peak(inputs)).value_or(1);
  return factor > 1 + kWrittenPeakPrecision ? factor : 1;
}

void RecentPeaks::apply_to(ResolvedConfig& actual) const {
  std::erase_if(actual.settings, [](const auto& entry) { return is_under(entry.first, kPeaksSection); });
  for (const auto& [date, peak] : peaks_) actual.settings["recent_peaks."_key + date.text()].value = peak;

  const double factor = factor_to_highest(actual.inputs);
  if (factor == 1) return;

  // The new peak replaces any other way of stating one, and already includes the burst of a coarse log.
  const double peak = compute_demand(actual.inputs.traffic).peak_rps / actual.inputs.traffic.scale * factor;
  apply_layer(actual.settings, {.settings = {{"traffic.peak_rps"_key, {.value = peak}}}}, kPlanTier);
  actual.digest.coarse = false;
  actual.inputs.traffic = build_inputs(actual.settings, actual.digest).traffic;
}

}  // namespace capplan
