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

Text label_finding_severity(const Finding& finding) {
  if (finding.severity == Severity::kError) return say("**Error**");
  if (finding.withholds_order && finding.variant.empty()) return say("**Withholds the order**");
  if (finding.severity == Severity::kWarning) return say("**Warning**");
  return "Note";
}

Text describe_shared_finding(const SharedFinding& shared, bool with_pool) {
  constexpr size_t kMostPools = 5;
  constexpr size_t kLongestMessage = 1500;
  const Finding& finding = shared.finding;

  Strings scopes;
  if (with_pool && !shared.pools.empty()) scopes.push_back(listed_first(shared.pools, kMostPools));
  if (!finding.variant.empty()) scopes.push_back("only with " + finding.variant);
  std::string scope;
  if (!scopes.empty()) scope = " (" + join(scopes, ", ") + ")";

  return say("{}{}: {} (`{}`)", label_finding_severity(finding), scope, clipped(finding.message, kLongestMessage),
             finding.code);
}

/// Findings that are only about a scenario or an option do not count.
Count count_findings_of_severity(const Findings& findings, Severity severity) {
  return std::ranges::count_if(
      findings, [&](const Finding& finding) { return finding.severity == severity && finding.variant.empty(); });
}

}  // namespace

void add_findings(Document& document, const Findings& findings, bool with_pool, const std::string& heading) {
  if (findings.empty()) return;

  List list;
  for (const SharedFinding& shared : merge_findings_across_pools(findings)) {
    list.items.push_back(describe_shared_finding(shared, with_pool));
  }
  if (!heading.empty()) document.heading(heading);
  document.add(std::move(list));
}

std::string findings_count(const Findings& findings) {
  const Count errors = count_findings_of_severity(findings, Severity::kError);
  const Count warnings = count_findings_of_severity(findings, Severity::kWarning);

  std::string text;
  if (errors > 0) text = show::plural(errors, "error") + ", ";
  text += warnings == 0 ? "no warnings" : show::plural(warnings, "warning");
  return text;
}

Text needs_text(const Strings& keys) {
  Text text = "Needs";
  for (size_t i = 0; i < keys.size(); ++i) {
    const size_t keys_after = keys.size() - 1 - i;
    const char* separator = ",";
    if (keys_after == 1) separator = " and";
    if (keys_after == 0) separator = ".";
    text += say("`{}`{}", keys[i], separator);
  }
  return text;
}

std::string fleet_text(Maybe replicas, Maybe gpus) {
  return fmt::format("{} ({})", show::plural(replicas, "replica"), show::plural(gpus, "GPU"));
}

std::string date_or_blank(MaybeDate date) { return date ? date->text() : ""; }

std::string replica_text(Count gpus, const std::string& gpu) {
  if (gpu.empty()) return show::plural(gpus, "GPU");
  return fmt::format("{} × {}", gpus, gpu);
}

std::string whole_change(Maybe change, const std::string& currency) {
  if (!change) return "unknown";
  return show::signed_money(std::round(*change), currency);
}

std::string slo_text(const Slo& slo) {
  Strings limits;
  for (const Metric metric : kMetrics) {
    const Maybe limit = slo.limits[metric];
    if (limit) limits.push_back(fmt::format("{} ≤ {}", kMetricNames[metric], show::duration(limit)));
  }
  if (slo.attainment) return fmt::format("{} for {} of requests", listed(limits), show::percent(slo.attainment, 6));
  if (slo.percentile) return fmt::format("{} at p{}", listed(limits), *slo.percentile);
  return listed(limits);
}

std::string mix_text(const Mix& mix) {
  Strings lengths;
  if (mix.prompt) lengths.push_back(show::number(mix.prompt) + " prompt");
  if (mix.output) lengths.push_back(show::number(mix.output) + " output");
  if (lengths.empty()) return "unstated lengths";

  std::string text = listed(lengths) + " tokens";
  if (mix.cache_hit > 0.0) text += fmt::format(" ({} of the prompt cached)", show::percent(mix.cache_hit));
  return text;
}

std::string runway_text(const Runway& runway) {
  constexpr double kMonthsInTenYears = 120;
  if (runway.short_now) return "short now";
  if (!runway.months_left) return "no end";
  if (*runway.months_left > kMonthsInTenYears) return "over 10 years";
  return show::plural(std::round(*runway.months_left * 10) / 10, "month");
}

std::string when_text(const Order& order, bool has_lead_time) {
  if (order.due_now) return " now";
  if (order.place_by && has_lead_time) return " by " + order.place_by->text();
  return "";
}

std::string order_phrase(const Order& order, bool has_lead_time) {
  std::string text = fleet_text(order.replicas, order.gpus) + when_text(order, has_lead_time);
  if (order.is_bridge()) text += ", as a bridge until the delivery of " + show::date(order.bridges_until);
  return text;
}

Text free_gpus_text(const OrderPlan& plan) {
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

Text obstacle_phrase(const Finding& finding) {
  constexpr size_t kLongestMessage = 400;
  Text text = clipped(finding.message, kLongestMessage);

  const FindingKind* kind = find_finding_kind(finding.code);
  if (kind != nullptr && kind->withholds == Withholds::kUnlessAccepted) {
    text += say("If this is intended, give the reason in `accept.{}`.", finding.code);
  }
  return text;
}

std::string trigger_text(const Trigger& trigger, const std::function<std::string(Maybe)>& format_value) {
  Strings sides;
  if (trigger.watched_above()) sides.push_back("above " + format_value(trigger.watched_above()));
  if (trigger.watched_below()) sides.push_back("below " + format_value(trigger.watched_below()));
  return listed(sides, "or");
}

std::string range_text(const std::string& low, const std::string& high) {
  if (low == high) return low;
  return low + " to " + high;
}

std::string or_more(const std::string& least) { return least + " or more"; }

std::string traffic_label(const std::string& key) {
  static const std::map<std::string, std::string> labels = {{"traffic.peak_rps"_key, "Peak, requests/s"},
                                                            {"traffic.mean_rps"_key, "Mean, requests/s"},
                                                            {"traffic.requests_per_day"_key, "Requests a day"},
                                                            {"traffic.mean_prompt_tokens"_key, "Mean prompt, tokens"},
                                                            {"traffic.mean_output_tokens"_key, "Mean output, tokens"},
                                                            {"traffic.prefix_cache_hit"_key, "Cache hit rate"}};
  if (labels.contains(key)) return labels.at(key);
  return key;
}

std::string traffic_value(const std::string& key, Maybe value) {
  const bool is_share = key.ends_with("_hit") || key.ends_with("share");
  return is_share ? show::percent(value) : show::number(value);
}

}  // namespace capplan
