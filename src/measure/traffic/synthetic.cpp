#include "measure/traffic/synthetic.h"

#include <numeric>

#include "capplan/util/random.h"
#include "capplan/util/statistics.h"

namespace capplan::measure {
namespace {

class Draws {
 public:
  explicit Draws(std::uint64_t seed) : state_(scrambled(seed)) {}
  double share() { return share_from(scrambled(state_++)); }

  template <typename Item>
  void shuffle(std::vector<Item>& items) {
    for (size_t left = items.size(); left > 1; --left)
      std::swap(items[left - 1], items[static_cast<size_t>(share() * left)]);
  }

 private:
  std::uint64_t state_;
};

/// `count` evenly spaced quantiles, rising, whose mean is the length's. Made-up ones stay within `most`.
std::vector<double> quantiles_of(const LengthSource::Length& length, size_t count, double most) {
  if (length.mean == 0) return std::vector<double>(count);
  const double sigma = std::sqrt(2 * std::log(std::max(1.0, length.mean / length.median)));
  std::vector<double> values;
  for (size_t i = 0; i < count; ++i) {
    const double share = (i + 0.5) / count;
    const Maybe counted = length.histogram.quantile(share);
    values.push_back(counted ? std::max(1.0, *counted) : length.median * std::exp(sigma * normal_quantile(share)));
  }
  // A histogram has real lengths, which the server should take.
  most = length.histogram.counts.empty() ? std::max(most, length.mean) : HUGE_VAL;
  for (int round = 0; round < 8; ++round) {
    const double scale = length.mean * count / std::accumulate(values.begin(), values.end(), 0.0);
    for (double& value : values) value = std::min(most, value * scale);
  }
  return values;
}

void add_asks(std::vector<Ask>& asks, const Workload& workload, const LengthSource& source, size_t count,
              Draws& draws) {
  // A little of the context is left for a chat template, and for the error of making text of a length.
  const double context = 0.95 * workload.longest_context.value_or(1e9);
  const double spare = std::max(0.0, context - source.prompt.mean - source.output.mean);
  const double prompt_part = over(source.prompt.mean, source.prompt.mean + source.output.mean).value_or(1);
  const std::vector<double> prompts = quantiles_of(source.prompt, count, source.prompt.mean + spare * prompt_part);
  std::vector<double> outputs = quantiles_of(source.output, count, source.output.mean + spare * (1 - prompt_part));
  draws.shuffle(outputs);
  for (size_t i = 0; i < count; ++i) {
    const Count prompt = std::llround(prompts[i]);
    asks.push_back(fitted_to_pool({prompt, round_down(prompt * source.cache_hit), std::llround(outputs[i])}, workload));
  }
}

}  // namespace

Ask fitted_to_pool(Ask ask, const Workload& workload) {
  ask.prompt = std::max<Count>(1, ask.prompt);
  ask.cached = std::clamp<Count>(ask.cached, 0, ask.prompt - 1);
  ask.output = workload.first_token_only ? 1 : std::max<Count>(1, ask.output);
  if (workload.embeddings) ask.output = 0;
  return ask;
}

std::vector<Ask> synthetic_asks(const Workload& workload, size_t count, std::uint64_t seed) {
  Draws draws(seed);
  double shares = 0;
  for (const LengthSource& source : workload.sources) shares += source.share;
  std::vector<Ask> asks;
  double due = draws.share();  // so that a rare class is in its share of the runs
  for (const LengthSource& source : workload.sources) {
    due += source.share / shares * count;
    const size_t own = std::min(count, static_cast<size_t>(due)) - asks.size();
    if (own > 0) add_asks(asks, workload, source, own, draws);
  }
  asks.resize(count, workload.mean_ask());
  draws.shuffle(asks);
  return asks;
}

Stretch poisson_stretch(const Workload& workload, size_t count, std::uint64_t seed) {
  // Given their number, the arrivals of a Poisson process are uniform over the window.
  Draws draws(~seed);
  Stretch stretch{.seconds = workload.window, .known_until = workload.window, .log_rps = count / workload.window};
  for (const Ask& ask : synthetic_asks(workload, count, seed))
    stretch.asks.push_back({draws.share() * workload.window, ask});
  std::ranges::stable_sort(stretch.asks, {}, &TimedAsk::at);
  stretch.end = count;
  return stretch;
}

}  // namespace capplan::measure
