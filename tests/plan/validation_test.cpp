#include "capplan/plan/validation.h"

#include "plan/plan_support.h"

namespace capplan::test {
namespace {

/// Resolves the small plan with more assignments in the same layer, and does not validate it.
ResolvedConfig resolve_unvalidated(const Strings& assignments) {
  Strings all = {"traffic.peak_rps=30", "capacity.rps=8"};
  std::erase_if(
      all, [&](const std::string& base) { return std::ranges::count(assignments, split(base, '=')[0] + "=null") > 0; });
  all.insert(all.end(), assignments.begin(), assignments.end());
  const PlanFile file = read_assignments(all);
  return load_part({&file}, nullptr);
}

/// Returns the keys that are reported for assignments that are separated by semicolons.
std::string keys_in_error(const std::string& assignments, const std::set<std::string>& skipped = {}) {
  const ResolvedConfig resolved = resolve_unvalidated(split(assignments, ';'));
  return join_keys(validate_settings(resolved.settings, resolved.inputs, {}, skipped));
}

}  // namespace

TEST_CASE("each rule across keys reports its key, and passes at its boundary") {
  const std::string no_peak = "traffic.peak_rps=null;";
  const std::string no_rate = "capacity.rps=null;";
  const std::string dated = "as_of=2026-01-01;";
  const auto traffic_class = [](const char* name, const char* share) {
    return fmt::format("traffic.classes.{}={{mean_prompt_tokens: 1, mean_output_tokens: 1, share: {}}}", name, share);
  };
  for (const auto& [assignments, keys] : std::vector<std::pair<std::string, std::string>>{
           {"traffic.peak_rps=null", "traffic.peak_rps"},
           {no_peak + "traffic.peak_ratio=2", "traffic.mean_rps"},
           {"traffic.daily_users=5", "traffic.requests_per_user"},
           {"traffic.mean_rps=30", ""},
           {"traffic.mean_rps=31", "traffic.peak_rps"},
           {no_peak + "traffic.mean_rps=1;traffic.peak_hour_share=4%", "traffic.peak_hour_share"},
           {traffic_class("a", "99.95%"), ""},
           {traffic_class("a", "99.8%"), "traffic.classes"},
           {traffic_class("a", "60%") + ";" + traffic_class("b", "40.05%"), ""},
           {traffic_class("a", "60%") + ";" + traffic_class("b", "40.2%"), "traffic.classes"},
           {traffic_class("a", "60%") + ";" + traffic_class("b", "null"), ""},
           {traffic_class("a", "null") + ";" + traffic_class("b", "null"), "traffic.classes.b.share"},
           {"traffic.classes.a.share=100%",
            "traffic.classes.a.mean_prompt_tokens traffic.classes.a.mean_output_tokens"},
           {"capacity.rps=null", "capacity.rps"},
           {no_rate + "capacity.output_tps=9", "capacity.measured_with.mean_output_tokens"},
           {no_rate + "capacity.prompt_tps=9;traffic.mean_prompt_tokens=1", ""},
           {"capacity.measured_with.mean_prompt_tokens=0;traffic.mean_prompt_tokens=1",
            "capacity.measured_with.mean_prompt_tokens"},
           {"capacity.measured_with.mean_output_tokens=0;traffic.mean_output_tokens=0", ""},
           {"capacity.other_mixes.a.rps=1", "capacity.other_mixes.a"},
           {"capacity.other_mixes.a.mean_prompt_tokens=1", "capacity.other_mixes.a.rps"},
           {"replica.gpu=unheard-of", "replica.gpu"},
           {"replica.gpu=unheard-of;replica.gpu_memory=80GB", ""},
           {"replica.gpus=3;replica.pipeline_parallel=2", "replica.gpus"},
           {"factors.zones=3;factors.zones_lost=2", ""},
           {"factors.zones=2;factors.zones_lost=2", "factors.zones_lost"},
           {"factors.zones_lost=2", "factors.zones_lost"},
           {"factors.zones=1;factors.zones_lost=2", ""},
           {"factors.monthly_growth=-1%", "factors.horizon_months"},
           {"autoscaling.scale_in_at=70%", "autoscaling.scale_in_at"},
           {"autoscaling.scale_out_at=30%", ""},
           {"events.a.scale=2", "events.a.date as_of"},
           {dated + "events.a.date=2026-02-01", "events.a.scale"},
           {"fleet.on_order.a.replicas=2", "fleet.on_order.a.arrives as_of"},
           {"cost.purchase.per_gpu=1", "cost.purchase.life_months"},
           {"cost.purchase.per_kwh=1", "cost.purchase.kw_per_gpu"},
           {"cost.purchase.kw_per_gpu=1", "cost.purchase.per_kwh cost.purchase.per_gpu cost.purchase.life_months"},
           {"cost.api.a.per_1m_cached=1", "cost.api.a.per_1m_prompt cost.api.a.per_1m_output"},
           {"cost.api.a.per_1m_prompt=1;traffic.mean_output_tokens=0", ""},
           {"fleet.holdings.a.ends=2026-02-01", "fleet.holdings.a.replicas as_of"},
           {dated + "fleet.holdings.a={replicas: 1, starts: 2026-02-01, ends: 2026-02-01}", "fleet.holdings.a.ends"},
           {dated + "fleet.holdings.a={replicas: 1, starts: 2026-02-01, ends: 2026-02-02}", ""},
           {"fleet.holdings.a={replicas: 1, replica.gpus: 2}", "fleet.holdings.a.replica.gpus"},
           {"fleet.holdings.a={replicas: 1, replica.gpus: 1}", ""},
           {"fleet.holdings.a={replicas: 1, cost.purchase.per_gpu: 2}", "fleet.holdings.a.cost.purchase.life_months"},
           {no_rate + "fleet.holdings.a={replicas: 1, cost.gpu_hour: 2}", "capacity.rps"},
           {"accept.no-such-code=why", "accept.no-such-code"},
           {dated + "review=2026-01-01", ""},
           {dated + "review=2025-12-31", "review"},
           {"cost.gpu_hour=€2", "cost.gpu_hour"},
           {"cost.gpu_hour=€2;cost.currency=EUR", ""},
           {"monitoring.gpu_labels.a-b=c", "monitoring.gpu_labels.a-b"},
           {"traffic.scale=1e7", "traffic.peak_rps"}}) {
    INFO(assignments);
    CHECK(keys_in_error(assignments) == keys);
  }
}

TEST_CASE("a pool may have 100 events and orders, and 100 holdings") {
  std::string events = "as_of=2026-01-01;fleet.on_order.a={replicas: 1, arrives: 2026-02-01}";
  std::string holdings = "fleet.holdings.a.replicas=1";
  for (int i = 0; i < 99; ++i) {
    events += fmt::format(";events.e{}={{date: 2026-02-01, scale: 1}}", i);
    holdings += fmt::format(";fleet.holdings.h{}.replicas=1", i);
  }
  CHECK(keys_in_error(events).empty());
  CHECK(keys_in_error(events + ";events.more={date: 2026-02-01, scale: 1}") == "events");
  CHECK(keys_in_error(holdings).empty());
  CHECK(keys_in_error(holdings + ";fleet.holdings.more.replicas=1") == "fleet.holdings");
}

TEST_CASE("a skipped section may lack keys, and a saved plan is not held to likely mistakes") {
  CHECK(keys_in_error("capacity.rps=null", {"capacity"}).empty());
  CHECK(keys_in_error("traffic.peak_rps=null", {kSkipPeak}).empty());
  CHECK(keys_in_error("fleet.holdings.a={replicas: 1, replica.gpus: 2}", {kSkipHoldingOverrides}).empty());
  CHECK(keys_in_error("traffic.scale=1e7", {kSkipHoldingOverrides}) == "traffic.peak_rps");

  const ResolvedConfig saved =
      resolve_unvalidated({"traffic.mean_rps=31", "replica.gpu=unheard-of", "factors.zones_lost=2", "accept.a=b",
                           "as_of=2026-01-01", "review=2025-01-01", "cost.gpu_hour=€2", "cost.api.a.per_1m_output=1"});
  CHECK(join_keys(validate_saved_settings(saved.settings, saved.inputs)) == "cost.api.a.per_1m_prompt");
}

TEST_CASE("blocks and pools are checked against each other") {
  for (const auto& [yaml, keys] : std::vector<std::pair<std::string, std::string>>{
           {"pools.a.traffic.mean_rps: 31", ""},
           {"pools: {a: {}, b: {cost.budget_months: 3}}", "cost.budget_months"},
           {"options.o.cost.currency: EUR", "cost.currency"},
           {"scenarios.s.cost.currency: EUR", "cost.currency"},
           {"capacity.phase: decode", "capacity.phase"},
           {"pools: {a.capacity.phase: decode, b.capacity.phase: prefill}", ""},
           {"pools.a.name: x", "pools.a.name"},
           {"pools.a.pools.b: {}", "pools.a.pools.b"},
           {"scenarios.s.options.o: {}", "scenarios.s.options.o"},
           {"pools: {a b: {}}", "pools.a b"},
           {"factors: [1]", "factors"},
           {"triggers.traffic.burst.above: 2", "triggers.traffic.burst.above"},
           {"factors.monthly_growth: 1%\nscenarios.s: {}", "factors.horizon_months"},
           {"options.o.fleet.holdings.a: {replicas: 1, replica.gpus: 2}", "fleet.holdings.a.replica.gpus"}}) {
    INFO(yaml);
    CHECK(join_keys(errors_thrown_by([&text = yaml] { load_plan_text(kSmallPlan + text); })) == keys);
  }
}

}  // namespace capplan::test
