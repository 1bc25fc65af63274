#include "capplan/analysis/snapshot.h"
#include "capplan/evidence/stored.h"
#include "report/json_parts.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// A member of a part that may be missing.
template <typename Part, typename Member>
Json member_of(const std::optional<Part>& part, Member Part::* member) {
  if constexpr (std::is_same_v<Member, MaybeDate>) {
    return part ? json_of((*part).*member) : Json();
  } else {
    return part ? figure((*part).*member) : Json();
  }
}

Json setting_json(const Setting& setting) {
  Json json = {
      {"value", json_of(setting.value)}, {"origin", setting.from.origin}, {"reason", text_or_null(setting.reason)}};
  if (setting.low) json["low"] = *setting.low;
  if (setting.high) json["high"] = *setting.high;
  return json;
}

Json evidence_json(const EvidenceDigest& digest) {
  return {{"series_digest", text_or_null(digest.series)},
          {"coarse", digest.coarse},
          {"mean_output_times_context", exactly(digest.mean_output_times_context)},
          {"dispersion", exactly(digest.dispersion)},
          {"sweep_digest", text_or_null(digest.sweep)},
          {"model", digest.shape ? stored(*digest.shape) : Json()}};
}

Json overlays_json(const Resolved& base, const std::vector<Variant>& variants) {
  return json_list(variants, [&](const Variant& variant) {
    Json changes = Json::object();
    for (const auto& [key, setting] : changes_of(base, variant.resolved))
      changes[key] = setting == nullptr ? Json() : setting_json(*setting);
    const Json evidence = evidence_json(variant.resolved.digest);
    return Json{{"name", variant.name},
                {"changes", changes},
                {"evidence", evidence == evidence_json(base.digest) ? Json() : evidence}};
  });
}

Json demand_json(const Demand& demand) {
  return {{"peak_rps", figure(demand.peak_rps)},
          {"mean_rps", figure(demand.mean_rps)},
          {"mean_prompt_tokens", figure(demand.mix.prompt)},
          {"mean_output_tokens", figure(demand.mix.output)},
          {"prefix_cache_hit", figure(demand.mix.cache_hit)},
          {"prompt_tps", figure(demand.prompt_tps())},
          {"uncached_prompt_tps", figure(demand.uncached_prompt_tps())},
          {"output_tps", figure(demand.output_tps())},
          {"total_tps", figure(demand.total_tps())}};
}

Json capacity_json(const PoolResult& pool) {
  const Result& result = pool.result;
  const Capacity& capacity = result.capacity;
  const char* bound_by = result.kv_bound ? "kv" : pool.inputs().capacity.basis == Basis::kSlo ? "slo" : "throughput";
  return {{"measured_rps", figure(capacity.measured_rps)},
          {"grade", pool.grade ? Json(name_of(*pool.grade)) : Json()},
          {"prompt_tps", figure(pool.workings.capacity_prompt_tps)},
          {"output_tps", figure(pool.workings.capacity_output_tps)},
          {"prefill_share", figure(capacity.prefill_share)},
          {"is_estimate", capacity.is_estimate()},
          {"from_closed_loops", rests_on_closed_loops(pool.resolved.base)},
          {"may_be_lower", capacity.is_upper_bound()},
          {"derated_rps", figure(capacity.derated_rps)},
          {"derated_rps_low", figure(capacity.least_rps)},
          {"derated_rps_high", figure(capacity.most_rps)},
          {"effective_rps", result.serving ? figure(result.serving->effective_rps()) : Json()},
          {"bound_by", result.serving ? Json(bound_by) : Json()}};
}

Json kv_json(const KvCheck& kv) {
  return {{"pool_tokens", figure(kv.pool.tokens)},
          {"pool_is_estimate", kv.pool.tokens ? Json(!kv.pool.measured) : Json()},
          {"weight_bytes_per_gpu", figure(kv.pool.weight_bytes)},
          {"pool_bytes_per_gpu", figure(kv.pool.pool_bytes)},
          {"sequences", figure(kv.sequences)},
          {"tokens_in_flight", figure(kv.tokens_in_flight)},
          {"share", figure(kv.share)},
          {"share_by_request", figure(kv.share_by_request)},
          {"limit_rps", figure(kv.limit_rps)},
          {"fits", kv.fits ? Json(*kv.fits) : Json()}};
}

Json sizing_json(const PoolResult& pool) {
  const auto& sizing = pool.result.sizing;
  return {{"base", member_of(sizing, &Sizing::base)},
          {"after_failure", member_of(sizing, &Sizing::after_failure)},
          {"margin", sizing ? figure(sizing->margin.total()) : Json()},
          {"horizon_rps", member_of(sizing, &Sizing::horizon_rps)},
          {"minimum_replicas", member_of(sizing, &Sizing::minimum)},
          {"replicas", member_of(sizing, &Sizing::replicas)},
          {"gpus", member_of(sizing, &Sizing::gpus)},
          {"stranded_gpus", member_of(sizing, &Sizing::stranded_gpus)},
          {"per_zone", sizing ? Json(spread_over_zones(pool.inputs().factors, sizing->replicas)) : Json()}};
}

Json unit_costs_json(const UnitCosts& costs) {
  return {{"per_hour", figure(costs.per_hour)},
          {"per_day", figure(costs.per_day)},
          {"per_month", figure(costs.per_month)},
          {"per_1k_good_requests", figure(costs.per_1k_good_requests)},
          {"per_1m_output_tokens", figure(costs.per_1m_output_tokens)},
          {"per_1m_prompt_tokens", figure(costs.per_1m_prompt_tokens)}};
}

Json cost_json(const Result& result) {
  Json json = unit_costs_json(result.cost.loaded);
  json.update({{"good_rps", figure(result.cost.good_rps)},
               {"gpu_hours_per_1k_good_requests", figure(result.cost.gpu_hours_per_1k_good_requests)},
               {"average_utilization", figure(result.average_utilization)},
               {"gpu_only", unit_costs_json(result.cost.gpu_only)}});
  return json;
}

Json order_json(const std::optional<Order>& order) {
  const Runway runway = order ? order->runway : Runway();
  return {{"months_left", figure(runway.months_left)},
          {"runs_out", json_of(runway.runs_out)},
          {"order_by", json_of(runway.order_by)},
          {"replicas_to_order", member_of(order, &Order::replicas)},
          {"gpus_to_order", member_of(order, &Order::gpus)},
          {"arrives", member_of(order, &Order::arrives)},
          {"commitment", member_of(order, &Order::commitment)}};
}

Json sensitivity_json(const SensitivityRow& row) {
  return {{"id", row.id},
          {"kind", row.is_scenario() ? "scenario" : "built-in"},
          {"replicas", figure(row.result.replicas())},
          {"replicas_low", figure(row.low.replicas())},
          {"gpus", figure(row.result.gpus())},
          {"cost_per_month", figure(row.result.cost.loaded.per_month)},
          {"months_left", figure(row.runway.months_left)}};
}

Json option_json(const Candidate& one) {
  return {{"name", one.name},
          {"rank", figure(one.rank)},
          {"replicas", figure(one.result.replicas())},
          {"gpus", figure(one.result.gpus())},
          {"cost_per_hour", figure(one.result.cost.loaded.per_hour)},
          {"cost_per_1k_good_requests", figure(one.result.cost.loaded.per_1k_good_requests)},
          {"ruled_out", text_or_null(one.ruled_out)}};
}

Json risk_json(const std::optional<Risk>& risk) {
  Json json = {{"chance_holds", member_of(risk, &Risk::chance_holds)}};
  const std::array<std::string, 3> names = {"p50", "p90", "p99"};
  for (size_t i = 0; i < names.size(); ++i)
    json["replicas_" + names.at(i)] = risk ? figure(risk->levels.at(i).replicas) : Json();
  for (size_t i = 0; i < names.size(); ++i)
    json["cost_per_month_" + names.at(i)] = risk ? figure(risk->levels.at(i).cost_per_month) : Json();
  json["narrow_first"] = risk && exceeds(risk->swings[0].ratio, 1) ? Json(risk->swings[0].key) : Json();
  return json;
}

Json month_json(const ScheduleDay& month) {
  return {{"date", month.date.text()},
          {"demand_rps", figure(month.demand_rps)},
          {"needed", month.needed},
          {"in_service", month.in_service},
          {"arriving", month.arriving}};
}

Json replayed_json(const ReplayedFleet& fleet) {
  Json json = {{"id", fleet.id}};
  for (const auto& [prefix, outcome] :
       {std::pair<std::string, Outcome>("", fleet.today), {"horizon_", fleet.at_horizon}}) {
    json.update({{prefix + "minutes_over", figure(outcome.minutes_over)},
                 {prefix + "requests_over", figure(outcome.requests_over)},
                 {prefix + "worst_minutes", figure(outcome.worst_minutes)},
                 {prefix + "gpu_hours", figure(outcome.gpu_hours)},
                 {prefix + "cost", figure(outcome.cost)}});
  }
  return json;
}

Json autoscaling_json(const PoolResult& pool) {
  Json json = {{"scale_out_rps", member_of(pool.watermarks, &Watermarks::scale_out_rps)},
               {"scale_in_rps", member_of(pool.watermarks, &Watermarks::scale_in_rps)},
               {"idle_gpu_hours", member_of(pool.replay, &Replay::idle_gpu_hours)},
               {"recommended", nullptr},
               {"purchase", nullptr}};
  if (!pool.replay) return json;
  const Advice& advice = pool.replay->advice;
  json["recommended"] = {{"warm_replicas", advice.warm_replicas},
                         {"safe_watermark", figure(advice.safe_watermark)},
                         {"scale_out_at", figure(advice.policy.settings.scale_out_at)},
                         {"scale_in_at", figure(advice.policy.settings.scale_in_at)},
                         {"headroom_rps", figure(advice.policy.headroom_rps)},
                         {"floors", advice.policy.floors},
                         {"held_out_minutes_over", member_of(pool.replay->held_out, &Outcome::minutes_over)}};
  if (const auto& purchase = pool.replay->purchase) {
    json["purchase"] = {{"committed", purchase->committed},
                        {"most_on_demand", purchase->most_on_demand},
                        {"redundant", purchase->redundant},
                        {"cost_per_month", figure(purchase->total)}};
  }
  return json;
}

Json admission_json(const std::optional<Admission>& admission) {
  return {
      {"longest_request_tokens", member_of(admission, &Admission::longest_request)},
      {"fill_a_replica", member_of(admission, &Admission::fill_a_replica)},
      {"share_refused", member_of(admission, &Admission::longer_in_log)},
      {"tenants", json_list(admission ? admission->tenants : std::vector<TenantLimit>(), [](const TenantLimit& tenant) {
         return Json{{"name", tenant.name},
                     {"limit_rps", figure(tenant.limit_rps)},
                     {"requests_refused", figure(tenant.requests_refused)},
                     {"limit_tps", figure(tenant.limit_tps)},
                     {"tokens_refused", figure(tenant.tokens_refused)}};
       })}};
}

Json pool_json(const PoolResult& pool) {
  const Resolved& base = pool.resolved.base;
  Json json = {{"name", pool.resolved.name}, {"inputs", Json::object()}};
  for (const std::string& key : ordered_keys(base.settings)) json["inputs"][key] = setting_json(base.settings.at(key));
  json["evidence"] = evidence_json(base.digest);
  json["overlays"] = {{"scenarios", overlays_json(base, pool.resolved.scenarios)},
                      {"options", overlays_json(base, pool.resolved.options)}};
  json["demand"] = demand_json(pool.result.demand);
  json["capacity"] = capacity_json(pool);
  json["kv"] = kv_json(pool.result.kv);
  json["sizing"] = sizing_json(pool);
  json["pooling"] = json_list(pool.workings.pooling, [](const PoolingRow& row) {
    return Json{{"load", figure(row.load)}, {"servers", row.servers}, {"utilization", figure(row.utilization())}};
  });
  json["cost"] = cost_json(pool.result);
  json["order"] = order_json(pool.result.order);
  json["sensitivity"] = json_list(pool.sensitivity, sensitivity_json);
  json["triggers"] = json_list(pool.triggers, [](const Trigger& one) {
    return Json{{"key", one.key}, {"above", figure(one.above)}, {"below", figure(one.below)}};
  });
  json["options"] = json_list(pool.options.candidates, option_json);
  json["break_even_gpu_hour"] = figure(pool.options.break_even_gpu_hour);
  json["risk"] = risk_json(pool.risk);
  json["schedule"] = pool.schedule ? json_list(pool.schedule->months, month_json) : Json::array();
  json["replay"] = pool.replay ? json_list(pool.replay->fleets, replayed_json) : Json::array();
  json["autoscaling"] = autoscaling_json(pool);
  json["admission"] = admission_json(pool.admission);
  return json;
}

Json totals_json(const Totals& totals) {
  return {{"replicas", figure(totals.replicas)},
          {"gpus", figure(totals.gpus)},
          {"cost_per_hour", figure(totals.cost_per_hour)},
          {"cost_per_month", figure(totals.cost_per_month)},
          {"cost_per_1k_good_requests", figure(totals.cost_per_1k_good_requests())},
          {"gpus_to_order", figure(totals.gpus_to_order)}};
}

Json due_order_json(const DueOrder& order) {
  return {{"pool", order.pool},
          {"gpu", text_or_null(order.gpu)},
          {"order_by", json_of(order.place_by)},
          {"arrives", json_of(order.arrives)},
          {"late", order.late},
          {"projected", order.projected},
          {"replicas", order.size.replicas},
          {"gpus", order.size.gpus},
          {"added_per_month", figure(order.size.added_per_month)},
          {"commitment", figure(order.size.commitment)}};
}

}  // namespace

std::string artifact(const PlanResult& plan) {
  Json body = {
      {"name", plan.plan.name},         {"as_of", json_of(plan.plan.as_of)},    {"review", json_of(plan.plan.review)},
      {"currency", plan.plan.currency}, {"provisional", plan.is_provisional()}, {"totals", totals_json(plan.totals)}};
  body["gpu_types"] = json_list(plan.by_gpu, [](const auto& entry) {
    return Json{{"name", text_or_null(entry.first)},
                {"gpus", figure(entry.second.gpus)},
                {"gpus_to_order", figure(entry.second.gpus_to_order)},
                {"cost_per_month", figure(entry.second.cost_per_month)}};
  });
  body["orders"] = json_list(plan.orders, due_order_json);
  body["pools"] = json_list(plan.pools, pool_json);
  return json_document("plan", body, plan.findings);
}

}  // namespace capplan::section
