#include "capplan/operations/load_test.h"

#include <set>

namespace capplan {
namespace {

/// Up to three significant digits, so that passing it proves the exact rate.
double round_rate(double rps) {
  const double scale = std::pow(10.0, 2 - std::floor(std::log10(rps)));
  return round_up(rps * scale) / scale;
}

/// Long enough for a queue to build and for the tail to show: five minutes, twenty latencies, and ten requests past the
/// target.
Count requests_for(double rps, Maybe mean_seconds, const Slo& slo) {
  const double seconds = std::max(300.0, 20 * mean_seconds.value_or(0));
  return round_up(std::max(rps * seconds, 10 / std::max(0.001, slo.allowance())));
}

void set_lengths(LoadTest& test, const Mix& mix) {
  const Count prompt = std::max<Count>(1, std::llround(*mix.prompt));
  test.prefix_tokens = round_down(prompt * mix.cache_hit.value_or(0));
  test.input_tokens = std::max<Count>(1, prompt - test.prefix_tokens);
  test.output_tokens = std::max<Count>(1, std::llround(*mix.output));
}

/// Rising. Without a capacity they double over the rates that replicas usually have.
std::set<double> rates_to_test(const Result& result) {
  if (!result.sizing) return {0.5, 1, 2, 4, 8, 16, 32};
  constexpr double kStep = 1.5;
  const double planned = round_rate(planned_rps_each(result));
  std::set<double> rates = {planned};
  for (const double share : {0.5, 0.8, 1.2, kStep}) rates.insert(round_rate(planned * share));
  const Capacity& capacity = result.capacity;
  if (!capacity.is_estimate()) return rates;
  // Longer prompts have been seen to leave about half of the linear estimate.
  const double lowest = *capacity.least_rps / (capacity.is_upper_bound() ? 3 : 1);
  const double highest = std::min(*capacity.most_rps, 100 * planned);
  while (*rates.begin() > lowest) rates.insert(round_rate(*rates.begin() / kStep));
  while (*rates.rbegin() < highest) rates.insert(round_rate(*rates.rbegin() * kStep));
  return rates;
}

}  // namespace

LoadTest load_test_of(const Inputs& inputs, const Result& result, Maybe dispersion) {
  LoadTest test{inputs.model.name, inputs.slo};
  set_lengths(test, result.demand.mix);
  if (!inputs.capacity.writes_answers()) test.output_tokens = 1;
  // One replica sees its share of the stream, and thinning a stream brings it nearer to Poisson.
  const double replicas = result.sizing ? result.sizing->base : 1;
  test.burstiness = 1 / (1 + std::max(0.0, dispersion.value_or(1) - 1) / replicas);
  if (result.sizing) test.planned_rps = round_rate(planned_rps_each(result));
  for (const double rps : rates_to_test(result))
    test.runs.emplace_back(rps, requests_for(rps, result.kv.seconds, inputs.slo));
  return test;
}

std::optional<LoadTest> next_test_of(const Curve& curve) {
  if (!curve.next_run || !(curve.next_run->rps > 0) || !curve.mix.prompt || !curve.mix.output) return std::nullopt;
  LoadTest test{curve.model, curve.slo};
  set_lengths(test, curve.mix);
  const double rps = round_rate(curve.next_run->rps);
  test.runs.emplace_back(rps, requests_for(rps, curve.mean_seconds, curve.slo));
  return test;
}

}  // namespace capplan
