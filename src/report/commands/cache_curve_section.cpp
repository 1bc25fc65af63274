#include "report/commands/cache_curve_section.h"

#include "capplan/util/show.h"

namespace capplan {

void add_cache_curve_section(Document& document, const Profile& profile) {
  const CacheCurve& curve = profile.cache_curve;
  if (curve.empty()) return;

  Table table{{">Cache size, tokens", ">Hit rate"}};
  LineChart chart{.title = "Hit rate by size of the cache",
                  .x_axis = "Tokens in the cache",
                  .y_axis = "Hit rate, %",
                  .x_is_logarithmic = true,
                  .lines = {{.name = "Hit rate", .style = LineChart::Style::kDots}}};
  for (const CachePoint& point : curve) {
    table.add({show::count(point.tokens) + (&point == &curve.back() ? " or more" : ""), show::percent(point.hit_rate)});
    chart.lines[0].points.emplace_back(point.tokens, 100 * point.hit_rate);
  }

  Text text =
      "The table shows the percentage of prompt tokens that would be cache hits if all of the traffic used a single "
      "prefix cache. That cache starts empty, and evicts the least recently used tokens first. A real fleet gets fewer "
      "hits from the same memory, because running requests use some of the memory, and a request can only reuse what "
      "its own replica has cached.";
  const auto is_hashes = [](const ColumnRole& column) { return column.role == "prefix_hashes"; };
  if (!profile.cache_from_hashes && std::ranges::none_of(profile.columns, is_hashes)) {
    text +=
        "The log only shows the tokens that the turns of one session have in common. If different sessions use the "
        "same system prompt, the hit rate would be higher.";
  }
  document.heading("Prefix cache");
  document.paragraph(text);
  document.table(table);
  document.add(std::move(chart));
}

}  // namespace capplan
