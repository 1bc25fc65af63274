#include "plan/evidence/up_to_date.h"

#include <algorithm>

#include "capplan/plan/evidence/demand_growth.h"
#include "capplan/plan/evidence/recent_peaks.h"
#include "capplan/plan/keys/values.h"

namespace capplan {
namespace {

/// Returns the last day of the log, if the plan's peak is read from it.
MaybeDate find_date_of_logged_peak(const ResolvedConfig& resolved) {
  if (!resolved.profile || !is_from_evidence(resolved.settings, "traffic.peak_rps"_key)) return std::nullopt;
  return resolved.profile->last_day();
}

/// Returns the factor that brings a figure up to a plan that is dated `today`. A forecast of decline frees nothing that
/// has been seen to be needed, so this is at least 1.
double growth_until(const Inputs& inputs, DemandDate from, Date today) {
  return std::max(1.0, forecast_growth(inputs, from, DemandDate::before_launches(today)));
}

/// Grows the demand to `today`, and makes that the plan's date. `newest_log` becomes the origin of a new `as_of`.
void move_to_day(ResolvedConfig& resolved, Date today, const Provenance& newest_log) {
  const Inputs& inputs = resolved.inputs;
  const Date stated = *inputs.as_of;
  if (resolved.profile && resolved.profile->last_day()) {
    resolved.grown_by = growth_until(inputs, DemandDate::after_launches(*resolved.profile->last_day()), today);
  }
  if (resolved.grown_by == 1 && stated == today) return;

  grow_demand(resolved.settings, growth_until(inputs, DemandDate::before_launches(stated), today), resolved.grown_by);
  if (stated != today) {
    resolved.stated_as_of = stated;
    resolved.settings["as_of"_key] = {.value = today.text(), .from = newest_log};
  }
  refresh_inputs(resolved);
}

void raise_to_recent_peaks(ResolvedConfig& resolved) {
  if (!is_from_evidence(resolved.settings, "traffic.peak_rps"_key)) return;
  if (map_of(resolved.settings, "recent_peaks"_key).empty()) return;

  RecentPeaks peaks(resolved);
  peaks.move_to(*resolved.inputs.as_of);
  const double factor = peaks.factor_to_highest(resolved.inputs);
  if (factor == 1) return;

  resolved.recent_peak_date = peaks.find_highest()->date;
  multiply_setting(resolved.settings, "traffic.peak_rps"_key, factor);
  refresh_inputs(resolved);
}

}  // namespace

void bring_up_to_date(ResolvedPlan& plan) {
  MaybeDate today = plan.pools[0].base.inputs.as_of;
  if (!today) return;

  Provenance newest_log;
  for (const ResolvedPool& pool : plan.pools) {
    if (find_date_of_logged_peak(pool.base) <= today) continue;
    today = find_date_of_logged_peak(pool.base);
    newest_log = pool.base.settings.at("traffic.peak_rps"_key).from;
  }

  const auto update = [&](ResolvedConfig& resolved) {
    move_to_day(resolved, *today, newest_log);
    raise_to_recent_peaks(resolved);
  };
  for (ResolvedPool& pool : plan.pools) {
    update(pool.base);
    for (Variant& scenario : pool.scenarios) update(scenario.resolved);
    for (Variant& option : pool.options) update(option.resolved);
  }
}

}  // namespace capplan
