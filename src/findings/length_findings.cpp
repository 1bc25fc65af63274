// The rules that compare the lengths of the traffic's requests with the lengths that the capacity was measured on.
#include "capplan/findings/grade.h"
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {
namespace {

constexpr const char* kMeasuredWithKey = "capacity.measured_with"_key;

/// Warns when only the traffic or only the benchmark has lengths, because the other is then assumed to be the same.
void review_unstated_lengths(Findings& findings, const RequestMix& traffic, const RequestMix& benchmark) {
  const bool has_traffic_lengths = traffic.prompt || traffic.output;
  if (has_traffic_lengths && !benchmark.prompt && !benchmark.output) {
    add_finding(findings, FindingCode::kMixUnstated, kMeasuredWithKey,
                "The plan does not give the benchmark's request lengths, so capplan assumes that they match the "
                "traffic's. If the benchmark's requests were shorter, the fleet is too small. Add the benchmark's "
                "lengths as capacity.measured_with.");
  }
  if (!has_traffic_lengths && benchmark.prompt && benchmark.output) {
    add_finding(findings, FindingCode::kLengthsUnknown, "traffic.mean_prompt_tokens"_key,
                "The traffic's request lengths are unknown, so capplan assumes the benchmark's: {} prompt and {} "
                "output tokens. If your requests are longer, the fleet is too small. Set traffic.mean_prompt_tokens "
                "and traffic.mean_output_tokens.",
                show::number(benchmark.prompt), show::number(benchmark.output));
  }
}

/// Says why the capacity is an estimate, if the traffic is so much heavier than the benchmark that it is one.
void review_heavier_traffic(Findings& findings, const Inputs& inputs, const Result& result) {
  constexpr const char* kFix = "Run capplan measure on this traffic before you order.";
  const Capacity& capacity = result.capacity;

  if (exceeds(capacity.work, kMixSlack)) {
    const std::string cost = describe_extra_gpus(inputs, result, [&](Inputs& without_derating) {
      without_derating.capacity.rps = capacity.measured_rps;
      without_derating.capacity.measured_with = {};
      without_derating.capacity.assumed_mix = {};
    });
    add_finding(findings, FindingCode::kMixMismatch, kMeasuredWithKey,
                "The traffic's requests take more work than the benchmark's (prompts × {}, output × {}). The capacity "
                "per replica is therefore only an estimate: {} requests/s instead of the measured {}.{} {}",
                show::number(capacity.prompt_ratio, 3), show::number(capacity.output_ratio, 3),
                show::number(capacity.derated_rps, 3), show::number(capacity.measured_rps), cost, kFix);
  } else if (capacity.is_far_from_measured()) {
    add_finding(findings, FindingCode::kMixMismatch, kMeasuredWithKey,
                "A request's whole context is {} times as long as in the benchmark. Generating each output token reads "
                "the whole context, even the cached part, so the measured capacity may be far too high. {}",
                show::number(capacity.context_ratio, 3), kFix);
  } else if (is_window_far_from_measured(result)) {
    add_finding(findings, FindingCode::kMixMismatch, kMeasuredWithKey,
                "In the log's heaviest {}, a request takes {} times as much work as in the benchmark. The capacity for "
                "that period is therefore only an estimate. {}",
                show::duration(inputs.traffic.window), show::number(result.window->capacity.work, 3), kFix);
  }
}

/// Notes that a benchmark of shorter requests could save GPUs, since capplan does not raise a capacity by itself.
void review_lighter_traffic(Findings& findings, const Capacity& capacity) {
  constexpr double kClearlyLighter = 0.9;
  if (capacity.work < kClearlyLighter && !capacity.may_rise) {
    add_finding(findings, FindingCode::kMixLighter, kMeasuredWithKey,
                "The traffic's requests take at most {} of the work of the benchmark's requests. capplan does not "
                "raise the capacity for shorter requests, so the fleet may be larger than you need. Measuring with "
                "your own request lengths could save GPUs.",
                show::percent(capacity.work, 2));
  }
}

/// Tests the derating on each entry of `capacity.other_mixes`. If it predicts clearly more than was measured there,
/// the replica's work is not linear in tokens.
void review_other_mixes(Findings& findings, const Inputs& inputs, const Capacity& capacity) {
  constexpr double kAllowedOverestimate = 1.1;
  for (const auto& [name, measured] : inputs.capacity.other_mixes) {
    const RequestMix mix = measured_mix({.measured_with = measured.mix}, capacity.measured_with);
    const Maybe derated_rps = derate_capacity(with_mix_measured_at(inputs, inputs), mix).derated_rps;
    const Maybe predicted_rps = safe_divide(derated_rps, 1 - inputs.factors.kv_overhead);
    const bool is_overestimated = measured.rps && predicted_rps > kAllowedOverestimate * *measured.rps;
    if (!is_overestimated) continue;

    Finding& added = add_finding(findings, FindingCode::kMixMismatch, "capacity.other_mixes."_key + name,
                                 "The entry {} in capacity.other_mixes was measured at {} requests/s, but scaling the "
                                 "capacity by token counts predicts {}. The fleet would be too small for requests of "
                                 "those lengths. Plan such requests as a separate pool.",
                                 name, show::number(measured.rps), show::number(predicted_rps, 3));
    added.withholds_order = false;
  }
}

}  // namespace

void review_request_lengths(Findings& findings, const Inputs& inputs, const Result& result) {
  review_unstated_lengths(findings, result.demand.mix, inputs.capacity.measured_with);
  review_heavier_traffic(findings, inputs, result);
  review_lighter_traffic(findings, result.capacity);
  review_other_mixes(findings, inputs, result.capacity);
}

}  // namespace capplan
