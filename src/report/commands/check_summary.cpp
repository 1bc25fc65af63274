// The sentences at the top of a check's report: what is off the plan, and what to do about it.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "capplan/report/phrases.h"
#include "report/commands/check_parts.h"

namespace capplan::check_parts {
namespace {

/// Returns the name of a row as it stands inside a sentence, such as "the peak".
std::string name_row_in_sentence(const std::string& key) {
  if (key == kUnitCostRow) return "the cost per request";
  if (key == "cost.good_rps"_key) return "the rate of requests within the SLO";
  if (key == "fleet.in_service"_key) return "the number of replicas in service";
  if (key == "traffic.mean_rps"_key) return "the mean request rate";
  if (key == "traffic.requests_per_day"_key) return "the number of requests per day";

  const std::string label = label_row(key);
  if (label == key) return key;
  return "the " + lower(split(label, ',')[0]);
}

/// Says what is wrong with a row that has drifted or tripped.
std::string describe_trouble(const CheckRow& row) {
  const bool is_tripped = row.verdict == Verdict::kTripped;
  if (row.key == kFleetRow) return "the fleet is too small";
  if (row.key == kNodesRow) return "there are too few nodes";
  if (row.key == kFailoverRow) return "a failover would overload the fleet";
  if (row.key == kOrderRow) return "the next order is overdue";
  if (row.key == "capacity.rps"_key) return "production shows that the planned capacity is too high";
  if (row.key == "actual.rejected"_key) return show::percent(row.actual) + " of requests were rejected";
  if (row.key == "actual.attainment"_key) {
    return is_tripped ? "the SLO was missed" : "the histograms cannot show that the SLO was met";
  }

  const std::string name = name_row_in_sentence(row.key);
  if (is_tripped) return name + " is past its trigger";
  const Maybe deviation = row.deviation();
  if (!deviation) return name + " differs from the plan";
  return fmt::format("{} is {} {} the plan", name, show::percent(std::abs(*deviation), 2),
                     *deviation > 0 ? "above" : "below");
}

/// Lists the troubles that are as grave as the verdict of the whole check.
Strings list_troubles(const CheckResult& check) {
  Strings troubles;
  for (const ClusterCheck& cluster : check.clusters) {
    for (const CheckRow& row : cluster.rows) {
      if (row.verdict == check.verdict) troubles.push_back(describe_trouble(row) + " in the cluster " + cluster.name);
    }
  }

  for (const PoolCheck& pool : check.pools) {
    const std::string in_pool = check.has_pools ? " in " + pool.name : "";
    for (const CheckRow& row : pool.rows) {
      if (row.verdict == check.verdict) troubles.push_back(describe_trouble(row) + in_pool);
    }
    if (pool.earlier.empty()) continue;

    const EarlierTrip& last_trip = pool.earlier.back();
    if (check.verdict == Verdict::kDrift || last_trip.same_log) {
      troubles.push_back(fmt::format("the period ending {} tripped{}", show::date(last_trip.date), in_pool));
    }
  }
  if (check.total_spend && check.total_spend->verdict == check.verdict) {
    troubles.push_back(describe_trouble(*check.total_spend));
  }
  return troubles;
}

Text describe_refused_requests(const PoolCheck& pool) {
  const auto row = std::ranges::find(pool.rows, "actual.rejected"_key, &CheckRow::key);
  if (row == pool.rows.end() || row->actual.value_or(0) <= 0) return {};
  return say("**{} of requests were rejected**, so capplan raised the observed rates to include them.",
             show::percent(row->actual));
}

/// Says so if an earlier peak than the latest makes the fleet larger.
Text describe_earlier_peak(const PoolCheck& pool) {
  if (!pool.peak_date || pool.on_latest_peak->replicas() == pool.replan.replicas()) return {};
  return say(
      "That size is based on the peak of {}, which is the highest recent peak. The latest peak alone would need {}.",
      pool.peak_date->text(), show::plural(pool.on_latest_peak->replicas(), "replica"));
}

Text describe_surplus(const PoolCheck& pool, const std::string& currency) {
  if (pool.surplus_gpus <= 0) return {};

  std::string surplus = show::plural(pool.surplus_gpus, "GPU");
  if (pool.surplus_per_month) surplus += fmt::format(" ({} per month)", show::money(pool.surplus_per_month, currency));
  if (pool.may_reduce) return say("**The fleet has {} more than it needs.**", surplus);
  return say(
      "The fleet may have {} more than it needs. Do not return any GPUs yet, because there are less than three months "
      "of actuals.",
      surplus);
}

/// `orders` are those to sign, in words.
Text advise_order(const Strings& orders, const std::optional<Finding>& withheld_by, const OrderPlan& plan) {
  const std::string all_orders = join(orders, "; and ");

  if (withheld_by) {
    Text text = say("That size is provisional. **Not ready to sign.**");
    text += describe_obstacle(*withheld_by);
    if (!orders.empty()) text += say("With the current figures, you would order {}.", all_orders);
    return text;
  }
  if (!orders.empty()) {
    return say(
        "**Order {}.** If you have placed an order that the plan does not list, add it to the plan and check "
        "again first, so that you do not order twice.",
        all_orders);
  }

  Text text = describe_free_gpu_use(plan);
  if (plan.after.order_by) text += say("Place the next order by {}.", plan.after.order_by->text());
  return text;
}

}  // namespace

std::string label_row(const std::string& key) {
  static const std::map<std::string_view, std::string> labels = {
      {kFleetRow, "Replicas left after a failure vs. needed"},
      {kFailoverRow, "Replicas up in a failover vs. needed"},
      {kNodesRow, "Nodes in service vs. needed"},
      {kNodesInServiceRow, "Nodes in service"},
      {kOrderRow, "Order by"},
      {kUnitCostRow, "Cost per 1,000 requests within the SLO"},
      {"capacity.rps"_key, "Proven requests/s per replica"},
      {"fleet.in_service"_key, "Replicas in service"},
      {"cost.good_rps"_key, "Requests/s within the SLO"},
      {"actual.attainment"_key, "Requests that met the SLO"},
      {"actual.spend"_key, "Spend for the month"},
      {"actual.rejected"_key, "Requests rejected"},
  };
  if (labels.contains(key)) return labels.at(key);
  return label_traffic_key(key);
}

std::string describe_verdict(const CheckResult& check) {
  constexpr size_t kMostTroubles = 4;
  if (check.verdict == Verdict::kOk) return "On plan: everything that was observed is within the plan's limits";

  const char* verdict = check.verdict == Verdict::kTripped ? "Tripped: " : "Drift: ";
  return verdict + format_short_list(list_troubles(check), kMostTroubles);
}

Text describe_replan(const PoolCheck& pool, const std::string& currency) {
  const Result& result = pool.replan;
  if (!result.sizing) return say("With the actuals, capplan cannot size the fleet: {}.", result.obstacle());

  if (!pool.cluster.empty()) {
    Text text = say("Updated with the actuals, the pool needs {} in the cluster {}.",
                    format_fleet(result.replicas(), result.gpus()), pool.cluster);
    text += describe_refused_requests(pool);
    return text += describe_earlier_peak(pool);
  }

  Text text = say("Updated with the actuals, the plan needs {}, compared with {} in service{}.",
                  format_fleet(result.replicas(), result.gpus()), show::count(pool.in_service),
                  pool.has_holdings ? " (counting every kind of replica)" : "");
  text += describe_refused_requests(pool);
  text += describe_earlier_peak(pool);
  text += describe_surplus(pool, currency);

  Strings orders;
  for (const Order& order : result.order->orders_to_sign()) orders.push_back(format_order(order, pool.has_lead_time));
  text += advise_order(orders, pool.withheld_by, *result.order);
  return text;
}

Text describe_cluster_replan(const ClusterCheck& cluster) {
  const Result& result = cluster.replan;
  if (!result.sizing)
    return say("With the actuals, capplan cannot size the cluster {}: {}.", cluster.name, result.obstacle());
  Text text = say("Updated with the actuals, the cluster {} needs {}, compared with {} in service.", cluster.name,
                  show::plural(result.replicas(), "node"), show::count(result.replicas_in_service));

  Strings orders;
  for (const Order& order : result.order->orders_to_sign()) orders.push_back(format_node_order(order, cluster.inputs));
  return text += advise_order(orders, cluster.withheld_by, *result.order);
}

}  // namespace capplan::check_parts
