// The validation rules about dated entries, holdings and prices. rules.h describes each.
#include <fmt/format.h>

#include <algorithm>

#include "capplan/fleet/evaluate.h"
#include "capplan/plan/keys/fields.h"
#include "capplan/plan/resolved.h"
#include "capplan/util/units.h"
#include "plan/validation/rules.h"

namespace capplan {
namespace {

constexpr size_t kMaxHoldings = 100;
constexpr size_t kMaxEventsAndOrders = 100;

/// Returns the keys of the entries in `fleet.on_order` or `fleet.holdings`, such as "fleet.holdings.old".
Strings list_fleet_entries(const Inputs& inputs, std::string_view section) {
  Strings keys;
  for (const auto& [key, contract] : inputs.fleet.holdings) {
    if (is_under(key, section)) keys.push_back(key);
  }
  return keys;
}

void require_plan_date(Validation& validation, const std::string& dated_entry) {
  if (validation.inputs.as_of) return;
  validation.report_missing("as_of"_key, "dated entries need the plan's own date", "add as_of: YYYY-MM-DD",
                            dated_entry);
}

void check_purchase(Validation& validation) {
  const Settings& settings = validation.settings;
  const std::string section = "cost.purchase"_key;
  const bool has_power = settings.contains("cost.purchase.kw_per_gpu"_key);
  if (has_power != settings.contains("cost.purchase.per_kwh"_key)) {
    validation.report_missing(has_power ? "cost.purchase.per_kwh"_key : "cost.purchase.kw_per_gpu"_key,
                              "the cost of power needs both kw_per_gpu and per_kwh", "add it", section);
  }

  const bool is_purchase =
      has_power || settings.contains("cost.purchase.per_gpu"_key) || settings.contains("cost.purchase.life_months"_key);
  if (!is_purchase) return;
  for (const char* key : {"cost.purchase.per_gpu"_key, "cost.purchase.life_months"_key}) {
    if (settings.contains(key)) continue;
    validation.report_missing(key, "a purchase needs both per_gpu and life_months", "add it", section);
  }
}

void check_holding_dates(Validation& validation, const std::string& holding) {
  const StatedHolding& contract = validation.inputs.fleet.holdings.at(holding);
  if (contract.starts || contract.ends) require_plan_date(validation, holding);
  if (contract.starts && contract.ends && contract.ends <= contract.starts) {
    validation.report(holding + ".ends",
                      fmt::format("it is not after the holding starts, on {}", contract.starts->text()),
                      "check the two dates; ends is the first day without these replicas");
  }
}

/// Runs the pool's rules about a replica and its price on the deployment of one holding.
void check_holding_as_pool(Validation& validation, const std::string& holding, const Layer& overrides) {
  const Inputs& overlay = *validation.inputs.fleet.holdings.at(holding).overlay;
  Inputs inputs = served_by(validation.inputs, overlay);
  inputs.cost.purchase = overlay.cost.purchase;
  const Settings settings = build_holding_settings(validation.settings, overrides);
  const Place place = validation.find_place({holding});

  Validation inner{settings, inputs, place, validation.skipped};
  check_capacity(inner);
  check_parallelism(inner);
  check_prices(inner);
  check_gpu_is_known(inner);
  for (Diagnostic& error : inner.errors) {
    error.key.insert(0, holding + ".");
    validation.errors.push_back(std::move(error));
  }
}

/// A holding of another deployment needs its own capacity, and cannot share a pool that is sized by Erlang C.
void check_holding_kind(Validation& validation, const std::string& holding, const Layer& overrides) {
  const auto is_capacity = [](const auto& entry) { return gives_capacity(entry.first); };
  const auto changes_deployment = [&](const auto& entry) {
    return has_trait(entry.first, kDescribesDeployment) &&
           !is_same_value(&entry.second, find_setting(validation.settings, entry.first));
  };
  const auto change = std::ranges::find_if(overrides.settings, changes_deployment);
  if (change != overrides.settings.end() && std::ranges::none_of(overrides.settings, is_capacity)) {
    validation.report(
        holding + "." + change->first,
        "the holding is another deployment than the pool's, and has no capacity of its own",
        fmt::format("measure it, and give it capacity.rps or capacity.from; or if it is the pool's kind, state {} "
                    "for the pool",
                    change->first));
    return;
  }

  const Inputs& pool = validation.inputs;
  if (ReplicaRate(pool, 1).uses_erlang() && !is_same_kind(pool, *pool.fleet.holdings.at(holding).overlay)) {
    validation.report(
        holding, "kinds of replica do not mix under Erlang C, which takes all servers to be alike",
        "measure each kind at the SLO, state factors.target_utilization, or plan the holding as a pool of its own");
  }
}

}  // namespace

void check_events_and_orders(Validation& validation) {
  const auto& events = validation.inputs.events;
  for (const auto& [name, event] : events) {
    const std::string key = "events."_key + name;
    validation.require(key, "date");
    validation.require(key, "scale");
    require_plan_date(validation, key);
  }

  const Strings orders = list_fleet_entries(validation.inputs, "fleet.on_order"_key);
  for (const std::string& key : orders) {
    validation.require(key, "replicas");
    validation.require(key, "arrives");
    require_plan_date(validation, key);
  }

  if (events.size() + orders.size() > kMaxEventsAndOrders) {
    validation.report(events.empty() ? "fleet.on_order"_key : "events"_key, "more than 100 events and orders",
                      "merge some");
  }
}

void check_prices(Validation& validation) {
  check_purchase(validation);
  for (const auto& [name, price] : validation.inputs.cost.apis) {
    const std::string key = "cost.api."_key + name;
    validation.require(key, "per_1m_prompt");
    // Traffic without output, such as embeddings, needs no price for it.
    if (compute_demand(validation.inputs.traffic).mix.output != 0.0) validation.require(key, "per_1m_output");
  }
}

void check_holdings(Validation& validation) {
  const Strings holdings = list_fleet_entries(validation.inputs, "fleet.holdings"_key);
  if (holdings.size() > kMaxHoldings) {
    validation.report("fleet.holdings"_key, "more than 100 holdings in a pool", "merge those of one kind and price");
    return;
  }
  for (const std::string& holding : holdings) {
    validation.require(holding, "replicas");
    check_holding_dates(validation, holding);
  }

  if (validation.skipped.contains("fleet") || validation.skipped.contains(kSkipHoldingOverrides)) return;
  for (const auto& [holding, overrides] : collect_holding_layers(validation.settings)) {
    // A holding inherits the pool's keys, so it would repeat the pool's errors.
    if (validation.errors.empty()) check_holding_as_pool(validation, holding, overrides);
    check_holding_kind(validation, holding, overrides);
  }
}

void check_currency_signs(Validation& validation) {
  if (validation.skipped.contains("cost")) return;
  const std::string& currency = validation.inputs.cost.currency;
  for (const auto& [key, setting] : validation.settings) {
    if (is_sign_for_currency(setting.sign, currency)) continue;
    validation.report(key, fmt::format("the amount is in {} and the plan's currency is {}", setting.sign, currency),
                      fmt::format("set cost.currency to {}, or convert the amount", currency_for_sign(setting.sign)));
  }
}

}  // namespace capplan
