// Writes the Prometheus rules that watch a fleet for traffic that its plan does not cover.
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "capplan/export/exports.h"
#include "capplan/operations/replay.h"
#include "capplan/plan/clusters.h"
#include "capplan/plan/load_plan.h"
#include "capplan/prometheus/metrics.h"
#include "capplan/sizing/migrations.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "capplan/whatif/triggers.h"
#include "export/monitoring.h"

namespace capplan {
namespace {

/// A busy fleet is scaled out only once its p99 latency is past this share of the limit.
constexpr double kLatencyBudget = 0.8;
constexpr double kLatencyWindow = 5 * kMinute;
// How long each condition has to last before its alert fires.
constexpr double kNoMetricsWait = 15 * kMinute;
constexpr double kScaleOutWait = 2 * kMinute;

/// An alerting rule.
struct Alert {
  std::string name;
  std::string condition;  ///< in PromQL
  double wait_seconds = 0;
  std::string severity = "warning";
  std::string summary;
  std::string more_labels;  ///< each with a comma before it
};

/// The PromQL that shows a trigger's input, and how long it has to be past its limit to count.
struct WatchedSeries {
  std::string expression;
  double wait_seconds = 0;
};

/// The alerts use the watermarks that the replay recommends, unless the plan states its own.
Autoscaling choose_alert_watermarks(const ResolvedConfig& pool, const RecordedResult& recorded) {
  Autoscaling settings = effective_autoscaling(pool.inputs);
  const bool states_own = is_stated(pool.settings, "autoscaling.scale_out_at"_key) ||
                          is_stated(pool.settings, "autoscaling.scale_in_at"_key);
  if (states_own || !recorded.autoscaling) return settings;

  settings.scale_out_at = recorded.autoscaling->scale_out_at.value_or(settings.scale_out_at);
  settings.scale_in_at = recorded.autoscaling->scale_in_at.value_or(settings.scale_in_at);
  return settings;
}

/// Writes the group of rules for one pool.
///
/// Prometheus expands templates in an alert's labels and annotations, so the user's text stands only in recording rules
/// and in PromQL strings. A pool's name is safe, because it cannot hold a template.
class RuleWriter {
 public:
  RuleWriter(const std::string& plan_name, const ResolvedPool& pool, const Result& result,
             const RecordedResult& recorded)
      : plan_name_(printable(plan_name)),
        pool_(pool),
        inputs_(pool.base.inputs),
        result_(result),
        signed_replicas_(recorded.replicas),
        watermarks_(choose_alert_watermarks(pool.base, recorded)),
        metrics_(find_monitored_engine(pool.base.settings)),
        promql_(metrics_.prefixes, map_of(pool.base.settings, "monitoring.labels"_key)) {}

  std::string write() {
    const std::string group = fmt::format("capplan {} {}", plan_name_, pool_.name);
    out_ = fmt::format("  - name: {}\n    rules:\n", double_quoted(group));
    note_next_fleet_change();
    record_traffic();
    record_load();
    record_latencies();
    note_migrations();
    if (compute_share_today(inputs_) > 0) alert_on_missing_metrics();
    for (const Trigger& trigger : find_triggers(pool_.base, signed_replicas_)) alert_on_trigger(trigger);
    alert_on_high_watermark();
    alert_on_low_watermark();
    return std::move(out_);
  }

 private:
  /// Returns the selector of one of this pool's own recorded series.
  [[nodiscard]] std::string recorded(std::string_view name) const {
    return fmt::format("capplan:{}{{plan={},pool={}}}", name, double_quoted(plan_name_), double_quoted(pool_.name));
  }

  [[nodiscard]] std::string sum_rate(const Strings& counter, double seconds, std::string_view suffix = "") const {
    return sum_over_engines(promql_.rate(counter, suffix, seconds));
  }

  [[nodiscard]] bool uses_sm_activity() const {
    return text_of(pool_.base.settings, "monitoring.utilization"_key) == "sm-activity";
  }

  void add_comment(const std::string& text) { out_ += fmt::format("      # {}\n", text); }

  void add_record(std::string_view name, const std::string& expression, std::string_view more_labels = "") {
    out_ += fmt::format(
        "      - record: capplan:{}\n"
        "        expr: {}\n"
        "        labels: {{plan: {}, pool: {}{}}}\n",
        name, single_quote_for_yaml(expression), double_quoted(plan_name_), double_quoted(pool_.name), more_labels);
  }

  void add_alert(const Alert& alert) {
    out_ += fmt::format(
        "      - alert: {}\n"
        "        expr: {}\n"
        "        for: {}s\n"
        "        labels: {{severity: {}, pool: {}{}}}\n"
        "        annotations:\n"
        "          summary: {}\n",
        alert.name, single_quote_for_yaml(alert.condition), round_up(alert.wait_seconds), alert.severity,
        double_quoted(pool_.name), alert.more_labels, single_quote_for_yaml(alert.summary));
  }

  /// The thresholds are those of today's fleet, so they go out of date when it changes.
  void note_next_fleet_change() {
    const std::set<Count> days = FleetTimeline::of(inputs_, result_).changes();
    if (days.size() <= 1) return;
    const Date next = *inputs_.as_of + *days.upper_bound(0);
    add_comment(fmt::format(
        "The fleet changes on {}. On that day, update as_of in the plan and export these rules again.", next.text()));
  }

  void note_migrations() {
    if (!inputs_.migrates()) return;
    add_comment(
        "This pool is part of a migration. When its traffic starts or ends, update as_of and export these rules "
        "again.");
  }

  /// The histogram is preferred, because it leaves out the tokens of aborted requests and the counter does not.
  [[nodiscard]] std::string query_mean_length(const Strings& histogram, const Strings& counter) const {
    std::string by_counter = fmt::format("{} / ({} > 0)", sum_rate(counter, kHour), sum_rate(metrics_.requests, kHour));
    if (histogram.empty()) return by_counter;
    return fmt::format("({} / ({} > 0)) or ({})", sum_rate(histogram, kHour, "_sum"),
                       sum_rate(histogram, kHour, "_count"), by_counter);
  }

  void record_traffic() {
    add_record("requests:rate", promql_.request_rate(metrics_, std::max(kMinute, inputs_.traffic.window)));
    add_record("prompt_tokens:mean1h", query_mean_length(metrics_.prompt_lengths, metrics_.prompt_tokens));
    // The last factor is the number of answers that a request asks for.
    add_record("output_tokens:mean1h",
               fmt::format("({}) * {} / {}", query_mean_length(metrics_.output_lengths, metrics_.output_tokens),
                           sum_rate(metrics_.requests, kHour), promql_.request_rate(metrics_, kHour)));

    // A cache that is dead has no series of hits, or no queries. The second half makes that a hit rate of 0.
    const std::string hits = sum_rate(metrics_.cache_hits, kHour);
    const std::string queries = sum_rate(metrics_.cache_queries, kHour);
    const std::string prompt_tokens = sum_rate(metrics_.prompt_tokens, kHour);
    add_record("cache_hit:ratio1h",
               fmt::format("({0} / ({1} > 0)) or (0 * ({2} > 0) and {1})", hits, queries, prompt_tokens));
  }

  [[nodiscard]] std::string query_utilization() const {
    if (uses_sm_activity()) {
      const PromQl gpu_metrics({""}, map_of(pool_.base.settings, "monitoring.gpu_labels"_key));
      return fmt::format("avg(avg_over_time({}[5m]))", gpu_metrics.gauge({"DCGM_FI_PROF_SM_ACTIVE"}));
    }
    return fmt::format("{} / ({} * {})", recorded("requests:rate"), recorded("replicas:ready"),
                       format_threshold(compute_mean_replica_rps(inputs_, result_)));
  }

  void record_load() {
    const std::string running = promql_.gauge(metrics_.running, metrics_.gauge_matcher);
    const std::string waiting = promql_.gauge(metrics_.waiting, metrics_.gauge_matcher);
    add_record("replicas:ready", fmt::format("count(count by (instance, pod) ({}))", running));
    add_record("queue:waiting", sum_over_engines(waiting));
    add_record("utilization:ratio", query_utilization());
  }

  [[nodiscard]] std::string query_p99(Metric metric) const {
    const auto from_histogram = [&](Metric histogram) {
      return fmt::format(
          "histogram_quantile(0.99, sum by (le) ({}))",
          promql_.rate(metrics_.latency[histogram], "_bucket", kLatencyWindow, metrics_.latency_matcher(histogram)));
    };
    if (metric != kTpot) return from_histogram(metric);

    // Where an engine has no histogram of each request's TPOT, the gaps between tokens stand in.
    if (metrics_.latency[kTpot].empty()) return from_histogram(kItl);
    return fmt::format("{} or {}", from_histogram(kTpot), from_histogram(kItl));
  }

  void record_latencies() {
    for (const Metric metric : kMetrics) {
      const Maybe limit = inputs_.slo.limits[metric];
      if (!limit) continue;
      add_record("latency_budget:p99_ratio", fmt::format("({}) / {}", query_p99(metric), format_threshold(*limit)),
                 fmt::format(", latency: {}", kMetricKeys[metric]));
    }
  }

  void alert_on_missing_metrics() {
    add_alert({.name = "CapplanNoMetrics",
               .condition = fmt::format("absent({})", recorded("requests:rate")),
               .wait_seconds = kNoMetricsWait,
               .summary = "No request metrics match this pool, so none of its other alerts can fire. Check that "
                          "Prometheus scrapes the engines, and check monitoring.labels in the plan."});
    if (!uses_sm_activity()) return;

    add_alert({.name = "CapplanNoMetrics",
               .condition = fmt::format("absent({})", recorded("utilization:ratio")),
               .wait_seconds = kNoMetricsWait,
               .summary = "No DCGM_FI_PROF_SM_ACTIVE metric matches this pool. dcgm-exporter exports this metric only "
                          "if you add it to its list of counters.",
               .more_labels = ", metric: sm_active"});
  }

  /// Returns nothing for a key of `traffic` that the engine's metrics do not show.
  [[nodiscard]] std::optional<WatchedSeries> find_watched_series(std::string_view name, bool is_above) const {
    const std::string rate = recorded("requests:rate");
    if (name == "peak_rps" && is_above) return WatchedSeries{rate, 0};

    // A figure of a whole day is known only after a day.
    if (name == "peak_rps") return WatchedSeries{fmt::format("max_over_time({}[1d])", rate), kDay};
    if (name == "mean_rps") return WatchedSeries{fmt::format("avg_over_time({}[1d])", rate), kDay};
    if (name == "requests_per_day") return WatchedSeries{fmt::format("avg_over_time({}[1d]) * 86400", rate), kDay};

    if (name == "mean_prompt_tokens") return WatchedSeries{recorded("prompt_tokens:mean1h"), kHour};
    if (name == "mean_output_tokens") return WatchedSeries{recorded("output_tokens:mean1h"), kHour};
    if (name == "prefix_cache_hit") return WatchedSeries{recorded("cache_hit:ratio1h"), kHour};
    return std::nullopt;
  }

  void alert_on_trigger(const Trigger& trigger) {
    struct Side {
      Maybe limit;
      std::string_view word;
      char comparison;
    };
    const std::string name = trigger.key.substr(trigger.key.find('.') + 1);
    for (const Side& side :
         {Side{trigger.watched_above(), "above", '>'}, Side{trigger.watched_below(), "below", '<'}}) {
      if (!side.limit) continue;
      const std::optional<WatchedSeries> series = find_watched_series(name, side.comparison == '>');
      if (!series) {
        return add_comment(fmt::format(
            "There is no alert for {}, because the engine's metrics do not show it. Watch it with `capplan check`.",
            trigger.key));
      }

      const std::string threshold = format_threshold(*side.limit);
      add_alert({.name = "CapplanTrigger",
                 .condition = fmt::format("{} {} {}", series->expression, side.comparison, threshold),
                 .wait_seconds = series->wait_seconds,
                 .summary = fmt::format(
                     "{} is {} {}, so the capacity plan is out of date. Update the plan and run capplan again.",
                     trigger.key, side.word, threshold),
                 .more_labels = fmt::format(", trigger: {}, side: {}", name, side.word)});
    }
  }

  void alert_on_high_watermark() {
    const double watermark = watermarks_.scale_out_at;
    std::string is_busy = fmt::format("{} > {}", recorded("utilization:ratio"), format_threshold(watermark));
    std::string cause = "utilization is above " + show::percent(watermark);
    if (inputs_.slo.has_limit()) {
      is_busy += fmt::format(" and on (plan, pool) {} > {}", recorded("latency_budget:p99_ratio"), kLatencyBudget);
      cause += fmt::format(" and p99 latency is past {} of its limit", show::percent(kLatencyBudget));
    }

    // The queue is longer than five minutes ago, has not been empty since, and has a request for each replica.
    const std::string is_queue_growing =
        fmt::format("{0} > {0} offset 5m and min_over_time({0}[5m]) > 0 and {0} >= {1}", recorded("queue:waiting"),
                    recorded("replicas:ready"));
    add_alert({.name = "CapplanScaleOut",
               .condition = fmt::format("({}) or ({})", is_busy, is_queue_growing),
               .wait_seconds = kScaleOutWait,
               .summary = fmt::format("Add replicas. Either {}, or the queue keeps growing.", cause)});
  }

  void alert_on_low_watermark() {
    const Autoscaling& settings = watermarks_;
    const Count fewest_replicas = std::max<Count>(1, inputs_.fleet.min_replicas);
    add_alert({.name = "CapplanScaleIn",
               .condition = fmt::format("{} < {} and {} == 0 and {} > {}", recorded("utilization:ratio"),
                                        format_threshold(settings.scale_in_at), recorded("queue:waiting"),
                                        recorded("replicas:ready"), fewest_replicas),
               .wait_seconds = settings.scale_in_after,
               .severity = "info",
               .summary = fmt::format("You can remove replicas, because utilization has been below {} for {}. Keep "
                                      "enough replicas to survive the failure that the plan covers.",
                                      show::percent(settings.scale_in_at), show::duration(settings.scale_in_after))});
  }

  std::string plan_name_;
  const ResolvedPool& pool_;
  const Inputs& inputs_;
  const Result& result_;
  Maybe signed_replicas_;
  Autoscaling watermarks_;
  const EngineMetrics& metrics_;
  PromQl promql_;
  std::string out_;
};

/// Returns the GPUs that a pool needs in its failure case at its present rate, or 0 while it has no metrics.
std::string query_gpus_needed(const std::string& plan_name, const ResolvedPool& pool) {
  const Inputs& inputs = pool.base.inputs;
  const Factors& factors = inputs.factors;
  const std::string serving =
      fmt::format("ceil((capplan:requests:rate{{plan={},pool={}}} > 0) / {})", double_quoted(plan_name),
                  double_quoted(pool.name), format_threshold(planned_rps_each(evaluate_size(inputs))));

  // This is `fewest_surviving`, in PromQL.
  std::string replicas =
      factors.redundancy.doubled ? "2 * " + serving : fmt::format("{} + {}", serving, factors.redundancy.spares);
  if (factors.lost() > 0)
    replicas = fmt::format("{0} + {1} * ceil(({0}) / {2})", replicas, factors.lost(), factors.zones - factors.lost());
  return fmt::format("(sum({}) * {} or vector(0))", replicas, format_threshold(inputs.replica.size()));
}

/// Writes the group of rules that compares what a cluster's pools need together with the GPUs of its nodes.
std::string write_cluster_rules(const Snapshot& plan, const ResolvedPool& cluster) {
  const std::string plan_name = printable(plan.plan.name);
  Strings needs;
  for (const ResolvedPool* pool : list_cluster_pools(plan.plan, cluster.name))
    needs.push_back(query_gpus_needed(plan_name, *pool));
  if (needs.empty()) return "";

  // A cluster that holds nothing yet is watched at its planned size.
  const FleetTimeline holdings = FleetTimeline::of(cluster.base.inputs, {});
  double gpus = holdings.billed_gpus(0);
  if (gpus == 0) gpus = plan.recorded_clusters.at(cluster.name).gpus.value_or(0);

  const std::string labels = fmt::format("plan={},cluster={}", double_quoted(plan_name), double_quoted(cluster.name));
  return fmt::format(
      "  - name: {group}\n"
      "    rules:\n"
      "      # Export these rules again when the cluster's nodes change.\n"
      "      # The GPUs needed do not include GPUs that are left over on a node because no replica fits in them.\n"
      "      - record: capplan:cluster_gpus:needed\n"
      "        expr: {needed}\n"
      "        labels: {{plan: {plan}, cluster: {cluster}}}\n"
      "      - alert: CapplanClusterShort\n"
      "        expr: {is_short}\n"
      "        for: {wait}s\n"
      "        labels: {{severity: warning, cluster: {cluster}}}\n"
      "        annotations:\n"
      "          summary: 'To survive the failures that the plan covers, the pools need more than the {gpus} GPUs "
      "of the cluster. Update the plan and run capplan again.'\n",
      fmt::arg("group", double_quoted(fmt::format("capplan {} clusters.{}", plan_name, cluster.name))),
      fmt::arg("needed", single_quote_for_yaml(join(needs, " + "))), fmt::arg("plan", double_quoted(plan_name)),
      fmt::arg("cluster", double_quoted(cluster.name)),
      fmt::arg("is_short", single_quote_for_yaml(fmt::format("capplan:cluster_gpus:needed{{{}}} > {}", labels, gpus))),
      fmt::arg("wait", kScaleOutWait), fmt::arg("gpus", gpus));
}

}  // namespace

std::string prometheus_rules(const Snapshot& plan) {
  check_pools_are_labelled(plan.plan);

  std::string rules =
      "# Written by `capplan export PLAN prometheus-rules`. Export again when the plan changes.\n"
      "# The engines count a request only when it completes, so during an overload the request rate is below the\n"
      "# real demand. Watch the length of the queue to see an overload.\n"
      "groups:\n";
  for (const ResolvedPool& pool : plan.plan.pools) {
    const Result result = evaluate_for_thresholds(pool);
    rules += RuleWriter(plan.plan.name, pool, result, plan.recorded.at(pool.name)).write();
  }
  for (const ResolvedPool& cluster : plan.plan.clusters) rules += write_cluster_rules(plan, cluster);
  return rules;
}

}  // namespace capplan
