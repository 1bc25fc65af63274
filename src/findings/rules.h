// The groups of rules that review a pool, and the helpers that they share. Each group appends to a list of findings.
#pragma once

#include <fmt/format.h>

#include <functional>

#include "capplan/findings/findings.h"

namespace capplan {

/// Appends a finding with a formatted message. The reference that it returns lets a rule change the severity, or the
/// effect on the order, for a case that is milder or worse than usual.
template <typename... Args>
Finding& add_finding(Findings& findings, FindingCode code, std::string key, fmt::format_string<Args...> message,
                     Args&&... arguments) {
  return findings.emplace_back(finding(code, std::move(key), fmt::format(message, std::forward<Args>(arguments)...)));
}

/// Returns a sentence such as " That costs 16 GPUs.", for the GPUs that the pool would no longer need after `change`
/// has been applied to its inputs. Returns "" if the change saves none. The result has to have a sizing.
std::string describe_extra_gpus(const Inputs& inputs, const Result& result, const std::function<void(Inputs&)>& change);

/// Checks the cost of a good request against `cost.max_per_1k_good_requests`.
void review_unit_cost(Findings& findings, const Inputs& inputs, const Result& result);

/// Checks that the pool has a capacity at all, and that its own benchmark does not contradict it.
void review_capacity_source(Findings& findings, const ResolvedConfig& resolved, const Result& result);

/// Checks that a result of `capplan measure` was made for this plan's router and sessions, and for a fleet of about its
/// size.
void review_measurement(Findings& findings, const ResolvedConfig& resolved, const Result& result);

/// Checks that the config, the engine's log and the benchmark describe one model, with its weights stored in one way.
void review_model_identity(Findings& findings, const ResolvedConfig& resolved, const KvPool& pool);

/// Checks that a pool which requests move to does not count them twice, or state a forecast that has no effect.
void review_arrivals(Findings& findings, const ResolvedConfig& resolved);

// The rules below need a result that has a sizing.

/// Checks the burst, and the lengths that were entered by hand.
void review_traffic_settings(Findings& findings, const ResolvedConfig& resolved);

/// Compares the lengths of the traffic's requests with those of the benchmark.
void review_request_lengths(Findings& findings, const Inputs& inputs, const Result& result);

/// Checks that the requests fit in the context limit and in the KV cache.
void review_memory(Findings& findings, const ResolvedConfig& resolved, const Result& result);

/// Checks that each margin is applied once and with a reason, and says what the rounding adds.
void review_factors(Findings& findings, const ResolvedConfig& resolved, const Result& result);

/// Notes each key that is set, and has no effect without a log, a measurement or another key.
void review_unused_keys(Findings& findings, const ResolvedConfig& resolved, const Result& result);

}  // namespace capplan
