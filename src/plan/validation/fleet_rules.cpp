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
  validation.report_missing("as_of"_key, "the plan has entries with dates, so it needs a date of its own",
                            "add as_of: YYYY-MM-DD", dated_entry);
}

void check_purchase(Validation& validation) {
  const Settings& settings = validation.settings;
  const std::string section = "cost.purchase"_key;
  const bool has_power = settings.contains("cost.purchase.kw_per_gpu"_key);
  if (has_power != settings.contains("cost.purchase.per_kwh"_key)) {
    validation.report_missing(has_power ? "cost.purchase.per_kwh"_key : "cost.purchase.kw_per_gpu"_key,
                              "the cost of power needs both kw_per_gpu and per_kwh", "add this key", section);
  }

  const bool is_purchase =
      has_power || settings.contains("cost.purchase.per_gpu"_key) || settings.contains("cost.purchase.life_months"_key);
  if (!is_purchase) return;
  for (const char* key : {"cost.purchase.per_gpu"_key, "cost.purchase.life_months"_key}) {
    if (settings.contains(key)) continue;
    validation.report_missing(key, "a purchase needs both per_gpu and life_months", "add this key", section);
  }
}

void check_holding_dates(Validation& validation, const std::string& holding) {
  const StatedHolding& contract = validation.inputs.fleet.holdings.at(holding);
  if (contract.starts || contract.ends) require_plan_date(validation, holding);
  if (contract.starts && contract.ends && contract.ends <= contract.starts) {
    validation.report(holding + ".ends",
                      fmt::format("the holding must end after it starts, on {}", contract.starts->text()),
                      "check the two dates. The date in ends is the first day without these replicas");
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
        "this holding is a different deployment from the pool's, so it needs its own measured "
        "capacity",
        fmt::format("measure it, and set capacity.rps or capacity.from in the holding. If it is really the same "
                    "deployment as the pool's, set {} for the pool too",
                    change->first));
    return;
  }

  const Inputs& pool = validation.inputs;
  if (ReplicaRate(pool, 1).uses_erlang() && !is_same_kind(pool, *pool.fleet.holdings.at(holding).overlay)) {
    validation.report(holding,
                      "this pool is sized with Erlang C, which assumes that all replicas are alike, but this "
                      "holding has a different kind of replica",
                      "measure each kind of replica at the SLO, set factors.target_utilization, or plan the holding "
                      "as a separate pool");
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
    validation.report(events.empty() ? "fleet.on_order"_key : "events"_key, "there are more than 100 events and orders",
                      "merge some of them");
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
    validation.report("fleet.holdings"_key, "there are more than 100 holdings in a pool",
                      "merge holdings of the same kind and price");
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
    validation.report(key, fmt::format("the amount is in {}, but the plan's currency is {}", setting.sign, currency),
                      fmt::format("set cost.currency to {}, or convert the amount", currency_for_sign(setting.sign)));
  }
}

}  // namespace capplan
