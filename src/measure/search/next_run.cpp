#include "measure/search/next_run.h"

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>

namespace capplan::measure {
namespace {

// The width of the bracket is the ceiling over the best pass. The bisection ends at the usual width, goes on to the
// finest where there is time to spare, and settles for the widest where time is short.
constexpr double kUsualWidth = 1.06;
constexpr double kFinestWidth = 1.03;
constexpr double kWidestWidth = 1.3;

constexpr double kRunsToConfirm = 3;
constexpr size_t kMostRecordedRequests = 500'000;  // This bounds the file and the memory.

/// Rounds to three significant digits, which is how reports show a rate.
double round_rate(double rps) {
  assert(rps > 0);
  const double scale = std::pow(10.0, 2 - std::floor(std::log10(rps)));
  return std::round(rps * scale) / scale;
}

/// Returns the highest rate that could still become the capacity, or nothing while there is no such limit. It lies
/// below the lowest failure, and below rates that have no verdict and that it would be useless to try again.
Maybe find_rate_ceiling(const MeasurementRecord& record, const RateBracket& bracket) {
  Maybe ceiling = bracket.clear_of_failure;
  const auto stay_below = [&](double rps) { ceiling = std::min(0.99 * rps, ceiling.value_or(rps)); };

  const MeasuredRun* previous = nullptr;
  for (const MeasuredRun& run : record.runs) {
    if (run.check) continue;
    const bool was_late_twice =
        previous != nullptr && previous->client_late && run.client_late && previous->rps == run.rps;
    if (was_late_twice || run.too_many_in_flight) stay_below(run.rps);
    previous = &run;
  }

  // One crash may have any cause, but two at one rate are put down to the rate.
  for (const double rps : record.crash_rates) {
    if (std::ranges::count(record.crash_rates, rps) > 1) stay_below(rps);
  }
  return ceiling;
}

/// One decision of the search.
class RunChooser {
 public:
  RunChooser(const MeasurementRecord& record, const RateBracket& bracket, const SearchLimits& limits)
      : record_(record),
        bracket_(bracket),
        limits_(limits),
        failure_(bracket.lowest_failure()),
        lead_window_(failure_ != nullptr ? failure_->window : bracket.windows.back()),
        ceiling_(find_rate_ceiling(record, bracket)) {
    for (const RunGroup& pool : bracket.groups) {
      if (is_pass_of_lead_window(pool) && !is_above_ceiling(pool.rps)) best_pass_ = &pool;
    }
  }

  [[nodiscard]] std::optional<NextRun> choose() const {
    if (const auto repeat = repeat_late_run()) return repeat;
    if (best_pass_ == nullptr) {
      if (ceiling_) return go_lower();
      return run_at(limits_.first_rps, "a first guess");
    }

    const bool has_time_for_every_window = limits_.runs_left > bracket_.windows.size() - 1;
    if (has_time_for_every_window) {
      if (const auto higher = go_higher(kUsualWidth)) return higher;
    }
    if (const auto other = try_other_window()) return other;
    if (is_worth_refining()) {
      if (const auto higher = go_higher(kFinestWidth)) return higher;
    }

    // If a last repeat failed the best rate, and no lower rate had passed, there would be no result at all.
    if (limits_.runs_left < kRunsToConfirm - 0.5 && !has_lower_pass()) {
      constexpr double kFallbackRatio = 1.2;
      return run_at(best_pass_->rps / kFallbackRatio, "a lower rate, as a fallback");
    }
    return repeat_best_rate();
  }

 private:
  [[nodiscard]] NextRun run_at(double rps, std::string_view purpose) const {
    return {round_rate(rps), lead_window_, purpose};
  }

  [[nodiscard]] bool is_above_ceiling(double rps) const { return ceiling_ && rps > *ceiling_; }

  [[nodiscard]] bool is_pass_of_lead_window(const RunGroup& pool) const {
    return pool.window == lead_window_ && pool.verdict == RunVerdict::kPass;
  }

  [[nodiscard]] bool has_lower_pass() const {
    return std::ranges::any_of(bracket_.groups, [&](const RunGroup& pool) {
      return is_pass_of_lead_window(pool) && pool.rps < best_pass_->rps;
    });
  }

  /// A best rate that has passed easily more than once leaves room above it, if there is time to confirm another.
  [[nodiscard]] bool is_worth_refining() const {
    const bool passes_easily = best_pass_->runs.size() > 1 && best_pass_->tally.share_of_allowance() <= 0.5;
    return passes_easily && limits_.runs_left >= 2 * kRunsToConfirm - 1;
  }

  /// Says whether the requests took hardly longer than on the idle server, for the tokens that they had.
  [[nodiscard]] bool was_nearly_idle(const RunGroup& pool) const {
    constexpr double kMostSlowdown = 1.25;
    const JudgedRate rate = summarize_group(pool, record_, record_.slo);
    return std::ranges::all_of(std::array{kTtft, kTpot}, [&](Metric metric) {
      return rate.mean[metric] <= kMostSlowdown * record_.idle_baseline.seconds(metric);
    });
  }

  [[nodiscard]] std::optional<NextRun> repeat_late_run() const {
    if (record_.runs.empty()) return std::nullopt;
    const MeasuredRun& last = record_.runs.back();
    if (!last.client_late || last.check || is_above_ceiling(last.rps)) return std::nullopt;
    return NextRun{last.rps, last.window, "a repeat, because capplan fell behind its schedule"};
  }

  /// Looks for a first pass below the ceiling. Returns nothing once a window would hold too few requests.
  [[nodiscard]] std::optional<NextRun> go_lower() const {
    double rps = *ceiling_ / 2;
    double fewest_requests = 2;
    if (failure_ != nullptr && bracket_.clear_of_failure == ceiling_) {
      // An overloaded server shows how many answers it can begin, and its capacity lies below that.
      rps = std::clamp(0.8 * failure_->runs.back()->answered_rps, *ceiling_ / 8, *ceiling_ / 1.3);
      // Where requests fail at any load, a run with few of them would pass by luck.
      const bool most_misses_are_errors = 2 * failure_->tally.failed() > failure_->tally.missed();
      if (most_misses_are_errors) fewest_requests = 20;
    }

    const double lowest_rps = fewest_requests / (record_.window_seconds * record_.replicas);
    if (*ceiling_ < 1.2 * lowest_rps) return std::nullopt;
    return run_at(std::max(rps, lowest_rps), "a lower rate, because none has passed");
  }

  /// Returns nothing once the bracket is within `wanted_width`, or if no time would be left to confirm a new pass.
  [[nodiscard]] std::optional<NextRun> go_higher(double wanted_width) const {
    if (!ceiling_) {
      const double rps = best_pass_->rps * (was_nearly_idle(*best_pass_) ? 4 : 2);
      if (rps > limits_.most_rps) return std::nullopt;
      return run_at(rps, "a higher rate, because none has failed");
    }

    const double width = *ceiling_ / best_pass_->rps;
    if (width <= wanted_width) return std::nullopt;
    if (width <= kWidestWidth && limits_.runs_left < kRunsToConfirm) return std::nullopt;
    return run_at(best_pass_->rps * std::sqrt(width), "between a passing and a failing rate");
  }

  /// Returns the best rate in a window that has not passed it yet, if there is one.
  [[nodiscard]] std::optional<NextRun> try_other_window() const {
    for (const WindowRole window : bracket_.windows) {
      const RunGroup* pass = bracket_.highest_pass(window);
      if (pass == nullptr || pass->rps < best_pass_->rps) return NextRun{best_pass_->rps, window, "the other window"};
    }
    return std::nullopt;
  }

  /// Repeats the best rate in the window that is closest to failing, but never leaves another window far behind.
  [[nodiscard]] std::optional<NextRun> repeat_best_rate() const {
    constexpr double kBaseUrgency = 0.25;  // A window without any miss still gets its turn.

    size_t recorded = 0;
    for (const MeasuredRun& run : record_.runs) recorded += run.requests.size();
    if (recorded >= kMostRecordedRequests) return std::nullopt;

    WindowRole chosen = lead_window_;
    double highest_urgency = 0;
    for (const WindowRole window : bracket_.windows) {
      const RunGroup* pass = bracket_.highest_pass(window);
      assert(pass != nullptr);
      const double urgency = (kBaseUrgency + pass->tally.share_of_allowance()) / pass->runs.size();
      if (urgency > highest_urgency) {
        highest_urgency = urgency;
        chosen = window;
      }
    }
    return NextRun{best_pass_->rps, chosen, "another sample at the best rate"};
  }

  const MeasurementRecord& record_;
  const RateBracket& bracket_;
  const SearchLimits& limits_;
  const RunGroup* failure_;  ///< The lowest one, or null.
  /// The window that failed lowest, or else the heavier one, is the likelier to limit the rate. The search bisects in
  /// that one, and the other only has to agree.
  WindowRole lead_window_;
  Maybe ceiling_;
  const RunGroup* best_pass_ = nullptr;
};

}  // namespace

std::optional<NextRun> choose_next_run(const MeasurementRecord& record, const RateBracket& bracket,
                                       const SearchLimits& limits) {
  assert(!bracket.windows.empty());
  return RunChooser(record, bracket, limits).choose();
}

}  // namespace capplan::measure
