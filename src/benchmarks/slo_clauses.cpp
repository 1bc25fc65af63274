#include "capplan/benchmarks/slo_clauses.h"

#include <fmt/format.h>

#include <cassert>

namespace capplan {

std::string SloClause::percentile_name() const {
  assert(kind == Kind::kPercentile);
  return fmt::format("p{} {}", percentile, kMetricNames[metric]);
}

std::string SloClause::describe_breach() const {
  if (kind == Kind::kFailures) return "too many requests failed";
  if (kind == Kind::kAttainment) return "too few requests meet the SLO";
  return percentile_name() + " over its limit";
}

std::vector<SloClause> list_slo_clauses(const Slo& slo) {
  std::vector<SloClause> clauses = {{SloClause::Kind::kFailures, slo.allowance()}};
  if (slo.attainment) clauses.push_back({SloClause::Kind::kAttainment, slo.allowance()});

  const double percentile = slo.percentile.value_or(kDefaultPercentile);
  for (const Metric metric : kMetrics) {
    const bool is_part_of_attainment = slo.attainment && metric != kItl;
    if (!slo.limits[metric] || is_part_of_attainment) continue;
    clauses.push_back({SloClause::Kind::kPercentile, 1 - percentile / 100, metric, percentile});
  }
  return clauses;
}

RunVerdict judge_misses(double least, double most, double allowed) {
  if (exceeds(least, allowed)) return RunVerdict::kFail;
  if (exceeds(most, allowed)) return RunVerdict::kUndecided;
  return RunVerdict::kPass;
}

}  // namespace capplan
