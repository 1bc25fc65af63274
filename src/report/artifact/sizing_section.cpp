// The fields of an artifact that lead from a pool's traffic to its replicas.
#include "report/artifact/sections.h"

namespace capplan::artifact {
namespace {

void describe_demand(JsonFields& fields, const Demand& demand) {
  fields.write_number("peak_rps", demand.peak_rps);
  fields.write_number("mean_rps", demand.mean_rps);
  fields.write_number("mean_prompt_tokens", demand.mix.prompt);
  fields.write_number("mean_output_tokens", demand.mix.output);
  fields.write_number("prefix_cache_hit", demand.mix.cache_hit);
  fields.write_number("prompt_tps", demand.prompt_tps());
  fields.write_number("uncached_prompt_tps", demand.uncached_prompt_tps());
  fields.write_number("output_tps", demand.output_tps());
  fields.write_number("total_tps", demand.total_tps());
}

/// Returns what limits the rate of a replica, or "" if it has no rate.
std::string_view name_binding_limit(const PoolResult& pool) {
  const Result& result = pool.result;
  if (!result.replica_rate) return "";

  const bool is_kv_bound = result.window ? result.window->kv_bound : result.kv_bound;
  if (is_kv_bound) return "kv";
  return pool.inputs().capacity.basis == Basis::kSlo ? "slo" : "throughput";
}

void describe_capacity(JsonFields& fields, const PoolResult& pool) {
  const Result& result = pool.result;
  const Capacity& capacity = result.capacity;
  Maybe effective_rps;
  if (result.replica_rate) effective_rps = result.replica_rate->effective_rps();

  fields.write_number("measured_rps", capacity.measured_rps);
  fields.write_text("grade", pool.grade ? name_of(*pool.grade) : "");
  fields.write_number("prompt_tps", pool.explanation.capacity_prompt_tps);
  fields.write_number("output_tps", pool.explanation.capacity_output_tps);
  fields.write_number("prefill_share", capacity.prefill_share);
  fields.write_number("derated_rps", capacity.derated_rps);
  fields.write_number("derated_rps_low", capacity.least_rps);
  fields.write_number("derated_rps_high", capacity.most_rps);
  fields.write_number("heaviest_window_factor", member_or_unknown(result.window, &HeaviestWindow::factor));
  fields.write_number("effective_rps", effective_rps);
  fields.write_text("bound_by", name_binding_limit(pool));
}

void describe_kv_check(JsonFields& fields, const KvCheck& kv) {
  std::optional<bool> pool_is_estimate;
  if (kv.pool.tokens) pool_is_estimate = !kv.pool.measured;

  fields.write_number("pool_tokens", kv.pool.tokens);
  fields.write_flag("pool_is_estimate", pool_is_estimate);
  fields.write_number("weight_bytes_per_gpu", kv.pool.weight_bytes);
  fields.write_number("pool_bytes_per_gpu", kv.pool.pool_bytes);
  fields.write_number("sequences", kv.sequences);
  fields.write_number("tokens_in_flight", kv.tokens_in_flight);
  fields.write_number("share", kv.share);
  fields.write_number("share_by_request", kv.share_by_request);
  fields.write_number("limit_rps", kv.limit_rps);
  fields.write_flag("fits", kv.fits);
}

void describe_sizing(JsonFields& fields, const PoolResult& pool) {
  const std::optional<Sizing>& sizing = pool.result.sizing;
  Maybe margin;
  Json per_zone;
  if (sizing) {
    margin = sizing->margin.total();
    per_zone = spread_over_zones(pool.inputs().factors, sizing->replicas);
  }

  fields.write_number("base", member_or_unknown(sizing, &Sizing::base));
  fields.write_number("after_failure", member_or_unknown(sizing, &Sizing::after_failure));
  fields.write_number("margin", margin);
  fields.write_number("horizon_rps", member_or_unknown(sizing, &Sizing::horizon_rps));
  fields.write_number("minimum_replicas", member_or_unknown(sizing, &Sizing::minimum));
  fields.write_number("replicas", pool.result.replicas());
  fields.write_number("gpus", pool.result.gpus());
  fields.write_number("stranded_gpus", member_or_unknown(sizing, &Sizing::stranded_gpus));
  fields.write_number("failover_replicas", pool.result.failover_replicas());
  fields.write_json("per_zone", per_zone, allow_null(list_schema(nullable_schema("number"))));
}

void describe_pooling_row(JsonFields& fields, const PoolingRow& row) {
  fields.write_number("load", row.load);
  fields.write_exact("servers", row.servers);
  fields.write_number("utilization", row.utilization());
}

}  // namespace

void describe_sizing_steps(JsonFields& fields, const PoolResult& pool) {
  fields.write_object("demand", pool.result.demand, describe_demand);
  fields.write_object("capacity", pool, describe_capacity);
  fields.write_object("kv", pool.result.kv, describe_kv_check);
  fields.write_object("sizing", pool, describe_sizing);
  fields.write_list("pooling", pool.explanation.pooling, describe_pooling_row);
}

}  // namespace capplan::artifact
