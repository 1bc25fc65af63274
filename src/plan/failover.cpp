#include "capplan/plan/failover.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "capplan/plan/migrations.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

constexpr std::string_view kSharePrefix = "fails_over_to."_key;
constexpr double kShareSlack = 0.001;
constexpr size_t kMostListedPools = 10;
constexpr size_t kLongestQuotedPool = 64;

std::string suggest_other_pools(const ResolvedPlan& plan, const std::string& sender) {
  Strings others;
  for (const ResolvedPool& pool : plan.pools) {
    if (pool.name != sender) others.push_back(pool.name);
  }
  if (others.empty()) return "add each region to the plan as an entry under pools";
  return "use one of the plan's other pools: " + format_short_list(others, kMostListedPools);
}

/// Returns the errors in the `fails_over_to` of the pool `sender`, or of one of its scenarios.
Diagnostics validate_receivers(const ResolvedPlan& plan, const std::string& sender, const ResolvedConfig& resolved) {
  Diagnostics errors;
  const auto report = [&](const std::string& receiver, std::string message, std::string fix) {
    std::string key = "fails_over_to"_key;
    if (!resolved.settings.contains(key)) key += "." + receiver;
    errors.push_back({resolved.settings.at(key).from.place, key, std::move(message), std::move(fix)});
  };

  const Named<double> shares = failover_shares(resolved.settings);
  double total = 0;
  for (const auto& [name, share] : shares) {
    total += share;
    const auto receiver = std::ranges::find(plan.pools, name, &ResolvedPool::name);
    if (name == sender) {
      report(name, fmt::format("the pool {} fails over to itself", sender),
             "name another pool, and write the key inside the pool that fails over");
    } else if (receiver == plan.pools.end()) {
      report(name, fmt::format("the plan has no pool {}", truncate_text(name, kLongestQuotedPool)),
             suggest_other_pools(plan, sender));
    } else if (receiver->base.inputs.capacity.phase != resolved.inputs.capacity.phase) {
      report(name, fmt::format("the pool {} has a different capacity.phase, so it cannot do this pool's work", name),
             "name a pool with the same capacity.phase");
    }
  }

  if (!shares.empty() && std::abs(total - 1) > kShareSlack) {
    report(shares.begin()->first, fmt::format("the percentages add up to {}", show::percent(total)),
           "change them so that they add up to 100%");
  }
  return errors;
}

bool is_same_log(const ResolvedConfig& a, const ResolvedConfig& b) {
  const std::string key = "traffic.from"_key;
  return is_same_value(find_setting(a.settings, key), find_setting(b.settings, key)) &&
         a.profile->files == b.profile->files;
}

/// Does the work of `link_pools`.
class PoolLinker {
 public:
  explicit PoolLinker(ResolvedPlan& plan) : plan_(plan) {}

  void link() {
    for (const ResolvedPool& pool : plan_.pools) {
      record_sender(pool, pool.base);
      for (const Variant& scenario : pool.scenarios) record_sender(pool, scenario.resolved);
    }
    add_scenarios_of_senders();

    for (ResolvedPool& pool : plan_.pools) {
      add_inflows(pool.name, pool.base, "");
      for (Variant& scenario : pool.scenarios) add_inflows(pool.name, scenario.resolved, scenario.name);
      for (Variant& option : pool.options) add_inflows(pool.name, option.resolved, "");
    }
  }

 private:
  void record_sender(const ResolvedPool& pool, const ResolvedConfig& resolved) {
    for (const auto& [receiver, share] : failover_shares(resolved.settings)) senders_[receiver].insert(&pool);
  }

  void add_scenarios_of_senders() {
    // The names are collected first, so that a scenario is passed on by one step only.
    std::map<std::string, Strings> names_by_receiver;
    for (const auto& [receiver, senders] : senders_) {
      for (const ResolvedPool* sender : senders) {
        for (const Variant& scenario : sender->scenarios) names_by_receiver[receiver].push_back(scenario.name);
      }
    }

    for (ResolvedPool& pool : plan_.pools) {
      for (const std::string& name : names_by_receiver[pool.name]) {
        const bool is_new = std::ranges::find(pool.scenarios, name, &Variant::name) == pool.scenarios.end();
        if (is_new) pool.scenarios.push_back({name, pool.base});
      }
    }
  }

  void add_inflows(const std::string& receiver_name, ResolvedConfig& receiver, const std::string& scenario) {
    for (const ResolvedPool* pool : senders_[receiver_name]) {
      const ResolvedConfig& sender = pool->in_scenario(scenario);
      const Named<double> shares = failover_shares(sender.settings);
      if (!shares.contains(receiver_name)) continue;

      auto& saved_loads = receiver.digest.joint_loads;
      if (receiver.profile && sender.profile) {
        const std::vector<JointLoad>& loads = find_cached_loads(receiver, sender);
        if (!loads.empty()) saved_loads[pool->name] = loads;
      }

      Inflow inflow{pool->name, shares.at(receiver_name), make_inflow_source(sender.inputs)};
      if (saved_loads.contains(pool->name)) inflow.moments = saved_loads.at(pool->name);
      receiver.inputs.inflows.push_back(std::move(inflow));
      if (sender.profile) receiver.sender_profiles[pool->name] = sender.profile;
      receiver.sender_ranges.insert(sender.sender_ranges.begin(), sender.sender_ranges.end());
      receiver.sender_ranges[pool->name] = select_demand_ranges(sender.settings);
    }
  }

  /// Most variants share their pool's profile, so each pair of profiles is compared once.
  const std::vector<JointLoad>& find_cached_loads(const ResolvedConfig& receiver, const ResolvedConfig& sender) {
    const auto [entry, is_new] = loads_.try_emplace({receiver.profile.get(), sender.profile.get()});
    if (is_new) entry->second = find_joint_loads(*receiver.profile, *sender.profile, is_same_log(receiver, sender));
    return entry->second;
  }

  ResolvedPlan& plan_;
  std::map<std::string, std::set<const ResolvedPool*>> senders_;  ///< By receiver, in the order of the plan.
  std::map<std::pair<const Profile*, const Profile*>, std::vector<JointLoad>> loads_;
};

}  // namespace

Named<double> failover_shares(const Settings& settings) {
  if (settings.contains("fails_over_to"_key)) return {{text_of(settings, "fails_over_to"_key), 1}};

  Named<double> shares;
  auto entry = settings.lower_bound(std::string(kSharePrefix));
  for (; entry != settings.end() && entry->first.starts_with(kSharePrefix); ++entry) {
    shares[entry->first.substr(kSharePrefix.size())] = std::get<double>(entry->second.value);
  }
  return shares;
}

Diagnostics validate_failovers(const ResolvedPlan& plan) {
  Diagnostics errors;
  for (const ResolvedPool& pool : plan.pools) {
    // Scenarios inherit the pool's keys, so only the first that has errors is reported.
    Diagnostics pool_errors = validate_receivers(plan, pool.name, pool.base);
    for (const Variant& scenario : pool.scenarios) {
      if (pool_errors.empty()) pool_errors = validate_receivers(plan, pool.name, scenario.resolved);
    }
    errors.insert(errors.end(), pool_errors.begin(), pool_errors.end());
  }
  return errors;
}

Settings select_demand_ranges(const Settings& settings) {
  Settings ranges;
  for (const auto& [key, setting] : settings) {
    if (!setting.has_range()) continue;
    const bool is_forecast =
        is_one_of(key, {"factors.forecast_error"_key, "factors.monthly_growth"_key, "factors.horizon_months"_key});
    if (is_forecast || is_under(key, "traffic"_key) || is_under(key, "events"_key) || is_under(key, "migrations"_key))
      ranges[key] = setting;
  }
  return ranges;
}

void link_pools(ResolvedPlan& plan) {
  link_migrations(plan);
  PoolLinker(plan).link();
}

}  // namespace capplan
