#include "capplan/operations/admission.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace capplan {
namespace {

/// Returns the longest request that a replica of this kind takes beside its normal load, if its KV cache is known.
Maybe find_longest_request(const Inputs& kind, const ReplicaService& service) {
  if (!service.replica_rate) return std::nullopt;

  // The KV check is made at the full rate, and a replica normally runs below that.
  const KvCheck& kv = service.kv;
  const Maybe load_share = safe_divide(service.replica_rate->effective_rps(), service.capacity.derated_rps);
  const Maybe free_tokens = minus(kv.pool.tokens, times(kv.tokens_in_flight, load_share));
  if (!free_tokens) return std::nullopt;

  Maybe longest = kv.pool.longest_context(*free_tokens);
  if (longest) longest = std::max(*longest, *kv.context);  // The plan has room for its mean request.

  Maybe model_limit = kind.model.max_context;
  if (!model_limit && kind.model.shape) model_limit = kind.model.shape->max_context;
  for (const Maybe limit : {model_limit, kind.replica.max_context}) {
    if (limit && (!longest || limit < longest)) longest = limit;
  }
  return longest;
}

/// Lowers the limit on a request's length to what replicas of this kind allow.
void limit_length(Admission& admission, const Inputs& kind, const ReplicaService& service) {
  const Maybe longest = find_longest_request(kind, service);
  if (longest < 1.0) return;  // An unknown length compares below any number.
  if (admission.longest_request && admission.longest_request <= longest) return;

  const auto& kv_pool = service.kv.pool;
  admission.longest_request = std::floor(*longest);
  admission.fill_a_replica = round_down(*kv_pool.tokens / kv_pool.tokens_held(*admission.longest_request));
}

/// A request may go to any replica, so the limit is the lowest over the planned kind and every kind that is held.
void limit_length_for_all_kinds(Admission& admission, const Inputs& inputs, const Result& result) {
  limit_length(admission, inputs, result);
  for (const auto& [name, holding] : inputs.fleet.holdings) {
    const bool has_ended = holding.ends && holding.ends <= inputs.as_of;
    if (!holding.has_own_kind || has_ended) continue;

    const Inputs kind = served_by(inputs, *holding.overlay);
    limit_length(admission, kind, compute_replica_service(kind, result.demand.mix));
  }
}

/// Returns what the fleet carries today in its failure case: the holdings if there are any, or else the planned fleet.
double compute_carried_rps(const Inputs& inputs, const Result& result) {
  const bool has_holdings_in_service = !inputs.fleet.holdings.empty() && result.replicas_in_service > 0;
  if (has_holdings_in_service) return FleetTimeline::of(inputs, result).carries(0);
  return FleetTimeline::constant(inputs, result, result.sizing->replicas).carries(0);
}

void limit_tenants(Admission& admission, const Slicing& tenants, const Inputs& inputs, const Result& result) {
  admission.bin_seconds = tenants.bin_seconds;
  admission.carries_rps = compute_carried_rps(inputs, result);
  const Maybe carries_tps = times(admission.carries_rps, plus(result.demand.mix.prompt, result.demand.mix.output));

  double sum_of_token_peaks = 0;
  for (const Slice& tenant : tenants.slices) sum_of_token_peaks += tenant.peak_tps.value_or(0);

  // The limits are for the plan's traffic, which is the log's times `scale`. The log's bins are not scaled.
  const double scale = inputs.traffic.scale;
  const auto per_logged_bin = [&](double per_second) { return per_second / scale * tenants.bin_seconds; };

  for (const Slice& tenant : tenants.slices) {
    TenantLimit limit{.name = tenant.name, .peak_rps = times(tenant.peak_rps, scale)};
    limit.limit_rps = admission.carries_rps * safe_divide(tenant.peak_rps, tenants.sum_of_peaks).value_or(0);
    limit.requests_refused = tenant.requests_per_bin.share_cut_at(per_logged_bin(limit.limit_rps));
    limit.limit_tps = times(carries_tps, safe_divide(tenant.peak_tps, sum_of_token_peaks));
    if (limit.limit_tps) limit.tokens_refused = tenant.tokens_per_bin.share_cut_at(per_logged_bin(*limit.limit_tps));
    admission.tenants.push_back(std::move(limit));
  }
}

}  // namespace

std::optional<Admission> compute_admission_limits(const ResolvedConfig& resolved, const Result& result) {
  if (!result.sizing) return std::nullopt;
  const Inputs& inputs = resolved.inputs;

  Admission admission;
  limit_length_for_all_kinds(admission, inputs, result);

  if (resolved.profile) {
    const Profile& log = *resolved.profile;
    const Lengths& lengths = inputs.capacity.writes_answers() ? log.context : log.prompt;
    if (admission.longest_request) admission.longer_in_log = lengths.histogram.share_above(*admission.longest_request);

    const auto tenants = std::ranges::find_if(log.slicings, &Slicing::is_tenant);
    if (tenants != log.slicings.end()) limit_tenants(admission, *tenants, inputs, result);
  }

  if (!admission.longest_request && admission.tenants.empty()) return std::nullopt;
  return admission;
}

}  // namespace capplan
