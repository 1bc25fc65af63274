// Orders, budgets and gates in worked examples. A replica has 8 GPUs at $3 an hour, which is $17,520 a month.
#include "support.h"

namespace capplan::test {
namespace {

const std::string kTenReplicas = R"(as_of: 2026-10-01
traffic.peak_rps: 100
capacity.rps: 10
replica.gpus: 8
cost: {gpu_hour: 3, term_months: 12}
)";
constexpr double kReplicaMonth = 17'520;

Ran page_one(const std::string& yaml) { return capplan({"-", "--brief"}, yaml); }

std::multiset<std::string> warnings_of(const Ran& ran) {
  std::multiset<std::string> codes;
  for (const Json& finding : ran["findings"]) {
    if (finding["severity"] != "note") codes.insert(finding["code"].get<std::string>());
  }
  return codes;
}

Ran gate(const std::string& old_plan, const std::string& new_plan, const std::string& flag, const std::string& limit) {
  const Folder folder;
  return capplan({"diff", folder.write("old.yaml", old_plan), "-", flag, limit}, new_plan);
}

}  // namespace

TEST_CASE("a late delivery gets a bridge, and what it does not bring gets an order") {
  const std::string yaml =
      kTenReplicas + "fleet: {lead_time: 2w, in_service: 4, on_order.big: {replicas: 5, arrives: 2027-03-01}}";
  const Ran ran = plan(yaml);
  CHECK(ran["totals/gpus_to_order"] == 48);
  // One replica for a year, and five for the 137 days from 15 October.
  CHECK(ran.number("totals/commitment") == Approx(kReplicaMonth * (12 + 5 * 137 / 30.4375)));
  CHECK(ran["pools/0/order/order_by"] == "2026-09-17");
  CHECK(page_one(yaml).has_row({"**To sign**", "8 GPUs", "now (late)", "2026-10-15", "12 months"}));
  CHECK(page_one(yaml).has_row({"**To sign**", "40 GPUs", "now (late)", "2026-10-15", "until 2027-03-01"}));

  const Ran enough = plan(yaml, {"fleet.on_order.big.replicas=6"});
  CHECK(warnings_of(enough) == std::multiset<std::string>{"delivery-too-late"});
  CHECK(enough["pools/0/order/bridges_until"] == "2027-03-01");
}

TEST_CASE("an order that is overdue is in the totals, whatever the horizon") {
  const Ran ran = plan(kTenReplicas + "fleet: {lead_time: 12w, holdings.old: {replicas: 10, ends: 2026-11-15}}");
  CHECK(ran["totals/gpus_to_order"] == 80);
  CHECK(ran["totals/commitment"] == 10 * 12 * kReplicaMonth);
  CHECK(warnings_of(ran) == std::multiset<std::string>{"order-overdue"});
}

TEST_CASE("an order lasts at least until it arrives") {
  // 26 weeks of 10% a month make 177 requests/s.
  const Ran grown = plan(kTenReplicas + "fleet.lead_time: 26w\nfactors: {monthly_growth: 10%, horizon_months: 1}");
  CHECK(grown["totals/replicas"] == 18);
  CHECK(grown["totals/gpus_to_order"] == 144);
  CHECK(plan(kTenReplicas + "factors: {monthly_growth: 10%, horizon_months: 0}")["totals/gpus_to_order"] == 80);
  CHECK(plan(kTenReplicas + "fleet.lead_time: 8w\nevents.launch: {date: 2026-11-01, scale: 2}")["totals/replicas"] ==
        20);
}

TEST_CASE("no order is recommended that would not make the fleet last longer") {
  // The steps give 22 replicas. With one of three zones down, 21 and 22 both leave 14.
  const std::string yaml = replace_all(kTenReplicas, "100", "81") +
                           "fleet: {in_service: 21, lead_time: 4w}\n"
                           "factors: {zones: 3, forecast_error: 10%, monthly_growth: 6%, horizon_months: 6}";
  CHECK(plan(yaml)["totals/replicas"] == 22);
  CHECK(plan(yaml)["totals/gpus_to_order"] == 0);
  CHECK(page_one(yaml).says("Ordering up to the planned 22 replicas now would not make the fleet last any longer"));
  CHECK(plan(yaml, {"fleet.in_service=20"})["pools/0/order/replicas_to_order"] == 2);
}

TEST_CASE("free GPUs on held nodes serve at once, and are not an order") {
  const std::string yaml = R"(as_of: 2026-12-28
traffic.peak_rps: 25
capacity.rps: 5
factors: {monthly_growth: 4%, horizon_months: 6}
fleet: {gpus_per_node: 8, in_service: 5, lead_time: 8w}
)";
  const Ran ran = plan(yaml);
  CHECK(ran["totals/gpus_to_order"] == 0);
  CHECK(ran["pools/0/order/replicas_on_free_gpus"] == 2);
  CHECK(ran["pools/0/shortfalls"].empty());
  CHECK(warnings_of(ran).empty());
  // Eight replicas carry 40 requests/s, which takes ln 1.6 / ln 1.04 months to reach.
  CHECK(ran.number("pools/0/order/months_left") == Approx(std::log(1.6) / std::log(1.04)));
  CHECK(page_one(yaml).says("Start 2 more replicas on the free GPUs"));
  // A fleet that is not bought yet has the dates of its seven replicas.
  CHECK(plan(yaml, {"fleet.in_service=0"}).number("pools/0/order/months_left") ==
        Approx(std::log(1.4) / std::log(1.04)));
}

TEST_CASE("holdings that share a node each pay for their own GPUs") {
  const std::string yaml =
      kSmallPlan +
      "fleet: {gpus_per_node: 8, holdings: {a: {replicas: 4, cost.gpu_hour: 2}, b: {replicas: 4, cost.gpu_hour: 4}}}";
  CHECK(plan(yaml)["totals/bill_per_month"] == 730 * (4 * 2 + 4 * 4));
  // Two GPUs are free, and are shared one to two.
  CHECK(plan(yaml, {"fleet.holdings.a.replicas=2"}).number("totals/bill_per_month") ==
        Approx(730 * 8 * (2 + 2 * 4) / 3.0));
}

TEST_CASE("a what-if reprices only new orders, and page one says what it really adds") {
  const std::string yaml = kTenReplicas + "fleet.in_service: 15\nscenarios.dear.cost.gpu_hour: 6\n";
  for (const std::string row : {"price+30", "dear", "traffic-x1.5"})
    CHECK(plan(yaml)["pools/0/sensitivity/" + row + "/spend"] == 15 * 12 * kReplicaMonth);
  CHECK_FALSE(page_one(yaml).says("All traffic"));
  CHECK(page_one(replace_all(yaml, "15", "14")).says("the **12-month total** would rise"));
  CHECK(page_one(replace_all(yaml, "15", "14")).says("All traffic × 1.5: +$210,240"));
}

TEST_CASE("a plain --set leaves an option its own keys") {
  const std::string yaml = kTenReplicas + "options: {cheap: {cost.gpu_hour: 2}, fast: {capacity.rps: 20}}";
  const Ran ran = plan(yaml, {"cost.gpu_hour=5"});
  CHECK(ran["pools/0/options/cheap/cost_per_hour"] == 80 * 2);
  CHECK(ran["pools/0/options/fast/cost_per_hour"] == 40 * 5);
  CHECK(plan(yaml, {"options.cheap.cost.gpu_hour=1"})["pools/0/options/cheap/cost_per_hour"] == 80);
}

TEST_CASE("offers with another term get a break-even, and no rank") {
  for (const std::string held :
       {"", "factors.horizon_months: 12\nfleet.holdings.old: {replicas: 10, ends: 2027-05-01}\n"}) {
    const std::string yaml = kTenReplicas + held + "options.long.cost: {gpu_hour: 2.99, term_months: 60}";
    CHECK(plan(yaml).number("pools/0/options/long/break_even_months") == Approx(60 * 2.99 / 3));
    CHECK(plan(yaml)["pools/0/options/long/rank"].is_null());
    CHECK(page_one(yaml).has_row({"Offer long", "cheaper if needed for over 59.8 months"}));
    CHECK_FALSE(page_one(yaml).says("total is"));
  }
}

TEST_CASE("a budget at the top level is for all pools together") {
  const std::string yaml = kTenReplicas + "pools: {us: {}, eu: {}}\n";
  const Ran over = plan(yaml, {"cost.max_per_month=350000"});
  CHECK(over.code == 1);
  CHECK(warnings_of(over) == std::multiset<std::string>{"over-budget"});
  CHECK(warnings_of(plan(yaml, {"cost.max_per_month=100000"})).size() == 1);
  CHECK(plan(yaml, {"cost.max_per_month=350400"}).code == 0);
  CHECK(plan(yaml, {"pools.us.cost.max_per_month=180k", "pools.eu.cost.max_per_month=180k"}).code == 0);

  const Folder folder;
  const std::string signed_plan = folder.write("signed.json", plan(yaml, {"cost.max_per_month=400k"}).out);
  CHECK(capplan_json({"check", signed_plan, "-"}, "actual.spend: 410k")["total_spend/verdict"] == "tripped");
}

TEST_CASE("an order to sign that breaks the budget is an error") {
  // The plan costs $175,200 a month and the bill is $146,000, but the slow holding and the order cost $233,600.
  const std::string yaml = kTenReplicas + "fleet.holdings.slow: {replicas: 10, capacity.rps: 5, cost.gpu_hour: 2.5}";
  CHECK(plan(yaml, {"cost.max_per_month=230k"}).found("over-budget"));
  CHECK(plan(yaml, {"cost.max_per_month=230k", "as_of=null"}).found("over-budget"));
  CHECK(plan(yaml, {"cost.max_per_month=234k"}).code == 0);
}

TEST_CASE("fixed extras start with the fleet") {
  const Ran ran = plan(kTenReplicas + "fleet.lead_time: 61d", {"cost.extras.staff.per_month=1000"});
  CHECK(ran["pools/0/spend_by_month/1/cost"] == 0);
  CHECK(ran.number("totals/spend") == Approx(10 * (10 * kReplicaMonth + 1000)));
}

TEST_CASE("the gate on commitments judges the orders to sign and the next forecast order") {
  const std::string held = kTenReplicas + "fleet: {lead_time: 4w, in_service: 10}\n";
  const std::string small = held + "events.launch: {date: 2027-06-01, scale: 1.2}";
  const Ran larger = gate(small, replace_all(small, "1.2", "2"), "--max-commitment-increase", "10%");
  CHECK(larger.code == 1);
  CHECK(larger.says("the next forecast order rises by $1,681,920"));
  CHECK_FALSE(larger.says("the same cost"));
  CHECK(gate(small, replace_all(small, "1.2", "1.1"), "--max-commitment-increase", "0").code == 0);
}

TEST_CASE("the gate on cost judges the planned month, the bill and the spend") {
  const std::string contract = kTenReplicas + "fleet.holdings.a: {replicas: 10, cost.gpu_hour: 2}\n";
  const Ran dearer = gate(contract, replace_all(contract, "gpu_hour: 2", "gpu_hour: 6"), "--max-increase", "10%");
  CHECK(dearer.code == 1);
  CHECK(dearer.says("today's bill rises by $233,600"));
  // Ten more replicas for the last six months are half of their cost, spread over the year.
  const std::string later = contract + "fleet.on_order.b: {replicas: 10, arrives: 2027-04-01}";
  CHECK(gate(contract, later, "--max-increase", "87500").says("the period's spend rises by $87,600 per month"));
  CHECK(gate(contract, later, "--max-increase", "87600").code == 0);
  // The first bill of a fleet that was signed for is no rise.
  CHECK(gate(kTenReplicas, kTenReplicas + "fleet.in_service: 10", "--max-increase", "0").code == 0);
}

}  // namespace capplan::test
