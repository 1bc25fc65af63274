#include "measure/search.h"

namespace capplan::measure {
namespace {

constexpr double kWidth = 1.06;  // of a bracket that is narrow enough
constexpr double kFinestWidth = 1.03;
constexpr double kRunsToConfirm = 3;
constexpr double kMostRps = 50'000;        // over all replicas
constexpr size_t kMostRecorded = 500'000;  // requests, which bounds the file and the memory

/// To three significant digits, which is how reports show it.
double rounded_rate(double rps) {
  const double scale = std::pow(10.0, 2 - std::floor(std::log10(rps)));
  return std::round(rps * scale) / scale;
}

class Search {
 public:
  Search(const MeasurementRecord& record, const Bracket& bracket, const SearchLimits& limits)
      : record_(record), bracket_(bracket), limits_(limits), failure_(bracket.lowest_failure()) {
    // The window that failed lowest, or else the heavier one, is the likelier to bind. The other only has to agree.
    lead_ = failure_ != nullptr ? failure_->window : bracket.windows.back();
    ceiling_ = bracket.clear_of_failure;
    find_other_limits();
    for (const RunPool& pool : bracket.pools) {
      if (pool.window == lead_ && pool.verdict == RunVerdict::kPass && (!ceiling_ || pool.rps <= *ceiling_))
        best_ = &pool;
    }
  }

  [[nodiscard]] std::optional<Step> next() const {
    if (const auto again = repeat_of_a_late_run()) return again;
    if (best_ == nullptr) return ceiling_ ? lower() : step(limits_.first_rps, "a first guess");
    const bool time_for_every_window = limits_.runs_left > bracket_.windows.size() - 1;
    if (const auto higher = time_for_every_window ? closer_to_the_ceiling(kWidth) : std::nullopt) return higher;
    for (const WindowRole window : bracket_.windows) {
      const RunPool* pass = bracket_.highest_pass(window);
      if (pass == nullptr || pass->rps < best_->rps) return Step{best_->rps, window, "the other window"};
    }
    const bool passes_easily = best_->runs.size() > 1 && best_->tally.share_of_allowance() <= 0.5;
    if (passes_easily && limits_.runs_left >= 2 * kRunsToConfirm - 1) {
      if (const auto higher = closer_to_the_ceiling(kFinestWidth)) return higher;
    }
    // If a last share failed the best rate, nothing would be left.
    if (limits_.runs_left < kRunsToConfirm - 0.5 && !has_fallback())
      return step(best_->rps / 1.2, "lower, to fall back on");
    return further_share();
  }

 private:
  [[nodiscard]] Step step(double rps, std::string_view purpose) const { return {rounded_rate(rps), lead_, purpose}; }

  [[nodiscard]] std::optional<Step> repeat_of_a_late_run() const {
    if (record_.runs.empty()) return std::nullopt;
    const MeasuredRun& last = record_.runs.back();
    if (!last.client_late || (ceiling_ && last.rps > *ceiling_)) return std::nullopt;
    return Step{last.rps, last.window, "again, since capplan was late"};
  }

  /// Rates that have no verdict, and that it would be useless to try again.
  void find_other_limits() {
    const auto stay_below = [&](double rps) { ceiling_ = std::min(0.99 * rps, ceiling_.value_or(rps)); };
    const MeasuredRun* before = nullptr;
    for (const MeasuredRun& run : record_.runs) {
      const bool late_twice = before != nullptr && before->client_late && run.client_late && before->rps == run.rps;
      if (late_twice || run.too_many_in_flight) stay_below(run.rps);
      before = &run;
    }
    for (const double rps : record_.crash_rates) {
      if (std::ranges::count(record_.crash_rates, rps) > 1) stay_below(rps);
    }
  }

  /// An overloaded server shows how many answers it can begin, and its capacity lies below that.
  [[nodiscard]] std::optional<Step> lower() const {
    double rps = *ceiling_ / 2;
    double fewest_requests = 2;
    if (failure_ != nullptr && bracket_.clear_of_failure == ceiling_) {
      rps = std::clamp(0.8 * failure_->runs.back()->answered_rps, *ceiling_ / 8, *ceiling_ / 1.3);
      // Where requests fail at any load, a run with few of them would pass by luck.
      if (2 * failure_->tally.failed() > failure_->tally.missed()) fewest_requests = 20;
    }
    const double lowest = fewest_requests / (record_.window_seconds * record_.replicas);
    if (*ceiling_ < 1.2 * lowest) return std::nullopt;
    return step(std::max(rps, lowest), "lower, since none has passed");
  }

  /// Nothing once the ceiling is within `width` of the best pass, or where no time would be left to confirm it.
  [[nodiscard]] std::optional<Step> closer_to_the_ceiling(double width) const {
    if (!ceiling_) {
      const double rps = best_->rps * (was_no_load(*best_) ? 4 : 2);
      if (rps * record_.replicas > kMostRps) return std::nullopt;
      return step(rps, "higher, since none has failed");
    }
    const double apart = *ceiling_ / best_->rps;
    if (apart <= width || (apart <= 1.3 && limits_.runs_left < kRunsToConfirm)) return std::nullopt;
    return step(best_->rps * std::sqrt(apart), "between a pass and a failure");
  }

  /// Whether the requests took hardly longer than on the idle server, for the tokens that they had.
  [[nodiscard]] bool was_no_load(const RunPool& pool) const {
    const JudgedRate rate = judged(pool, record_, record_.slo);
    return std::ranges::all_of(std::array{kTtft, kTpot}, [&](Metric metric) {
      return rate.mean[metric] <= 1.25 * record_.idle_baseline.seconds(metric);
    });
  }

  [[nodiscard]] bool has_fallback() const {
    return std::ranges::any_of(bracket_.pools, [&](const RunPool& pool) {
      return pool.window == lead_ && pool.rps < best_->rps && pool.verdict == RunVerdict::kPass;
    });
  }

  /// In the window that is closest to failing, but never leaving another far behind.
  [[nodiscard]] std::optional<Step> further_share() const {
    size_t recorded = 0;
    for (const MeasuredRun& run : record_.runs) recorded += run.requests.size();
    if (recorded >= kMostRecorded) return std::nullopt;
    WindowRole chosen = lead_;
    double most_urgent = 0;
    for (const WindowRole window : bracket_.windows) {
      const RunPool* pool = bracket_.highest_pass(window);
      const double urgency = (0.25 + pool->tally.share_of_allowance()) / pool->runs.size();
      if (urgency <= most_urgent) continue;
      most_urgent = urgency;
      chosen = window;
    }
    return Step{best_->rps, chosen, "a further share of the best rate"};
  }

  const MeasurementRecord& record_;
  const Bracket& bracket_;
  const SearchLimits& limits_;
  const RunPool* failure_;
  WindowRole lead_ = WindowRole::kBusiest;
  Maybe ceiling_;  ///< the highest rate that could still become the capacity
  const RunPool* best_ = nullptr;
};

}  // namespace

std::optional<Step> next_step(const MeasurementRecord& record, const Bracket& bracket, const SearchLimits& limits) {
  return Search(record, bracket, limits).next();
}

}  // namespace capplan::measure
