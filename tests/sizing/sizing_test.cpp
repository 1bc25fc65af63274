// Tests of the five stages together, mostly through the command.
#include "capplan/fleet/evaluate.h"
#include "capplan/sizing/erlang.h"
#include "support.h"

namespace capplan::test {
namespace {

/// Deals the replicas out to the zones and tries every set of zones that could be lost.
Count survivors_by_trial(const Factors& factors, Count replicas) {
  Count worst = replicas;
  for (unsigned lost = 0; lost < 1U << factors.zones; ++lost) {
    if (std::popcount(lost) != (factors.zones == 1 ? 0 : factors.zones_lost)) continue;
    Count left = 0;
    for (Count replica = 0; replica < replicas; ++replica) left += (lost >> (replica % factors.zones) & 1) == 0 ? 1 : 0;
    worst = std::min(worst, left);
  }
  return factors.redundancy.doubled ? worst / 2 : worst - factors.redundancy.spares;
}

/// The textbook sum, in logarithms.
double textbook_erlang_c(Count servers, double load) {
  if (servers <= load) return 1;
  const auto log_term = [&](double k) { return k * std::log(load) - std::lgamma(k + 1); };
  double below = 0;
  for (Count k = 0; k < servers; ++k) below += std::exp(log_term(k) - log_term(servers));
  const double waiting = servers / (servers - load);
  return waiting / (below + waiting);
}

bool carries_by_trial(const Inputs& in, const Result& result, Count replicas) {
  const Factors& factors = in.factors;
  const double months = std::max(factors.horizon_months.value_or(0), in.fleet.lead_time ? 42 / 30.4375 : 0);
  const double launch = !in.events.empty() && months >= 3 ? 1.4 : 1;
  const double load = result.demand.peak_rps * (1 + factors.forecast_error) *
                      std::max(1.0, std::pow(1 + factors.monthly_growth, months)) * launch /
                      result.replica_rate->rate();
  const Count left = survivors_by_trial(factors, replicas);
  if (in.capacity.basis == Basis::kThroughput && !factors.target_utilization)
    return textbook_erlang_c(left, load) <= 0.2;
  return left * factors.target_utilization.value_or(1) >= load * (1 - 1e-9);
}

}  // namespace

TEST_CASE("the chat plan agrees with the arithmetic done by hand") {
  const Ran ran = plan(chat_plan());
  CHECK(ran.number("pools/0/demand/peak_rps") == Approx(3e6 * 0.11 / 3600 * 1.3));
  CHECK(ran["pools/0/sizing/base"] == 16);
  CHECK(ran["pools/0/sizing/after_failure"] == 24);
  CHECK(ran["pools/0/sizing/per_zone"] == Json({11, 11, 11}));
  CHECK(ran["totals/cost_per_month"] == 264 * 3 * 730);
  CHECK(ran.number("totals/cost_per_1k_good_requests") == Approx(792 * 24 / (3e6 * 0.95) * 1000));
  CHECK(ran.number("pools/0/order/months_left") == Approx(std::log(165 / (119.1666667 * 1.15)) / std::log(1.04)));
  CHECK(ran["pools/0/order/runs_out"] == "2027-02-22");
  CHECK(ran["pools/0/order/order_by"] == "2026-11-30");
}

TEST_CASE("every plan survives its failure case at the horizon and one replica below the minimum does not") {
  Random random(2);
  for (int i = 0; i < 300; ++i) {
    const std::string yaml = random.plan();
    INFO(yaml);
    const Inputs in = inputs_from(yaml);
    const Result result = evaluate(in);
    CHECK(carries_by_trial(in, result, result.sizing->replicas));
    CHECK(carries_by_trial(in, result, result.sizing->minimum));
    CHECK_FALSE(carries_by_trial(in, result, result.sizing->minimum - 1));
  }
}

TEST_CASE("more demand or less capacity never needs fewer replicas") {
  Random random(3);
  for (int i = 0; i < 300; ++i) {
    const Inputs in = inputs_from(random.plan());
    const double factor = random.real(1, 1.5);
    Inputs busier = in;
    busier.traffic.scale = factor;
    Inputs slower = in;
    slower.capacity.rps = safe_divide(in.capacity.rps, factor);
    slower.capacity.output_tps = safe_divide(in.capacity.output_tps, factor);
    Inputs longer = with_mix_measured_at(in, in);
    *longer.traffic.mix.prompt *= factor;
    for (const Inputs& harder : {busier, slower, longer})
      CHECK(evaluate(harder).sizing->replicas >= evaluate(in).sizing->replicas);
  }
}

TEST_CASE("Erlang C agrees with the textbook sum") {
  CHECK(erlang_c(2, 1) == Approx(1.0 / 3));
  Random random(4);
  for (int i = 0; i < 100; ++i) {
    const double load = std::exp(random.real(-2, 9));
    const Count servers = erlang_servers(load, 0.2);
    CHECK(erlang_c(servers, load) == Approx(textbook_erlang_c(servers, load)).epsilon(1e-8));
    CHECK(textbook_erlang_c(servers, load) <= 0.2);
    CHECK(textbook_erlang_c(servers - 1, load) > 0.2);
    CHECK(textbook_erlang_c(servers, erlang_load(servers, 0.2)) == Approx(0.2));
  }
  // Halfin and Whitt's limit: a wait probability of 20% takes 1.062 √load spare servers.
  CHECK(erlang_servers(1e6, 0.2) == Approx(1'001'062).margin(2).epsilon(0));
}

TEST_CASE("the three ways to state a peak") {
  for (const char* traffic :
       {"{peak_rps: 60}", "{mean_rps: 20, peak_ratio: 3}", "{requests_per_day: 1.08M, peak_hour_share: 10%, burst: 2}",
        "{peak_rps: 6, scale: 10}"}) {
    CHECK(plan(fmt::format("traffic: {}\ncapacity: {{rps: 1}}", traffic))["totals/replicas"] == 60);
  }
}

TEST_CASE("a heavier mix costs capacity and a lighter one earns none") {
  const std::string yaml =
      "traffic: {peak_rps: 100, mean_prompt_tokens: 3000, mean_output_tokens: 100}\n"
      "capacity: {rps: 10, measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 100}}\n";
  CHECK(plan(yaml)["totals/replicas"] == 30);
  CHECK(plan(yaml).found("mix-mismatch"));
  CHECK(plan(yaml, {"capacity.prefill_share=25%"})["totals/replicas"] == 15);
  CHECK(plan(yaml, {"traffic.prefix_cache_hit=50%", "capacity.measured_with.prefix_cache_hit=0"})["totals/replicas"] ==
        15);
  CHECK(plan(yaml, {"traffic.mean_prompt_tokens=100", "traffic.mean_output_tokens=10"})["totals/replicas"] == 10);
  CHECK(plan(yaml, {"capacity.output_tps=2000"})["totals/replicas"] == 15);
  CHECK(plan(yaml, {"capacity.measured_with.mean_output_tokens=0"}).code == kCouldNotBeDone);
}

TEST_CASE("several measured mixes give the split between prompts and output") {
  // Both measurements fit 1/rps = 0.00005 × prompt + 0.0005 × output.
  const std::string yaml =
      "traffic: {peak_rps: 100, classes: {a: {mean_prompt_tokens: 1000, mean_output_tokens: 100}, b: {share: 50%, "
      "mean_prompt_tokens: 5000, mean_output_tokens: 100}}}\n"
      "capacity: {rps: 10, measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 100}, other_mixes.long: {rps: "
      "2, mean_prompt_tokens: 9000}}\n";
  const Ran ran = plan(yaml);
  CHECK(ran.number("pools/0/capacity/effective_rps") == Approx(5));
  CHECK(ran["pools/0/sensitivity/prompt-x2/replicas"] == 35);
  CHECK(ran["pools/0/sensitivity/prompt-x2/replicas_low"] == 35);
  CHECK(ran["pools/0/capacity/grade"] == "estimated");
}

TEST_CASE("the KV check lowers capacity when it binds and a passed benchmark outranks it") {
  const std::string yaml =
      "traffic: {peak_rps: 100, mean_prompt_tokens: 900, mean_output_tokens: 100}\n"
      "capacity: {rps: 10, mean_ttft: 1s, mean_tpot: 10ms}\nreplica: {kv_tokens: 10000}\n";
  CHECK(plan(yaml)["pools/0/kv/tokens_in_flight"] == 20'000);
  CHECK(plan(yaml)["totals/replicas"] == 20);
  CHECK(plan(yaml).found("kv-bound"));
  CHECK(plan(yaml, {"capacity.measured_with={mean_prompt_tokens: 900, mean_output_tokens: 100}"})["totals/replicas"] ==
        10);
  const Ran too_long = plan(yaml, {"model.max_context=10001"});
  CHECK(too_long.code == kAnswerIsNo);
  CHECK(too_long["totals/replicas"].is_null());
  CHECK(too_long.found("model-does-not-fit"));
}

TEST_CASE("whole nodes are bought in each zone") {
  CHECK(plan(kSmallPlan, {"replica.gpus=3", "fleet.gpus_per_node=8"})["totals/gpus"] == 16);
  CHECK(plan(kSmallPlan, {"replica.gpus=12", "fleet.gpus_per_node=8"})["totals/gpus"] == 64);
  CHECK(plan(kSmallPlan, {"factors.zones=3", "fleet.gpus_per_node=8"})["totals/gpus"] == 24);
}

TEST_CASE("unknown is null and never zero") {
  const Ran ran =
      plan("traffic: {peak_rps: 500, mean_prompt_tokens: 300, mean_output_tokens: 0}\ncapacity: {prompt_tps: 60000}\n");
  CHECK(ran["totals/replicas"] == 3);
  for (const char* path : {"cost/per_month", "cost/per_1m_output_tokens", "cost/average_utilization",
                           "order/months_left", "kv/fits", "demand/mean_rps"}) {
    CHECK(ran[std::string("pools/0/") + path].is_null());
  }
}

TEST_CASE("launches and deliveries move the day that a fleet runs out") {
  const std::string yaml = kSmallPlan +
                           "as_of: 2026-10-01\nfleet: {in_service: 4, lead_time: 10d}\nfactors.horizon_months: "
                           "3\nevents.launch: {date: 2026-12-01, scale: 2}\n";
  CHECK(plan(yaml)["pools/0/order/runs_out"] == "2026-11-30");
  CHECK(plan(yaml)["pools/0/order/order_by"] == "2026-11-20");
  CHECK(plan(yaml)["pools/0/order/replicas_to_order"] == 4);
  CHECK(plan(yaml, {"fleet.on_order.a={replicas: 4, arrives: 2026-12-01}"})["pools/0/order/runs_out"].is_null());
  CHECK(plan(yaml, {"fleet.on_order.a={replicas: 4, arrives: 2026-12-02}"})["pools/0/order/runs_out"] == "2026-11-30");
  CHECK(plan(yaml, {"events.launch.scale=0.5"})["totals/replicas"] == 4);  // today's peak still has to be served
}

}  // namespace capplan::test
