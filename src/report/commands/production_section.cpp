// The section of a check's report on the rate that a replica has proved, or failed at, in production.
#include "capplan/util/show.h"
#include "report/commands/check_parts.h"

namespace capplan::check_parts {
namespace {

/// Compares the rate that the plan counts on with those that were proved or refuted.
Text compare_production_with_plan(const PoolCheck& pool) {
  const ProductionEvidence& production = pool.production;
  const std::string planned = show::number(pool.capacity_rps, 3);
  if (production.refuted_rps) {
    const char* remedy = production.proven_rps
                             ? "the highest rate that met the SLO, or to the result of a new measurement"
                             : "the result of a new measurement";
    return say(
        "**The fleet missed the SLO at loads from {} requests/s per replica, in more than one incident, but the plan "
        "assumes a capacity of {}.** Set `capacity.rps` to {}.",
        show::number(production.refuted_rps, 3), planned, remedy);
  }
  if (pool.gpus_saved > 0) {
    return say("That rate is above the plan's {} requests/s, and planning with it would save {}.", planned,
               show::plural(pool.gpus_saved, "GPU"));
  }
  if (production.proven_rps && production.proven_rps < pool.capacity_rps) {
    return say("The log neither proves nor disproves the plan's capacity of {} requests/s.", planned);
  }
  return {};
}

LineChart draw_attainment_by_load(const PoolCheck& pool) {
  const std::vector<LoadBand>& bands = pool.production.bands;
  LineChart::Line observed{.name = "Observed", .style = LineChart::Style::kDots};
  LineChart::Line target{.name = "Target", .style = LineChart::Style::kDashed};
  for (const LoadBand& band : bands) {
    observed.points.emplace_back(band.rps, 100 * band.attainment);
    target.points.emplace_back(band.rps, 100 * pool.slo_target.value_or(1));
  }

  LineChart chart{.title = "Requests that met the SLO, by load",
                  .x_axis = "Requests/s per replica",
                  .y_axis = "Met the SLO, %",
                  .lines = {observed, target}};
  if (pool.capacity_rps && *pool.capacity_rps <= bands.back().rps) {
    chart.markers.push_back({"planned", *pool.capacity_rps});
  }
  return chart;
}

}  // namespace

void add_production(Document& document, const PoolCheck& pool) {
  const ProductionEvidence& production = pool.production;
  if (!production.attainment) return;

  Text text = say("{} of requests met the SLO.", show::percent(production.attainment));
  if (production.worst_attainment.value_or(1) < 1) {
    text += say("In the worst window, which starts at {}, {} met the SLO.", format_utc_time(production.worst_start),
                show::percent(production.worst_attainment));
  }
  if (production.proven_rps) {
    text +=
        say("The fleet met the SLO at every load up to **{} requests/s per replica**. A smaller fleet may not reach "
            "that rate.",
            show::number(production.proven_rps, 3));
  }
  text += compare_production_with_plan(pool);

  document.heading("Capacity in production");
  document.paragraph(text);
  if (production.bands.size() >= 2) document.add(draw_attainment_by_load(pool));
}

}  // namespace capplan::check_parts
