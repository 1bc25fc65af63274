#include <span>

#include "capplan/logs/read_logs.h"

namespace capplan {
namespace {

constexpr size_t kLeastWeeks = 8;
constexpr size_t kLeastToFit = 4;
constexpr size_t kFittedWeeks = 26;
constexpr size_t kRememberedErrors = 104;
constexpr double kErrorQuantile = 0.9;

struct Week {
  double index;
  double log_peak;
};

/// A Theil–Sen line through the logarithms: the median of the slopes between all pairs, which outliers do not move.
struct Trend {
  double slope = 0;
  double level = 0;
  bool significant = false;
  double scatter = 0;

  [[nodiscard]] double miss(const Week& week) const { return std::abs(week.log_peak - level - slope * week.index); }
};

Trend fit_trend(std::span<const Week> weeks) {
  weeks = weeks.last(std::min(weeks.size(), kFittedWeeks));
  std::vector<double> values;
  double rises = 0;
  for (size_t a = 0; a < weeks.size(); ++a) {
    for (size_t b = a + 1; b < weeks.size(); ++b) {
      values.push_back((weeks[b].log_peak - weeks[a].log_peak) / (weeks[b].index - weeks[a].index));
      rises += values.back() > 0 ? 1 : values.back() < 0 ? -1 : 0;
    }
  }
  // Mann–Kendall at 95%: without it, erratic traffic would get a confident trend.
  const auto n = static_cast<double>(weeks.size());
  Trend trend{.significant = std::abs(rises) - 1 > 1.96 * std::sqrt(n * (n - 1) * (2 * n + 5) / 18)};
  if (trend.significant) trend.slope = quantile_of(values, 0.5);
  values.clear();
  for (const Week& week : weeks) values.push_back(week.log_peak - trend.slope * week.index);
  trend.level = quantile_of(values, 0.5);
  values.clear();
  for (const Week& week : weeks) values.push_back(trend.miss(week));
  trend.scatter = quantile_of(values, kErrorQuantile);
  return trend;
}

struct Backtest {
  double known_from;  ///< the week whose peak was forecast
  double miss;
};

/// The error that could have been stated in week `now`, as a logarithm.
double stated_error(const Trend& trend, const std::vector<Backtest>& backtests, double now) {
  std::vector<double> misses;
  for (auto test = backtests.rbegin(); test != backtests.rend() && misses.size() < kRememberedErrors; ++test) {
    if (test->known_from <= now) misses.push_back(test->miss);
  }
  return std::max(trend.scatter, misses.empty() ? 0 : quantile_of(misses, kErrorQuantile));
}

}  // namespace

std::optional<Growth> fit_growth(const std::vector<Maybe>& weekly_peaks) {
  std::vector<Week> weeks;
  for (size_t i = 0; i < weekly_peaks.size(); ++i) {
    if (weekly_peaks[i] > 0.0) weeks.push_back({static_cast<double>(i), std::log(*weekly_peaks[i])});
  }
  if (weeks.size() < kLeastWeeks) return std::nullopt;
  Growth growth{.weeks = static_cast<double>(weeks.size()),
                .horizon_weeks = std::min(13.0, std::floor(weeks.size() / 4.0))};
  std::vector<Backtest> backtests;
  for (size_t known = kLeastToFit; known < weeks.size(); ++known) {
    const double now = weeks[known - 1].index;
    const auto later = std::ranges::find(weeks, now + growth.horizon_weeks, &Week::index);
    if (later == weeks.end()) continue;
    const Trend trend = fit_trend(std::span(weeks).first(known));
    growth.inside += trend.miss(*later) <= stated_error(trend, backtests, now) + kTolerance ? 1 : 0;
    backtests.push_back({later->index, trend.miss(*later)});
  }
  const Trend trend = fit_trend(weeks);
  growth.backtests = backtests.size();
  growth.significant = trend.significant;
  growth.monthly = std::expm1(trend.slope * kDaysPerMonth / 7);
  growth.error = std::expm1(stated_error(trend, backtests, weeks.back().index));
  return growth;
}

}  // namespace capplan
