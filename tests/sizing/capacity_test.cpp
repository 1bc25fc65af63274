// Tests of one replica's rate: derating, the KV check, the heaviest window and failovers.
#include "capplan/sizing/demand_and_capacity.h"
#include "figures.h"

namespace capplan::test {
namespace {

/// A pool whose replicas served 10 requests/s with prompts of 1,000 tokens and answers of 100.
Inputs make_measured_pool(double peak_rps = 100) {
  Inputs pool = make_pool(peak_rps, 10);
  pool.traffic.mix = pool.capacity.measured_with = {1000, 100, 0};
  return pool;
}

}  // namespace

TEST_CASE("without a prefill share, the work lies between the two length ratios") {
  Inputs pool = make_measured_pool();
  pool.factors.kv_overhead = 0.1;
  const RequestMix traffic{6000, 200, 0.5};
  const Capacity high = derate_capacity(pool, traffic);
  check_figures({{high.prompt_ratio, 3},
                 {high.output_ratio, 2},
                 {high.context_ratio, 62.0 / 11},
                 {high.derated_rps, 3},
                 {high.least_rps, 3},
                 {high.most_rps, 4.5},
                 {high.is_upper_bound(), true},
                 {derate_capacity(pool, traffic, WorkEnd::kLow).derated_rps, 4.5}});

  pool.capacity.prefill_share = 0.25;
  check_figures({{derate_capacity(pool, traffic).work, 2.25}});
  pool.capacity.phase = Phase::kPrefill;
  check_figures({{derate_capacity(pool, traffic).work, 3}, {derate_capacity(pool, traffic).context_ratio, 1}});
  pool.capacity.phase = Phase::kDecode;
  check_figures({{derate_capacity(pool, traffic).work, 2},
                 {derate_capacity(pool, traffic).longer_prompts, true},
                 {derate_capacity(pool, {1100, 100}).longer_prompts, false}});
}

TEST_CASE("a rate is an estimate for any heavier traffic, and far from the measurement only past 10%") {
  Inputs pool = make_measured_pool();
  const auto capacity_at = [&](const RequestMix& traffic) { return derate_capacity(pool, traffic); };
  check_figures({{capacity_at({1000, 100}).is_estimate(), false},
                 {capacity_at({1000, 100}).longer_prompts, false},
                 {capacity_at({500, 50}).is_estimate(), false},
                 {capacity_at({500, 50}).derated_rps, 10},
                 {capacity_at({1000, 101}).is_estimate(), true},
                 {capacity_at({1000, 101}).is_upper_bound(), false},
                 {capacity_at({1100, 100}).is_far_from_measured(), false},
                 {capacity_at({1101, 100}).is_far_from_measured(), true},
                 {capacity_at({2000, 100, 0.5}).is_estimate(), true},  // the same work, on a longer context
                 {capacity_at({2000, 0}).context_ratio, 1}});

  pool.capacity.other_mixes["half"] = {20, {500, 50}};
  check_figures({{capacity_at({800, 80}).derated_rps, 12.5},
                 {capacity_at({800, 80}).is_estimate(), true},
                 {capacity_at({800, 80}).fitted, false},
                 {capacity_at({1000, 100}).is_estimate(), false},
                 {capacity_at({100, 10}).derated_rps, 20}});
}

TEST_CASE("a rate in tokens is divided by the lengths that it was measured on") {
  const RequestMix traffic{500, 50, 0.2};
  const auto measured_rps = [&](const MeasuredCapacity& capacity) {
    return derate_capacity({.capacity = capacity}, traffic).measured_rps;
  };
  check_figures({{measured_rps({.output_tps = 1000}), 20},
                 {measured_rps({.output_tps = 1000, .assumed_mix = {1, 100}}), 10},
                 {measured_rps({.output_tps = 1000, .measured_with = {1, 200}, .assumed_mix = {1, 100}}), 5},
                 {measured_rps({.prompt_tps = 1000}), 2},
                 {measured_rps({}), kUnknownFigure},
                 {derate_capacity({.capacity = {.rps = 1, .measured_with = {500, 50, 0.6}}}, traffic).work, 2}});
}

TEST_CASE("the fitted prefill share holds only for the lengths that were varied") {
  Inputs pool = make_measured_pool();
  pool.capacity.other_mixes = {{"failed", {}}, {"long", {5, {.prompt = 5000}}}};  // 0.25 × 5 + 0.75 = 2
  const auto capacity_at = [&](const RequestMix& traffic) { return derate_capacity(pool, traffic); };
  check_figures({{capacity_at({3000, 100}).prefill_share, 0.25},
                 {capacity_at({3000, 100}).work, 1.5},
                 {capacity_at({3000, 100}).longer_prompts, false},
                 {capacity_at({3000, 100}).context_ratio, 31.0 / 51},
                 {capacity_at({3000, 110}).work, 0.75 + 0.825},
                 {capacity_at({3000, 110}).fitted, true},
                 {capacity_at({1000, 105}).work, 1.05},
                 {capacity_at({3000, 200}).work, 3},
                 {capacity_at({3000, 200}).fitted, false},
                 {capacity_at({3000, 200}).prefill_share, kUnknownFigure},
                 {derate_capacity(pool, {3000, 200}, WorkEnd::kLow).work, 2.25}});

  pool.capacity.other_mixes = {{"short", {16, {.output = 50}}}};  // 0.25 + 0.75 × 0.5 = 10 / 16
  check_figures({{capacity_at({1000, 200}).work, 1.75}});
  pool.capacity.other_mixes = {{"steep", {1, {.prompt = 2000}}}};
  check_figures({{capacity_at({1000, 100}).prefill_share, 1}});
  pool.capacity.other_mixes = {{"odd", {12, {.prompt = 2000}}}};
  check_figures({{capacity_at({1000, 100}).prefill_share, 0}});
}

TEST_CASE("the tokens in flight follow Little's law") {
  Inputs pool = make_pool(100, 10);
  pool.replica.kv_tokens = 10'000;
  pool.capacity.mean_ttft = 1;
  pool.slo.limits = {9, 0.01, 4};
  pool.traffic.mean_output_times_context = 200'000;
  const auto service = [&] { return compute_service_at_mean(pool, {900, 100}); };
  const KvCheck check = service().kv;
  check_figures({{check.seconds, 2},
                 {check.context, 1000},
                 {check.sequences, 20},
                 {check.tokens_in_flight, 20'000},
                 {check.share, 2},
                 {check.share_by_request, 10 * (1000 + 2000) / 10'000.0},
                 {check.held, 0},
                 {service().kv_bound, true},
                 {service().replica_rate->rate(), 5},
                 {compute_service_at_mean(pool, {400, 100}).kv_bound, false},  // the pool is exactly full
                 {compute_service_at_mean(pool, {.prompt = 10'001}).replica_rate.has_value(), false}});

  pool.capacity.measured_with = {700, 100};
  check_figures({{service().kv.held, 16'000}, {service().kv.limit_rps, 8}});
  pool.slo.limits[kTpot].reset();
  check_figures({{service().kv.seconds, 4}, {compute_service_at_mean(pool, {900, 0}).kv.seconds, 1}});
  pool.capacity.phase = Phase::kPrefill;
  check_figures({{service().kv.seconds, 1}, {service().kv.context, 900}});
  pool.model.kv_cache = false;
  check_figures({{service().kv.limit_rps, kUnknownFigure}});
}

TEST_CASE("the KV check names the keys that it lacks") {
  Inputs pool = make_pool(100, 10);
  const auto missing = [&] { return find_missing_kv_keys(pool, compute_service_at_mean(pool, pool.traffic.mix).kv); };
  CHECK(missing() == Strings{"replica.gpu", "model.weights", "model.layers", "model.kv_heads", "model.head_dim",
                             "traffic.mean_prompt_tokens", "traffic.mean_output_tokens", "capacity.mean_ttft",
                             "capacity.mean_tpot"});
  pool.model = {.parameters = 1e9, .kv_cache = false};
  pool.replica = {.gpus = 2, .gpu_memory = 80 * kGiB, .data_parallel = 2};
  CHECK(missing() == Strings{"model.from", "model.weight_dtype"});

  pool.model = {};
  pool.replica = {.kv_tokens = 10'000};
  pool.capacity.phase = Phase::kPrefill;
  CHECK(missing() == Strings{"traffic.mean_prompt_tokens", "capacity.mean_ttft"});
  pool.capacity.phase = Phase::kBoth;
  pool.capacity.mean_ttft = pool.traffic.mix.prompt = 1;
  CHECK(missing() == Strings{"traffic.mean_output_tokens", "capacity.mean_tpot"});
}

TEST_CASE("the heaviest window lowers the rate by what the measurement has not already allowed for") {
  Inputs pool = make_pool(100, 10);
  pool.traffic.windows = {{1, 1.25, 1}, {0.8, 2, 1}, {0.4, 1, 4}};
  const auto service = [&] { return compute_replica_service(pool, {1000, 100}); };
  check_figures({{service().window_factor(), 1.6},
                 {service().window->requests, 0.8},  // the first of two that are as heavy
                 {service().window->mix.prompt, 2000},
                 {service().window->capacity.derated_rps, 5},
                 {service().rate(), 10},
                 {service().replica_rate->rate(), 6.25}});

  pool.capacity.windows = {{1, 1.25, 1}};
  check_figures({{service().window_factor(), 1.28}, {service().window->measured_factor, 1.25}});
  pool.capacity.windows = {{1, 1, 1}, {0.8, 2, 1}};  // the busiest window gets no credit from another
  check_figures({{service().window_factor(), 1.25}, {service().window->measured_factor, 1.6}});
}

TEST_CASE("a failover combines both pools' lengths, each with its own margin") {
  Inputs pool = make_measured_pool(40);
  pool.factors.forecast_error = 0.5;
  Inputs other = make_pool(20, 1);
  other.traffic.mix = {5000, 50, 0.2};
  other.factors.forecast_error = 1;
  pool.inflows = {{.share = 0.5, .from = make_inflow_source(other)}, {.share = 0.1, .from = make_inflow_source(other)}};

  // 60 requests/s of its own and 20 that come over have 1,750 uncached tokens on average.
  const DemandAndCapacity balance = compute_demand_and_capacity(pool);
  const Failover& failover = balance.failovers.at(0);
  check_figures({{failover.own_rps, 60},
                 {failover.incoming_rps, 20},
                 {failover.incoming_peak_rps, 10},
                 {failover.mix.prompt, 2000},
                 {failover.mix.output, 87.5},
                 {failover.mix.cache_hit, 0.125},
                 {failover.rps_at(1, 3), 70},
                 {balance.failover_replicas(), 14},
                 {size_fleet(pool, balance).replicas, 14}});
}

TEST_CASE("a failover is sized at the worst moment of the two logs, with each side's heaviest window") {
  Inputs pool = make_measured_pool(50);
  pool.traffic.windows = {{1, 2, 1}};
  Inputs other = make_measured_pool(20);
  other.traffic.windows = {{1, 1, 3}};
  pool.inflows = {{.from = make_inflow_source(other), .moments = {{1, 0.1}, {0.8, 0.5}, {0.2, 1}}}};
  const Failover failover = compute_demand_and_capacity(pool).failovers.at(0);
  check_figures({{failover.rps(), 80 + 30}, {failover.rps_at(1, 0), 100}, {failover.rps_at(1, 10), 620}});
}

}  // namespace capplan::test
