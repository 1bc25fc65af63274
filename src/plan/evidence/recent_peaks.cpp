#include "capplan/plan/evidence/recent_peaks.h"

#include "capplan/sizing/balance.h"
#include "capplan/sizing/demand.h"
#include "capplan/sizing/forecast.h"

namespace capplan {
namespace {

constexpr const char* kPeaksSection = "recent_peaks";

double unscaled_peak(const Inputs& inputs) {
  const Demand demand = demand_of(inputs.traffic);
  return demand.peak_rps * service_of(inputs, demand.mix).window_factor() / inputs.traffic.scale;
}

}  // namespace

RecentPeaks::RecentPeaks(const Resolved& plan) : plan_(plan.inputs), today_(plan.inputs.as_of) {
  for (const auto& [key, setting] : plan.settings) {
    if (!is_under(key, kPeaksSection)) continue;
    const MaybeDate date = Date::parse(key.substr(key.find('.') + 1));
    if (!date)
      throw InputError(
          {{setting.from.place, key, "a recent peak is named by its date", "write it like 2026-09-30: 120"}});
    peaks_[*date] = std::get<double>(setting.value);
  }
  if (!today_) return;
  const auto kept = highest();
  if (!kept || unscaled_peak(plan_) > 1.005 * kept->second) peaks_[*today_] = unscaled_peak(plan_);
}

void RecentPeaks::add(Date date, const Inputs& observed) {
  peaks_[date] = std::max(peaks_[date], unscaled_peak(observed));
}

void RecentPeaks::move_to(Date today) {
  today_ = std::max(today_, MaybeDate(today));
  std::erase_if(peaks_, [&](const auto& peak) { return peak.first < today_->months_on(-3); });
}

std::optional<std::pair<Date, double>> RecentPeaks::highest() const {
  if (!today_) return std::nullopt;
  const auto scale_on = [&](Date date) {
    const Count day = date - plan_.as_of.value_or(*today_);
    if (day >= 0) return forecast_scale(plan_, day);
    double scale = growth_over(plan_, day / kDaysPerMonth);
    for (const auto& [name, event] : plan_.events) {
      if (event.date > date && event.date < plan_.as_of) scale /= event.scale;
    }
    return scale;
  };
  std::optional<std::pair<Date, double>> most;
  for (const auto& [date, peak] : peaks_) {
    // A forecast of decline frees nothing that was needed so lately.
    const double grown = peak * std::max(1.0, scale_on(*today_) / scale_on(date));
    if (!most || grown >= most->second) most = {date, grown};
  }
  return most;
}

bool RecentPeaks::cover_three_months() const {
  // The first of them stands for the month before its date.
  return today_ && peaks_.size() >= 3 && peaks_.begin()->first <= today_->months_on(-2) + 3;
}

double RecentPeaks::times_above(const Inputs& inputs) const {
  const auto most = highest();
  const double ratio = most ? over(most->second, unscaled_peak(inputs)).value_or(1) : 1;
  return ratio > 1 + 1e-5 ? ratio : 1;  // a plan file holds seven digits of a peak
}

void RecentPeaks::apply_to(Resolved& actual) const {
  std::erase_if(actual.settings, [](const auto& entry) { return is_under(entry.first, kPeaksSection); });
  for (const auto& [date, peak] : peaks_) actual.settings[std::string(kPeaksSection) + "." + date.text()].value = peak;
  const double shortfall = times_above(actual.inputs);
  if (shortfall == 1) return;
  const double peak = demand_of(actual.inputs.traffic).peak_rps / actual.inputs.traffic.scale * shortfall;
  apply_layer(actual.settings, {.settings = {{"traffic.peak_rps"_key, {.value = peak}}}}, 0);
  actual.digest.coarse = false;
  actual.inputs.traffic = inputs_of(actual.settings, actual.digest).traffic;
}

}  // namespace capplan
