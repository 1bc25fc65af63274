#include "logs/windows/gap_finder.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <optional>

#include "logs/profile/idle_hours.h"

namespace capplan::logs {
namespace {

void mark_gap_as_unknown(Series& series, const Gap& gap) {
  const auto sample_at = [&](Count second) {
    const Count index = std::llround(static_cast<double>(second - series.start) / series.step);
    return series.requests.begin() + std::clamp<Count>(index, 0, std::ssize(series.requests));
  };
  std::fill(sample_at(gap.start), sample_at(gap.start + gap.seconds), std::nullopt);
}

}  // namespace

GapFinder::GapFinder(const Profile& profile, double unit)
    : step_(static_cast<Count>(profile.step_seconds)),
      unit_(unit),
      mean_rps_(profile.requests / profile.span_seconds),
      is_rollup_(profile.rollup) {
  // Up to half a step is jitter.
  if (has_coarse_steps()) shortest_silence_ = step_ / 2 + 1;
}

void GapFinder::open_silence(Gap gap) { silences_.push_back({gap, (earlier_block_ + block_) * unit_}); }

bool GapFinder::is_abrupt(const Silence& silence) const {
  constexpr double kLeastRequestsBeside = 5;
  constexpr double kLeastMissingRequests = 30;
  if (has_coarse_steps()) return true;

  const Count seconds = silence.gap.seconds;
  const double beside = std::min(silence.requests_before, silence.requests_after);
  if (beside >= kLeastRequestsBeside && beside / kQuarterHour * seconds >= kLeastMissingRequests) return true;
  return seconds > kDay && mean_rps_ * seconds >= kLeastMissingRequests;
}

std::vector<Gap> GapFinder::silences() const {
  std::vector<Gap> all;
  all.reserve(silences_.size());
  for (const Silence& silence : silences_) all.push_back(silence.gap);
  return all;
}

std::vector<Gap> GapFinder::abrupt_silences() const {
  std::vector<Gap> abrupt;
  for (const Silence& silence : silences_) {
    if (is_abrupt(silence)) abrupt.push_back(silence.gap);
  }
  return abrupt;
}

void describe_gaps(Profile& profile, const GapFinder& finder) {
  constexpr size_t kMostListedGaps = 3;
  const IdleHours idle_hours(profile, finder.silences());
  std::vector<Gap> gaps;
  bool has_idle_time = false;
  for (const Gap& silence : finder.abrupt_silences()) {
    const std::optional<Gap> outage = idle_hours.find_outage(silence);
    if (!outage) {
      has_idle_time = true;
      continue;
    }
    gaps.push_back(*outage);
    profile.gap_seconds += outage->seconds;
    mark_gap_as_unknown(profile.series, *outage);
  }

  profile.gap_count = gaps.size();
  std::ranges::stable_sort(gaps, std::greater(), &Gap::seconds);
  gaps.resize(std::min(gaps.size(), kMostListedGaps));
  profile.gaps = std::move(gaps);

  double seconds = profile.span_seconds - profile.gap_seconds;
  if (has_idle_time) seconds += idle_hours.idle_seconds_after_log();
  profile.mean_rps = profile.requests / std::max(1.0, seconds);
}

}  // namespace capplan::logs
