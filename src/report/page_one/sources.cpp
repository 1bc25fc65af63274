// The part of page one that says where the demand, the capacity and the price come from.
#include <fmt/format.h>

#include <map>

#include "capplan/plan/keys/values.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/util/encoding.h"
#include "report/page_one/page_one.h"

namespace capplan::section {
namespace {

constexpr size_t kMostFilesNamed = 2;

/// Where one figure of a pool comes from.
struct FigureOrigin {
  std::string method;  ///< how it was obtained and when, as in "measured on this log on 2026-09-30"
  std::string source;  ///< the user's own words, or the files

  /// Returns a phrase with the source in brackets, cut to `longest_source` bytes. With 0, the source is left out.
  [[nodiscard]] std::string as_phrase(size_t longest_source) const {
    if (source.empty() || longest_source == 0) return method;
    std::string_view without_stop = source;
    if (without_stop.ends_with('.')) without_stop.remove_suffix(1);
    return fmt::format("{} (source: {})", method, truncate_text(without_stop, longest_source));
  }
};

/// Describes a figure that was entered by hand. It is dated only where a newer log has moved the plan's own date.
FigureOrigin describe_entry_by_hand(const PoolResult& pool, const std::string& source, const std::string& prefix = "") {
  std::string method = prefix + "entered by hand";
  if (const MaybeDate written = pool.resolved.base.stated_as_of) method += " in the plan of " + written->text();
  if (source.empty()) method += ", with no source";
  return {method, source};
}

/// Says how the capacity was obtained, in a few plain words.
std::string describe_capacity_grade(const PoolResult& pool) {
  if (pool.grade == Grade::kReplayed) return "measured by replaying this log";
  if (rests_on_closed_loops(pool.resolved.base)) return "estimated from a benchmark at fixed concurrency";
  if (pool.grade == Grade::kEstimated) return "estimated from a benchmark of other traffic";

  const Curve* curve = find_curve_in_use(pool.resolved.base);
  if (curve == nullptr || !curve->record) return "benchmarked on other traffic";
  return curve->record->log_digest.empty() ? "benchmarked on synthetic traffic"
                                           : "benchmarked on another log or peak window";
}

/// Lists what the log covers, and each thing that the plan has done to its peak.
Strings list_steps_from_log(const PoolResult& pool) {
  const ResolvedConfig& resolved = pool.resolved.base;
  const Profile& log = *resolved.profile;
  const std::string end = log.dated ? "up to " + log.last_day()->text() : "without dates";
  Strings steps = {fmt::format("taken from a log of {} {}", show::duration(log.span_seconds), end)};

  if (resolved.stated_as_of) steps.emplace_back("which is later than the plan's as_of");
  const std::string growth = show::number(resolved.grown_by, 3);
  if (growth != "1") steps.push_back(fmt::format("grown × {} since then", growth));
  if (resolved.recent_peak_date) steps.push_back("raised to the recent peak of " + resolved.recent_peak_date->text());
  const double scale = pool.inputs().traffic.scale;
  if (scale != 1) steps.push_back("scaled × " + show::number(scale));
  return steps;
}

FigureOrigin find_demand_origin(const PlanResult& plan, const PoolResult& pool) {
  if (compute_demand(pool.inputs().traffic).peak_rps == 0) return {"taken over from another pool"};

  const std::string stated_source = text_of(pool.settings(), "traffic.source"_key);
  if (!is_demand_from_log(pool)) return describe_entry_by_hand(pool, stated_source);

  Strings steps = list_steps_from_log(pool);
  const bool has_warnings = std::ranges::any_of(plan.findings, [&](const Finding& item) {
    return item.pool == pool.resolved.name && item.key == "traffic.from"_key && item.severity != Severity::kNote;
  });
  if (has_warnings) steps.emplace_back("with warnings");

  std::string source = format_short_list(list_of(pool.settings(), "traffic.from"_key), kMostFilesNamed);
  if (!stated_source.empty()) source += "; " + stated_source;
  return {join(steps, ", "), source};
}

FigureOrigin find_capacity_origin(const PlanResult& /*plan*/, const PoolResult& pool) {
  constexpr size_t kDateLength = std::string_view("2026-10-01").size();
  const std::string files = format_short_list(list_of(pool.settings(), "capacity.from"_key), kMostFilesNamed);
  if (!pool.grade) return {"unknown", files};
  if (pool.grade == Grade::kSimulated) return {"simulated from a measurement of other traffic or settings", files};

  if (const Curve* curve = find_curve_in_use(pool.resolved.base)) {
    const bool is_dated = curve->record && !curve->record->measured_on.empty();
    const std::string when = is_dated ? " on " + truncate_text(curve->record->measured_on, kDateLength) : ", undated";
    return {describe_capacity_grade(pool) + when, files};
  }

  const char* prefix = pool.grade == Grade::kEstimated ? "estimated from a figure for other traffic that was " : "";
  return describe_entry_by_hand(pool, text_of(pool.settings(), "capacity.source"_key), prefix);
}

FigureOrigin find_price_origin(const PlanResult& /*plan*/, const PoolResult& pool) {
  const Prices& prices = pool.inputs().cost;
  if (!prices.hourly()) return {fmt::format("unknown without {}", "cost.gpu_hour"_key)};

  const auto money = [&](Maybe amount) { return show::money(amount, prices.currency); };
  const Setting& price = pool.settings().at(prices.gpu_hour ? "cost.gpu_hour"_key : "cost.purchase.per_gpu"_key);
  const Maybe value = std::get<double>(price.value);

  std::string method = money(value) + (prices.gpu_hour ? " per GPU-hour" : " per GPU");
  if (pool.inputs().fleet.has_own_terms()) method += " for new orders";
  if (price.has_range()) {
    method += fmt::format(" ({} to {})", money(coalesce(price.low, value)), money(coalesce(price.high, value)));
  }
  return describe_entry_by_hand(pool, price.reason, method + ", ");
}

/// The origin of one figure in one pool.
struct PoolOrigin {
  std::string pool;
  FigureOrigin origin;
};

/// Returns a clause for each distinct origin, which names the pools that share it.
Strings group_pools_by_origin(const std::vector<PoolOrigin>& origins, size_t longest_source) {
  Strings phrases;
  std::map<std::string, Strings> pools_by_phrase;
  for (const auto& [pool, origin] : origins) {
    const std::string phrase = origin.as_phrase(longest_source);
    if (!pools_by_phrase.contains(phrase)) phrases.push_back(phrase);
    pools_by_phrase[phrase].push_back(pool);
  }
  for (std::string& phrase : phrases) phrase = fmt::format("for {}, {}", format_list(pools_by_phrase[phrase]), phrase);
  return phrases;
}

/// Describes the origins of one figure in some pools or clusters. The more they differ, the less is said of
/// each source, so that the text stays within a few lines.
std::string describe_origins(const PlanResult& plan, const std::vector<const PoolResult*>& pools,
                             FigureOrigin (*find_origin)(const PlanResult&, const PoolResult&)) {
  constexpr size_t kLongestText = 330;
  constexpr size_t kLongSource = 90;
  constexpr size_t kShortSource = 40;

  std::vector<PoolOrigin> origins;
  origins.reserve(pools.size());
  for (const PoolResult* pool : pools) {
    origins.push_back({shorten_name(pool->resolved.name), find_origin(plan, *pool)});
  }
  const PoolOrigin& first = origins.front();

  for (const size_t longest_source : {kLongSource, kShortSource, size_t{0}}) {
    const Strings clauses = group_pools_by_origin(origins, longest_source);
    if (clauses.size() == 1) return first.origin.as_phrase(longest_source);

    std::string text = join(clauses, "; ");
    if (text.size() <= kLongestText) return text;
  }
  return fmt::format("for {}, {}. The other pools differ, and the workings have each", first.pool,
                     first.origin.as_phrase(kShortSource));
}

/// Returns " (12,000 output tokens/s)", or "" if the output length is unknown or 0.
std::string format_output_rate(Maybe rps, Maybe output_tokens) {
  const Maybe per_second = times(rps, output_tokens);
  if (!(per_second > 0.0)) return "";
  return fmt::format(" ({} output tokens/s)", show::count(per_second));
}

Text describe_demand_source(const PlanResult& plan) {
  const std::string origins = describe_origins(plan, select_shown_pools(plan), find_demand_origin);
  Text text = say("**Demand**: {}.", origins);
  if (plan.pools.size() == 1) {
    const Demand& demand = plan.pools[0].result.demand;
    text = say("**Demand**: a peak of {} requests/s{}, {}.", show::number(demand.peak_rps),
               format_output_rate(demand.peak_rps, demand.mix.output), origins);
    if (demand.mix.prompt || demand.mix.output) text += say("The mean request has {}.", format_mix(demand.mix));
  }

  if (const Finding* unknown = find_finding(plan.findings, FindingCode::kLengthsUnknown)) {
    text +=
        say("**The lengths of the requests are unknown**{}. The size is right only if they are no longer than the "
            "benchmark's.",
            plan.pools.size() == 1 ? "" : " in " + shorten_name(unknown->pool));
  }
  return text;
}

/// Returns "one replica serves 8 requests/s on time, ", before anything is held back. Returns ""
/// without a capacity.
std::string format_replica_rate(const PoolResult& pool) {
  const Inputs& inputs = pool.inputs();
  const Maybe rps = safe_divide(pool.result.capacity.derated_rps, 1 - inputs.factors.kv_overhead);
  if (!rps) return "";

  const char* basis = inputs.capacity.basis == Basis::kSlo ? "on time" : "at full load, however slowly";
  return fmt::format("one replica serves {} requests/s{} {}, ", show::number(rps),
                     format_output_rate(rps, pool.result.demand.mix.output), basis);
}

Text describe_capacity_source(const PlanResult& plan) {
  const std::string rate = plan.pools.size() == 1 ? format_replica_rate(plan.pools[0]) : "";
  Text text = say("**Capacity**: {}{}.", rate, describe_origins(plan, select_shown_pools(plan), find_capacity_origin));

  // A measurement that did not go through the user's own router has assumed one.
  for (const PoolResult& pool : plan.pools) {
    const Curve* curve = find_curve_in_use(pool.resolved.base);
    if (pool.grade == Grade::kSimulated) continue;
    if (curve != nullptr && curve->record && !curve->record->own_router)
      return text += describe_assumed_router(*curve->record);
  }
  return text;
}

/// Says what "on time" means, in words and with the field's abbreviations.
Text describe_latency_target(const PlanResult& plan) {
  constexpr std::array kLimits = {"the first token within {} (TTFT)", "{} or less per further token (TPOT)",
                                  "the whole answer within {}", "gaps between tokens of {} or less"};
  const Slo& slo = plan.pools[0].inputs().slo;
  const auto has_same_slo = [&](const PoolResult& pool) { return format_slo(pool.inputs().slo) == format_slo(slo); };
  if (!std::ranges::all_of(plan.pools, has_same_slo)) {
    return say("**On time** means within each pool's own latency target (SLO), which the workings give.");
  }
  if (!slo.has_limit()) return say("**On time** means within a latency target (SLO), which the plan does not give.");

  Strings limits;
  for (const Metric metric : kMetrics) {
    if (slo.limits[metric]) limits.push_back(replace_all(kLimits.at(metric), "{}", show::duration(slo.limits[metric])));
  }
  std::string requests;
  if (slo.percentile) requests = fmt::format(", each for {}% of requests", *slo.percentile);
  if (slo.attainment) requests = fmt::format(", for {} of requests", show::percent(slo.attainment, 6));
  return say("**On time** means within the latency target (SLO): {}{}.", format_list(limits), requests);
}

}  // namespace

bool is_demand_from_log(const PoolResult& pool) {
  return pool.resolved.base.profile && is_from_evidence(pool.settings(), "traffic.peak_rps"_key);
}

std::vector<Text> describe_sources(const PlanResult& plan) {
  return {describe_demand_source(plan), describe_capacity_source(plan), describe_latency_target(plan),
          say("**Price**: {}.", describe_origins(plan, select_shown_buyers(plan), find_price_origin))};
}

}  // namespace capplan::section
