#include "capplan/requests/served.h"

namespace capplan {

void Served::add(const Served& other) {
  for (const auto count : {&Served::requests, &Served::judged, &Served::missed, &Served::with_prompt,
                           &Served::uncached_tokens, &Served::with_output, &Served::output_tokens})
    this->*count += other.*count;
  for (const Metric metric : kMetrics) missed_limit.at(metric) += other.missed_limit.at(metric);
  replicas = std::max(replicas, other.replicas);
}

Maybe Served::attainment(const Slo& slo) const {
  return over(judged - (slo.attainment ? missed : std::ranges::max(missed_limit)), judged);
}

}  // namespace capplan
