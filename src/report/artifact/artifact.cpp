// Every field of a plan's JSON, once: how it is written, its type, and where it is read back to.
#include "report/artifact/artifact.h"

#include "capplan/diff/causes.h"

#include <span>

#include "capplan/analysis/snapshot.h"
#include "capplan/model/shape_json.h"
#include "capplan/report/reports.h"

namespace capplan {
namespace artifact {
namespace {

using record::NotRead;
using record::nullable;
using record::Record;

// A getter for a path of members, such as GET(result.kv).
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a path of members
#define GET(path) [](const auto& from) -> decltype(auto) { return (from.path); }
// The same through a part that may be missing, which gives nothing.
// NOLINTNEXTLINE(bugprone-macro-parentheses): as above
#define GET_IF(part, path) [](const auto& from) { return from.part ? std::optional(from.part->path) : std::nullopt; }

constexpr std::identity kItself;

Json setting_json(const Setting& setting) {
  Json json = {
      {"value", json_of(setting.value)}, {"origin", setting.from.origin}, {"reason", text_or_null(setting.reason)}};
  if (setting.low) json["low"] = *setting.low;
  if (setting.high) json["high"] = *setting.high;
  return json;
}

/// By key. A variant's null removes the key.
Json settings_schema() {
  Json setting = nullable("object");
  setting["required"] = {"value", "origin", "reason"};
  setting["properties"] = {{"value", true},
                           {"origin", nullable("string")},
                           {"reason", nullable("string")},
                           {"low", nullable("number")},
                           {"high", nullable("number")}};
  return {{"type", "object"}, {"additionalProperties", setting}};
}

Record<EvidenceDigest, SavedEvidence> evidence_record() {
  Json shape = shape_schema();
  shape.update(nullable("object"));
  Record<EvidenceDigest, SavedEvidence> fields;
  fields.add("series_digest", &EvidenceDigest::series).into(&SavedEvidence::series);
  fields.add("coarse", &EvidenceDigest::coarse).into(&SavedEvidence::coarse);
  fields.add_exact("mean_output_times_context", &EvidenceDigest::mean_output_times_context)
      .into(&SavedEvidence::mean_output_times_context);
  fields.add_exact("dispersion", &EvidenceDigest::dispersion).into(&SavedEvidence::dispersion);
  fields.add("sweep_digest", &EvidenceDigest::sweep).into(&SavedEvidence::sweep);
  fields
      .add_json("model", shape,
                [](const EvidenceDigest& digest) { return digest.shape ? saved_json(*digest.shape) : Json(); })
      .into(&SavedEvidence::model);
  const auto joint_loads = [](const EvidenceDigest& digest) {
    Json all = Json::object();
    for (const auto& [pool, loads] : digest.joint_loads)
      all[pool] = json_list(loads, [](const JointLoad& load) { return Json::array({load.own, load.other}); });
    return all;
  };
  fields.add_json("joint_loads", {{"type", "object"}, {"additionalProperties", true}}, joint_loads)
      .into(&SavedEvidence::joint_loads)
      .added_later(Json::object());
  const auto windows = [](RelativeWindows EvidenceDigest::* member) {
    return [member](const EvidenceDigest& digest) {
      return json_list(digest.*member,
                       [](const RelativeWindow& one) { return Json::array({one.requests, one.prompt, one.output}); });
    };
  };
  const Json windows_schema = {{"type", "array"}, {"items", {{"type", "array"}, {"items", nullable("number")}}}};
  fields.add_json("windows", windows_schema, windows(&EvidenceDigest::windows))
      .into(&SavedEvidence::windows)
      .added_later(Json::array());
  fields.add_json("replayed_windows", windows_schema, windows(&EvidenceDigest::replayed_windows))
      .into(&SavedEvidence::replayed_windows)
      .added_later(Json::array());
  return fields;
}

/// A scenario or an option beside its pool.
struct Overlay {
  const Resolved* base;
  const Variant* variant;
};

Record<PoolResult, SavedPool> overlays_record() {
  const auto evidence = evidence_record();
  const auto changes = [](const Overlay& overlay) {
    Json all = Json::object();
    for (const auto& [key, setting] : changes_of(*overlay.base, overlay.variant->resolved))
      all[key] = setting == nullptr ? Json() : setting_json(*setting);
    return all;
  };
  const auto own_evidence = [evidence](const Overlay& overlay) {
    const EvidenceDigest& own = overlay.variant->resolved.digest;
    return evidence.write(own) == evidence.write(overlay.base->digest) ? nullptr : &own;
  };
  Record<Overlay, SavedVariant> one;
  one.add("name", GET(variant->name)).into(&SavedVariant::name);
  one.add_json("changes", settings_schema(), changes).into(&SavedVariant::changes);
  one.object_or_null("evidence", own_evidence, evidence, &SavedVariant::evidence);

  const auto overlays_of = [](std::vector<Variant> ResolvedPool::* variants) {
    return [variants](const PoolResult& pool) {
      std::vector<Overlay> all;
      for (const Variant& variant : pool.resolved.*variants) all.push_back({&pool.resolved.base, &variant});
      return all;
    };
  };
  Record<PoolResult, SavedPool> fields;
  fields.list("scenarios", overlays_of(&ResolvedPool::scenarios), one, &SavedPool::scenarios);
  fields.list("options", overlays_of(&ResolvedPool::options), one, &SavedPool::options);
  return fields;
}

Record<Demand> demand_record() {
  Record<Demand> fields;
  fields.add("peak_rps", &Demand::peak_rps);
  fields.add("mean_rps", &Demand::mean_rps);
  fields.add("mean_prompt_tokens", GET(mix.prompt));
  fields.add("mean_output_tokens", GET(mix.output));
  fields.add("prefix_cache_hit", GET(mix.cache_hit));
  fields.add("prompt_tps", &Demand::prompt_tps);
  fields.add("uncached_prompt_tps", &Demand::uncached_prompt_tps);
  fields.add("output_tps", &Demand::output_tps);
  fields.add("total_tps", &Demand::total_tps);
  return fields;
}

std::string_view bound_by(const PoolResult& pool) {
  if (!pool.result.replica_rate) return "";
  if (pool.result.window ? pool.result.window->kv_bound : pool.result.kv_bound) return "kv";
  return pool.inputs().capacity.basis == Basis::kSlo ? "slo" : "throughput";
}

Record<PoolResult, SavedPool> capacity_record() {
  Record<PoolResult, SavedPool> fields;
  fields.add("measured_rps", GET(result.capacity.measured_rps));
  fields.add("grade", [](const PoolResult& pool) { return pool.grade ? name_of(*pool.grade) : ""; }).added_later();
  fields.add("prompt_tps", GET(explanation.capacity_prompt_tps));
  fields.add("output_tps", GET(explanation.capacity_output_tps));
  fields.add("prefill_share", GET(result.capacity.prefill_share));
  fields.add("is_estimate", GET(result.capacity.is_estimate()));
  fields.add("from_closed_loops", [](const PoolResult& pool) { return rests_on_closed_loops(pool.resolved.base); })
      .into(&SavedPool::from_closed_loops)
      .added_later(false);
  fields.add("may_be_lower", GET(result.capacity.is_upper_bound())).added_later();
  fields.add("derated_rps", GET(result.capacity.derated_rps));
  fields.add("derated_rps_low", GET(result.capacity.least_rps));
  fields.add("derated_rps_high", GET(result.capacity.most_rps));
  fields.add("heaviest_window_factor", GET_IF(result.window, factor)).added_later();
  fields.add("effective_rps", GET_IF(result.replica_rate, effective_rps()));
  fields.add("bound_by", bound_by);
  return fields;
}

Record<KvCheck> kv_record() {
  Record<KvCheck> fields;
  fields.add("pool_tokens", GET(pool.tokens));
  fields.add("pool_is_estimate",
             [](const KvCheck& kv) { return kv.pool.tokens ? std::optional(!kv.pool.measured) : std::nullopt; });
  fields.add("weight_bytes_per_gpu", GET(pool.weight_bytes));
  fields.add("pool_bytes_per_gpu", GET(pool.pool_bytes));
  fields.add("sequences", &KvCheck::sequences);
  fields.add("tokens_in_flight", &KvCheck::tokens_in_flight);
  fields.add("share", &KvCheck::share);
  fields.add("share_by_request", &KvCheck::share_by_request);
  fields.add("limit_rps", &KvCheck::limit_rps);
  fields.add("fits", &KvCheck::fits);
  return fields;
}

Record<PoolResult, SavedPool> sizing_record() {
  Record<Sizing, SavedPool> counts;
  counts.add("base", &Sizing::base);
  counts.add("after_failure", &Sizing::after_failure);
  counts.add("margin", GET(margin.total()));
  counts.add("horizon_rps", &Sizing::horizon_rps);
  counts.add("minimum_replicas", &Sizing::minimum);
  counts.add("replicas", &Sizing::replicas).into(&SavedPool::replicas);
  counts.add("gpus", &Sizing::gpus).into(&SavedPool::gpus);
  counts.add("stranded_gpus", &Sizing::stranded_gpus);
  Record<PoolResult, SavedPool> fields;
  fields.merge(GET(result.sizing), counts);
  fields.add("failover_replicas", GET(result.failover_replicas())).added_later();
  fields.add("per_zone", [](const PoolResult& pool) {
    const auto& sizing = pool.result.sizing;
    return sizing ? std::optional(spread_over_zones(pool.inputs().factors, sizing->replicas)) : std::nullopt;
  });
  return fields;
}

Record<PoolingRow> pooling_record() {
  Record<PoolingRow> fields;
  fields.add("load", &PoolingRow::load);
  fields.add_exact("servers", &PoolingRow::servers);
  fields.add("utilization", &PoolingRow::utilization);
  return fields;
}

template <typename Target>
Record<UnitCosts, Target> unit_costs_record() {
  Record<UnitCosts, Target> fields;
  fields.add("per_hour", &UnitCosts::per_hour);
  fields.add("per_day", &UnitCosts::per_day);
  fields.add("per_month", &UnitCosts::per_month);
  if constexpr (std::is_same_v<Target, SavedPool>) fields.into(&SavedPool::cost_per_month);
  fields.add("per_1k_good_requests", &UnitCosts::per_1k_good_requests);
  fields.add("per_1m_output_tokens", &UnitCosts::per_1m_output_tokens);
  fields.add("per_1m_prompt_tokens", &UnitCosts::per_1m_prompt_tokens);
  return fields;
}

Record<Result, SavedPool> cost_record() {
  Record<Result, SavedPool> fields;
  fields.merge(GET(cost.loaded), unit_costs_record<SavedPool>());
  fields.add("good_rps", GET(cost.good_rps));
  fields.add("gpu_hours_per_1k_good_requests", GET(cost.gpu_hours_per_1k_good_requests));
  fields.add("average_utilization", &Result::average_utilization);
  fields.object("gpu_only", GET(cost.gpu_only), unit_costs_record<NotRead>());
  return fields;
}

/// A pool's orders to sign as one.
struct OrderSummary {
  Runway runway;
  OrderSum sum;
  MaybeDate arrives;
  MaybeDate bridges_until;  ///< where all of them are bridges, the end of the last
  Count replicas_on_free_gpus = 0;
};

std::optional<OrderSummary> summarize_orders(const PoolResult& pool) {
  if (!pool.result.order) return std::nullopt;
  const OrderPlan& plan = *pool.result.order;
  OrderSummary summary{plan.runway, plan.to_sign(), arrival_if_placed_today(pool.inputs(), plan.to_sign())};
  summary.replicas_on_free_gpus = plan.replicas_on_free_gpus;
  if (plan.lasting_to_sign().replicas > 0) return summary;
  for (const Order& bridge : plan.orders_to_sign())
    summary.bridges_until = std::max(summary.bridges_until, bridge.bridges_until);
  return summary;
}

Record<OrderSummary, SavedPool> order_record() {
  Record<OrderSummary, SavedPool> fields;
  fields.add("months_left", GET(runway.months_left));
  fields.add("runs_out", GET(runway.runs_out)).into(&SavedPool::runs_out);
  fields.add("order_by", GET(runway.order_by)).into(&SavedPool::order_by);
  fields.add("replicas_to_order", GET(sum.replicas));
  fields.add("gpus_to_order", GET(sum.gpus));
  fields.add("arrives", &OrderSummary::arrives);
  fields.add("commitment", GET(sum.commitment));
  fields.add("bridges_until", &OrderSummary::bridges_until).added_later();
  fields.add("replicas_on_free_gpus", &OrderSummary::replicas_on_free_gpus).added_later();
  return fields;
}

Record<SensitivityRow> sensitivity_record() {
  Record<SensitivityRow> fields;
  fields.add("id", &SensitivityRow::id);
  fields.add("kind", [](const SensitivityRow& row) { return row.is_scenario() ? "scenario" : "built-in"; });
  fields.add("replicas", GET(result.replicas()));
  fields.add("replicas_low", GET(low.replicas()));
  fields.add("gpus", GET(result.gpus()));
  fields.add("cost_per_month", GET(result.cost.loaded.per_month));
  fields.add("months_left", GET(runway.months_left));
  fields.add("replicas_to_order", GET_IF(result.order, to_sign().replicas)).added_later();
  fields.add("spend", &SensitivityRow::spend).added_later();
  return fields;
}

Record<Trigger> trigger_record() {
  Record<Trigger> fields;
  fields.add("key", &Trigger::key);
  fields.add("above", &Trigger::above);
  fields.add("below", &Trigger::below);
  fields.add("above_in_service", &Trigger::above_in_service).added_later();
  fields.add("below_in_service", &Trigger::below_in_service).added_later();
  return fields;
}

Record<Offer> offer_record() {
  Record<Offer> fields;
  fields.add("replicas_to_order", &Offer::replicas).added_later();
  fields.add("gpus_to_order", &Offer::gpus).added_later();
  fields.add("arrives", &Offer::arrives).added_later();
  fields.add("commitment", &Offer::commitment).added_later();
  fields.add("committed_past_period", &Offer::committed_past_period).added_later();
  fields.add("spend", &Offer::spend).added_later();
  fields.add("spend_per_1k_good_requests", &Offer::per_1k_good_requests).added_later();
  fields.add("cash", &Offer::cash).added_later();
  fields.add("days_short", &Offer::days_short).added_later();
  fields.add("break_even_months", &Offer::break_even_months).added_later();
  return fields;
}

Record<PlanOffer> plan_offer_record() {
  Record<PlanOffer> fields;
  fields.add("name", &PlanOffer::name);
  fields.add("rank", &PlanOffer::rank);
  fields.add("ruled_out", &PlanOffer::ruled_out);
  fields.merge(&PlanOffer::offer, offer_record());
  return fields;
}

Record<SpendMonth> spend_month_record() {
  Record<SpendMonth> fields;
  fields.add("starts", &SpendMonth::starts);
  fields.add("gpus", GET(gpus));
  fields.add("cost", GET(cost));
  fields.add("cash", GET(cash));
  return fields;
}

Record<ApiSpend> api_record() {
  Record<ApiSpend> fields;
  fields.add("name", &ApiSpend::name);
  fields.add("cost_per_month", &ApiSpend::cost_per_month);
  fields.add("spend", &ApiSpend::spend);
  fields.add("spend_in_place_of_orders", &ApiSpend::spend_in_place_of_orders);
  fields.add("break_even_mean_rps", &ApiSpend::break_even_mean_rps);
  return fields;
}

Record<PoolResult, SavedPool> money_record() {
  const auto of_spend = [](auto get) {
    return
        [get](const PoolResult& pool) { return pool.schedule ? std::invoke(get, pool.schedule->spend) : std::nullopt; };
  };
  const auto months = [](const PoolResult& pool) {
    return pool.schedule ? std::span(pool.schedule->spend.months) : std::span<const SpendMonth>();
  };
  const auto shortfalls = [](const PoolResult& pool) {
    return pool.schedule ? std::span(pool.schedule->shortfalls) : std::span<const Shortfall>();
  };
  Record<Shortfall> shortfall;
  shortfall.add("first", &Shortfall::first);
  shortfall.add("last", &Shortfall::last);

  // Amounts that a diff reads back keep their cents.
  Record<PoolResult, SavedPool> fields;
  fields.add_exact("bill_per_month", [](const PoolResult& pool) { return in_cents(pool.result.bill_per_month); })
      .into(&SavedPool::bill_per_month)
      .added_later();
  fields.add_exact("spend", [](const PoolResult& pool) { return in_cents(pool.spend()); })
      .into(&SavedPool::spend)
      .added_later();
  fields.add_exact("commitment", [](const PoolResult& pool) { return in_cents(pool.commitment()); })
      .into(&SavedPool::commitment)
      .added_later();
  fields
      .add_exact("next_commitment", [](const PoolResult& pool) { return in_cents(Payments::of(pool).next_commitment); })
      .into(&SavedPool::next_commitment)
      .added_later();
  fields.add("cash", of_spend(&Spend::cash)).added_later();
  fields.add("spend_per_1k_good_requests", of_spend(&Spend::per_1k_good_requests)).added_later();
  fields.list("spend_by_month", months, spend_month_record()).added_later(Json::array());
  fields.list("api", GET(apis), api_record()).added_later(Json::array());
  fields.list("shortfalls", shortfalls, shortfall).added_later(Json::array());
  return fields;
}

Record<Candidate> option_record() {
  Record<Candidate> fields;
  fields.add("name", &Candidate::name);
  fields.add("rank", &Candidate::rank);
  fields.add("replicas", GET(result.replicas()));
  fields.add("gpus", GET(result.gpus()));
  fields.add("cost_per_hour", GET(result.cost.loaded.per_hour));
  fields.add("cost_per_1k_good_requests", GET(result.cost.loaded.per_1k_good_requests));
  fields.add("ruled_out", &Candidate::ruled_out);
  fields.merge(&Candidate::offer, offer_record());
  return fields;
}

Record<Risk> risk_record() {
  const std::array<std::string, 3> levels = {"p50", "p90", "p99"};
  Record<Risk> fields;
  fields.add("chance_holds", &Risk::chance_holds);
  for (const auto& [prefix, member] :
       {std::pair("replicas_", &Assurance::replicas), std::pair("cost_per_month_", &Assurance::cost_per_month)}) {
    for (size_t i = 0; i < levels.size(); ++i)
      fields.add(prefix + levels.at(i), [i, which = member](const Risk& risk) { return risk.levels.at(i).*which; });
  }
  for (size_t i = 0; i < levels.size(); ++i) {
    fields
        .add("replicas_to_order_" + levels.at(i), [i](const Risk& risk) { return risk.levels.at(i).replicas_to_order; })
        .added_later();
  }
  fields.add("narrow_first",
             [](const Risk& risk) { return exceeds(risk.swings[0].ratio, 1) ? risk.swings[0].key : ""; });
  return fields;
}

Record<ScheduleDay> month_record() {
  Record<ScheduleDay> fields;
  fields.add("date", &ScheduleDay::date);
  fields.add("demand_rps", &ScheduleDay::demand_rps);
  fields.add_exact("needed", &ScheduleDay::needed);
  fields.add_exact("in_service", &ScheduleDay::in_service);
  fields.add_exact("arriving", &ScheduleDay::arriving);
  fields.add_exact("leaving", &ScheduleDay::leaving).added_later();
  fields.add("carries_rps", &ScheduleDay::carries_rps).added_later();
  return fields;
}

Record<Outcome, SavedReplay> outcome_record(const std::string& prefix) {
  Record<Outcome, SavedReplay> fields;
  fields.add(prefix + "minutes_over", &Outcome::minutes_over);
  if (prefix.empty()) fields.into(&SavedReplay::minutes_over);
  fields.add(prefix + "requests_over", &Outcome::requests_over);
  fields.add(prefix + "worst_minutes", &Outcome::worst_minutes);
  fields.add(prefix + "gpu_hours", &Outcome::gpu_hours);
  fields.add(prefix + "cost", &Outcome::cost);
  return fields;
}

Record<ReplayedFleet, SavedReplay> replay_record() {
  Record<ReplayedFleet, SavedReplay> fields;
  fields.add("id", &ReplayedFleet::id).into(&SavedReplay::id);
  fields.merge(&ReplayedFleet::today, outcome_record(""));
  fields.merge(&ReplayedFleet::at_horizon, outcome_record("horizon_"));
  return fields;
}

Record<PoolResult> autoscaling_record() {
  Record<Replay> recommended;
  recommended.add_exact("warm_replicas", GET(advice.warm_replicas));
  recommended.add("safe_watermark", GET(advice.safe_watermark));
  recommended.add("scale_out_at", GET(advice.policy.settings.scale_out_at));
  recommended.add("scale_in_at", GET(advice.policy.settings.scale_in_at));
  recommended.add("headroom_rps", GET(advice.policy.headroom_rps));
  recommended.add("floors", GET(advice.policy.floors));
  recommended.add("held_out_minutes_over", GET_IF(held_out, minutes_over));
  Record<Purchase> purchase;
  purchase.add_exact("committed", &Purchase::committed);
  purchase.add_exact("most_on_demand", &Purchase::most_on_demand);
  purchase.add_exact("redundant", &Purchase::redundant);
  purchase.add("cost_per_month", &Purchase::total);
  purchase.add("all_committed_per_month", &Purchase::all_committed).added_later();

  Record<PoolResult> fields;
  fields.add("scale_out_rps", GET_IF(watermarks, scale_out_rps));
  fields.add("scale_in_rps", GET_IF(watermarks, scale_in_rps));
  fields.add("idle_gpu_hours", GET_IF(replay, idle_gpu_hours));
  fields.object_or_null("recommended", &PoolResult::replay, recommended);
  fields.object_or_null(
      "purchase", [](const PoolResult& pool) { return pool.replay ? pool.replay->purchase : std::nullopt; }, purchase);
  return fields;
}

Record<Admission> admission_record() {
  Record<TenantLimit> tenant;
  tenant.add_json("name", nullable("string"), GET(name));
  tenant.add("limit_rps", &TenantLimit::limit_rps);
  tenant.add("requests_refused", &TenantLimit::requests_refused);
  tenant.add("limit_tps", &TenantLimit::limit_tps);
  tenant.add("tokens_refused", &TenantLimit::tokens_refused);
  Record<Admission> fields;
  fields.add("longest_request_tokens", &Admission::longest_request);
  fields.add("fill_a_replica", &Admission::fill_a_replica);
  fields.add("share_refused", &Admission::longer_in_log);
  fields.list("tenants", &Admission::tenants, tenant);
  return fields;
}

Record<PoolResult, SavedPool> pool_record() {
  const auto inputs = [](const PoolResult& pool) {
    Json all = Json::object();
    for (const std::string& key : ordered_keys(pool.settings())) all[key] = setting_json(pool.settings().at(key));
    return all;
  };
  const auto months = [](const PoolResult& pool) {
    return pool.schedule && pool.schedule->moves ? std::span(pool.schedule->months) : std::span<const ScheduleDay>();
  };
  const auto replayed = [](const PoolResult& pool) {
    return pool.replay ? std::span(pool.replay->fleets) : std::span<const ReplayedFleet>();
  };
  Record<PoolResult, SavedPool> fields;
  fields.add("name", GET(resolved.name)).into(&SavedPool::name);
  fields.add_json("inputs", settings_schema(), inputs).into(&SavedPool::inputs);
  fields.object_or_null("evidence", GET(resolved.base.digest), evidence_record(), &SavedPool::evidence);
  fields.object("overlays", kItself, overlays_record());
  fields.object("demand", GET(result.demand), demand_record());
  fields.object("capacity", kItself, capacity_record());
  fields.object("kv", GET(result.kv), kv_record());
  fields.object("sizing", kItself, sizing_record());
  fields.list("pooling", GET(explanation.pooling), pooling_record());
  fields.object("cost", GET(result), cost_record());
  fields.object("order", summarize_orders, order_record());
  fields.merge(kItself, money_record());
  fields.list("sensitivity", &PoolResult::sensitivity, sensitivity_record());
  fields.list("triggers", &PoolResult::triggers, trigger_record());
  fields.list("options", GET(options.candidates), option_record());
  fields.add("break_even_gpu_hour", GET(options.break_even_gpu_hour));
  fields.object("risk", &PoolResult::risk, risk_record());
  fields.list("schedule", months, month_record());
  fields.list("replay", replayed, replay_record(), &SavedPool::replay);
  fields.object("autoscaling", kItself, autoscaling_record());
  fields.object("admission", &PoolResult::admission, admission_record());
  return fields;
}

Record<Totals, SavedPlan> sums_record() {
  Record<Totals, SavedPlan> fields;
  fields.add("replicas", &Totals::replicas);
  fields.add("gpus", &Totals::gpus).into(&SavedPlan::gpus);
  fields.add("cost_per_hour", &Totals::cost_per_hour);
  fields.add("cost_per_month", &Totals::cost_per_month);
  fields.add("cost_per_1k_good_requests", &Totals::cost_per_1k_good_requests);
  fields.add("gpus_to_order", &Totals::gpus_to_order);
  fields.add("commitment", &Totals::commitment).added_later();
  fields.add("bill_per_month", &Totals::bill_per_month).added_later();
  fields.add("spend", &Totals::spend).added_later();
  fields.add("cash", &Totals::cash).added_later();
  fields.add("spend_per_1k_good_requests", &Totals::spend_per_1k_good_requests).added_later();
  return fields;
}

Record<PlanResult, SavedPlan> totals_record() {
  Record<PlanResult, SavedPlan> fields;
  fields.merge(&PlanResult::totals, sums_record());
  fields.add_exact("max_per_month", GET(plan.max_per_month)).into(&SavedPlan::max_per_month).added_later();
  fields.list("spend_by_month", &PlanResult::spend_by_month, spend_month_record()).added_later(Json::array());
  fields.list("api", &PlanResult::apis, api_record()).added_later(Json::array());
  fields.list("options", &PlanResult::offers, plan_offer_record()).added_later(Json::array());
  return fields;
}

Record<std::pair<const std::string, Totals>> gpu_type_record() {
  Record<std::pair<const std::string, Totals>> fields;
  fields.add("name", GET(first));
  fields.add("gpus", GET(second.gpus));
  fields.add("gpus_to_order", GET(second.gpus_to_order));
  fields.add("cost_per_month", GET(second.cost_per_month));
  return fields;
}

Record<PoolOrder> pool_order_record() {
  Record<PoolOrder> fields;
  fields.add("pool", &PoolOrder::pool);
  fields.add("gpu", &PoolOrder::gpu);
  fields.add("order_by", GET(place_by));
  fields.add("arrives", [](const PoolOrder& order) { return order.has_lead_time ? order.arrives : std::nullopt; });
  fields.add("late", GET(late));
  fields.add("projected", [](const PoolOrder& order) { return !order.to_sign; });
  fields.add_exact("replicas", GET(replicas));
  fields.add_exact("gpus", GET(gpus));
  fields.add("added_per_month", GET(added_per_month));
  fields.add("commitment", GET(commitment));
  fields.add("bridges_until", GET(bridges_until)).added_later();
  fields.add("to_sign", GET(to_sign)).added_later();
  return fields;
}

Record<PlanResult, SavedPlan> plan_record() {
  Record<PlanResult, SavedPlan> fields;
  fields.add_json("kind", {{"const", "plan"}}, [](const PlanResult& /*plan*/) { return "plan"; });
  fields
      .add_json("format_version", {{"type", "string"}, {"pattern", "^1\\."}},
                [](const PlanResult& /*plan*/) { return kJsonFormatVersion; })
      .into(&SavedPlan::version);
  fields.add_json("name", nullable("string"), GET(plan.name)).into(&SavedPlan::name);
  fields.add("as_of", GET(plan.as_of)).into(&SavedPlan::as_of);
  fields.add("review", GET(plan.review)).into(&SavedPlan::review);
  fields.add("currency", GET(plan.currency)).into(&SavedPlan::currency);
  fields.add("provisional", &PlanResult::is_provisional).added_later();
  fields.object("totals", kItself, totals_record());
  fields.list("gpu_types", &PlanResult::by_gpu, gpu_type_record());
  fields.list("orders", &PlanResult::orders, pool_order_record());
  fields.list("pools", &PlanResult::pools, pool_record(), &SavedPlan::pools);
  fields.list("findings", &PlanResult::findings, finding_record(), &SavedPlan::findings);
  return fields;
}

#undef GET
#undef GET_IF

}  // namespace

const Record<PlanResult, SavedPlan>& description() {
  static const Record<PlanResult, SavedPlan> fields = plan_record();
  return fields;
}

}  // namespace artifact

std::string artifact_schema() {
  return schema_text("capplan artifact", record::schema_of_all(artifact::description().nodes()));
}

}  // namespace capplan
