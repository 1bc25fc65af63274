// What a plan rests on, and whether that is enough to sign it.
#include <fmt/format.h>

#include "capplan/plan/keys/values.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/util/encoding.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

constexpr const char* kNoSource = "no source";

/// Where a figure comes from.
struct Ground {
  std::string kind;    ///< with its date, and how far it can be trusted
  std::string source;  ///< in the user's words, or its files

  [[nodiscard]] std::string text(size_t longest) const {
    return source.empty() || longest == 0 ? kind : fmt::format("{} ({})", kind, clipped(source, longest));
  }
  /// Without the last full stop.
  [[nodiscard]] std::string sentences(size_t longest) const {
    if (source.empty()) return kind;
    if (longest == 0) return kind + ". The workings have the sources";
    const std::string named = clipped(source.ends_with('.') ? source.substr(0, source.size() - 1) : source, longest);
    return kind + (source == kNoSource ? ". No source is given" : ". Source: " + named);
  }
};

std::string stated_source(const PoolResult& pool, const std::string& key) {
  const std::string source = key.ends_with(".source") ? text_of(pool.settings(), key) : reason_of(pool.settings(), key);
  return source.empty() ? kNoSource : source;
}

std::string typed_text(const PoolResult& pool) {
  const Resolved& base = pool.resolved.base;
  const MaybeDate written = base.stated_as_of ? base.stated_as_of : base.inputs.as_of;
  return written ? "typed in the plan of " + written->text() : "typed and undated";
}

Ground demand_ground(const PlanResult& plan, const PoolResult& pool) {
  const Profile* log = pool.resolved.base.profile.get();
  if (log == nullptr || !is_from_evidence(pool.settings(), "traffic.peak_rps"_key))
    return {typed_text(pool) + ", not from a log", stated_source(pool, "traffic.source"_key)};
  const bool is_doubted = std::ranges::any_of(plan.findings, [&](const Finding& one) {
    return one.pool == pool.resolved.name && one.key == "traffic.from"_key && one.severity != Severity::kNote;
  });
  const Resolved& base = pool.resolved.base;
  Strings parts = {fmt::format("observed over {} {}", show::duration(log->span_seconds),
                               log->dated ? "to " + log->last_day()->text() : "without dates")};
  if (base.stated_as_of) parts.emplace_back("which replaces an earlier as_of");
  if (show::number(base.grown_by, 3) != "1")
    parts.push_back(fmt::format("grown × {} since", show::number(base.grown_by, 3)));
  if (base.recent_peak_date) parts.push_back("raised to the recent peak of " + base.recent_peak_date->text());
  if (const double scale = pool.inputs().traffic.scale; scale != 1) parts.push_back("scaled × " + show::number(scale));
  if (is_doubted) parts.emplace_back("with warnings");
  const std::string beside = text_of(pool.settings(), "traffic.source"_key);
  return {join(parts, ", "),
          listed_first(list_of(pool.settings(), "traffic.from"_key), 2) + (beside.empty() ? "" : "; " + beside)};
}

Ground capacity_ground(const PlanResult& /*plan*/, const PoolResult& pool) {
  if (!pool.grade) return {"unknown", listed_first(list_of(pool.settings(), "capacity.from"_key), 2)};
  const Curve* curve = curve_in_use(pool.resolved.base);
  if (curve == nullptr) {
    return {pool.grade == Grade::kEstimated ? fmt::format("{}, {}", grade_text(pool), typed_text(pool))
                                            : typed_text(pool) + ", not read from a benchmark",
            stated_source(pool, "capacity.source"_key)};
  }
  const bool is_dated = curve->record && !curve->record->measured_on.empty();
  return {grade_text(pool) + (is_dated ? " on " + clipped(curve->record->measured_on, 10) : ", undated"),
          listed_first(list_of(pool.settings(), "capacity.from"_key), 2)};
}

Ground price_ground(const PlanResult& /*plan*/, const PoolResult& pool) {
  const Prices& prices = pool.inputs().cost;
  if (!prices.hourly()) return {fmt::format("unknown without {}", "cost.gpu_hour"_key)};
  const std::string key = prices.gpu_hour ? "cost.gpu_hour"_key : "cost.purchase.per_gpu"_key;
  const Setting& stated = pool.settings().at(key);
  const auto money = [&](Maybe amount) { return show::money(amount, prices.currency); };
  const Maybe value = std::get<double>(stated.value);
  return {fmt::format("{} a GPU{}{}{}, {}", money(value), prices.gpu_hour ? "-hour" : "",
                      pool.inputs().fleet.has_own_terms() ? " for what is ordered" : "",
                      stated.has_range() ? fmt::format(" ({} to {})", money(either(stated.low, value)),
                                                       money(either(stated.high, value)))
                                         : "",
                      typed_text(pool)),
          stated_source(pool, key)};
}

using GroundOf = Ground (*)(const PlanResult&, const PoolResult&);

/// Pools with the same ground share a mention. The more there are, the less is said of their sources.
std::string grounds_text(const PlanResult& plan, GroundOf ground_of) {
  constexpr size_t kLongestText = 330;
  const std::vector<const PoolResult*> pools = pools_on_page_one(plan);
  for (const size_t longest_source : {90, 40, 0}) {
    Strings grounds;
    bool is_one_source = true;
    std::map<std::string, Strings> names;
    for (const PoolResult* pool : pools) {
      const std::string ground = ground_of(plan, *pool).text(longest_source);
      is_one_source = is_one_source && ground_of(plan, *pool).source == ground_of(plan, *pools[0]).source;
      if (names[ground].empty()) grounds.push_back(ground);
      names[ground].push_back(short_name(pool->resolved.name));
    }
    if (grounds.size() == 1) return ground_of(plan, *pools[0]).sentences(is_one_source ? longest_source : 0);
    for (std::string& ground : grounds) ground = fmt::format("for {}, {}", listed(names[ground]), ground);
    if (std::string text = join(grounds, "; "); text.size() <= kLongestText) return text;
  }
  return fmt::format("for {}, {}. The other pools differ, and the workings have each",
                     short_name(pools[0]->resolved.name), ground_of(plan, *pools[0]).text(40));
}

/// The findings that would withhold the order if the plan did not accept them.
Text accepted_text(const PlanResult& plan) {
  std::map<std::string, std::string> reasons;
  for (const PoolResult& pool : plan.pools) {
    for (const auto& [code, unused] : map_of(pool.settings(), "accept"_key)) {
      if (std::ranges::count(plan.findings, code, &Finding::code) > 0)
        reasons.try_emplace(code, text_of(pool.settings(), "accept."_key + code));
    }
  }
  Strings parts;
  for (const auto& [code, reason] : reasons) parts.push_back(fmt::format("{} ({})", code, clipped(reason, 60)));
  return parts.empty() ? Text() : say("**Accepted as intended**: {}.", listed(parts));
}

Text lengths_assumption(const PlanResult& plan) {
  const Finding* unknown = find_finding(plan.findings, FindingCode::kLengthsUnknown);
  if (unknown == nullptr) return {};
  return say(
      "**The lengths of the requests are unknown**{}, and the size holds only if they are no longer than the "
      "benchmark's.",
      plan.pools.size() > 1 ? " in " + short_name(unknown->pool) : "");
}

Text router_assumption(const PlanResult& plan) {
  for (const PoolResult& pool : plan.pools) {
    const Curve* curve = curve_in_use(pool.resolved.base);
    if (curve != nullptr && curve->record && !curve->record->own_router) return router_text(*curve->record);
  }
  return {};
}

}  // namespace

Text obstacle_text(const PlanResult& plan) {
  const Finding* first = find_withholding(plan.findings);
  if (first == nullptr) return {};
  const bool names_pool = plan.pools.size() > 1 && !first->pool.empty();
  Text text = say("**Not ready to sign.** First settle this{}:", names_pool ? " in " + short_name(first->pool) : "");
  text += obstacle_phrase(*first);
  const bool needs_measuring = first->is(FindingCode::kMixMismatch) || first->is(FindingCode::kClosedLoop) ||
                               first->is(FindingCode::kFixedLengths);
  return needs_measuring ? text += say("The command is `{}`.", measure_command_text(first->pool)) : text;
}

void grounds(Document& document, const PlanResult& plan) {
  std::string peak;
  std::string rate;
  if (const PoolResult& pool = plan.pools[0]; plan.pools.size() == 1) {
    const Inputs& in = pool.inputs();
    peak = fmt::format("a peak of {} requests/s, ", show::number(pool.result.demand.peak_rps));
    const std::string limits = in.slo.has_limit() ? fmt::format(" ({})", slo_text(in.slo)) : "";
    if (const Maybe rps = over(pool.result.capacity.derated_rps, 1 - in.factors.kv_overhead))
      rate = fmt::format("{} requests/s a replica{}, ", show::number(rps),
                         in.capacity.basis == Basis::kSlo ? " at the SLO" + limits : " as raw throughput");
  }
  document.heading("What it rests on");
  List list{{say("**Demand**: {}{}.", peak, grounds_text(plan, demand_ground)) += lengths_assumption(plan),
             say("**Capacity**: {}{}.", rate, grounds_text(plan, capacity_ground)) += router_assumption(plan),
             say("**Price**: {}.", grounds_text(plan, price_ground))}};
  if (const Text accepted = accepted_text(plan); !accepted.empty()) list.items.push_back(accepted);
  document.add(std::move(list));
}

}  // namespace capplan::section
