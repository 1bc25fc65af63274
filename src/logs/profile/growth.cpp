// Fits a rate of growth to the weekly peaks of a log, and measures its error by forecasting the log's own past.
#include <algorithm>
#include <cassert>
#include <cmath>
#include <span>
#include <vector>

#include "capplan/logs/read_logs.h"
#include "capplan/util/line_fit.h"

namespace capplan {
namespace {

constexpr size_t kLeastWeeksForGrowth = 8;
constexpr size_t kLeastWeeksForBacktest = 4;
constexpr size_t kFittedWeeks = 26;        // only the latest half year shapes a trend
constexpr size_t kRememberedErrors = 104;  // the backtests of two years
constexpr double kLongestHorizonWeeks = 13;
constexpr double kErrorQuantile = 0.9;

/// The peak of one week: x is the week, and y the logarithm of the peak, in which steady growth is a straight line.
using WeeklyPeak = LinePoint;

/// A line through the logarithms of the peaks.
struct PeakTrend {
  double slope = 0;  ///< for each week; 0 unless the trend is significant
  double level = 0;  ///< in week 0
  bool significant = false;
  double scatter = 0;  ///< the kErrorQuantile of the errors in the fitted weeks

  [[nodiscard]] double error_at(const WeeklyPeak& peak) const { return std::abs(peak.y - level - slope * peak.x); }
};

/// Applies the Mann–Kendall test at 95% to the slopes between all pairs of `n` weeks. Without it, erratic traffic would
/// get a confident trend.
bool is_significant_trend(const std::vector<double>& slopes, double n) {
  constexpr double kNormalQuantile = 1.96;
  double net_rises = 0;
  for (const double slope : slopes) {
    if (slope > 0) net_rises += 1;
    if (slope < 0) net_rises -= 1;
  }
  const double variance = n * (n - 1) * (2 * n + 5) / 18;
  return std::abs(net_rises) - 1 > kNormalQuantile * std::sqrt(variance);  // the 1 corrects for continuity
}

/// Fits a Theil–Sen line. Its slope is the median of the slopes between all pairs, which outliers do not move.
PeakTrend fit_peak_trend(std::span<const WeeklyPeak> peaks) {
  assert(peaks.size() >= kLeastWeeksForBacktest);
  peaks = peaks.last(std::min(peaks.size(), kFittedWeeks));
  PeakTrend trend{.significant = is_significant_trend(list_pairwise_slopes(peaks), static_cast<double>(peaks.size()))};
  if (trend.significant) trend.slope = *fit_median_slope(peaks);

  std::vector<double> levels;
  for (const WeeklyPeak& peak : peaks) levels.push_back(peak.y - trend.slope * peak.x);
  trend.level = compute_quantile(levels, 0.5);

  std::vector<double> errors;
  for (const WeeklyPeak& peak : peaks) errors.push_back(trend.error_at(peak));
  trend.scatter = compute_quantile(errors, kErrorQuantile);
  return trend;
}

/// A forecast from the earlier weeks of the log, compared with what happened.
struct GrowthBacktest {
  double week;  ///< whose peak was forecast, and from which on the error is known
  double error;
};

/// Returns the error that could have been stated in week `now`, as a logarithm.
double estimate_forecast_error(const PeakTrend& trend, const std::vector<GrowthBacktest>& backtests, double now) {
  std::vector<double> errors;
  for (auto test = backtests.rbegin(); test != backtests.rend() && errors.size() < kRememberedErrors; ++test) {
    if (test->week <= now) errors.push_back(test->error);
  }
  if (errors.empty()) return trend.scatter;
  return std::max(trend.scatter, compute_quantile(errors, kErrorQuantile));
}

}  // namespace

std::optional<Growth> fit_growth(const std::vector<Maybe>& weekly_peaks) {
  std::vector<WeeklyPeak> peaks;
  for (size_t week = 0; week < weekly_peaks.size(); ++week) {
    if (weekly_peaks[week] > 0.0) peaks.push_back({static_cast<double>(week), std::log(*weekly_peaks[week])});
  }
  if (peaks.size() < kLeastWeeksForGrowth) return std::nullopt;
  Growth growth{.weeks = static_cast<double>(peaks.size()),
                .horizon_weeks = std::min(kLongestHorizonWeeks, std::floor(peaks.size() / 4.0))};

  // Forecast from each week in turn, with only what was known then.
  std::vector<GrowthBacktest> backtests;
  for (size_t known = kLeastWeeksForBacktest; known < peaks.size(); ++known) {
    const double now = peaks[known - 1].x;
    const auto actual = std::ranges::find(peaks, now + growth.horizon_weeks, &WeeklyPeak::x);
    if (actual == peaks.end()) continue;
    const PeakTrend earlier_trend = fit_peak_trend(std::span(peaks).first(known));
    const double error = earlier_trend.error_at(*actual);
    if (error <= estimate_forecast_error(earlier_trend, backtests, now) + kTolerance) growth.inside += 1;
    backtests.push_back({actual->x, error});
  }

  const PeakTrend trend = fit_peak_trend(peaks);
  growth.backtests = backtests.size();
  growth.significant = trend.significant;
  growth.monthly = std::expm1(trend.slope * kDaysPerMonth / 7);
  growth.error = std::expm1(estimate_forecast_error(trend, backtests, peaks.back().x));
  return growth;
}

}  // namespace capplan
