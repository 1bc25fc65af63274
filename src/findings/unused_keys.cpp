// The rule about keys that a plan sets, but that have no effect without something that it lacks.
#include "capplan/findings/grade.h"
#include "findings/rules.h"

namespace capplan {

void review_unused_keys(Findings& findings, const ResolvedConfig& resolved, const Result& result) {
  const auto note_if_set = [&](const char* key, const char* reason) {
    if (!is_stated(resolved.settings, key)) return;
    add_finding(findings, FindingCode::kFactorUnused, key, "{} does not change the plan's size or cost, because {}.",
                key, reason);
  };

  if (!resolved.profile) {
    for (const char* key : {"cost.on_demand_gpu_hour"_key, "cost.spot_gpu_hour"_key, "autoscaling.signal"_key}) {
      note_if_set(key, "it applies to the replay of a log, and there is none in traffic.from");
    }
  }
  if (const Curve* curve = find_curve_in_use(resolved); curve == nullptr || !curve->record) {
    for (const char* key : {"fleet.router"_key, "replica.kv_offload.size"_key}) {
      note_if_set(key, "it applies only to a capacity that comes from capplan measure");
    }
  }
  if (resolved.inputs.factors.zones == 1) note_if_set("factors.zones_lost"_key, "the plan has only one zone");
  if (!result.replica_rate->uses_erlang()) {
    note_if_set("factors.max_wait_probability"_key,
                "Erlang C sets the size only with capacity.basis: throughput and no factors.target_utilization");
  }
}

}  // namespace capplan
