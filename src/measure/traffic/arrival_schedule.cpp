#include "measure/traffic/arrival_schedule.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <numbers>

#include "capplan/util/random.h"
#include "measure/traffic/synthetic.h"

namespace capplan::measure {
namespace {

// No more requests are made up for one window. Copies of it make up the rest.
constexpr Count kMostSyntheticRequests = 30'000;

// These three were chosen on simulated fleets. Larger values gave smaller fleets, and some were too small, because they
// space the requests better than a router that counts only what is outstanding.
constexpr double kPromptPartOfWeight = 0.6;
constexpr double kMostTokenWeight = 0.7;
constexpr double kTokenWeightScale = 10;

/// The fewer requests a sample has, the more a single long one matters.
double choose_token_weight(double requests) {
  return std::min(kMostTokenWeight, kTokenWeightScale / std::sqrt(requests));
}

/// Returns an offset from 0 to 1. These are the fractions of the multiples of the golden ratio, so each one falls into
/// a widest gap that those before it left.
double golden_offset(std::uint64_t number) { return std::fmod(0.5 + number * std::numbers::phi, 1.0); }

/// Returns the window without the requests before and after it, so that a shifted copy of it wraps around.
TrafficWindow strip_surroundings(const TrafficWindow& window) {
  TrafficWindow bare = window;
  bare.requests.assign(window.requests.begin() + static_cast<long>(window.first),
                       window.requests.begin() + static_cast<long>(window.end));
  bare.known_from = 0;
  bare.known_until = window.seconds;
  bare.first = 0;
  bare.end = bare.requests.size();
  return bare;
}

}  // namespace

ArrivalSchedule::ArrivalSchedule(const Workload& workload, const RunSpec& run) : run_(run) {
  assert(run.total_rps > 0);
  const TrafficWindow* window = workload.find_window(run.window);
  double missing_rps = window != nullptr ? add_log_windows(workload, *window) : make_poisson_filler(workload);

  // Beside the whole rate, a remainder that is only floating-point noise counts as none.
  while (exceeds(run.total_rps + missing_rps, run.total_rps)) {
    const double shift = golden_offset(streams_.size() + run.number) * filler_->seconds;
    missing_rps -= add_stream(*filler_, missing_rps, shift);
  }
}

/// Adds the run's window, and the next busiest ones if that is not enough. Returns the rate that is still missing.
double ArrivalSchedule::add_log_windows(const Workload& workload, const TrafficWindow& window) {
  // The heaviest window gives the same fraction of its requests as the busiest, and so a lower rate.
  double missing_rps = run_.total_rps * (window.log_rps / workload.find_window(WindowRole::kBusiest)->log_rps);
  missing_rps -= add_restored_window(window, missing_rps);

  if (run_.window == WindowRole::kBusiest) {
    for (const TrafficWindow& other : workload.log_windows) {
      if (missing_rps > 0 && other.role == WindowRole::kNextBusiest) missing_rps -= add_stream(other, missing_rps, 0);
    }
  }

  if (missing_rps > 0) filler_ = std::make_shared<TrafficWindow>(strip_surroundings(window));
  return missing_rps;
}

/// Adds a window at up to the log's rate, and returns the rate that it added. Where the profile kept only a sample of
/// the window, further copies restore its bursts, because each is shifted by less than the gap between two requests.
double ArrivalSchedule::add_restored_window(const TrafficWindow& window, double wanted_rps) {
  constexpr Count kLengthOffsetPerCopy = 101;  // So that a long request does not arrive together with its copies.

  const double target_rps = std::min(wanted_rps, window.log_rps);
  const double mean_gap = window.seconds / static_cast<double>(window.count_inside());
  double added_rps = add_stream(window, target_rps, 0);
  for (Count copy = 1; exceeds(target_rps, added_rps); ++copy) {
    added_rps +=
        add_stream(window, target_rps - added_rps, golden_offset(copy) * mean_gap, kLengthOffsetPerCopy * copy);
  }
  return added_rps;
}

/// Makes up a window of Poisson arrivals, and returns the rate that its copies have to supply.
double ArrivalSchedule::make_poisson_filler(const Workload& workload) {
  const Count count = std::clamp<Count>(round_up(run_.total_rps * workload.window), 1, kMostSyntheticRequests);
  filler_ = std::make_shared<TrafficWindow>(make_poisson_window(workload, count, run_.number));

  // The rate is rounded up to the whole window's, because an even sample of Poisson arrivals would smooth them.
  if (count < kMostSyntheticRequests) return count / workload.window;
  return run_.total_rps;
}

/// Adds a sample of the window, and returns its rate: `wanted_rps`, or all that the window has if that is less.
double ArrivalSchedule::add_stream(const TrafficWindow& window, double wanted_rps, double shift, Count length_offset) {
  assert(window.first < window.end && window.end <= window.requests.size());
  const auto count = static_cast<double>(window.count_inside());
  const double whole_rps = count / window.seconds;

  SampleStream stream{.window = &window,
                      .fraction = std::min(1.0, snap_to_whole(wanted_rps / whole_rps)),
                      .shift = shift,
                      .length_offset = length_offset,
                      .random_state = splitmix64(run_.number)};
  if (run_.spaced_by_tokens) stream.token_weight = choose_token_weight(stream.fraction * count);
  for (size_t i = window.first; i < window.end; ++i) {
    const RequestSpec& spec = window.requests[i].spec;
    stream.mean_uncached += spec.uncached() / count;
    stream.mean_output += spec.output / count;
  }

  // Each run starts with another debt, and so keeps other requests.
  if (stream.fraction < 1) stream.credit = -golden_offset(run_.number);

  stream.position = static_cast<Count>(window.first);
  while (stream.request_at(stream.position - 1).at >= -run_.lead_in) --stream.position;
  stream.advance();
  streams_.push(stream);
  return std::min(wanted_rps, whole_rps);
}

TimedRequest ArrivalSchedule::take() {
  SampleStream stream = streams_.top();
  streams_.pop();
  const TimedRequest taken = stream.next;
  stream.advance();
  streams_.push(stream);
  return taken;
}

/// Takes any index. Before and after the known requests, those inside the window repeat.
TimedRequest ArrivalSchedule::SampleStream::request_at(Count index) const {
  const Count known = std::ssize(window->requests);
  double repeat_start = 0;
  if (index < 0 || index >= known) {
    const bool is_before = index < 0;
    const Count beyond = is_before ? index : index - known;
    const double edge = is_before ? window->known_from : window->known_until;
    const Count repeat = divide_down(beyond, window->count_inside());
    repeat_start = edge + repeat * window->seconds;
    index = static_cast<Count>(window->first) + beyond - repeat * window->count_inside();
  }
  return {window->requests[index].at + repeat_start + shift, window->requests[(index + length_offset) % known].spec};
}

/// Returns for how many requests this one counts. The mean over the window is 1.
double ArrivalSchedule::SampleStream::weigh(const RequestSpec& spec) const {
  const double by_prompt = spec.uncached() / mean_uncached;
  const double by_output = safe_divide(spec.output, mean_output).value_or(1);
  return std::lerp(1.0, std::lerp(by_output, by_prompt, kPromptPartOfWeight), token_weight);
}

/// Every request adds its fraction to a credit, and one that is kept is paid for from it. Whether a request is kept
/// never depends on its own length, so the sample has the window's lengths.
void ArrivalSchedule::SampleStream::advance() {
  constexpr double kMostJitter = 0.6;

  double weight = 1;
  bool is_kept = false;
  while (!is_kept) {
    next = request_at(position++);
    weight = weigh(next.spec);
    is_kept = fraction == 1 || credit >= 0;
    credit += fraction * weight;
  }

  // Without some chance in the price, samples by tokens from different offsets soon fall into step.
  const double jitter = std::min(kMostJitter, 2 * std::abs(weight - 1));
  credit -= weight + jitter * (to_unit_interval(splitmix64(++random_state)) - 0.5);
}

}  // namespace capplan::measure
