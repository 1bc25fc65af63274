#include "capplan/requests/served.h"

#include <algorithm>

namespace capplan {

void SloCounts::add(const SloCounts& other) {
  requests += other.requests;
  judged += other.judged;
  missed += other.missed;
  for (const Metric metric : kMetrics) missed_limit.at(metric) += other.missed_limit.at(metric);

  with_prompt += other.with_prompt;
  uncached_tokens += other.uncached_tokens;
  with_output += other.with_output;
  output_tokens += other.output_tokens;

  replicas = std::max(replicas, other.replicas);
}

Maybe SloCounts::attainment(const Slo& slo) const {
  const Count misses = slo.attainment ? missed : std::ranges::max(missed_limit);
  return safe_divide(judged - misses, judged);
}

}  // namespace capplan
