#include <fmt/format.h>

#include "capplan/export/exports.h"
#include "capplan/operations/replay.h"
#include "capplan/plan/load_plan.h"
#include "capplan/prometheus/metrics.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "capplan/whatif/triggers.h"

namespace capplan {
namespace {

constexpr double kLatencyBudget = 0.8;
constexpr double kRecentSeconds = 300;

std::string threshold(double value) { return fmt::format("{:.6g}", value); }

const EngineMetrics& engine_of(const Settings& settings) {
  const auto engines = engine_metrics();
  const auto found = std::ranges::find(engines, text_of(settings, "monitoring.engine"_key), &EngineMetrics::engine);
  return found == engines.end() ? engines[0] : *found;
}

/// One pool's group. Prometheus expands templates in an alert's labels and annotations, so the user's text stands only
/// in recording rules and in PromQL strings. A pool's name cannot hold a template.
class RuleWriter {
 public:
  RuleWriter(const std::string& plan, const ResolvedPool& pool, const Result& result, Maybe replicas)
      : plan_(printable(plan)),
        pool_(pool),
        in_(pool.base.inputs),
        result_(result),
        replicas_(replicas),
        names_(engine_of(pool.base.settings)),
        promql_(names_.prefixes, map_of(pool.base.settings, "monitoring.labels"_key)) {}

  std::string write() {
    out_ = fmt::format("  - name: {}\n    rules:\n", double_quoted(fmt::format("capplan {} {}", plan_, pool_.name)));
    const std::set<Count> changes = FleetTimeline::of(in_, result_).changes();
    if (changes.size() > 1)
      out_ += fmt::format("      # The fleet changes on {}. Move as_of then, and export again.\n",
                          (*in_.as_of + *changes.upper_bound(0)).text());
    record_traffic();
    record_load();
    alert("CapplanNoMetrics", fmt::format("absent({})", series("requests:rate")), 900, "warning",
          "No request metrics match this pool, so none of its other alerts can fire.");
    if (text_of(pool_.base.settings, "monitoring.utilization"_key) == "sm-activity") {
      alert("CapplanNoMetrics", fmt::format("absent({})", series("utilization:ratio")), 900, "warning",
            "No DCGM_FI_PROF_SM_ACTIVE matches this pool. dcgm-exporter omits it unless its list of counters names it.",
            ", metric: sm_active");
    }
    for (const Trigger& trigger : triggers_of(pool_.base, replicas_)) alert_on(trigger);
    alert_on_watermarks();
    return std::move(out_);
  }

 private:
  [[nodiscard]] std::string series(std::string_view name) const {
    return fmt::format("capplan:{}{{plan={},pool={}}}", name, double_quoted(plan_), double_quoted(pool_.name));
  }
  [[nodiscard]] std::string total(const Strings& names, double seconds) const {
    return fmt::format("sum({})", promql_.rate(names, "", seconds));
  }
  static std::string yaml_text(const std::string& text) { return "'" + replaced(printable(text), "'", "''") + "'"; }

  void record(std::string_view name, const std::string& expression, std::string_view more_labels = "") {
    out_ += fmt::format("      - record: capplan:{}\n        expr: {}\n        labels: {{plan: {}, pool: {}{}}}\n",
                        name, yaml_text(expression), double_quoted(plan_), double_quoted(pool_.name), more_labels);
  }

  void alert(std::string_view name, const std::string& expression, double seconds, std::string_view severity,
             const std::string& summary, std::string_view more_labels = "") {
    out_ += fmt::format(
        "      - alert: {}\n        expr: {}\n        for: {}s\n        labels: {{severity: {}, pool: {}{}}}\n        "
        "annotations:\n          summary: {}\n",
        name, yaml_text(expression), round_up(seconds), severity, double_quoted(pool_.name), more_labels,
        yaml_text(summary));
  }

  void record_traffic() {
    record("requests:rate", total(names_.requests, std::max(kMinute, in_.traffic.window)));
    record("prompt_tokens:mean1h", mean_length(names_.prompt_lengths, names_.prompt_tokens));
    record("output_tokens:mean1h", mean_length(names_.output_lengths, names_.output_tokens));
    // A cache that is dead has no series of hits, or no queries.
    const std::string queries = total(names_.cache_queries, kHour);
    record("cache_hit:ratio1h",
           fmt::format("({0} / ({1} > 0)) or (0 * ({2} > 0) and {1})", total(names_.cache_hits, kHour), queries,
                       total(names_.prompt_tokens, kHour)));
  }

  /// The histogram leaves out the tokens of aborted requests, and the counter does not.
  [[nodiscard]] std::string mean_length(const Strings& histogram, const Strings& counter) const {
    std::string by_counter = fmt::format("{} / ({} > 0)", total(counter, kHour), total(names_.requests, kHour));
    if (histogram.empty()) return by_counter;
    return fmt::format("(sum({}) / (sum({}) > 0)) or ({})", promql_.rate(histogram, "_sum", kHour),
                       promql_.rate(histogram, "_count", kHour), by_counter);
  }

  /// The metrics do not tell the kinds apart, so a mixed fleet has its mean.
  [[nodiscard]] double rps_each() const {
    const FleetTimeline held = FleetTimeline::of(in_, result_);
    return held.is_mixed(0) ? held.carries_unharmed(0) / held.in_service(0) : planned_rps_each(result_);
  }

  void record_load() {
    record("replicas:ready",
           fmt::format("count(count by (instance, pod) ({}))", promql_.gauge(names_.running, names_.gauge_matcher)));
    record("queue:waiting", fmt::format("sum({})", promql_.gauge(names_.waiting, names_.gauge_matcher)));
    if (text_of(pool_.base.settings, "monitoring.utilization"_key) == "sm-activity") {
      record("utilization:ratio", fmt::format("avg(avg_over_time({}[5m]))",
                                              PromQl({""}, map_of(pool_.base.settings, "monitoring.gpu_labels"_key))
                                                  .gauge({"DCGM_FI_PROF_SM_ACTIVE"})));
    } else {
      record("utilization:ratio",
             fmt::format("{} / ({} * {})", series("requests:rate"), series("replicas:ready"), threshold(rps_each())));
    }
    for (const Metric metric : kMetrics) {
      if (!in_.slo.limits[metric]) continue;
      const auto tail = [&](Metric of) {
        return fmt::format("histogram_quantile(0.99, sum by (le) ({}))",
                           promql_.rate(names_.latency[of], "_bucket", kRecentSeconds));
      };
      // Where an engine has no histogram of each request's TPOT, the gaps between tokens stand in.
      const std::string seconds = metric != kTpot                 ? tail(metric)
                                  : names_.latency[kTpot].empty() ? tail(kItl)
                                                                  : fmt::format("{} or {}", tail(kTpot), tail(kItl));
      record("latency_budget:p99_ratio", fmt::format("({}) / {}", seconds, threshold(*in_.slo.limits[metric])),
             fmt::format(", latency: {}", kMetricKeys[metric]));
    }
  }

  void alert_on(const Trigger& trigger) {
    const std::string name = trigger.key.substr(trigger.key.find('.') + 1);
    for (const bool above : {true, false}) {
      const Maybe limit = above ? trigger.watched_above() : trigger.watched_below();
      if (!limit) continue;
      // A day's figure is known only after a day.
      const std::string rate = series("requests:rate");
      const std::map<std::string, std::pair<std::string, double>> watched = {
          {"peak_rps", above ? std::pair(rate, 0.0) : std::pair(fmt::format("max_over_time({}[1d])", rate), kDay)},
          {"mean_rps", {fmt::format("avg_over_time({}[1d])", rate), kDay}},
          {"requests_per_day", {fmt::format("avg_over_time({}[1d]) * 86400", rate), kDay}},
          {"mean_prompt_tokens", {series("prompt_tokens:mean1h"), kHour}},
          {"mean_output_tokens", {series("output_tokens:mean1h"), kHour}},
          {"prefix_cache_hit", {series("cache_hit:ratio1h"), kHour}}};
      if (!watched.contains(name)) {
        out_ += fmt::format("      # The engine's metrics do not show {}; check its trigger with `capplan check`.\n",
                            trigger.key);
        return;
      }
      const auto& [expression, seconds] = watched.at(name);
      alert("CapplanTrigger", fmt::format("{} {} {}", expression, above ? '>' : '<', threshold(*limit)), seconds,
            "warning",
            fmt::format("{} is {} {}, so the plan no longer holds. Plan again.", trigger.key, above ? "above" : "below",
                        threshold(*limit)),
            fmt::format(", trigger: {}, side: {}", name, above ? "above" : "below"));
    }
  }

  void alert_on_watermarks() {
    const Autoscaling settings = stated_autoscaling(in_);
    const std::string queue = series("queue:waiting");
    const std::string ready = series("replicas:ready");
    std::string busy = fmt::format("{} > {}", series("utilization:ratio"), threshold(settings.scale_out_at));
    if (in_.slo.has_limit())
      busy += fmt::format(" and on (plan, pool) {} > {}", series("latency_budget:p99_ratio"), kLatencyBudget);
    const std::string growing =
        fmt::format("{0} > {0} offset 5m and min_over_time({0}[5m]) > 0 and {0} >= {1}", queue, ready);
    alert("CapplanScaleOut", fmt::format("({}) or ({})", busy, growing), 120, "warning",
          fmt::format("Add replicas: utilization is above {}{}, or the queue keeps growing.",
                      show::percent(settings.scale_out_at),
                      in_.slo.has_limit() ? " with p99 latency past 80% of its limit" : ""));
    alert("CapplanScaleIn",
          fmt::format("{} < {} and {} == 0 and {} > {}", series("utilization:ratio"), threshold(settings.scale_in_at),
                      queue, ready, std::max<Count>(1, in_.fleet.min_replicas)),
          settings.scale_in_after, "info",
          fmt::format("Replicas can go: utilization has been below {} for {}. Keep those that the failure case needs.",
                      show::percent(settings.scale_in_at), show::duration(settings.scale_in_after)));
  }

  std::string plan_;
  const ResolvedPool& pool_;
  const Inputs& in_;
  const Result& result_;
  Maybe replicas_;
  const EngineMetrics& names_;
  PromQl promql_;
  std::string out_;
};

}  // namespace

std::string prometheus_rules(const Snapshot& plan) {
  std::string rules =
      "# Written by `capplan export PLAN prometheus-rules`. Export again when the plan changes.\n"
      "# The engines count requests when they complete, so the request rate understates an overload; the queue shows "
      "it.\n"
      "groups:\n";
  check_pools_are_labelled(plan.plan);
  for (const ResolvedPool& pool : plan.plan.pools) {
    const Result result = evaluate(pool.base.inputs);
    if (!result.sizing)
      refuse("", fmt::format("the pool {} has no size ({}), so it has no thresholds", pool.name, result.obstacle()),
             "run the plan and resolve its errors");
    rules += RuleWriter(plan.plan.name, pool, result, plan.recorded.at(pool.name).replicas).write();
  }
  return rules;
}

}  // namespace capplan
