#include "logs/windows/busy_windows.h"

#include "capplan/util/random.h"

namespace capplan::logs {
namespace {

constexpr double kLeadInWindows = 1;
constexpr double kTailWindows = 0.5;
constexpr double kMostKept = 30'000;        // requests of one window, with its lead-in and tail
constexpr double kMostCollected = 400'000;  // before they are thinned to that

/// A number that depends on the request alone, so that neither the order of the rows nor the threads change it.
std::uint64_t scatter_of(const LoggedRequest& request) {
  return scrambled(scrambled(scrambled(request.micros) + request.prompt) + request.output);
}

/// Whole seconds would send each second's requests at one instant, which is a burst that never happened.
void spread_over_their_seconds(std::vector<LoggedRequest>& requests) {
  std::uint64_t index = 0;
  for (LoggedRequest& request : requests) request.micros += static_cast<Count>(scrambled(++index) % kMicros);
  std::ranges::stable_sort(requests, {}, &LoggedRequest::micros);
}

void thin_evenly(std::vector<LoggedRequest>& requests) {
  if (requests.size() <= kMostKept) return;
  std::vector<LoggedRequest> kept;
  const double stride = requests.size() / kMostKept;
  while (kept.size() < kMostKept) kept.push_back(requests[static_cast<size_t>(kept.size() * stride)]);
  requests = std::move(kept);
}

/// Among the requests that are in the window itself: the uncached prompt tokens a second, or the output tokens.
double tokens_per_second(const BusyWindow& window, bool in_prompts) {
  double tokens = 0;
  double requests = 0;
  for (const LoggedRequest& request : window.sample) {
    if (request.micros < 0 || request.micros >= window.seconds * kMicros) continue;
    tokens += std::max<Count>(0, in_prompts ? request.prompt - std::max<Count>(0, request.cached) : request.output);
    requests += 1;
  }
  return over(tokens * window.requests, requests * window.seconds).value_or(0);
}

}  // namespace

WindowCollector::WindowCollector(const Profile& profile, const Timeline& timeline, const PeakPlaces& places)
    : profile_(profile) {
  want(WindowRole::kBusiest, profile.peak_start, timeline);
  if (profile.span_seconds < profile.window) return;
  if (const auto peak = token_peak_of(profile))
    want(WindowRole::kHeaviest, peak->in_prompts ? places.most_uncached_start : places.most_output_start, timeline);
  want_next_busiest(timeline, places.busiest);
}

void WindowCollector::want(WindowRole role, Count start, const Timeline& timeline) {
  const bool whole_log = profile_.span_seconds < profile_.window;
  const double seconds = profile_.peak_window;
  Wanted wanted{.window = {.role = role, .start = start, .seconds = seconds}, .zero_micros = start * kMicros};
  if (whole_log) {
    wanted.zero_micros = timeline.first_micros();
    wanted.window.seconds += seconds / profile_.requests;  // its last request is in it too
  }
  wanted.from = std::max(profile_.first, start - round_up(kLeadInWindows * seconds));
  wanted.until = std::min(profile_.last + 1, start + round_up((1 + kTailWindows) * seconds) + 1);
  wanted.window.lead_in_seconds = start - wanted.from;
  wanted.window.tail_seconds = whole_log ? 0 : std::max(0.0, wanted.until - start - seconds);
  wanted.around = timeline.requests_between(wanted.from, wanted.until);
  wanted.window.requests = timeline.requests_between(
      std::max(start, wanted.from), whole_log ? wanted.until : std::min(wanted.until, start + round_up(seconds)));
  wanted_.push_back(std::move(wanted));
}

/// These matter only for a log with so little traffic that a replica can take all of it.
void WindowCollector::want_next_busiest(const Timeline& timeline, const std::vector<Stretch>& busiest) {
  const auto is_free = [&](const Stretch& stretch) {
    return std::ranges::none_of(wanted_, [&](const Wanted& other) {
      return other.window.role != WindowRole::kHeaviest &&
             std::abs(stretch.start - other.window.start) < profile_.peak_window;
    });
  };
  double kept = wanted_[0].around;
  for (size_t found = 0; found < PeakPlaces::kMostNextBusiest && kept + wanted_[0].around <= kMostKept; ++found) {
    const auto next = std::ranges::find_if(busiest, is_free);
    if (next == busiest.end()) return;
    want(WindowRole::kNextBusiest, next->start, timeline);
    kept += wanted_.back().around;
  }
}

bool WindowCollector::wants(Count first, Count last) const {
  return std::ranges::any_of(wanted_, [&](const Wanted& one) { return first < one.until && last >= one.from; });
}

void WindowCollector::add(const Batch& batch) {
  const std::scoped_lock lock(mutex_);
  for (Wanted& wanted : wanted_) {
    for (const Row& row : batch.rows) {
      if (row.second < wanted.from || row.second >= wanted.until) continue;
      const LoggedRequest request{row.micros - wanted.zero_micros, row.prompt, row.output,
                                  std::max(row.cached, kUnknownTokens)};
      if (share_from(scatter_of(request)) * wanted.around < kMostCollected) wanted.window.sample.push_back(request);
    }
  }
}

std::vector<BusyWindow> WindowCollector::finish() {
  std::vector<BusyWindow> windows;
  for (Wanted& wanted : wanted_) {
    std::vector<LoggedRequest>& sample = wanted.window.sample;
    std::ranges::sort(sample, {}, [](const LoggedRequest& r) { return std::tuple(r.micros, scatter_of(r), r.cached); });
    if (std::ranges::all_of(sample, [](const LoggedRequest& r) { return r.micros % kMicros == 0; }))
      spread_over_their_seconds(sample);
    thin_evenly(sample);
    // The busiest window may itself hold nearly as many tokens, and a second replay would then show nothing new.
    if (wanted.window.role == WindowRole::kHeaviest) {
      const bool in_prompts = token_peak_of(profile_)->in_prompts;
      if (tokens_per_second(wanted.window, in_prompts) <= 1.02 * tokens_per_second(windows[0], in_prompts)) continue;
    }
    windows.push_back(std::move(wanted.window));
  }
  return windows;
}

}  // namespace capplan::logs
