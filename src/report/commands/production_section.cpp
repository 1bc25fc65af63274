#include "report/commands/production_section.h"

#include "capplan/util/show.h"

namespace capplan {

void add_production(Document& document, const PoolCheck& pool) {
  const Production& seen = pool.production;
  if (!seen.attainment) return;
  document.heading("The capacity in production");
  Text text = say("{} of requests met the SLO.", show::percent(seen.attainment));
  if (seen.worst_attainment < 1.0 && seen.worst_attainment)
    text +=
        say("In the worst window, from {}, {} did.", time_text(seen.worst_start), show::percent(seen.worst_attainment));
  if (seen.proven_rps)
    text +=
        say("It held at every load up to **{} requests/s a replica**, which does not carry over to a smaller fleet.",
            show::number(seen.proven_rps, 3));
  if (seen.refuted_rps) {
    text +=
        say("**It failed from {}, in more than one incident, and the plan counts on {}.** Put {} in `capacity.rps`.",
            show::number(seen.refuted_rps, 3), show::number(pool.capacity_rps, 3),
            seen.proven_rps ? "the proven rate, or a new measurement," : "a new measurement");
  } else if (pool.gpus_saved > 0) {
    text += say("That is above the plan's {}, and would save {}.", show::number(pool.capacity_rps, 3),
                show::plural(pool.gpus_saved, "GPU"));
  } else if (seen.proven_rps && seen.proven_rps < pool.capacity_rps) {
    text += say("The plan's {} is neither proved nor refuted.", show::number(pool.capacity_rps, 3));
  }
  document.paragraph(text);
  if (seen.bands.size() < 2) return;
  LineChart chart{"Attainment against load",
                  "Requests/s a replica",
                  "Met the SLO, %",
                  false,
                  {{"Observed", {}, LineChart::Style::kDots}, {"Target", {}, LineChart::Style::kDashed}}};
  for (const LoadBand& band : seen.bands) {
    chart.lines[0].points.emplace_back(band.rps, 100 * band.attainment);
    chart.lines[1].points.emplace_back(band.rps, 100 * pool.slo_target.value_or(1));
  }
  if (pool.capacity_rps && pool.capacity_rps <= seen.bands.back().rps)
    chart.markers.push_back({"planned", *pool.capacity_rps});
  document.add(std::move(chart));
}

}  // namespace capplan
