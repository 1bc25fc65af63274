// What holds for the orders of every plan, tried on random ones against a fleet that is worked out day by day.
#include "capplan/util/show.h"
#include "random_plan.h"

namespace capplan::test {
namespace {

Count day_of(const Json& date) { return *Date::parse(date.get<std::string>()) - kPlanDate; }

std::vector<Json> orders_of(const Json& artifact, size_t pool, bool only_to_sign) {
  std::vector<Json> orders;
  for (const Json& order : artifact["orders"]) {
    if (order["pool"] == Spelling().name("pool", pool) && (order["to_sign"] == true || !only_to_sign))
      orders.push_back(order);
  }
  return orders;
}

/// An order brings as many replicas as its GPUs can run.
RandomPlan with_orders_placed(RandomPlan drawn, const Json& artifact, bool only_to_sign = false) {
  for (size_t i = 0; i < drawn.pools.size(); ++i) {
    for (const Json& order : orders_of(artifact, i, only_to_sign)) {
      Lot lot{order["replicas"].get<Count>(), day_of(order["arrives"])};
      if (!order["bridges_until"].is_null()) lot.ends = day_of(order["bridges_until"]);
      drawn.pools[i].lots.push_back(lot);
    }
  }
  return drawn;
}

RandomPlan draw_without_nodes(Random& random) {
  RandomPlan drawn = RandomPlan::draw(random);
  for (RandomPool& pool : drawn.pools) pool.gpus_per_node = 0;
  return drawn;
}

/// Everything in an artifact that is a figure or a date, without the names and the inputs.
Json figures_of(Json artifact) {
  for (Json& order : artifact["orders"]) order.erase("pool");
  for (Json& pool : artifact["pools"]) {
    for (const char* field : {"name", "inputs"}) pool.erase(field);
  }
  std::multiset<std::string> codes;
  for (const Json& finding : artifact["findings"]) codes.insert(finding["code"].get<std::string>());
  artifact["findings"] = codes;
  return artifact;
}

}  // namespace

TEST_CASE("neither the spelling of a fleet nor any name changes a figure") {
  Random random(21);
  for (int i = 0; i < 25; ++i) {
    const RandomPlan drawn = RandomPlan::draw(random);
    INFO(drawn.yaml());
    const Json usual = figures_of(plan(drawn.yaml()).json());
    CHECK(Json::diff(usual, figures_of(plan(drawn.yaml({.only_holdings = true})).json())) == Json::array());
    CHECK(Json::diff(usual, figures_of(plan(drawn.yaml({.other_names = true})).json())) == Json::array());
  }
}

TEST_CASE("the totals are the sums of the orders to sign, and page one names each of those") {
  Random random(22);
  int plans_with_bridges = 0;
  for (int i = 0; i < 40; ++i) {
    const RandomPlan drawn = RandomPlan::draw(random);
    INFO(drawn.yaml());
    const Json artifact = plan(drawn.yaml()).json();
    const Ran page = capplan({"-", "--brief"}, drawn.yaml());
    double all_gpus = 0;
    double all_commitment = 0;
    for (size_t pool = 0; pool < drawn.pools.size(); ++pool) {
      double gpus = 0;
      double commitment = 0;
      for (const Json& order : orders_of(artifact, pool, true)) {
        CHECK(order["gpus"] > 0);
        gpus += order["gpus"].get<double>();
        commitment += order["commitment"].get<double>();
        const bool is_due = day_of(order["order_by"]) == 0;
        const std::string when = is_due ? "now" : order["order_by"].get<std::string>();
        CHECK(has(page.unpadded(), fmt::format("| {} | {}", show::plural(order["gpus"].get<double>(), "GPU"), when)));
        if (order["bridges_until"].is_null()) continue;
        CHECK(page.says(order["bridges_until"].get<std::string>()));
        ++plans_with_bridges;
      }
      CHECK(artifact["pools"][pool]["order"]["gpus_to_order"] == gpus);
      CHECK(artifact["pools"][pool]["order"]["commitment"].get<double>() == Approx(commitment));
      all_gpus += gpus;
      all_commitment += commitment;
    }
    CHECK(artifact["totals"]["gpus_to_order"] == all_gpus);
    CHECK(artifact["totals"]["commitment"].get<double>() == Approx(all_commitment));
  }
  CHECK(plans_with_bridges > 5);
}

TEST_CASE("a fleet with its orders is short on just the days that are named, and never once an order could be there") {
  Random random(23);
  for (int i = 0; i < 25; ++i) {
    const RandomPlan drawn = draw_without_nodes(random);
    INFO(drawn.yaml());
    const Json artifact = plan(drawn.yaml()).json();
    const RandomPlan supplied = with_orders_placed(drawn, artifact);
    for (size_t pool = 0; pool < drawn.pools.size(); ++pool) {
      std::set<Count> named;
      for (const Json& days : artifact["pools"][pool]["shortfalls"]) {
        for (Count day = day_of(days["first"]); day <= day_of(days["last"]); ++day) named.insert(day);
      }
      std::set<Count> short_days;
      for (Count day = 0; day <= 365; ++day) {
        if (supplied.is_short(pool, day)) short_days.insert(day);
      }
      CHECK(short_days == named);
      CHECK(named.lower_bound(drawn.pools[pool].lead_days) == named.end());
    }
  }
}

TEST_CASE("with whole nodes, the GPUs that are held and ordered have room for what each day needs") {
  Random random(24);
  for (int i = 0; i < 25; ++i) {
    RandomPlan drawn = RandomPlan::draw(random);
    drawn.pools.resize(1);
    RandomPool& pool = drawn.pools[0];
    pool.fails_over_to.reset();
    pool.gpus_per_node = 8;
    pool.factors.zones = 1;
    for (Lot& lot : pool.lots) lot.rps.reset();
    INFO(drawn.yaml());
    RandomPlan supplied = drawn;
    for (const Json& order : orders_of(plan(drawn.yaml()).json(), 0, false)) {
      CHECK(order["gpus"].get<Count>() % 8 == 0);
      supplied.pools[0].lots.push_back({order["gpus"].get<Count>() / pool.gpus, day_of(order["arrives"])});
      if (!order["bridges_until"].is_null()) supplied.pools[0].lots.back().ends = day_of(order["bridges_until"]);
    }
    for (Count day = pool.lead_days; day <= 365; ++day) {
      if (supplied.is_short(0, day)) FAIL("short on day " << day);
    }
  }
}

TEST_CASE("the spend is what each holding and each order costs on its own days") {
  Random random(25);
  for (int i = 0; i < 15; ++i) {
    const RandomPlan drawn = draw_without_nodes(random);
    INFO(drawn.yaml());
    const Json artifact = plan(drawn.yaml()).json();
    const RandomPlan supplied = with_orders_placed(drawn, artifact);
    for (int month = 0; month < 12; ++month) {
      const Count first = kPlanDate.plus_months(month) - kPlanDate;
      const Count end = kPlanDate.plus_months(month + 1) - kPlanDate;
      double cost = 0;
      for (const RandomPool& pool : supplied.pools) {
        for (const Lot& lot : pool.lots) {
          const Count days = std::max<Count>(0, std::min(end, lot.ends.value_or(end)) - std::max(first, lot.starts));
          cost += lot.replicas * pool.gpus * lot.gpu_hour.value_or(pool.gpu_hour) * 730 * days / (end - first);
        }
      }
      CHECK(artifact["totals"]["spend_by_month"][month]["cost"].get<double>() == Approx(cost));
    }
  }
}

TEST_CASE("the orders to sign are enough to the horizon, and with rounding once no lasting order could be smaller") {
  Random random(26);
  int tried = 0;
  for (int i = 0; i < 30; ++i) {
    RandomPlan drawn = draw_without_nodes(random);
    drawn.pools.resize(1);
    RandomPool& pool = drawn.pools[0];
    pool.fails_over_to.reset();
    pool.factors.rounding = Rounding::kOnce;
    pool.factors.horizon_months = 16;  // 487 whole days
    INFO(drawn.yaml());
    const RandomPlan supplied = with_orders_placed(drawn, plan(drawn.yaml()).json(), true);
    const auto is_ever_short = [&](const RandomPlan& fleet) {
      for (Count day = 487; day >= pool.lead_days; --day) {
        if (fleet.is_short(0, day)) return true;
      }
      return false;
    };
    CHECK_FALSE(is_ever_short(supplied));
    for (size_t order = pool.lots.size(); order < supplied.pools[0].lots.size(); ++order) {
      RandomPlan smaller = supplied;
      if (smaller.pools[0].lots[order].ends) continue;
      --smaller.pools[0].lots[order].replicas;
      CHECK(is_ever_short(smaller));
      ++tried;
    }
  }
  CHECK(tried > 15);
}

TEST_CASE("splitting a holding in two changes nothing") {
  Random random(27);
  for (int i = 0; i < 10; ++i) {
    RandomPlan drawn = RandomPlan::draw(random);
    std::vector<Lot>& lots = drawn.pools[0].lots;
    lots.push_back({.replicas = 7, .ends = random.whole(1, 300), .gpu_hour = 2});
    INFO(drawn.yaml());
    const Ran whole = plan(drawn.yaml());
    lots.back().replicas = 4;
    lots.push_back(lots.back());
    lots.back().replicas = 3;
    const Ran parts = plan(drawn.yaml());
    for (const char* path :
         {"totals", "orders", "pools/0/order", "pools/0/schedule", "pools/0/sensitivity", "pools/0/triggers"})
      CHECK(whole[path] == parts[path]);
  }
}

}  // namespace capplan::test
