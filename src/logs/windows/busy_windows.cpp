#include "logs/windows/busy_windows.h"

#include <algorithm>
#include <cassert>
#include <cstdlib>
#include <tuple>
#include <utility>

#include "capplan/util/random.h"

namespace capplan::logs {
namespace {

// A replay warms the server up before the window, and keeps it loaded until the window's requests have ended. Both
// lengths are in windows.
constexpr double kLeadInWindows = 1;
constexpr double kTailWindows = 0.5;
// The most requests of one window with its lead-in and tail, and the most that are collected before thinning to that.
constexpr double kMostKeptRequests = 30'000;
constexpr double kMostCollectedRequests = 400'000;

/// Returns a number that depends on the request alone, so that neither the order of the rows nor the threads change it.
std::uint64_t hash_logged_request(const LoggedRequest& request) {
  return splitmix64(splitmix64(splitmix64(request.micros) + request.prompt) + request.output);
}

/// Whole seconds would send each second's requests at one instant, which is a burst that never happened.
void spread_over_their_seconds(std::vector<LoggedRequest>& requests) {
  std::uint64_t index = 0;
  for (LoggedRequest& request : requests) request.micros += static_cast<Count>(splitmix64(++index) % kMicros);
  std::ranges::stable_sort(requests, {}, &LoggedRequest::micros);
}

void thin_evenly(std::vector<LoggedRequest>& requests) {
  if (requests.size() <= kMostKeptRequests) return;
  const double stride = requests.size() / kMostKeptRequests;
  std::vector<LoggedRequest> kept;
  while (kept.size() < kMostKeptRequests) kept.push_back(requests[static_cast<size_t>(kept.size() * stride)]);
  requests = std::move(kept);
}

/// Puts the collected requests into an order that does not depend on how they were read, and cuts them down to size.
void prepare_for_replay(std::vector<LoggedRequest>& requests) {
  std::ranges::sort(requests, {}, [](const LoggedRequest& request) {
    return std::tuple(request.micros, hash_logged_request(request), request.cached);
  });
  const auto is_whole_second = [](const LoggedRequest& request) { return request.micros % kMicros == 0; };
  if (std::ranges::all_of(requests, is_whole_second)) spread_over_their_seconds(requests);
  thin_evenly(requests);
}

/// Returns the uncached prompt tokens a second, or else the output tokens, of the window without its lead-in and tail.
double estimate_window_tps(const BusyWindow& window, bool in_prompts) {
  double tokens = 0;
  double sampled = 0;
  for (const LoggedRequest& request : window.sample) {
    if (request.micros < 0 || request.micros >= window.seconds * kMicros) continue;
    const Count uncached = request.prompt - std::max<Count>(0, request.cached);
    tokens += std::max<Count>(0, in_prompts ? uncached : request.output);
    sampled += 1;
  }
  return safe_divide(tokens * window.requests, sampled * window.seconds).value_or(0);
}

/// The busiest window may itself hold nearly as many tokens, and a second replay would then show nothing new.
bool is_clearly_heavier(const BusyWindow& heaviest, const BusyWindow& busiest, bool in_prompts) {
  constexpr double kMargin = 1.02;
  return estimate_window_tps(heaviest, in_prompts) > kMargin * estimate_window_tps(busiest, in_prompts);
}

}  // namespace

WindowCollector::WindowCollector(const Profile& profile, const Timeline& timeline, const PeakPlaces& places)
    : profile_(profile) {
  assert(!profile.rollup);
  add_target(WindowRole::kBusiest, profile.peak_start, timeline);
  if (profile.span_seconds < profile.window) return;

  if (const std::optional<TokenPeak> peak = find_token_peak(profile)) {
    const Count start = peak->in_prompts ? places.most_uncached_start : places.most_output_start;
    add_target(WindowRole::kHeaviest, start, timeline);
  }
  add_next_busiest_targets(timeline, places.busiest);
}

void WindowCollector::add_target(WindowRole role, Count start, const Timeline& timeline) {
  const double seconds = profile_.peak_window;
  Target target{.window = {.role = role, .start = start, .seconds = seconds}, .zero_micros = start * kMicros};
  target.from = std::max(profile_.first, start - round_up(kLeadInWindows * seconds));
  target.until = std::min(profile_.last + 1, start + round_up((1 + kTailWindows) * seconds) + 1);
  target.requests = timeline.requests_between(target.from, target.until);

  BusyWindow& window = target.window;
  window.lead_in_seconds = start - target.from;
  Count end = target.until;
  if (profile_.span_seconds < profile_.window) {
    // The window is the whole log. It starts with the first request, and one more mean interval puts the last in it
    // too.
    target.zero_micros = timeline.first_micros();
    window.seconds += seconds / profile_.requests;
    window.tail_seconds = 0;
  } else {
    window.tail_seconds = std::max(0.0, target.until - start - seconds);
    end = std::min(end, start + round_up(seconds));
  }
  window.requests = timeline.requests_between(std::max(start, target.from), end);
  targets_.push_back(std::move(target));
}

/// These matter only for a log with so little traffic that a replica can take all of it.
void WindowCollector::add_next_busiest_targets(const Timeline& timeline, const std::vector<WindowTotal>& busiest) {
  const auto overlaps_a_target = [&](const WindowTotal& candidate) {
    return std::ranges::any_of(targets_, [&](const Target& target) {
      if (target.window.role == WindowRole::kHeaviest) return false;
      return std::abs(candidate.start - target.window.start) < profile_.peak_window;
    });
  };

  const double busiest_requests = targets_[0].requests;
  double kept = busiest_requests;
  for (size_t added = 0; added < PeakPlaces::kMostNextBusiest; ++added) {
    if (kept + busiest_requests > kMostKeptRequests) return;
    const auto next = std::ranges::find_if_not(busiest, overlaps_a_target);
    if (next == busiest.end()) return;
    add_target(WindowRole::kNextBusiest, next->start, timeline);
    kept += targets_.back().requests;
  }
}

bool WindowCollector::wants(Count first, Count last) const {
  return std::ranges::any_of(targets_,
                             [&](const Target& target) { return first < target.until && last >= target.from; });
}

void WindowCollector::add(const Batch& batch) {
  const std::scoped_lock lock(mutex_);
  for (Target& target : targets_) {
    for (const Row& row : batch.rows) {
      if (row.second < target.from || row.second >= target.until) continue;
      const LoggedRequest request{row.micros - target.zero_micros, row.prompt, row.output,
                                  std::max(row.cached, kUnknownTokens)};
      // In a very busy window the hash picks a sample, which bounds the memory.
      const bool is_sampled = to_unit_interval(hash_logged_request(request)) * target.requests < kMostCollectedRequests;
      if (is_sampled) target.window.sample.push_back(request);
    }
  }
}

std::vector<BusyWindow> WindowCollector::finish() {
  std::vector<BusyWindow> windows;
  for (Target& target : targets_) {
    BusyWindow& window = target.window;
    prepare_for_replay(window.sample);
    if (window.role == WindowRole::kHeaviest &&
        !is_clearly_heavier(window, windows[0], find_token_peak(profile_)->in_prompts)) {
      continue;
    }
    windows.push_back(std::move(window));
  }
  return windows;
}

}  // namespace capplan::logs
