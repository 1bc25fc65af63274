#include "plan/shared/migration_loading.h"

#include <fmt/format.h>

#include <algorithm>

#include <cmath>
#include "capplan/fleet/days.h"
#include "capplan/sizing/demand.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

constexpr size_t kMaxMigrations = 1000;
constexpr Count kMaxRoutes = 100;
constexpr size_t kMostInheritedWindows = 100;

/// Checks the migrations one by one, and hands each to its old pool.
class MigrationResolver {
 public:
  MigrationResolver(const PlanLevels& levels, const Strings& pools) : pools_(pools) {
    for (const PlanLevel& level : levels) {
      Layer layer = level.block->shared;
      std::erase_if(layer.settings, [](const auto& entry) { return !is_under(entry.first, "migrations"_key); });
      apply_layer(settings_, layer, level.tier);

      if (level.block->layer.settings.contains("as_of"_key)) has_date_ = true;
    }
  }

  PlanMigrations resolve() {
    Named<Place> places;
    for (const auto& [key, setting] : settings_)
      places.try_emplace("migrations."_key + split(key, '.')[1], setting.from.place);
    if (places.size() > kMaxMigrations)
      refuse(places.begin()->second, "the plan has more than 1,000 migrations", "split it into several plans");

    for (const auto& [section, place] : places) {
      if (is_complete(section, place) && has_known_pools(section) && has_dates_in_order(section)) add(section);
    }
    if (!places.empty() && !has_date_) {
      errors_.push_back({places.begin()->second, "as_of"_key, "the plan has a migration, so it needs a date of its own",
                         "add as_of: YYYY-MM-DD"});
    }
    refuse_if_any(errors_);
    return std::move(result_);
  }

 private:
  /// Keeps an error, and returns false.
  bool fail(const std::string& key, std::string message, std::string fix) {
    errors_.push_back({settings_.at(key).from.place, key, std::move(message), std::move(fix)});
    return false;
  }

  bool is_complete(const std::string& section, const Place& place) {
    const size_t earlier_errors = errors_.size();
    for (const char* part : {".from", ".to", ".starts", ".ends"}) {
      if (!settings_.contains(section + part))
        errors_.push_back({place, section + part, "this required key is missing", "add it to the migration"});
    }
    return errors_.size() == earlier_errors;
  }

  bool is_known_pool(const std::string& key) {
    constexpr size_t kMostListed = 10;
    const std::string name = text_of(settings_, key);
    if (std::ranges::find(pools_, name) != pools_.end()) return true;

    const std::string meant = find_closest_name(name, pools_);
    return fail(key, "the plan has no pool " + truncate_text(name, kLongestKeyName),
                meant.empty() ? "use one of the plan's pools: " + format_short_list(pools_, kMostListed)
                              : fmt::format("did you mean {}?", meant));
  }

  bool has_known_pools(const std::string& section) {
    if (!is_known_pool(section + ".from") || !is_known_pool(section + ".to")) return false;
    const std::string from = text_of(settings_, section + ".from");
    if (from != text_of(settings_, section + ".to")) return true;
    return fail(section + ".to", fmt::format("the pool {} would migrate to itself", from), "name another pool");
  }

  bool has_dates_in_order(const std::string& section) {
    const Date starts = *Date::parse(text_of(settings_, section + ".starts"));
    const Date ends = *Date::parse(text_of(settings_, section + ".ends"));
    if (ends < starts) {
      return fail(section + ".ends", "the migration would end before it starts, on " + starts.text(),
                  "check the two dates");
    }
    if (ends - starts <= kTenYears) return true;
    return fail(section + ".ends", "a migration can take at most ten years", "check the two dates");
  }

  void add(const std::string& section) {
    // Shares such as 33.4%, 33.3% and 33.4% pass for the whole.
    constexpr double kHighestTotal = 1.001;
    const std::string from = text_of(settings_, section + ".from");
    const std::string share_key = section + ".share";

    double& total = shares_[from];
    total += number_of(settings_, share_key).value_or(1);
    if (exceeds(total, kHighestTotal)) {
      fail(settings_.contains(share_key) ? share_key : section + ".from",
           fmt::format("the migrations from {} add up to {} of its requests", from, show::percent(total)),
           "set the share key of each migration, so that they add up to 100% or less");
    }

    for (const char* part : {".to", ".starts", ".ends", ".share"}) {
      if (const Setting* setting = find_setting(settings_, section + part))
        result_.by_old_pool[from][section + part] = *setting;
    }
    result_.old_pools[text_of(settings_, section + ".to")].insert(from);
  }

  const Strings& pools_;
  Settings settings_;
  bool has_date_ = false;
  Named<double> shares_;  ///< by the old pool
  PlanMigrations result_;
  Diagnostics errors_;
};

/// Does the work of `sort_old_pools_first`.
class PoolSorter {
 public:
  explicit PoolSorter(const PlanMigrations& migrations) : migrations_(migrations) {}

  /// Appends the pool after its old pools, and returns the number of routes by which requests reach it.
  // NOLINTNEXTLINE(misc-no-recursion): no pool is entered twice
  Count add(const std::string& pool) {
    if (const auto known = routes_.find(pool); known != routes_.end()) return known->second;
    if (!open_.insert(pool).second) {
      refuse_at(pool, fmt::format("the migrations form a loop that leads from the pool {} back to itself", pool),
                "move the requests to a new pool, with another name");
    }

    Count routes = 0;
    if (const auto found = migrations_.old_pools.find(pool); found != migrations_.old_pools.end()) {
      for (const std::string& old_pool : found->second) {
        routes += count_migrations(old_pool, pool) * (1 + add(old_pool));
        if (routes > kMaxRoutes) {
          refuse_at(
              old_pool,
              fmt::format("requests reach the pool {} through more than 100 different chains of migrations", pool),
              "merge some migrations");
        }
      }
    }
    sorted_.push_back(pool);
    return routes_[pool] = routes;
  }

  Strings take_sorted() { return std::move(sorted_); }

 private:
  [[nodiscard]] Count count_migrations(const std::string& from, const std::string& to) const {
    return std::ranges::count_if(migrations_.by_old_pool.at(from),
                                 [&](const auto& entry) { return entry.second.value == Value(to); });
  }

  [[noreturn]] void refuse_at(const std::string& old_pool, const std::string& message, const std::string& fix) const {
    const auto& [key, setting] = *migrations_.by_old_pool.at(old_pool).rbegin();
    throw InputError({{setting.from.place, key, message, fix}});
  }

  const PlanMigrations& migrations_;
  std::set<std::string> open_;
  Named<Count> routes_;
  Strings sorted_;
};

double compute_moved_peak(const OldPool& pool) {
  // A pool in the middle of a chain may have no peak of its own, and still has lengths.
  return pool.share * std::max(kTolerance, compute_demand(pool.resolved->inputs.traffic).peak_rps);
}

/// Returns the mean of one figure of the old pools' lengths, or nothing if any of them lacks it.
Maybe average_mix_figure(const std::vector<OldPool>& old_pools, Maybe RequestMix::* figure) {
  Maybe sum = 0.0;
  double weights = 0;
  for (const OldPool& pool : old_pools) {
    const RequestMix mix = compute_demand(pool.resolved->inputs.traffic).mix;
    if (old_pools.size() == 1) return mix.*figure;

    double weight = compute_moved_peak(pool);
    if (figure == &RequestMix::cache_hit) weight *= mix.prompt.value_or(1);
    sum = plus(sum, times(weight, mix.*figure));
    weights += weight;
  }
  return safe_divide(sum, weights);
}

/// A pool's log has the lengths of its own requests. If those that are still to move are longer, this raises a mean
/// length to what both will have together.
void blend_logged_length(ResolvedConfig& pool, const std::string& key, double moving_length,
                         const std::vector<OldPool>& old_pools) {
  double moving_peak = 0;
  Strings names;
  for (const OldPool& old_pool : old_pools) {
    moving_peak += compute_moved_peak(old_pool) * (1 - old_pool.observed_share / old_pool.share);
    names.push_back(old_pool.name);
  }

  const double own_peak = compute_demand(pool.inputs.traffic).peak_rps;
  const double own_length = *number_of(pool.settings, key);
  const double length =
      std::lerp(own_length, moving_length, safe_divide(moving_peak, own_peak + moving_peak).value_or(0));
  if (!exceeds(length, own_length)) return;
  pool.settings[key] = {
      .value = length, .reason = "its log, with the requests of " + format_list(names), .from = {kInheritedOrigin}};
}

}  // namespace

PlanMigrations resolve_migrations(const PlanLevels& levels, const Strings& pools) {
  return MigrationResolver(levels, pools).resolve();
}

Strings sort_old_pools_first(const Strings& pools, const PlanMigrations& migrations) {
  PoolSorter sorter(migrations);
  for (const std::string& pool : pools) sorter.add(pool);
  return sorter.take_sorted();
}

void inherit_lengths(ResolvedConfig& pool, const std::vector<OldPool>& old_pools) {
  Strings names;
  RelativeWindows& windows = pool.digest.windows;
  for (const OldPool& old_pool : old_pools) {
    names.push_back(old_pool.name);
    const RelativeWindows& more = old_pool.resolved->digest.windows;
    if (windows.size() + more.size() <= kMostInheritedWindows) windows.insert(windows.end(), more.begin(), more.end());
  }
  if (!pool.inputs.traffic.classes.empty()) return;

  for (const auto& [figure, key] : {std::pair(&RequestMix::prompt, "traffic.mean_prompt_tokens"_key),
                                    std::pair(&RequestMix::output, "traffic.mean_output_tokens"_key),
                                    std::pair(&RequestMix::cache_hit, "traffic.prefix_cache_hit"_key)}) {
    const Maybe value = average_mix_figure(old_pools, figure);
    const bool is_hit_rate = figure == &RequestMix::cache_hit;
    if (value && !is_hit_rate && is_from_evidence(pool.settings, key))
      blend_logged_length(pool, key, *value, old_pools);
    if (!value || is_stated(pool.settings, key) || (is_hit_rate && (value == 0.0 || pool.profile))) continue;
    pool.settings[key] = {.value = *value, .reason = "as in " + format_list(names), .from = {kInheritedOrigin}};
  }
}

void borrow_traffic(ResolvedConfig& pool, const std::vector<OldPool>& old_pools) {
  if (compute_demand(pool.inputs.traffic).peak_rps > 0) return;
  const OldPool& largest = *std::ranges::max_element(old_pools, {}, compute_moved_peak);
  const ResolvedConfig& source = *largest.resolved;

  for (const auto& [key, setting] : source.settings) {
    if (is_under(key, "traffic"_key) && !is_stated(pool.settings, key)) pool.settings[key] = setting;
  }
  double moved_peak = 0;
  for (const OldPool& old_pool : old_pools) moved_peak += compute_moved_peak(old_pool);
  pool.settings["traffic.scale"_key].value =
      source.inputs.traffic.scale * largest.share * moved_peak / compute_moved_peak(largest);

  pool.profile = source.profile;
  pool.digest.series = source.digest.series;
  pool.digest.coarse = source.digest.coarse;
  pool.digest.dispersion = source.digest.dispersion;
  pool.digest.windows = source.digest.windows;
}

void date_logged_peak(ResolvedConfig& pool) {
  const bool has_logged_peak =
      pool.profile && pool.profile->dated && is_from_evidence(pool.settings, "traffic.peak_rps"_key);
  if (!has_logged_peak) return;
  pool.settings.try_emplace("traffic.observed_on"_key,
                            Setting{.value = Date::from_seconds(pool.profile->peak_start).text(),
                                    .from = pool.settings.at("traffic.peak_rps"_key).from});
}

}  // namespace capplan
