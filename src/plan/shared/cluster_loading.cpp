#include "plan/shared/cluster_loading.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "capplan/plan/clusters.h"
#include "capplan/plan/keys/values.h"
#include "capplan/util/show.h"
#include "plan/layers.h"
#include "plan/validation/rules.h"

namespace capplan {
namespace {

constexpr size_t kMaxClusters = 100;
constexpr size_t kMostListedClusters = 10;

/// Returns what a level says to every cluster, because it says it to every pool.
Layer select_cluster_defaults(const Layer& top) {
  const auto is_default = [](const std::string& key) {
    return is_decided_by_cluster(key) || is_one_of(key, {"as_of"_key, "cost.currency"_key, "cost.budget_months"_key});
  };
  Layer layer;
  for (const auto& [key, setting] : top.settings) {
    if (is_default(key)) layer.settings[key] = setting;
  }
  for (const std::string& key : top.removed) {
    if (is_default(key) || is_under(key, "cost"_key)) layer.removed.push_back(key);
  }
  return layer;
}

/// Returns what a level says to one cluster, under the keys of a pool.
Layer select_cluster_keys(const Layer& shared, const std::string& name) {
  const std::string section = "clusters."_key + name;
  Layer layer;
  auto entry = shared.settings.lower_bound(section + ".");
  for (; entry != shared.settings.end() && is_under(entry->first, section); ++entry) {
    layer.settings[from_cluster_key(entry->first)] = entry->second;
  }
  for (const std::string& key : shared.removed) {
    if (is_under(key, section)) layer.removed.push_back(from_cluster_key(key));
  }
  return layer;
}

/// Returns the place of each cluster's first key, without the clusters that a stronger level removes.
Named<Place> list_clusters(const PlanLevels& levels) {
  Named<Place> places;
  for (const PlanLevel& level : levels) {
    for (const std::string& removed : level.block->shared.removed) {
      std::erase_if(places, [&](const auto& entry) { return is_under("clusters."_key + entry.first, removed); });
    }
    for (const auto& [key, setting] : level.block->shared.settings) {
      if (is_under(key, "clusters"_key)) places.try_emplace(find_cluster_name(key), setting.from.place);
    }
  }
  return places;
}

/// Resolves one cluster, and adds what is wrong with it to `errors`, under the keys of a pool.
ResolvedConfig resolve_cluster(const PlanLevels& levels, const std::string& name, const Place& place,
                               Diagnostics& errors) {
  ResolvedConfig cluster;
  Settings& settings = cluster.settings;
  for (const PlanLevel& level : levels) {
    const Layer own = select_cluster_keys(level.block->shared, name);
    check_rivals(own.settings, errors);
    apply_layer(settings, select_cluster_defaults(level.block->layer), level.tier);
    apply_layer(settings, own, level.tier + 1);
  }

  if (const Setting* node = find_setting(settings, "fleet.gpus_per_node"_key)) {
    settings["replica.gpus"_key] = {.value = node->value, .from = {kInheritedOrigin}};
  } else {
    errors.push_back({place, "fleet.gpus_per_node"_key,
                      "a cluster is ordered in whole nodes, so capplan needs the number of GPUs in a node",
                      "add this key, with a value such as 8"});
  }
  add_defaults(settings);
  cluster.inputs = build_inputs(settings, {});

  const std::set<std::string> skipped = {"capacity"};
  Validation validation{settings, cluster.inputs, place, skipped};
  for (const auto rule : {check_gpu_is_known, check_prices, check_holdings, check_currency_signs}) rule(validation);
  errors.insert(errors.end(), validation.errors.begin(), validation.errors.end());
  return cluster;
}

bool is_pool_tier(int tier) {
  return tier == kPoolTier || tier == kSetPoolTier || tier == kPoolVariantTier || tier == kSetPoolVariantTier;
}

/// Collects what a pool says against its cluster.
class MembershipCheck {
 public:
  MembershipCheck(const Settings& pool, const Settings& cluster)
      : pool_(pool), cluster_(cluster), name_(text_of(pool, "cluster"_key)) {}

  Diagnostics run() {
    check_gpu();
    check_holdings();
    for (const auto& [key, setting] : pool_) check_own_term(key, setting);

    if (number_of(pool_, "factors.zones"_key) > kMaxClusterZones) {
      report("factors.zones"_key, "a cluster can have at most 16 zones", "lower the number of zones");
    }
    return std::move(errors_);
  }

 private:
  void report(const std::string& key, std::string message, std::string fix) {
    errors_.push_back({pool_.at(key).from.place, key, std::move(message), std::move(fix)});
  }

  /// A scenario or an option may give the cluster another value than the pool states for itself.
  [[nodiscard]] bool contradicts(const std::string& key) const {
    const Setting* own = find_setting(pool_, key);
    const Setting* shared = find_setting(cluster_, key);
    if (own == nullptr || is_same_value(own, shared)) return false;
    return shared == nullptr || shared->from.tier < kVariantTier || own->from.tier >= shared->from.tier;
  }

  /// A GPU that was read from a benchmark is left to the finding `benchmark-differs`.
  void check_gpu() {
    const std::string key = "replica.gpu"_key;
    if (!contradicts(key)) return;

    const std::string own = text_of(pool_, key);
    if (!cluster_.contains(key)) {
      report(key, fmt::format("the pool runs on {}, but its cluster {} names no GPU", own, name_),
             fmt::format("add {}: {}", to_cluster_key(name_, key), own));
    } else if (pool_.at(key).is_typed()) {
      report(key, fmt::format("the pool runs on {}, but its cluster {} has {}", own, name_, text_of(cluster_, key)),
             fmt::format("remove the key, or move the pool to a cluster of {}", own));
    }
  }

  void check_holdings() {
    const auto held = std::ranges::find_if(pool_, [](const auto& entry) { return is_holding_key(entry.first); });
    if (held == pool_.end()) return;
    report(held->first, fmt::format("the pool is in the cluster {}, so it cannot have holdings of its own", name_),
           fmt::format("remove the key, and list the nodes in clusters.{}.holdings", name_));
  }

  /// What stands at the top level is only a default, which the cluster may replace.
  void check_own_term(const std::string& key, const Setting& setting) {
    if (key == "replica.gpu"_key || !is_decided_by_cluster(key)) return;
    if (!setting.is_typed() || !is_pool_tier(setting.from.tier) || !contradicts(key)) return;
    report(key, fmt::format("the pool takes this setting from its cluster {}", name_),
           fmt::format("remove the key, or set it for the cluster as {}", to_cluster_key(name_, key)));
  }

  const Settings& pool_;
  const Settings& cluster_;
  std::string name_;
  Diagnostics errors_;
};

[[noreturn]] void refuse_unknown_cluster(const Setting& setting, const Named<ResolvedConfig>& clusters) {
  Strings known;
  for (const auto& [name, cluster] : clusters) known.push_back(name);

  std::string fix = "add the cluster under clusters, at the top level of the plan";
  if (!known.empty()) fix = "use one of the plan's clusters: " + format_short_list(known, kMostListedClusters);
  const std::string name = truncate_text(std::get<std::string>(setting.value), kLongestKeyName);
  throw InputError({{setting.from.place, "cluster"_key, "the plan has no cluster " + name, fix}});
}

}  // namespace

Named<ResolvedConfig> resolve_clusters(const PlanLevels& levels) {
  const Named<Place> places = list_clusters(levels);
  if (places.size() > kMaxClusters)
    refuse(places.begin()->second, "the plan has more than 100 clusters", "split it into several plans");

  Named<ResolvedConfig> clusters;
  Diagnostics all_errors;
  for (const auto& [name, place] : places) {
    Diagnostics errors;
    clusters[name] = resolve_cluster(levels, name, place, errors);
    for (Diagnostic& error : errors) {
      error.key = to_cluster_key(name, error.key);
      error.message = replace_all(error.message, " in a pool", " in a cluster");
      error.fix = replace_all(replace_all(error.fix, "replica.gpu_memory"_key, "gpu_memory"), "replicas", "nodes");
      all_errors.push_back(std::move(error));
    }
  }
  refuse_if_any(all_errors);
  return clusters;
}

void join_cluster(Settings& pool, const Named<ResolvedConfig>& clusters, const Settings* planned) {
  const Setting* name = find_setting(pool, "cluster"_key);
  if (planned != nullptr && !is_same_value(name, find_setting(*planned, "cluster"_key))) {
    const Place& place = (name == nullptr ? planned->at("cluster"_key) : *name).from.place;
    throw InputError({{place, "cluster"_key, "a scenario or an option cannot move a pool to another cluster",
                       "make the move in a copy of the plan, and compare the two with `capplan diff`"}});
  }
  if (name == nullptr) return;

  const auto cluster = clusters.find(std::get<std::string>(name->value));
  if (cluster == clusters.end()) refuse_unknown_cluster(*name, clusters);
  refuse_if_any(MembershipCheck(pool, cluster->second.settings).run());

  inherit_from_cluster(pool, cluster->second.settings);
  const auto is_inherited_kv_pool = [](const auto& entry) {
    return has_trait(entry.first, kMeasuredKvPool) && entry.second.from.tier < kVariantTier;
  };
  if (planned != nullptr && std::ranges::any_of(pool, is_inherited_kv_pool))
    drop_foreign_kv_pool(pool, *planned, planned);
}

}  // namespace capplan
