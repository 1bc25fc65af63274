#include "capplan/sizing/capacity.h"

namespace capplan {
namespace {

Mix filled(const Mix& stated, const Mix& fallback) {
  return {either(stated.prompt, fallback.prompt), either(stated.output, fallback.output),
          either(stated.cache_hit, fallback.cache_hit)};
}

double prompt_ratio_of(const Mix& mix, const Mix& measured) {
  if (measured.prompt == 0.0) return 1;
  const double uncached = (1 - mix.cache_hit.value_or(0)) / (1 - measured.cache_hit.value_or(0));
  return over(mix.prompt, measured.prompt).value_or(1) * uncached;
}

double output_ratio_of(const Mix& mix, const Mix& measured) { return over(mix.output, measured.output).value_or(1); }

/// The share s for which s × rp + (1 − s) × ro is nearest, in relative squares, to the work that each mix showed.
Maybe fit_prefill_share(const Measurement& measurement, const Mix& measured, double rps) {
  double products = 0;
  double squares = 0;
  for (const auto& [name, other] : measurement.other_mixes) {
    if (!other.rps) continue;
    const Mix mix = filled(other.mix, measured);
    const double work = rps / *other.rps;
    const double output = output_ratio_of(mix, measured) / work;
    const double spread = prompt_ratio_of(mix, measured) / work - output;
    products += spread * (1 - output);
    squares += spread * spread;
  }
  return squares > kTolerance ? Maybe(std::clamp(products / squares, 0.0, 1.0)) : std::nullopt;
}

/// Mixes that vary one length say nothing of what the other costs. Past the measured value of that other length, the
/// work is what it would be without the fit.
double work_beyond_the_fit(const Measurement& measurement, const Capacity& capacity, const Mix& traffic) {
  const Mix& measured = capacity.measured_with;
  double work = 0;
  for (const auto ratio_of : {prompt_ratio_of, output_ratio_of}) {
    const bool varied = std::ranges::any_of(measurement.other_mixes, [&](const auto& other) {
      const double ratio = ratio_of(filled(other.second.mix, measured), measured);
      return other.second.rps && (exceeds(ratio, kMixSlack) || exceeds(1 / kMixSlack, ratio));
    });
    const double ratio = ratio_of(traffic, measured);
    if (varied || !exceeds(ratio, 1)) continue;
    work = std::max(work, exceeds(ratio, kMixSlack) ? std::max(capacity.prompt_ratio, capacity.output_ratio) : ratio);
  }
  return work;
}

double context_ratio_of(const Measurement& measurement, const Mix& measured, const Mix& traffic) {
  if (!measurement.writes_answers() || traffic.output == 0.0) return 1;
  const auto context = [&](const Mix& mix) { return plus(mix.prompt, either(mix.output, traffic.output).value_or(0)); };
  Maybe longest = context(measured);
  for (const auto& [name, other] : measurement.other_mixes)
    longest = std::max(longest, context(filled(other.mix, measured)));
  return over(context(traffic), longest).value_or(1);
}

}  // namespace

Maybe longest_measured(const Measurement& measurement, const Mix& measured, Maybe Mix::* length) {
  Maybe longest = measured.*length;
  for (const auto& [name, other] : measurement.other_mixes) longest = std::max(longest, other.mix.*length);
  return longest;
}

Mix measured_mix(const Measurement& measurement, const Mix& traffic) {
  return filled(measurement.measured_with, filled(measurement.assumed_mix, traffic));
}

Capacity capacity_of(const Inputs& inputs, const Mix& traffic, WorkEnd end) {
  const Measurement& measurement = inputs.capacity;
  Capacity capacity;
  const Mix& measured = capacity.measured_with = measured_mix(measurement, traffic);
  capacity.measured_rps = either(measurement.rps, either(over(measurement.output_tps, measured.output),
                                                         over(measurement.prompt_tps, measured.prompt)));
  if (!capacity.measured_rps) return capacity;
  const double rps = *capacity.measured_rps;
  const double prompt = capacity.prompt_ratio = prompt_ratio_of(traffic, measured);
  const double output = capacity.output_ratio = output_ratio_of(traffic, measured);

  capacity.context_ratio = context_ratio_of(measurement, measured, traffic);
  Maybe& share = capacity.prefill_share = measurement.prefill_share;
  if (!measurement.writes_answers()) share = 1;
  if (!measurement.reads_prompts()) share = 0;
  double highest = rps;  // a lighter mix earns nothing beyond what was measured
  if (!share) {
    share = fit_prefill_share(measurement, measured, rps);
    capacity.fitted = share.has_value();
  }
  for (const auto& [name, other] : measurement.other_mixes) highest = std::max(highest, other.rps.value_or(0));
  capacity.may_rise = highest > rps;

  const auto [lightest, heaviest] = std::minmax(prompt, output);
  capacity.work = end == WorkEnd::kHigh ? heaviest : lightest;
  if (share) capacity.work = *share * prompt + (1 - *share) * output;
  if (capacity.fitted) {
    const double beyond = work_beyond_the_fit(measurement, capacity, traffic);
    if (exceeds(beyond, capacity.work)) {
      capacity.work = end == WorkEnd::kHigh ? beyond : capacity.work;
      capacity.fitted = false;
      share.reset();
    }
  }
  const Maybe longer = over(traffic.prompt, longest_measured(measurement, measured, &Mix::prompt));
  const bool prompts_matter = measurement.reads_prompts() || exceeds(capacity.context_ratio, kMixSlack);
  capacity.longer_prompts = prompts_matter && exceeds(longer.value_or(1), 1);
  const auto derate = [&](double work) {
    return (work > rps / highest ? rps / work : highest) * (1 - inputs.factors.kv_overhead);
  };
  capacity.derated_rps = derate(capacity.work);
  capacity.least_rps = derate(heaviest);
  capacity.most_rps = derate(lightest);
  return capacity;
}

}  // namespace capplan
