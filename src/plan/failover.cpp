#include "capplan/plan/failover.h"

#include <fmt/format.h>

#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

constexpr std::string_view kShares = "fails_over_to."_key;

void check_failover(const ResolvedPlan& plan, const std::string& pool, const Resolved& resolved, Diagnostics& errors) {
  const Settings& settings = resolved.settings;
  const auto wrong = [&](const std::string& name, std::string message, std::string fix) {
    const std::string key = settings.contains("fails_over_to"_key) ? "fails_over_to"_key : std::string(kShares) + name;
    errors.push_back({settings.at(key).from.place, key, std::move(message), std::move(fix)});
  };
  const Named<double> shares = failover_shares(settings);
  double total = 0;
  for (const auto& [name, share] : shares) {
    total += share;
    const auto receiver = std::ranges::find(plan.pools, name, &ResolvedPool::name);
    if (name == pool) {
      wrong(name, fmt::format("the pool {} fails over to itself", pool),
            "name another pool, and write the key inside the pool that fails over");
    } else if (receiver == plan.pools.end()) {
      Strings others;
      for (const ResolvedPool& other : plan.pools) {
        if (other.name != pool) others.push_back(other.name);
      }
      wrong(
          name, fmt::format("the plan has no pool {}", clipped(name, 64)),
          others.empty() ? "plan each region as an entry of pools" : "its other pools are " + listed_first(others, 10));
    } else if (receiver->base.inputs.capacity.phase != resolved.inputs.capacity.phase) {
      wrong(name, fmt::format("the pool {} has another capacity.phase, so it cannot do this pool's work", name),
            "name a pool of the same phase");
    }
  }
  if (!shares.empty() && std::abs(total - 1) > 0.001)
    wrong(shares.begin()->first, fmt::format("the shares add up to {}", show::percent(total)), "make them 100%");
}

const Resolved& variant_or_base(const ResolvedPool& pool, const std::string& scenario) {
  const auto found = std::ranges::find(pool.scenarios, scenario, &Variant::name);
  return found == pool.scenarios.end() ? pool.base : found->resolved;
}

Settings ranges_of_demand(const Settings& settings) {
  Settings ranged;
  for (const auto& [key, setting] : settings) {
    if (!setting.has_range()) continue;
    const bool forecasts =
        is_one_of(key, {"factors.forecast_error"_key, "factors.monthly_growth"_key, "factors.horizon_months"_key});
    if (forecasts || is_under(key, "traffic"_key) || is_under(key, "events"_key)) ranged[key] = setting;
  }
  return ranged;
}

class Linker {
 public:
  explicit Linker(ResolvedPlan& plan) : plan_(plan) {}

  void link() {
    for (const ResolvedPool& pool : plan_.pools) {
      for (const auto& [name, share] : failover_shares(pool.base.settings)) senders_[name].insert(&pool);
      for (const Variant& scenario : pool.scenarios) {
        for (const auto& [name, share] : failover_shares(scenario.resolved.settings)) senders_[name].insert(&pool);
      }
    }
    add_missing_scenarios();
    for (ResolvedPool& pool : plan_.pools) {
      link(pool.name, pool.base, "");
      for (Variant& scenario : pool.scenarios) link(pool.name, scenario.resolved, scenario.name);
      for (Variant& option : pool.options) link(pool.name, option.resolved, "");
    }
  }

 private:
  void add_missing_scenarios() {
    std::map<std::string, Strings> names;
    for (const auto& [receiver, senders] : senders_) {
      for (const ResolvedPool* sender : senders) {
        for (const Variant& scenario : sender->scenarios) names[receiver].push_back(scenario.name);
      }
    }
    for (ResolvedPool& pool : plan_.pools) {
      for (const std::string& name : names[pool.name]) {
        if (std::ranges::count(pool.scenarios, name, &Variant::name) == 0) pool.scenarios.push_back({name, pool.base});
      }
    }
  }

  void link(const std::string& name, Resolved& receiver, const std::string& scenario) {
    for (const ResolvedPool* pool : senders_[name]) {
      const Resolved& sender = variant_or_base(*pool, scenario);
      const Named<double> shares = failover_shares(sender.settings);
      if (!shares.contains(name)) continue;
      auto& saved = receiver.digest.joint_loads;
      if (receiver.profile && sender.profile) {
        if (const std::vector<JointLoad>& loads = loads_of(receiver, sender); !loads.empty()) saved[pool->name] = loads;
      }
      Inflow inflow{pool->name, shares.at(name), as_sender(sender.inputs)};
      if (saved.contains(pool->name)) inflow.moments = saved.at(pool->name);
      receiver.inputs.inflows.push_back(std::move(inflow));
      if (sender.profile) receiver.sender_profiles[pool->name] = sender.profile;
      receiver.sender_ranges[pool->name] = ranges_of_demand(sender.settings);
    }
  }

  const std::vector<JointLoad>& loads_of(const Resolved& receiver, const Resolved& sender) {
    const auto [entry, fresh] = loads_.try_emplace({receiver.profile.get(), sender.profile.get()});
    const bool one_log = same_value(find_setting(receiver.settings, "traffic.from"_key),
                                    find_setting(sender.settings, "traffic.from"_key)) &&
                         receiver.profile->files == sender.profile->files;
    if (fresh) entry->second = joint_loads(*receiver.profile, *sender.profile, one_log);
    return entry->second;
  }

  ResolvedPlan& plan_;
  std::map<std::string, std::set<const ResolvedPool*>> senders_;  ///< by receiver, in the order of the plan
  std::map<std::pair<const Profile*, const Profile*>, std::vector<JointLoad>> loads_;
};

}  // namespace

Named<double> failover_shares(const Settings& settings) {
  if (settings.contains("fails_over_to"_key)) return {{text_of(settings, "fails_over_to"_key), 1}};
  Named<double> shares;
  for (auto entry = settings.lower_bound(std::string(kShares));
       entry != settings.end() && entry->first.starts_with(kShares); ++entry)
    shares[entry->first.substr(kShares.size())] = std::get<double>(entry->second.value);
  return shares;
}

Diagnostics failover_problems(const ResolvedPlan& plan) {
  Diagnostics errors;
  for (const ResolvedPool& pool : plan.pools) {
    const size_t before = errors.size();
    check_failover(plan, pool.name, pool.base, errors);
    for (const Variant& scenario : pool.scenarios) {
      if (errors.size() == before) check_failover(plan, pool.name, scenario.resolved, errors);
    }
  }
  return errors;
}

void link_pools(ResolvedPlan& plan) { Linker(plan).link(); }

}  // namespace capplan
