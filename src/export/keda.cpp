// Writes a KEDA ScaledObject for each pool, with the policy that the replay of its log has simulated.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "capplan/export/exports.h"
#include "capplan/operations/replay.h"
#include "capplan/plan/batch_jobs.h"
#include "capplan/plan/load_plan.h"
#include "export/kubernetes_names.h"
#include "export/monitoring.h"

namespace capplan {
namespace {

/// Returns the recommended policy, or the plan's own keys for a pool without a log.
AutoscalingPolicy restore_policy(const Inputs& inputs, const Result& result,
                                 const std::optional<RecordedPolicy>& saved) {
  AutoscalingPolicy policy = build_exported_policy(inputs, result, count_scalable_replicas(result));
  policy.replica_rps = std::min(policy.replica_rps, compute_mean_replica_rps(inputs, result));
  if (!saved) return policy;

  policy.settings.scale_out_at = saved->scale_out_at.value_or(policy.settings.scale_out_at);
  policy.headroom_rps = saved->headroom_rps.value_or(0);
  policy.least = std::clamp(round_up(saved->min_replicas.value_or(0)), policy.least, policy.most);
  std::ranges::transform(saved->floors, policy.floors.begin(), round_up);
  return policy;
}

std::string format_prometheus_trigger(std::string_view name, const Settings& settings, std::string query,
                                      double threshold) {
  // Kubernetes keeps a threshold in thousandths, so a small one is scaled up together with its query.
  constexpr double kSmallestThreshold = 0.1;
  constexpr double kScale = 1e4;
  if (threshold < kSmallestThreshold) {
    query = fmt::format("({}) * {}", query, kScale);
    threshold *= kScale;
  }
  return fmt::format(
      "    - type: prometheus\n"
      "      name: {}\n"
      "      metricType: AverageValue\n"
      "      metadata:\n"
      "        serverAddress: {}\n"
      "        query: {}\n"
      "        threshold: \"{}\"\n"
      "        ignoreNullValues: \"false\"\n",
      name, single_quote_for_yaml(text_of(settings, "monitoring.prometheus"_key)), single_quote_for_yaml(query),
      format_threshold(threshold));
}

/// The queries read the engines' own metrics, so that scaling does not depend on the exported recording rules.
std::string format_prometheus_triggers(const ResolvedConfig& pool, const AutoscalingPolicy& policy) {
  const EngineMetrics& metrics = find_monitored_engine(pool.settings);
  const PromQl promql(metrics.prefixes, map_of(pool.settings, "monitoring.labels"_key));

  // A rate shows a rise in full only after its window, so that must be no longer than the lag that was replayed.
  std::string rate = promql.request_rate(metrics, std::max(kMinute, policy.settings.metric_lag));
  if (policy.headroom_rps > 0) rate += " + " + format_threshold(policy.headroom_rps);

  Strings queues = promql.list_selectors(metrics.waiting, "", metrics.gauge_matcher);
  for (std::string& queue : queues) queue = fmt::format("avg_over_time({}[1m])", queue);
  return format_prometheus_trigger("requests", pool.settings, rate, policy.threshold_rps()) +
         format_prometheus_trigger("queue", pool.settings, sum_over_engines(join(queues, " or ")),
                                   *policy.queue_threshold);
}

/// The minutes count from midnight, and may lie on another day.
std::string format_cron_trigger(Count first_minute, Count end_minute, Count replicas) {
  // KEDA refuses a trigger that ends when it starts, so a whole day takes two.
  constexpr Count kNoon = kMinutesInDay / 2;
  if (end_minute - first_minute >= kMinutesInDay)
    return format_cron_trigger(0, kNoon, replicas) + format_cron_trigger(kNoon, kMinutesInDay, replicas);

  const auto schedule = [](Count minute) {
    const Count of_day = minute - divide_down(minute, kMinutesInDay) * kMinutesInDay;
    return fmt::format("{} {} * * *", of_day % 60, of_day / 60);
  };
  return fmt::format(
      "    - type: cron\n"
      "      metadata: {{timezone: \"Etc/UTC\", start: \"{}\", end: \"{}\", desiredReplicas: \"{}\"}}\n",
      schedule(first_minute), schedule(end_minute), replicas);
}

/// Neighbouring hours with the same floor share a trigger.
std::string format_cron_triggers(const AutoscalingPolicy& policy) {
  const Count lead_minutes = round_up(policy.settings.cold_start / kMinute);
  const HourlyReplicas& floors = policy.floors;
  std::string triggers;
  for (Count first = 0, end = 0; first < std::ssize(floors); first = end) {
    while (end < std::ssize(floors) && floors.at(end) == floors.at(first)) ++end;
    if (floors.at(first) > policy.least)
      triggers += format_cron_trigger(first * 60 - lead_minutes, end * 60, floors.at(first));
  }
  return triggers;
}

std::string list_keda_caveats(const ResolvedPool& pool, const Result& result, const RecordedResult& recorded) {
  const Inputs& inputs = pool.base.inputs;
  const FleetTimeline fleet = FleetTimeline::of(inputs, result);
  std::string comments;
  if (!recorded.autoscaling)
    comments +=
        "# This pool has no request log, so its scaling target comes from autoscaling.scale_out_at and is untested.\n";
  const auto replayed = recorded.minutes_over.find("recommended");
  if (replayed != recorded.minutes_over.end() && replayed->second > 0)
    comments +=
        fmt::format("# The fleet is too small. In a replay of its log, it was over capacity for {:.0f} minutes.\n",
                    replayed->second);
  if (fleet.is_mixed(0))
    comments +=
        "# This pool has several kinds of replica. The replay of its log used only the kind that the pool itself "
        "sets.\n";
  if (inputs.is_in_cluster())
    comments += "# This pool shares a cluster, so it can reach maxReplicaCount only while the cluster has free GPUs.\n";
  if (inputs.migrates())
    comments += "# This pool is part of a migration. As the requests move, export again with a newer log.\n";
  return comments;
}

std::string format_scaled_object(const ResolvedPool& pool, const RecordedResult& recorded, const std::string& name,
                                 const std::string& deployment) {
  const Result result = evaluate_for_thresholds(pool);
  const AutoscalingPolicy policy = restore_policy(pool.base.inputs, result, recorded.autoscaling);
  return fmt::format(
      R"(---
{caveats}apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: "{name}"
  annotations:
    capplan/pool: "{pool}"
spec:
  scaleTargetRef:
    name: "{deployment}"
  minReplicaCount: {least}
  maxReplicaCount: {most}
  # If KEDA cannot get the metrics, it runs the whole fleet.
  fallback: {{failureThreshold: 3, replicas: {most}}}
  advanced:
    horizontalPodAutoscalerConfig:
      behavior:
        scaleUp:
          stabilizationWindowSeconds: 0
          policies: [{{type: Pods, value: {most}, periodSeconds: 15}}]
        scaleDown:
          stabilizationWindowSeconds: {stabilization}
          policies: [{{type: Percent, value: 100, periodSeconds: 15}}]
  triggers:
{triggers})",
      fmt::arg("caveats", list_keda_caveats(pool, result, recorded)), fmt::arg("name", name),
      fmt::arg("pool", pool.name), fmt::arg("deployment", deployment), fmt::arg("least", policy.least),
      fmt::arg("most", policy.most), fmt::arg("stabilization", round_up(policy.stabilization())),
      fmt::arg("triggers", format_prometheus_triggers(pool.base, policy) + format_cron_triggers(policy)));
}

void check_keda_has_inputs(const Snapshot& snapshot) {
  Diagnostics errors;
  const auto has_policy = [](const auto& entry) { return entry.second.autoscaling.has_value(); };
  if (std::ranges::none_of(snapshot.recorded, has_policy)) {
    // A pool without a size has no policy either, and gets an error of its own.
    evaluate_for_thresholds(snapshot.plan.pools[0]);
    errors.push_back({{},
                      "traffic.from"_key,
                      "capplan works out the autoscaler's settings from a request log, and the plan has no log",
                      "set traffic.from to request logs that cover two days or more"});
  }
  for (const ResolvedPool& pool : snapshot.plan.pools) {
    if (pool.base.settings.contains("monitoring.prometheus"_key)) continue;
    const std::string whose = snapshot.plan.has_pools ? " for the pool " + pool.name : "";
    errors.push_back({{},
                      "monitoring.prometheus"_key,
                      "KEDA needs the address of Prometheus" + whose,
                      "set this key to an address that works from inside the Kubernetes cluster, such as "
                      "http://prometheus.monitoring:9090"});
    break;
  }
  refuse_if_any(errors);
  check_pools_are_labelled(snapshot.plan);
}

}  // namespace

std::string keda_objects(const Snapshot& snapshot) {
  check_keda_has_inputs(snapshot);
  const ResolvedPlan& plan = snapshot.plan;
  Strings names(plan.pools.size(), plan.name);
  if (plan.has_pools) std::ranges::transform(plan.pools, names.begin(), &ResolvedPool::name);
  names = make_kubernetes_names(names);

  std::string objects = "# Written by `capplan export PLAN keda`. Export again when the plan or the fleet changes.\n";
  std::map<std::string, std::string> pools_by_deployment;
  for (size_t i = 0; i < plan.pools.size(); ++i) {
    const ResolvedPool& pool = plan.pools[i];
    std::string deployment = text_of(pool.base.settings, "monitoring.deployment"_key);
    if (deployment.empty()) deployment = names[i];
    if (const auto [other, is_new] = pools_by_deployment.emplace(deployment, pool.name); !is_new) {
      refuse("", fmt::format("the pools {} and {} would both scale {}", other->second, pool.name, deployment),
             "give each pool its own monitoring.deployment");
    }
    objects += format_scaled_object(pool, snapshot.recorded.at(pool.name), names[i], deployment);
  }
  return objects;
}

}  // namespace capplan
