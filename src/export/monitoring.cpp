#include "export/monitoring.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/util/encoding.h"

namespace capplan {

std::string format_threshold(double value) { return fmt::format("{:.6g}", value); }

std::string single_quote_for_yaml(const std::string& text) {
  return "'" + replace_all(printable(text), "'", "''") + "'";
}

const EngineMetrics& find_monitored_engine(const Settings& settings) {
  const auto engines = engine_metrics();
  const auto found = std::ranges::find(engines, text_of(settings, "monitoring.engine"_key), &EngineMetrics::engine);
  return found == engines.end() ? engines[0] : *found;
}

Result evaluate_for_thresholds(const ResolvedPool& pool) {
  Result result = evaluate(pool.base.inputs);
  if (!result.sizing) {
    refuse("",
           fmt::format("capplan cannot size the pool {} ({}), so it cannot compute thresholds for that pool", pool.name,
                       result.obstacle()),
           "run `capplan PLAN`, and fix the errors that it reports");
  }
  return result;
}

double compute_mean_replica_rps(const Inputs& inputs, const Result& result) {
  const FleetTimeline fleet = FleetTimeline::of(inputs, result);
  if (fleet.is_mixed(0)) return fleet.carries_without_failure(0) / fleet.in_service(0);
  return planned_rps_each(result);
}

}  // namespace capplan
