#include "measure/traffic/arrival_schedule.h"

#include <numbers>

#include "capplan/util/random.h"
#include "measure/traffic/synthetic.h"

namespace capplan::measure {
namespace {

constexpr Count kMostSynthetic = 30'000;  // requests that are made up for one window; copies make up the rest

/// The fractions of the multiples of the golden ratio: each one falls into a widest gap that those before it left.
double offset_of(std::uint64_t number) { return std::fmod(0.5 + number * std::numbers::phi, 1.0); }

// The next two were chosen on simulated fleets. Larger ones gave smaller fleets, and some were too small: they space
// the requests better than a router that counts only what is outstanding.
constexpr double kPromptPart = 0.6;
/// The fewer requests a share has, the more a single long one matters.
double token_weight_for(double requests) { return std::min(0.7, 10 / std::sqrt(requests)); }

Stretch without_surroundings(const Stretch& whole) {
  Stretch bare = whole;
  bare.asks.assign(whole.asks.begin() + static_cast<long>(whole.first),
                   whole.asks.begin() + static_cast<long>(whole.end));
  bare.known_from = 0;
  bare.known_until = whole.seconds;
  bare.first = 0;
  bare.end = bare.asks.size();
  return bare;
}

}  // namespace

Schedule::Schedule(const Workload& workload, const Share& share) {
  double left = share.total_rps;
  if (const Stretch* own = workload.stretch_of(share.window)) {
    // The heaviest window gets the same share of its requests as the busiest, and so a lower rate.
    left *= own->log_rps / workload.stretch_of(WindowRole::kBusiest)->log_rps;
    left -= add_whole_window(*own, left, share);
    for (const Stretch& other : workload.stretches) {
      if (left > 0 && other.role == WindowRole::kNextBusiest && share.window == WindowRole::kBusiest)
        left -= add_layer(other, left, 0, share);
    }
    if (left > 0) repeated_ = std::make_shared<Stretch>(without_surroundings(*own));
  } else {
    const Count count = std::clamp<Count>(round_up(left * workload.window), 1, kMostSynthetic);
    repeated_ = std::make_shared<Stretch>(poisson_stretch(workload, count, share.number));
    if (count < kMostSynthetic) left = count / workload.window;  // thinning Poisson arrivals evenly would smooth them
  }
  while (exceeds(share.total_rps + left, share.total_rps))
    left -= add_layer(*repeated_, left, offset_of(layers_.size() + share.number) * repeated_->seconds, share);
}

double Schedule::add_whole_window(const Stretch& stretch, double wanted_rps, const Share& share) {
  const double most = std::min(wanted_rps, stretch.log_rps);
  const double mean_gap = stretch.seconds / static_cast<double>(stretch.end - stretch.first);
  double carried = add_layer(stretch, most, 0, share);
  for (Count copy = 1; exceeds(most, carried); ++copy)
    carried += add_layer(stretch, most - carried, offset_of(copy) * mean_gap, share, 101 * copy);
  return carried;
}

double Schedule::add_layer(const Stretch& stretch, double wanted_rps, double shift, const Share& share,
                           Count length_offset) {
  const auto count = static_cast<double>(stretch.end - stretch.first);
  const double whole_rps = count / stretch.seconds;
  Layer layer{.stretch = &stretch,
              .share = std::min(1.0, snapped(wanted_rps / whole_rps)),
              .shift = shift,
              .length_offset = length_offset};
  if (share.by_tokens) layer.token_weight = token_weight_for(layer.share * count);
  for (size_t i = stretch.first; i < stretch.end; ++i) {
    const Ask& ask = stretch.asks[i].ask;
    layer.mean_uncached += (ask.prompt - ask.cached) / count;
    layer.mean_output += ask.output / count;
  }
  layer.credit = layer.share < 1 ? -offset_of(share.number) : 0;
  layer.draws = scrambled(share.number);
  layer.index = static_cast<Count>(stretch.first);
  while (layer.at(layer.index - 1).at >= -share.lead_in) --layer.index;
  layer.advance();
  layers_.push(layer);
  return std::min(wanted_rps, whole_rps);
}

TimedAsk Schedule::take() {
  Layer layer = layers_.top();
  layers_.pop();
  const TimedAsk taken = layer.next;
  layer.advance();
  layers_.push(layer);
  return taken;
}

TimedAsk Schedule::Layer::at(Count position) const {
  const Count known = std::ssize(stretch->asks);
  const auto timed = [&](Count place, double moved) {
    return TimedAsk{stretch->asks[place].at + moved + shift, stretch->asks[(place + length_offset) % known].ask};
  };
  if (position >= 0 && position < known) return timed(position, 0);
  const auto in_window = static_cast<Count>(stretch->end - stretch->first);
  const Count beyond = position < 0 ? position : position - known;
  const Count turn = divide_down(beyond, in_window);
  const double edge = position < 0 ? stretch->known_from : stretch->known_until;
  return timed(static_cast<Count>(stretch->first) + beyond - turn * in_window, edge + turn * stretch->seconds);
}

// Every request adds its share to a credit, and one that is kept is paid for from it. Whether a request is kept never
// depends on its own length, so the share has the window's lengths.
void Schedule::Layer::advance() {
  for (;;) {
    next = at(index++);
    const double prompt = (next.ask.prompt - next.ask.cached) / mean_uncached;
    const double output = over(next.ask.output, mean_output).value_or(1);
    const double weight = std::lerp(1.0, std::lerp(output, prompt, kPromptPart), token_weight);
    const bool kept = share == 1 || credit >= 0;
    credit += share * weight;
    if (!kept) continue;
    // Without some chance in the price, shares by tokens from different offsets soon fall into step.
    credit -= weight + std::min(0.6, 2 * std::abs(weight - 1)) * (share_from(scrambled(++draws)) - 0.5);
    return;
  }
}

}  // namespace capplan::measure
