#include "capplan/report/phrases.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "capplan/util/encoding.h"

namespace capplan {
namespace {

/// A finding, and the pools that have it.
struct SharedFinding {
  Finding finding;
  Strings pools;
};

/// Merges the findings that differ only in their pool. They keep the order in which each first came.
std::vector<SharedFinding> merge_findings_across_pools(const Findings& findings) {
  std::vector<SharedFinding> merged;
  std::map<std::tuple<std::string, std::string, std::string>, size_t> places;
  for (const Finding& finding : findings) {
    const auto [place, is_new] = places.try_emplace({finding.code, finding.variant, finding.message}, merged.size());
    if (is_new) merged.push_back({finding});
    if (!finding.pool.empty()) merged[place->second].pools.push_back(finding.pool);
  }
  return merged;
}

Text describe_shared_finding(const SharedFinding& shared, bool with_pool) {
  constexpr size_t kMostPools = 5;
  constexpr size_t kLongestMessage = 1500;
  const Finding& finding = shared.finding;

  Strings scopes;
  if (with_pool && !shared.pools.empty()) scopes.push_back(format_short_list(shared.pools, kMostPools));
  if (!finding.variant.empty()) scopes.push_back("only with " + finding.variant);
  std::string scope;
  if (!scopes.empty()) scope = " (" + join(scopes, ", ") + ")";

  return say("{}{}: {} (`{}`)", label_finding_severity(finding), scope, truncate_text(finding.message, kLongestMessage),
             finding.code);
}

/// Findings that are only about a scenario or an option do not count.
Count count_findings_of_severity(const Findings& findings, Severity severity) {
  return std::ranges::count_if(
      findings, [&](const Finding& finding) { return finding.severity == severity && finding.variant.empty(); });
}

}  // namespace

Text label_finding_severity(const Finding& finding) {
  if (finding.severity == Severity::kError) return say("**Error**");
  if (finding.withholds_order && finding.variant.empty()) return say("**Blocks signing**");
  if (finding.severity == Severity::kWarning) return say("**Warning**");
  return "Note";
}

void add_findings(Document& document, const Findings& findings, bool with_pool, const std::string& heading) {
  if (findings.empty()) return;

  List list;
  for (const SharedFinding& shared : merge_findings_across_pools(findings)) {
    list.items.push_back(describe_shared_finding(shared, with_pool));
  }
  if (!heading.empty()) document.heading(heading);
  document.add(std::move(list));
}

std::string describe_finding_counts(const Findings& findings) {
  const Count errors = count_findings_of_severity(findings, Severity::kError);
  const Count warnings = count_findings_of_severity(findings, Severity::kWarning);

  std::string text;
  if (errors > 0) text = show::plural(errors, "error") + ", ";
  text += warnings == 0 ? "no warnings" : show::plural(warnings, "warning");
  return text;
}

Text describe_missing_keys(const Strings& keys) {
  Text text = "This needs";
  for (size_t i = 0; i < keys.size(); ++i) {
    const size_t keys_after = keys.size() - 1 - i;
    const char* separator = ",";
    if (keys_after == 1) separator = " and";
    if (keys_after == 0) separator = ".";
    text += say("`{}`{}", keys[i], separator);
  }
  return text;
}

std::string format_fleet(Maybe replicas, Maybe gpus) {
  return fmt::format("{} ({})", show::plural(replicas, "replica"), show::plural(gpus, "GPU"));
}

std::string format_date_or_blank(MaybeDate date) { return date ? date->text() : ""; }

std::string format_replica_hardware(double gpus, const std::string& gpu) {
  if (gpu.empty()) return show::plural(gpus, "GPU");
  return fmt::format("{:.4g} × {}", gpus, gpu);
}

std::string format_whole_money_change(Maybe change, const std::string& currency) {
  if (!change) return "unknown";
  return show::signed_money(std::round(*change), currency);
}

std::string format_slo(const Slo& slo) {
  Strings limits;
  for (const Metric metric : kMetrics) {
    const Maybe limit = slo.limits[metric];
    if (limit) limits.push_back(fmt::format("{} ≤ {}", kMetricNames[metric], show::duration(limit)));
  }
  if (slo.attainment)
    return fmt::format("{} for {} of requests", format_list(limits), show::percent(slo.attainment, 6));
  if (slo.percentile) return fmt::format("{} at p{}", format_list(limits), *slo.percentile);
  return format_list(limits);
}

std::string format_mix(const RequestMix& mix) {
  Strings lengths;
  if (mix.prompt) lengths.push_back(show::number(mix.prompt) + " prompt");
  if (mix.output) lengths.push_back(show::number(mix.output) + " output");
  if (lengths.empty()) return "unknown lengths";

  std::string text = format_list(lengths) + " tokens";
  if (mix.cache_hit > 0.0) text += fmt::format(" ({} of the prompt cached)", show::percent(mix.cache_hit));
  return text;
}

std::string format_runway(const Runway& runway) {
  constexpr double kMonthsInTenYears = 120;
  if (runway.short_now) return "too small now";
  if (!runway.months_left) return "no limit";
  if (*runway.months_left > kMonthsInTenYears) return "over 10 years";
  return show::plural(std::round(*runway.months_left * 10) / 10, "month");
}

std::string format_order_deadline(const Order& order, bool has_lead_time) {
  if (order.due_now) return " now";
  if (order.place_by && has_lead_time) return " by " + order.place_by->text();
  return "";
}

std::string format_order(const Order& order, bool has_lead_time) {
  std::string text = format_fleet(order.replicas, order.gpus) + format_order_deadline(order, has_lead_time);
  if (order.is_bridge()) text += ", as a short rental until the delivery on " + show::date(order.bridges_until);
  return text;
}

std::string format_order_term(const Order& order, const Prices& prices) {
  if (order.is_bridge()) return ", until the delivery on " + show::date(order.bridges_until);
  if (prices.term_months && !prices.purchase.per_gpu) return ", for " + show::plural(prices.term_months, "month");
  return "";
}

std::string format_node_order(const Order& order, const Inputs& cluster) {
  const Prices& prices = cluster.cost;
  std::string text = fmt::format("{} of {}", show::plural(order.replicas, "node"),
                                 format_replica_hardware(cluster.replica.size(), cluster.replica.gpu));
  if (order.due_now && order.place_by && !order.late) {
    text += " by " + order.place_by->text();
  } else {
    text += format_order_deadline(order, cluster.fleet.lead_time.has_value());
  }

  text += format_order_term(order, prices);
  if (order.commitment) text += ", committing " + show::money(order.commitment, prices.currency);
  return text;
}

Text describe_free_gpu_use(const OrderPlan& plan) {
  if (plan.replicas_on_free_gpus == 0) return {};

  const Runway& runway = plan.without_free_gpus;
  std::string when;
  if (runway.short_now) {
    when = ", beginning now";
  } else if (runway.runs_out) {
    when = ", beginning by " + runway.runs_out->text();
  }
  return say("Start {} on the free GPUs of your nodes{}.", show::plural(plan.replicas_on_free_gpus, "more replica"),
             when);
}

Text describe_obstacle(const Finding& finding) {
  constexpr size_t kLongestMessage = 400;
  Text text = truncate_text(finding.message, kLongestMessage);

  const FindingKind* kind = find_finding_kind(finding.code);
  if (kind != nullptr && kind->withholds == Withholds::kUnlessAccepted) {
    text += say("To accept this risk, give your reason in the plan as `accept.{}`.", finding.code);
  }
  return text;
}

std::string format_trigger_bounds(const Trigger& trigger, const std::function<std::string(Maybe)>& format_value) {
  Strings sides;
  if (trigger.watched_above()) sides.push_back("above " + format_value(trigger.watched_above()));
  if (trigger.watched_below()) sides.push_back("below " + format_value(trigger.watched_below()));
  return format_list(sides, "or");
}

std::string format_range(const std::string& low, const std::string& high) {
  if (low == high) return low;
  return low + " to " + high;
}

std::string format_or_more(const std::string& least) { return least + " or more"; }

std::string label_traffic_key(const std::string& key) {
  static const std::map<std::string, std::string> labels = {{"traffic.peak_rps"_key, "Peak, requests/s"},
                                                            {"traffic.mean_rps"_key, "Mean, requests/s"},
                                                            {"traffic.requests_per_day"_key, "Requests per day"},
                                                            {"traffic.mean_prompt_tokens"_key, "Mean prompt, tokens"},
                                                            {"traffic.mean_output_tokens"_key, "Mean output, tokens"},
                                                            {"traffic.prefix_cache_hit"_key, "Cache hit rate"}};
  if (labels.contains(key)) return labels.at(key);
  return key;
}

std::string format_traffic_value(const std::string& key, Maybe value) {
  const bool is_share = key.ends_with("_hit") || key.ends_with("share");
  return is_share ? show::percent(value) : show::number(value);
}

}  // namespace capplan
