// `capplan chargeback`, on logs whose shares can be worked out by hand.
#include "support.h"
#include "tenant_log.h"

namespace capplan::test {
namespace {

Ran charge(const std::string& plan_text, const std::string& log = make_tenant_log(),
           const Strings& flags = {"--format", "json"}) {
  const Folder folder;
  folder.write("log.csv", log);
  Strings arguments = {"chargeback", folder.write("plan.yaml", plan_text)};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return capplan(arguments);
}

Count sum_cents(const Json& tenants, const char* field) {
  Count cents = 0;
  for (const Json& tenant : tenants) cents += std::llround(100 * tenant[field].get<double>());
  return cents;
}

TEST_CASE("those who cause the peak pay for the idle capacity") {
  // The fleet is used at 11.25 / 40. Of all work steady has 10 / 11.25, and of the peak a quarter.
  const Ran ran = charge(kTenantPlan + "fleet.in_service: 4");
  CHECK(ran["bill"] == 2920);
  CHECK(ran["tenants/steady/usage_cost"] == 730);
  CHECK(ran["tenants/steady/peak_cost"] == 524.69);
  CHECK(ran["tenants/spiky/cost"] == 1665.31);
  CHECK(ran.number("tenants/steady/cost_per_1k_requests") == Approx(1254.69 / (10 * 3.6 * 730)));
  CHECK(ran.number("tenants/steady/cost_per_1m_tokens") == Approx(1254.69 / (10 * 3.6 * 730 * 1.2)));

  // A fleet of twice the size has the same use, and the peak pays for the rest.
  CHECK(charge(kTenantPlan + "fleet.in_service: 8")["tenants/steady/cost"] == 1984.69);
  CHECK(charge(kTenantPlan, make_tenant_log(), {"--by", "model"}).says("this bill is for the planned GPUs"));
}

TEST_CASE("a chargeback weighs uncached prompts and answers as the capacity does") {
  // With a prefill share of a quarter, a request of reader is 1.5 times the benchmark's work, and one of writer 4
  // times. The window of writer thus has the most work, though that of reader has twice the requests.
  std::string log = "time,tenant,requests,prompt_tokens,cached_tokens,completion_tokens\n";
  for (int step = 0; step < 12; step += 2) {
    log += fmt::format("{0},reader,600,3600000,1800000,60000\n{0},writer,0,0,0,0\n", 1'790'812'800 + 300 * step);
    log += fmt::format("{0},writer,300,300000,0,150000\n{0},reader,0,0,0,0\n", 1'790'813'100 + 300 * step);
  }
  const Ran ran = charge(kTenantPlan +
                             "fleet.in_service: 1\ncapacity: {prefill_share: 25%, measured_with: {mean_prompt_tokens: "
                             "1000, mean_output_tokens: 100, prefix_cache_hit: 0%}}",
                         log);
  CHECK(ran.number("pools/0/utilization") == Approx(0.35));
  CHECK(ran["tenants/reader/cost"] == 109.5);
  CHECK(ran["tenants/writer/usage_cost"] == 146);
  CHECK(ran["tenants/writer/peak_cost"] == 474.5);
}

TEST_CASE("every tenant gets its own amount, and the amounts add up to the bill across pools") {
  Random random(29);
  std::string log = "time,tenant,model,prompt_tokens,completion_tokens\n";
  for (int row = 0; row < 6000; ++row) {
    log += fmt::format("{},t{},{},{},{}\n", 1'790'812'800 + random.whole(0, 7200), row % 1500,
                       random.chance(0.3) ? "a" : "b", random.whole(1, 4000), random.whole(1, 400));
  }
  const std::string pools = "pools: {a: {traffic.where.model: a}, b: {traffic.where.model: b, cost.gpu_hour: 3.3337}}";
  const Json tenants = charge(kTenantPlan + pools, log)["tenants"];
  CHECK(tenants.size() == 1500);
  CHECK(sum_cents(tenants, "cost") == 316'360);
  CHECK(sum_cents(tenants, "usage_cost") + sum_cents(tenants, "peak_cost") == 316'360);
}

TEST_CASE("a cluster's bill goes to the tenants of its pools, and a pool without a log to nobody") {
  const Ran shared = charge(kTenantCluster);
  CHECK((shared["bill"] == 5840 && shared["tenants/steady/cost"] == 1460 && shared["tenants/spiky/cost"] == 4380));
  CHECK(shared["pools/a/utilization"] == 0.5);

  const Ran partly = charge(kTenantPlan + "pools: {a: {}, b: {traffic: {from: null, peak_rps: 10}}}");
  CHECK((partly["bill"] == 3650 && partly["tenants/(b)/cost"] == 730 && partly["tenants/(b)/requests"].is_null()));

  // Once anything is in service, planned GPUs are no part of the bill.
  const Ran unbuilt =
      charge(kTenantPlan + "pools: {a: {fleet.in_service: 4}, b: {traffic: {from: null, peak_rps: 10}}}");
  CHECK(unbuilt["bill"] == 2920);
}

TEST_CASE("a chargeback takes other logs, for a plan or its artifact, and does not plan again") {
  const Folder folder;
  const std::string log = folder.write("log.csv", make_tenant_log());
  const std::string yaml = folder.write("p.yaml", "traffic.peak_rps: 80\ncapacity.rps: 10\ncost.gpu_hour: 1");
  CHECK(capplan({yaml, "-o", folder.path("p.json")}).code == 0);
  for (const std::string& path : {yaml, folder.path("p.json")})
    CHECK(capplan_json({"chargeback", path, log})["tenants/steady/cost"] == 1984.69);

  for (int time = 0; time < 2; ++time) {
    CHECK(capplan({"chargeback", yaml, log, "-o", folder.path("c.csv"), "-o", folder.path("c.md"), "-o",
                   folder.path("c.html")})
              .code == 0);
  }
  CHECK(capplan({"chargeback", yaml, log, "-o", log}).code == kCouldNotBeDone);
}

TEST_CASE("a tenant's name stays text") {
  const std::string log = replace_all(make_tenant_log(), "spiky", "\"=cmd|'a', \"\"<b>*\"");
  CHECK(has(charge(kTenantPlan, log, {"--format", "csv"}).out, "\n\"'=cmd|'a', \"\"<b>*\",1665.31,91.25,1574.06,"));
  CHECK(has(charge(kTenantPlan, log, {"--format", "html"}).out, "&lt;b&gt;*"));
  CHECK(has(charge(kTenantPlan, log, {}).out, "=cmd\\|"));
}

TEST_CASE("a chargeback names what it lacks") {
  CHECK(charge(kSmallPlan + "cost.gpu_hour: 1").says("traffic.from"));
  CHECK(charge("traffic.from: log.csv\ncapacity.rps: 10").says("cost.gpu_hour"));
  CHECK(charge(replace_all(kTenantCluster, "cost.gpu_hour: 1", "")).says("clusters.main.cost.gpu_hour"));
  CHECK(charge(kTenantPlan, make_tenant_log(), {"--by", "team"}).says("no column is named \"team\""));

  const Folder folder;
  const std::string log = folder.write("log.csv", make_tenant_log());
  capplan({"profile", log, "-o", folder.path("profile.json")});
  const std::string saved = folder.write("p.yaml", replace_all(kTenantPlan, "log.csv", "profile.json"));
  CHECK(capplan({"chargeback", saved}).says("give the request logs themselves"));
  CHECK(capplan_json({"chargeback", saved, log})["tenants/spiky/cost"] == 1665.31);
}

}  // namespace
}  // namespace capplan::test
