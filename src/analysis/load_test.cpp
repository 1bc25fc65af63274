#include "capplan/analysis/load_test.h"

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
  return round_up(std::max(rps * seconds, 10 / std::max(0.001, 1 - slo.target().value_or(kDefaultPercentile / 100))));
}

void set_lengths(LoadTest& test, const Mix& mix) {
  const Count prompt = std::max<Count>(1, std::llround(*mix.prompt));
  test.prefix_tokens = round_down(prompt * mix.cache_hit.value_or(0));
  test.input_tokens = std::max<Count>(1, prompt - test.prefix_tokens);
  test.output_tokens = std::max<Count>(1, std::llround(*mix.output));
}

}  // namespace

LoadTest load_test_of(const Inputs& inputs, const Result& result, Maybe dispersion) {
  LoadTest test{inputs.model.name, inputs.slo};
  set_lengths(test, result.demand.mix);
  if (inputs.capacity.phase == Phase::kPrefill) test.output_tokens = 1;
  // One replica sees its share of the stream, and thinning a stream brings it nearer to Poisson.
  test.burstiness = 1 / (1 + std::max(0.0, dispersion.value_or(1) - 1) / result.sizing->base);
  const double test_rps = round_rate(planned_rps_each(result));
  for (const double share : {0.5, 0.8, 1.0, 1.2, 1.5}) {
    const double rps = share == 1 ? test_rps : round_rate(test_rps * share);
    test.runs.emplace_back(rps, requests_for(rps, result.kv.seconds, inputs.slo));
  }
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
