#include "capplan/operations/admission.h"

namespace capplan {
namespace {

/// Lowers the limit to what replicas of this kind allow.
void limit_length(Admission& admission, const Resolved& resolved, const Inputs& kind, const ReplicaService& result) {
  if (!result.replica_rate) return;
  const KvCheck& kv = result.kv;
  const Model& model = kind.model;
  const Maybe in_flight =
      times(kv.tokens_in_flight, over(result.replica_rate->effective_rps(), result.capacity.derated_rps));
  const Maybe room = minus(kv.pool.tokens, in_flight);
  if (!room) return;
  Maybe longest = kv.pool.longest_context(*room);
  if (longest) longest = std::max(*longest, *kv.context);  // the plan has room for its mean request
  for (const Maybe most :
       {either(model.max_context, model.shape ? model.shape->max_context : std::nullopt), kind.replica.max_context}) {
    if (most && (!longest || most < longest)) longest = most;
  }
  if (!(longest >= 1.0) || (admission.longest_request && admission.longest_request <= longest)) return;
  admission.longest_request = std::floor(*longest);
  admission.fill_a_replica = round_down(*kv.pool.tokens / kv.pool.tokens_held(*admission.longest_request));
  if (resolved.profile) {
    const Lengths& lengths =
        !resolved.inputs.capacity.writes_answers() ? resolved.profile->prompt : resolved.profile->context;
    admission.longer_in_log = lengths.histogram.share_above(*admission.longest_request);
  }
}

void limit_tenants(Admission& admission, const Slicing& tenants, const Inputs& inputs, const Result& result) {
  const double scale = inputs.traffic.scale;
  admission.bin_seconds = tenants.bin_seconds;
  const bool as_held = !inputs.fleet.holdings.empty() && result.replicas_in_service > 0;
  admission.carries_rps =
      (as_held ? FleetTimeline::of(inputs, result) : FleetTimeline::constant(inputs, result, result.sizing->replicas))
          .carries(0);
  const Maybe carries_tps = times(admission.carries_rps, plus(result.demand.mix.prompt, result.demand.mix.output));
  double token_peaks = 0;
  for (const Slice& tenant : tenants.slices) token_peaks += tenant.peak_tps.value_or(0);
  for (const Slice& tenant : tenants.slices) {
    TenantLimit limit{tenant.name, times(tenant.peak_rps, scale),
                      admission.carries_rps * over(tenant.peak_rps, tenants.sum_of_peaks).value_or(0)};
    limit.requests_refused = tenant.requests_per_bin.share_cut_at(limit.limit_rps / scale * tenants.bin_seconds);
    limit.limit_tps = times(carries_tps, over(tenant.peak_tps, token_peaks));
    if (limit.limit_tps)
      limit.tokens_refused = tenant.tokens_per_bin.share_cut_at(*limit.limit_tps / scale * tenants.bin_seconds);
    admission.tenants.push_back(std::move(limit));
  }
}

}  // namespace

std::optional<Admission> admission_of(const Resolved& resolved, const Result& result) {
  if (!result.sizing) return std::nullopt;
  Admission admission;
  limit_length(admission, resolved, resolved.inputs, result);
  for (const auto& [name, contract] : resolved.inputs.fleet.holdings) {
    if (!contract.has_own_kind || (contract.ends && contract.ends <= resolved.inputs.as_of)) continue;
    const Inputs kind = served_by(resolved.inputs, *contract.overlay);
    limit_length(admission, resolved, kind, service_of(kind, result.demand.mix));
  }
  if (resolved.profile) {
    const auto& slicings = resolved.profile->slicings;
    if (const auto tenants = std::ranges::find_if(slicings, &Slicing::is_tenant); tenants != slicings.end())
      limit_tenants(admission, *tenants, resolved.inputs, result);
  }
  return admission.longest_request || !admission.tenants.empty() ? std::optional(admission) : std::nullopt;
}

}  // namespace capplan
