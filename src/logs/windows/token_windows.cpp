#include "logs/windows/token_windows.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <iterator>
#include <set>
#include <utility>

#include "capplan/util/hull.h"
#include "logs/profile/load_windows.h"
#include "logs/windows/sample_times.h"
#include "logs/windows/sliding_sum.h"

namespace capplan::logs {
namespace {

/// The sums of one window, in which a request of unknown length has the log's mean length.
struct WindowSums {
  Count start = 0;
  std::uint64_t weight = 0;
  double uncached = 0;
  double output = 0;
};

/// Keeps the windows in which some weighted sum of prompt tokens and output tokens is highest. With the two as axes,
/// those are the upper right corners of the convex hull. Its memory does not grow with the number of windows.
class RunningHull {
 public:
  /// Adds a window, unless a corner covers it, which means that the corner has at least as many tokens of both kinds.
  void add(const WindowSums& window) {
    // Neighbouring windows are alike, so the corner that covered the last one usually covers this one too.
    if (window.uncached > last_cover_.uncached || window.output > last_cover_.output) add_if_uncovered(window);
  }

  /// Returns the corners, from the most prompt tokens to the most output tokens.
  const std::vector<WindowSums>& update() {
    corners_.insert(corners_.end(), pending_.begin(), pending_.end());
    pending_.clear();
    corners_ = find_upper_right_hull(std::move(corners_), &WindowSums::uncached, &WindowSums::output);
    return corners_;
  }

 private:
  [[gnu::noinline]] void add_if_uncovered(const WindowSums& window) {
    constexpr size_t kMostPending = 256;
    // Of the corners with as many prompt tokens, the last has the most output.
    const auto lighter = std::ranges::partition_point(
        corners_, [&](const WindowSums& corner) { return corner.uncached >= window.uncached; });
    if (lighter != corners_.begin() && std::prev(lighter)->output >= window.output) {
      last_cover_ = *std::prev(lighter);
      return;
    }

    // The hull is rebuilt only now and then, since that means sorting all its corners.
    pending_.push_back(window);
    if (pending_.size() > kMostPending + corners_.size()) update();
  }

  WindowSums last_cover_{.uncached = -1};
  std::vector<WindowSums> corners_;
  std::vector<WindowSums> pending_;
};

/// Returns by what factor `corner` exceeds its two neighbours, under the weights that make those equally heavy.
double compute_corner_excess(const WindowSums& corner, const WindowSums& before, const WindowSums& after) {
  const double prompt_weight = after.output - before.output;
  const double output_weight = before.uncached - after.uncached;
  return (prompt_weight * corner.uncached + output_weight * corner.output) /
         (prompt_weight * before.uncached + output_weight * before.output);
}

/// Keeps both ends of the hull, and then one by one the corner that would be missed most (Douglas–Peucker).
std::vector<WindowSums> thin_corners(const std::vector<WindowSums>& corners, size_t most) {
  assert(most >= 2);
  if (corners.size() <= most) return corners;

  std::set<size_t> kept = {0, corners.size() - 1};
  while (kept.size() < most) {
    std::pair<double, size_t> best;  // the excess of a corner, and its index
    for (size_t i = 0; i < corners.size(); ++i) {
      if (kept.contains(i)) continue;
      const auto after = kept.upper_bound(i);
      const double excess = compute_corner_excess(corners[i], corners[*std::prev(after)], corners[*after]);
      best = std::max(best, {excess, i});
    }
    kept.insert(best.second);
  }

  std::vector<WindowSums> thinned;
  thinned.reserve(most);
  for (const size_t index : kept) thinned.push_back(corners[index]);
  return thinned;
}

/// Fills in the heavy windows from the window with the most requests and the corners of the hull.
void describe_heavy_windows(TokenWindows& found, const WindowSums& busiest, const std::vector<WindowSums>& hull,
                            const Profile& profile, double unit) {
  constexpr size_t kMostCorners = 15;
  const auto to_rates = [&](const WindowSums& sums) {
    LoadWindow rates{sums.start, snap_to_whole(sums.weight * unit) / profile.peak_window};
    if (profile.prompt.mean) rates.uncached_tps = sums.uncached / profile.peak_window;
    if (profile.output.mean) rates.output_tps = sums.output / profile.peak_window;
    return rates;
  };
  const std::vector<WindowSums> corners = thin_corners(hull, kMostCorners);
  found.most_uncached = to_rates(corners.front());
  found.most_output = to_rates(corners.back());

  found.heavy = {to_rates(busiest)};
  for (const WindowSums& corner : corners) {
    const bool is_heavier = exceeds(corner.uncached, busiest.uncached) || exceeds(corner.output, busiest.output);
    if (is_heavier) found.heavy.push_back(to_rates(corner));
  }
}

}  // namespace

[[gnu::flatten]] TokenWindows find_token_windows(const Profile& profile, const Timeline& timeline, Count window,
                                                 double unit) {
  TokenWindows found;
  if (!profile.prompt.mean && !profile.output.mean) return found;

  const double mean_uncached = mean_uncached_tokens(profile).value_or(0) * unit;
  const double mean_output = profile.output.mean.value_or(0) * unit;
  const auto fill_in_lengths = [&](Count start, const Load& load) {
    return WindowSums{start, load.weight, load.uncached + load.without_prompt * mean_uncached,
                      load.output + load.without_output * mean_output};
  };

  SlidingSum<Load> sliding(window, static_cast<Count>(profile.step_seconds));
  SampleTimes samples(profile, window);
  const auto take_sample = [&](Count end) {
    const WindowSums sums = fill_in_lengths(0, sliding.until(end));
    if (profile.prompt.mean) found.uncached_series.push_back(std::round(sums.uncached));
    if (profile.output.mean) found.output_series.push_back(std::round(sums.output));
  };

  WindowSums busiest;
  RunningHull hull;
  timeline.for_each_second([&](Count second, const Load& load) {
    if (load.weight == 0 && !profile.rollup) return;
    samples.take_before(second, take_sample);
    const Load& in_window = sliding.add(second, load);
    if (in_window.weight == 0) return;
    const WindowSums sums = fill_in_lengths(sliding.from(), in_window);
    if (sums.weight > busiest.weight) busiest = sums;
    hull.add(sums);
  });
  samples.take_rest(take_sample);

  describe_heavy_windows(found, busiest, hull.update(), profile, unit);
  return found;
}

}  // namespace capplan::logs
