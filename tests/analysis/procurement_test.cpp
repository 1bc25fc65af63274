// Holdings, spend and failovers against a fleet that is worked out replica by replica and day by day.
#include "support.h"

namespace capplan::test {
namespace {

const Date kToday = *Date::parse("2026-10-01");

struct Lot {
  Count replicas = 0;
  double rps = 0;
  double price = 0;  ///< of a replica for an hour
  Count starts = 0;
  Count ends = 99999;
};

struct HeldPlan {
  Factors factors;
  double peak = 0;
  Count lead = 0;
  Lot own;
  std::vector<Lot> lots;

  static HeldPlan draw(Random& random) {
    HeldPlan plan{{.zones = random.whole(1, 4),
                   .redundancy = {random.whole(0, 2), random.chance(0.2)},
                   .forecast_error = random.real(0, 0.2),
                   .monthly_growth = random.chance(0.3) ? 0 : random.real(0, 0.08),
                   .horizon_months = 16},  // 487 whole days
                  random.real(20, 90),
                  random.whole(1, 80),
                  {0, random.real(4, 12), random.real(1, 4)}};
    for (Count lots = random.whole(1, 4); lots > 0; --lots) {
      Lot lot{random.whole(1, 15), random.chance(0.3) ? plan.own.rps : random.real(2, 25), random.real(1, 4)};
      if (random.chance(0.4)) lot.starts = random.whole(1, 300);
      if (random.chance(0.6)) lot.ends = lot.starts + random.whole(1, 400);
      plan.lots.push_back(lot);
    }
    return plan;
  }

  [[nodiscard]] std::string yaml() const {
    std::string text = fmt::format(
        "as_of: 2026-10-01\ntraffic.peak_rps: {}\ncapacity.rps: {}\ncost: {{gpu_hour: {}, term_months: 12}}\n"
        "fleet.lead_time: {}d\nfactors: {{zones: {}, redundancy: {}, forecast_error: {}, monthly_growth: {}, "
        "horizon_months: {}, rounding: once}}\n",
        peak, own.rps, own.price, lead, factors.zones,
        factors.redundancy.doubled ? "2N" : fmt::format("N+{}", factors.redundancy.spares), factors.forecast_error,
        factors.monthly_growth, *factors.horizon_months);
    for (const Lot& lot : lots) {
      text += fmt::format(
          "fleet.holdings.h{}: {{replicas: {}, capacity.rps: {}, cost.gpu_hour: {}, starts: {}, ends: {}}}\n",
          &lot - lots.data(), lot.replicas, lot.rps, lot.price, (kToday + lot.starts).text(),
          (kToday + lot.ends).text());
    }
    return text;
  }

  [[nodiscard]] bool is_short(Count day) const {
    std::vector<double> rates;
    for (const Lot& lot : lots) {
      if (lot.starts <= day && day < lot.ends) rates.insert(rates.end(), lot.replicas, lot.rps);
    }
    const double demand = peak * (1 + factors.forecast_error) * std::pow(1 + factors.monthly_growth, day / 30.4375);
    return demand > carried_by_brute_force(factors, rates);
  }

  [[nodiscard]] bool is_ever_short(Count first, Count last) const {
    for (Count day = last; day >= first; --day) {
      if (is_short(day)) return true;
    }
    return false;
  }

  void add_orders(const Json& orders) {
    const auto day = [](const Json& date) { return *Date::parse(date.get<std::string>()) - kToday; };
    for (const Json& order : orders) {
      lots.push_back({order["replicas"].get<Count>(), own.rps, own.price, day(order["arrives"])});
      if (!order["bridges_until"].is_null()) lots.back().ends = day(order["bridges_until"]);
    }
  }
};

TEST_CASE("a fleet with its orders is short on just the days that are named, and pays for just its days") {
  Random random(21);
  for (int i = 0; i < 25; ++i) {
    HeldPlan held = HeldPlan::draw(random);
    if (i % 2 == 0) held.factors.horizon_months = 3;
    INFO(held.yaml());
    const Json all = plan(held.yaml()).json();
    const Json& pool = all["pools"][0];
    held.add_orders(all["orders"]);
    for (Count day = 0; day <= 365; ++day) {
      const std::string date = (kToday + day).text();
      const auto covers = [&](const Json& days) { return days["first"] <= date && days["last"] >= date; };
      const bool named = std::any_of(pool["shortfalls"].begin(), pool["shortfalls"].end(), covers);
      if (held.is_short(day) != named || (named && day >= held.lead)) FAIL(date);
    }
    double spend = 0;
    for (int month = 0; month < 12; ++month) {
      const Count first = kToday.months_on(month) - kToday;
      const Count end = kToday.months_on(month + 1) - kToday;
      double cost = 0;
      for (const Lot& lot : held.lots)
        cost += lot.replicas * lot.price * 730 *
                std::max<Count>(0, std::min(end, lot.ends) - std::max(first, lot.starts)) / (end - first);
      CHECK(pool["spend_by_month"][month]["cost"].get<double>() == Approx(cost));
      spend += cost;
    }
    CHECK(all["totals"]["spend"].get<double>() == Approx(spend));
  }
}

TEST_CASE("an order is enough to the horizon, and no smaller one is") {
  Random random(22);
  for (int i = 0; i < 15; ++i) {
    HeldPlan held = HeldPlan::draw(random);
    INFO(held.yaml());
    const auto ordered = plan(held.yaml())["pools/0/order/replicas_to_order"].get<Count>();
    held.lots.push_back(held.own);
    for (Count replicas = std::max<Count>(0, ordered - 3); replicas <= ordered; ++replicas) {
      held.lots.back().replicas = replicas;
      CHECK(held.is_ever_short(held.lead, 487) == (replicas < ordered));
    }
  }
}

TEST_CASE("one kind split into several holdings changes nothing") {
  Random random(23);
  for (int i = 0; i < 10; ++i) {
    HeldPlan held = HeldPlan::draw(random);
    held.lots[0].replicas += 3;
    const Strings nodes = {"replica.gpus=2", "fleet.gpus_per_node=8"};
    const Ran whole = plan(held.yaml(), nodes);
    held.lots.push_back(held.lots[0]);
    held.lots.back().replicas = 3;
    held.lots[0].replicas -= 3;
    // The parts stand next to each other, so that they fill the same nodes as the whole.
    std::rotate(held.lots.begin(), held.lots.end() - 1, held.lots.end());
    const Ran parts = plan(held.yaml(), nodes);
    for (const char* path :
         {"totals", "orders", "pools/0/order", "pools/0/schedule", "pools/0/sensitivity", "pools/0/triggers"})
      CHECK(whole[path] == parts[path]);
  }
}

TEST_CASE("a diff's causes add up to every total, through a failover too") {
  Random random(24);
  const auto two_regions = [&] {
    const std::string own = HeldPlan::draw(random).yaml();
    return fmt::format(
        "as_of: 2026-10-01\npools:\n  eu: {{traffic.peak_rps: {}, capacity.rps: 5, cost: {{gpu_hour: 2, term_months: "
        "6}}, fails_over_to: us}}\n  us:{}",
        random.real(20, 200), replaced(own.substr(own.find('\n')), "\n", "\n    "));
  };
  for (int i = 0; i < 4; ++i) {
    const Folder folder;
    const std::string old_plan = two_regions();
    const std::string saved = folder.write("old.json", plan(old_plan).out);
    CHECK(capplan_json({"diff", saved, "-"}, old_plan)["changed"] == false);
    const Json diff = capplan_json({"diff", saved, "-"}, two_regions()).json();
    for (const char* total : {"gpus", "cost_per_month", "bill_per_month", "spend", "commitment"}) {
      double sum = 0;
      for (const Json& cause : diff["causes"]) {
        sum += cause[total].get<double>();
        CHECK(cause["key"] != "capplan");
      }
      CHECK(sum == Approx(diff["totals"][total]["change"].get<double>()).margin(0.001));
    }
  }
}

TEST_CASE("regions are sized on the peak of their sum, from the plan and from its artifact") {
  Random random(25);
  for (int i = 0; i < 5; ++i) {
    const Folder folder;
    std::string log = "time,region,rps\n";
    double highest = 0;
    for (int hour = 0; hour < 48; ++hour) {
      const Count us = random.whole(1, 100);
      const Count eu = random.whole(1, 100);
      highest = std::max(highest, us * 1.1 + eu * 1.5);
      log += fmt::format("{0},us,{1}\n{0},eu,{2}\n", kToday.seconds() + hour * Count{3600}, us, eu);
    }
    folder.write("log.csv", log);
    const std::string path =
        folder.write("plan.yaml",
                     "capacity.rps: 1\ntraffic.from: log.csv\npools:\n"
                     "  us: {traffic.where.region: us, factors.forecast_error: 10%}\n"
                     "  eu: {traffic.where.region: eu, factors.forecast_error: 50%, fails_over_to: us}\n");
    const Ran ran = capplan_json({path});
    CHECK(ran["pools/us/sizing/failover_replicas"] == std::ceil(highest - 1e-7));
    CHECK(capplan_json({"diff", "-", path}, ran.out)["changed"] == false);
  }
}

const std::string kMixedPlan = R"(as_of: 2026-10-01
traffic: {peak_rps: 50, mean_rps: 20}
capacity.rps: 10
cost.gpu_hour: 3
fleet.holdings.old: {replicas: 12, ends: 2027-05-01, capacity.rps: 5, cost.gpu_hour: 1}
)";

TEST_CASE("what-ifs, risk and alerts see each kind at its own rate and price") {
  const Ran ran = plan(kMixedPlan);
  CHECK(ran["pools/0/sensitivity/capacity-30/replicas_to_order"] == 2);  // 12 × 3.5 + 2 × 7
  CHECK(ran["pools/0/triggers/traffic.peak_rps/above_in_service"] == 60);
  // The contract keeps its price: seven months of it, and five months and a day of the five that replace it.
  CHECK(ran.number("pools/0/sensitivity/price+30/spend") == Approx(730 * (12 * 7 + 5 * 3.9 * (5 + 1.0 / 30))));
  // Twelve carry 50 above a rate of 4.17, which is the fifth percentile.
  CHECK(plan(kMixedPlan, {"fleet.holdings.old.capacity.rps={value: 5, low: 4.1667}"})
            .number("pools/0/risk/chance_holds") == Approx(0.95).margin(0.01));
  CHECK(capplan({"export", "-", "prometheus-rules"}, kMixedPlan).says("} > 60"));
}

TEST_CASE("a check follows the holdings, and the other region") {
  const Folder folder;
  const std::string mixed = folder.write("mixed.yaml", kMixedPlan);
  const auto check = [](const std::string& path, const std::string& actuals) {
    return capplan_json({"check", path, "-"}, actuals);
  };
  const Ran busy = check(mixed, "{as_of: 2026-11-01, traffic.peak_rps: 65, actual.spend: 8760, fleet.in_service: 12}");
  CHECK(busy["pools/0/rows/fleet/verdict"] == "tripped");
  CHECK(busy["pools/0/rows/actual.spend/planned"] == 8760);
  CHECK(check(mixed, "{as_of: 2027-05-01, traffic.peak_rps: 5}")["pools/0/rows/fleet/planned"] == 0);

  const std::string regions = folder.write(
      "regions.yaml",
      "{capacity.rps: 1, traffic.peak_rps: 10, pools: {eu: {fails_over_to: us, fleet.in_service: 15}, us: {}}}");
  const Ran grown = check(regions, "pools.eu.traffic.peak_rps: 14");
  CHECK(grown["pools/us/rows/failover/verdict"] == "tripped");
  CHECK(grown["pools/us/replan/replicas"] == 24);
}

TEST_CASE("a holding's capacity can come from its own benchmark") {
  const std::string path = source_path("examples/from-files/complete.yaml");
  const Ran ran = capplan_json(
      {path, "--set", "capacity.rps=1", "--set", "fleet.in_service=null", "--set",
       "fleet.holdings.a={replicas: 3, capacity.from: " + source_path("examples/from-files/results") + "}"});
  CHECK(ran["pools/0/inputs/fleet.holdings.a.capacity.rps/value"] ==
        capplan_json({path})["pools/0/capacity/measured_rps"]);
}

TEST_CASE("the CSV adds up, and no cell of it is a formula") {
  const Ran ran = capplan({"-", "--format", "csv", "--set",
                           "fleet.holdings.-x={replicas: 1, capacity.rps: 1, replica: {gpu: '=A1,B', gpu_memory: 9GB}}",
                           "--set", "cost={budget_months: 1, extras.staff.per_month: 100}"},
                          kMixedPlan);
  CHECK(ran.out ==
        "month,pool,holding,gpu,gpus,cost,cash,currency\n2026-10-01,default,'-x,\"'=A1,B\",1,2190.00,2190.00,USD\n"
        "2026-10-01,default,old,,12,8760.00,8760.00,USD\n2026-10-01,default,fixed extras,,0,100.00,100.00,USD\n");
  CHECK(capplan({"-", "--format", "csv"}, kSmallPlan).says("as_of"));
}

TEST_CASE("the gate sees a commitment that a lower month hides") {
  const Folder folder;
  const std::string yaml = kSmallPlan + "cost: {gpu_hour: 3, term_months: 12}";
  const Strings diff = {"diff", folder.write("old.yaml", yaml),
                        folder.write("new.yaml", replaced(replaced(yaml, "12", "36"), ": 3,", ": 2,"))};
  const auto with = [&](const std::string& flag, const std::string& limit) {
    Strings arguments = diff;
    arguments.insert(arguments.end(), {flag, limit});
    return capplan(arguments);
  };
  CHECK(with("--max-increase", "0").code == kDone);
  CHECK(with("--max-commitment-increase", "100%").code == kDone);
  CHECK(with("--max-commitment-increase", "105k").says("the commitment rises by $105,120"));
}

}  // namespace
}  // namespace capplan::test
