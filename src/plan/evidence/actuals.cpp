#include "capplan/plan/evidence/actuals.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/plan/clusters.h"
#include "capplan/plan/keys/values.h"
#include "capplan/sizing/demand.h"
#include "capplan/sizing/migrations.h"
#include "capplan/util/show.h"
#include "plan/evidence/log_actuals.h"
#include "plan/file_kind.h"

namespace capplan {
namespace {

/// With data for less of the period than this, Prometheus gets a finding about gaps.
constexpr double kFullMetricsCoverage = 0.99;
constexpr size_t kMostNamedPools = 10;

/// Returns true if one figure for the traffic is every pool's, as with a prefill and a decode pool.
bool pools_share_traffic(const ResolvedPlan& plan) {
  const auto peak = [](const ResolvedPool& pool) { return compute_demand(pool.base.inputs.traffic).peak_rps; };
  return std::ranges::all_of(plan.pools, [&](const ResolvedPool& pool) { return peak(pool) == peak(plan.pools[0]); });
}

/// Returns true for a figure, and false for a key that dates the file or says how to read a log.
bool is_observed_figure(const std::string& key) {
  if (key == "traffic.observed_on"_key) return true;
  return find_key_spec(key)->is_numeric() && !is_one_of(key, {"capplan"_key, "traffic.max_bad_rows"_key});
}

/// Returns true if a key at the top level of an actuals file cannot hold for every pool of the plan.
bool needs_pool_name(const std::string& key, const ResolvedPlan& plan) {
  if (plan.pools.size() == 1) return false;
  const bool is_rate = key.ends_with("_rps") || std::ranges::find(kMeanKeys, key) != kMeanKeys.end();
  return is_under(key, "fleet"_key) || (is_rate && !pools_share_traffic(plan));
}

/// Throws InputError for the file's own errors, and for any figure that belongs to no definite pool.
void validate_actuals_file(const PlanFile& file, const ResolvedPlan& plan) {
  Strings names;
  for (const ResolvedPool& pool : plan.pools) names.push_back(pool.name);

  Diagnostics errors = file.errors;
  for (const PlanBlock& pool : file.top.pools) {
    if (std::ranges::find(names, pool.name) != names.end()) continue;
    errors.push_back({pool.place, "pools." + pool.name, "the plan has no such pool",
                      "use one of the plan's pools: " + format_short_list(names, kMostNamedPools)});
  }
  for (const auto& [key, setting] : file.top.layer.settings) {
    if (!needs_pool_name(key, plan)) continue;
    errors.push_back({setting.from.place, key,
                      "the plan has several pools, so it is ambiguous which pool this figure belongs to",
                      fmt::format("put the pool's name in the key, as in pools.{}.{}", names[0], key)});
  }
  for (const auto& [key, setting] : file.top.shared.settings) {
    const auto cluster = std::ranges::find(plan.clusters, find_cluster_name(key), &ResolvedPool::name);
    if (cluster != plan.clusters.end() && cluster->base.settings.contains(from_cluster_key(key))) continue;
    errors.push_back(
        {setting.from.place, key, "the plan has no such holding", "add the holding to the plan first, with its price"});
  }
  refuse_if_any(errors);
}

/// Returns what the file says about one pool. Throws InputError for a holding that the pool does not have.
Layer collect_pool_layer(const PlanFile& file, const ResolvedPool& pool) {
  Layer layer = file.top.layer;
  if (const PlanBlock* block = find_block(file.top.pools, pool.name)) {
    apply_layer(layer.settings, block->layer, kPlanTier);
  }

  for (const auto& [key, setting] : layer.settings) {
    if (!is_under(key, "fleet.holdings"_key) || pool.base.settings.contains(key)) continue;
    throw InputError({{setting.from.place, key, "the plan has no such holding",
                       "add the holding to the plan first, with its kind of replica and its price"}});
  }
  return layer;
}

/// Reads the logs that an actuals file names in `traffic.from`. The file's own figures, which are `entered`, get the
/// same date as the last period of the logs, so that the two are checked together.
void read_named_logs(const PlanFile& file, const ResolvedPool& pool, const Layer& layer, const LogReadTuning& machine,
                     Observation& entered, std::vector<Observation>& observations) {
  const Setting& from = layer.settings.at("traffic.from"_key);
  const InputFiles logs = EvidencePaths{file.folder, std::get<Strings>(from.value), from.from.place}.find();
  for (const InputFile& log : logs) entered.files_read.push_back(log.path);

  PoolReader reader{&pool, pool.base.settings};
  apply_layer(reader.settings, layer, kPlanTier);
  read_traffic_actuals(logs, {reader}, machine, observations);

  if (entered.date) {
    observations.back().date = entered.date;
  } else {
    entered.date = observations.back().date;
  }
}

void read_actuals_file(const InputFile& source, const ResolvedPlan& plan, const LogReadTuning& machine,
                       std::vector<Observation>& observations) {
  PlanFile file = read_plan_file(source, kInActuals);
  validate_actuals_file(file, plan);

  Settings& top = file.top.layer.settings;
  Observation entered{.date = Date::parse(text_of(top, "as_of"_key)), .sources = {source.name()}};
  entered.clusters = file.top.shared.settings;
  if (plan.pools.size() > 1 || !plan.clusters.empty()) {
    entered.total_spend = number_of(top, "actual.spend"_key);
    top.erase("actual.spend"_key);
  }

  for (const ResolvedPool& pool : plan.pools) {
    Layer layer = collect_pool_layer(file, pool);
    if (layer.settings.contains("traffic.from"_key)) read_named_logs(file, pool, layer, machine, entered, observations);

    std::erase_if(layer.settings, [](const auto& entry) { return !is_observed_figure(entry.first); });
    if (!layer.settings.empty()) entered.pools[pool.name].layer.settings = std::move(layer.settings);
  }

  if (!entered.total_spend && entered.pools.empty() && entered.clusters.empty() && entered.files_read.empty()) {
    refuse(source.path, "this file has no observed values, so there is nothing to check",
           "add what was observed, such as traffic.peak_rps or actual.attainment");
  }
  observations.push_back(std::move(entered));
}

/// Returns the pools that logs on the command line are about. Throws InputError if that cannot be told.
std::vector<PoolReader> choose_readers(const InputFiles& files, const ResolvedPlan& plan) {
  const bool can_filter = std::ranges::none_of(files, is_saved_profile);
  std::vector<PoolReader> readers;
  for (const ResolvedPool& pool : plan.pools) {
    const bool selects_its_requests = can_filter && !map_of(pool.base.settings, "traffic.where"_key).empty();
    if (selects_its_requests || pools_share_traffic(plan)) readers.push_back({&pool, pool.base.settings});
  }

  if (readers.empty()) {
    refuse(files[0].path, "the plan has several pools, so it is ambiguous which pool this traffic belongs to",
           "give request logs, and set traffic.where in each pool to select its requests. Or name this "
           "file under pools.NAME.traffic.from in an actuals file");
  }
  return readers;
}

PoolActuals convert_metrics(const ObservedMetrics& metrics) {
  PoolActuals actuals{.metrics = metrics};
  const auto put = [&](const std::string& key, Maybe value) {
    if (value)
      actuals.layer.settings[key] = {.value = clamp_to(*find_key_spec(key), *value), .from = {kPrometheusOrigin}};
  };
  put("traffic.peak_rps"_key, metrics.peak_rps);
  put("traffic.mean_rps"_key, metrics.mean_rps);
  put("traffic.mean_prompt_tokens"_key, metrics.mean_prompt_tokens);
  put("traffic.mean_output_tokens"_key, metrics.mean_output_tokens);
  put("traffic.prefix_cache_hit"_key, metrics.cache_hit);

  actuals.findings.push_back(finding(FindingCode::kActualsCaveat, "traffic.peak_rps"_key, kCountedAtCompletion));
  for (const std::string& caveat : metrics.caveats) {
    actuals.findings.push_back(finding(FindingCode::kActualsCaveat, "", caveat));
  }
  if (metrics.coverage < kFullMetricsCoverage) {
    actuals.findings.push_back(
        finding(FindingCode::kLogGaps, "traffic.peak_rps"_key,
                fmt::format("Prometheus has data for only {} of the period. The mean load leaves out the missing time, "
                            "and the real peak may have happened during that time.",
                            show::percent(metrics.coverage))));
  }
  return actuals;
}

}  // namespace

std::vector<Observation> read_actuals(const InputFiles& files, const ResolvedPlan& plan, const LogReadTuning& machine) {
  std::vector<Observation> observations;
  InputFiles traffic_files;
  for (const InputFile& file : files) {
    if (is_actuals_file(file)) {
      read_actuals_file(file, plan, machine, observations);
    } else {
      traffic_files.push_back(file);
    }
  }

  if (!traffic_files.empty()) {
    read_traffic_actuals(traffic_files, choose_readers(traffic_files, plan), machine, observations);
  }
  return observations;
}

Observation read_prometheus(const PrometheusServer& server, Date from, Date to, const LabelFilter& labels,
                            const ResolvedPlan& plan) {
  check_pools_are_labelled(plan);
  Observation observation{.date = to, .sources = {kPrometheusOrigin}};
  for (const ResolvedPool& pool : plan.pools) {
    const Inputs& inputs = pool.base.inputs;
    if (!has_requests_between(inputs, from, to)) continue;
    MetricsRequest request{from,
                           to,
                           text_of(pool.base.settings, "monitoring.engine"_key),
                           map_of(pool.base.settings, "monitoring.labels"_key),
                           inputs.traffic.window,
                           inputs.slo.limits,
                           !inputs.slo.attainment};
    request.labels.insert(labels.begin(), labels.end());
    observation.pools[pool.name] = convert_metrics(observe(server, request));
  }
  return observation;
}

}  // namespace capplan
