#include "capplan/report/phrases.h"

#include <fmt/format.h>

#include <tuple>
#include "capplan/benchmarks/run_verdict.h"
#include "capplan/util/encoding.h"

namespace capplan {

namespace {

Text finding_text(const Finding& finding, bool with_pool) {
  Strings where;
  if (with_pool && !finding.pool.empty()) where.push_back(finding.pool);
  if (!finding.variant.empty()) where.push_back("only with " + finding.variant);
  const Text label = finding.severity == Severity::kError                 ? say("**Error**")
                     : finding.withholds_order && finding.variant.empty() ? say("**Withholds the order**")
                     : finding.severity == Severity::kWarning             ? say("**Warning**")
                                                                          : Text("Note");
  return say("{}{}: {} (`{}`)", label, where.empty() ? "" : " (" + join(where, ", ") + ")",
             clipped(finding.message, 1500), finding.code);
}

}  // namespace

void add_findings(Document& document, const Findings& findings, bool with_pool, const std::string& heading) {
  if (findings.empty()) return;
  std::vector<std::pair<Finding, Strings>> groups;
  std::map<std::tuple<std::string, std::string, std::string>, size_t> index;
  for (const Finding& one : findings) {
    const auto [entry, fresh] = index.try_emplace({one.code, one.variant, one.message}, groups.size());
    if (fresh) groups.emplace_back(one, Strings());
    if (!one.pool.empty()) groups[entry->second].second.push_back(one.pool);
  }
  List list;
  for (auto& [one, pools] : groups) {
    one.pool = listed_first(pools, 5);
    list.items.push_back(finding_text(one, with_pool));
  }
  if (!heading.empty()) document.heading(heading);
  document.add(std::move(list));
}

std::string findings_count(const Findings& findings) {
  const auto count = [&](Severity severity) {
    return std::ranges::count_if(findings,
                                 [&](const Finding& one) { return one.severity == severity && one.variant.empty(); });
  };
  const std::string warnings =
      count(Severity::kWarning) == 0 ? "no warnings" : show::plural(count(Severity::kWarning), "warning");
  return count(Severity::kError) == 0 ? warnings : show::plural(count(Severity::kError), "error") + ", " + warnings;
}

Text needs_text(const Strings& keys) {
  Text text = "Needs";
  for (const std::string& key : keys)
    text += say(&key == &keys.back() ? "`{}`." : &key + 1 == &keys.back() ? "`{}` and" : "`{}`,", key);
  return text;
}

std::string fleet_text(Maybe replicas, Maybe gpus) {
  return fmt::format("{} ({})", show::plural(replicas, "replica"), show::plural(gpus, "GPU"));
}

std::string replica_text(Count gpus, const std::string& gpu) {
  return gpu.empty() ? show::plural(gpus, "GPU") : fmt::format("{} × {}", gpus, gpu);
}

std::string whole_change(Maybe change, const std::string& currency) {
  return change ? show::signed_money(std::round(*change), currency) : "unknown";
}

std::string slo_text(const Slo& slo) {
  Strings limits;
  for (const Metric metric : kMetrics) {
    if (slo.limits[metric])
      limits.push_back(fmt::format("{} ≤ {}", kMetricNames[metric], show::duration(slo.limits[metric])));
  }
  if (slo.attainment) return fmt::format("{} for {} of requests", listed(limits), show::percent(slo.attainment, 6));
  return slo.percentile ? fmt::format("{} at p{}", listed(limits), *slo.percentile) : listed(limits);
}

std::string mix_text(const Mix& mix) {
  Strings parts;
  if (mix.prompt) parts.push_back(show::number(mix.prompt) + " prompt");
  if (mix.output) parts.push_back(show::number(mix.output) + " output");
  if (parts.empty()) return "unstated lengths";
  return listed(parts) + " tokens" +
         (mix.cache_hit > 0.0 ? fmt::format(" ({} of the prompt cached)", show::percent(mix.cache_hit)) : "");
}

std::string runway_text(const Runway& runway) {
  if (runway.short_now) return "short now";
  if (!runway.months_left) return "no end";
  return *runway.months_left > 120 ? "over 10 years" : show::plural(std::round(*runway.months_left * 10) / 10, "month");
}

std::string when_text(const Order& order, bool has_lead_time) {
  if (order.due_now) return " now";
  return order.place_by && has_lead_time ? " by " + order.place_by->text() : "";
}

std::string order_phrase(const Order& order, bool has_lead_time) {
  return fleet_text(order.replicas, order.gpus) + when_text(order, has_lead_time) +
         (order.is_bridge() ? ", as a bridge until the delivery of " + show::date(order.bridges_until) : "");
}

Text free_gpus_text(const OrderPlan& plan) {
  if (plan.replicas_on_free_gpus == 0) return {};
  const Runway& runway = plan.without_free_gpus;
  std::string when = runway.runs_out ? ", beginning by " + runway.runs_out->text() : "";
  if (runway.short_now) when = ", beginning now";
  return say("Start {} on the free GPUs of your nodes{}.", show::plural(plan.replicas_on_free_gpus, "more replica"),
             when);
}

Text obstacle_phrase(const Finding& finding) {
  Text text = clipped(finding.message, 400);
  if (const FindingKind* kind = find_finding_kind(finding.code);
      kind != nullptr && kind->withholds == Withholds::kUnlessAccepted)
    text += say("If this is intended, give the reason in `accept.{}`.", finding.code);
  return text;
}

std::string trigger_text(const Trigger& trigger, const std::function<std::string(Maybe)>& value_text) {
  Strings sides;
  if (trigger.watched_above()) sides.push_back("above " + value_text(trigger.watched_above()));
  if (trigger.watched_below()) sides.push_back("below " + value_text(trigger.watched_below()));
  return listed(sides, "or");
}

std::string range_text(const std::string& low, const std::string& high) {
  return low == high ? low : low + " to " + high;
}

std::string traffic_label(const std::string& key) {
  static const std::map<std::string, std::string> labels = {{"traffic.peak_rps"_key, "Peak, requests/s"},
                                                            {"traffic.mean_rps"_key, "Mean, requests/s"},
                                                            {"traffic.requests_per_day"_key, "Requests a day"},
                                                            {"traffic.mean_prompt_tokens"_key, "Mean prompt, tokens"},
                                                            {"traffic.mean_output_tokens"_key, "Mean output, tokens"},
                                                            {"traffic.prefix_cache_hit"_key, "Cache hit rate"}};
  return labels.contains(key) ? labels.at(key) : key;
}

std::string traffic_value(const std::string& key, Maybe value) {
  return key.ends_with("_hit") || key.ends_with("share") ? show::percent(value) : show::number(value);
}

}  // namespace capplan
