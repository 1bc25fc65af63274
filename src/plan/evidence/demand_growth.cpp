#include "capplan/plan/evidence/demand_growth.h"

#include "capplan/plan/keys/values.h"
#include "capplan/sizing/forecast.h"

namespace capplan {

double forecast_growth(const Inputs& plan, DemandDate from, DemandDate to) {
  if (to.day < from.day) return 1;

  double launches = 1;
  for (const auto& [name, event] : plan.events) {
    if (event.date >= from.next_launch && event.date < to.next_launch) launches *= event.scale;
  }
  return growth_over(plan, (to.day - from.day) / kDaysPerMonth) * launches;
}

void grow_demand(Settings& settings, double entered_factor, double logged_factor) {
  for (const char* key : kRateKeys) {
    multiply_setting(settings, key, is_from_evidence(settings, key) ? logged_factor : entered_factor);
  }
  multiply_setting(settings, "cost.good_rps"_key, entered_factor);
}

}  // namespace capplan
