#include <fmt/format.h>

#include "capplan/logs/profile/log_findings.h"
#include "capplan/logs/profile/profile_json.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"

namespace capplan {
namespace {

std::string sparkline(const std::vector<Maybe>& values) {
  constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const double highest = std::ranges::max(values).value_or(0);
  std::string line;
  for (const Maybe& value : values) {
    const std::string bar =
        !value ? " " : kBars.at(highest > 0 ? std::min<size_t>(7, static_cast<size_t>(*value / highest * 8)) : 0);
    line += bar + bar;
  }
  return line;
}

LineChart traffic_chart(const Profile& profile) {
  const Series& series = profile.series;
  LineChart chart = time_chart(profile, "Traffic over the log");
  chart.lines = {{"Demand"}};
  const size_t stretch = series.requests.size() / 400 + 1;
  for (size_t first = 0; first < series.requests.size(); first += stretch) {
    Maybe highest;
    for (size_t i = first; i < std::min(first + stretch, series.requests.size()); ++i)
      highest = std::max(highest, series.rate(i));
    if (highest)
      chart.lines[0].points.emplace_back(time_chart_x(profile, series.start + static_cast<double>(first) * series.step),
                                         *highest);
  }
  return chart;
}

void add_rates(Document& document, const Profile& profile) {
  Table table{{"Rate", ">A second", "Note"}};
  table.add({"Busiest " + show::duration(profile.peak_window), show::plural(profile.peak_rps, "request"),
             fmt::format("{} times the mean", show::number(profile.peak_rps / profile.mean_rps, 3))});
  if (profile.busiest_hour_rps && profile.peak_window < kHour) {
    table.add({"Busiest hour", show::plural(profile.busiest_hour_rps, "request"),
               fmt::format("a burst of {} from there to the peak",
                           show::number(over(profile.peak_rps, profile.busiest_hour_rps), 3))});
  }
  table.add({"Mean", show::plural(profile.mean_rps, "request"), profile.gap_seconds > 0 ? "without the gaps" : ""});
  if (profile.peak_uncached_tps)
    table.add({"Busiest in uncached prompts", show::count(profile.peak_uncached_tps) + " tokens"});
  if (profile.peak_output_tps) table.add({"Busiest in output", show::count(profile.peak_output_tps) + " tokens"});
  document.heading("Demand");
  document.table(table);
  add_daily_shape(document, profile);
  document.add(traffic_chart(profile));
}

void add_lengths(Document& document, const Profile& profile) {
  document.heading("Lengths");
  Table table{{"Tokens", ">Mean", ">Median", ">p99", ">Longest"}};
  for (const auto& [name, lengths] :
       {std::pair("Prompt", &profile.prompt), {"Output", &profile.output}, {"Both", &profile.context}}) {
    if (lengths->mean)
      table.add({name, show::number(lengths->mean), show::count(lengths->median()), show::count(lengths->p99()),
                 show::count(lengths->max())});
  }
  if (table.rows.empty())
    return document.paragraph(
        say("The log has no token counts. If it has them under other names, give `--column prompt_tokens=NAME`."));
  document.table(table);
  Text text = !profile.cache_hit
                  ? Text("The log does not say what was cached, so the cache hit rate is unknown.")
                  : say(profile.cache_from_hashes ? "An unbounded prefix cache would hold {} of the prompt tokens."
                                                  : "The prefix cache held {} of the prompt tokens.",
                        show::percent(profile.cache_hit));
  if (profile.cache_coverage && *profile.cache_coverage < 0.999)
    text += say("That is over the {} of them whose rows say so.", show::percent(profile.cache_coverage));
  document.paragraph(text);
}

void add_slicing(Document& document, const Slicing& slicing, double requests) {
  constexpr size_t kMostRows = 12;
  Table table{{slicing.is_length_band ? "Tokens" : slicing.column, ">Requests", ">Prefill", ">Decode", ">KV residency",
               ">Peak/s"}};
  for (const Slice& slice : slicing.slices) {
    if (table.rows.size() == kMostRows) break;
    table.add({slice.name, show::percent(slice.requests / requests), show::percent(slice.prefill_share),
               show::percent(slice.decode_share), show::percent(slice.residency_share),
               show::number(slice.peak_rps, 3)});
  }
  document.heading("By " + replaced(slicing.column, "_length", " length"));
  document.table(table);
  Text text;
  if (!slicing.is_length_band && slicing.slices.size() > 1) {
    text = say("Their peaks add up to {} requests/s and the peak of their sum is {}, so sharing one pool saves {}.",
               show::number(slicing.sum_of_peaks, 3), show::number(slicing.peak_of_sum, 3),
               show::percent(minus(1.0, over(slicing.peak_of_sum, slicing.sum_of_peaks)), 2));
  }
  if (slicing.folded > 0) text += say("The {} smallest values are folded into \"other\".", show::count(slicing.folded));
  if (slicing.slices.size() > kMostRows) text += say("The JSON has all {} rows.", show::count(slicing.slices.size()));
  document.paragraph(text);
}

void add_slices(Document& document, const Profile& profile) {
  if (profile.slicings.empty() && profile.unsliced.empty()) return;
  document.heading("Slices");
  if (!profile.slicings.empty())
    document.paragraph(
        say("Shares of the whole log. Peaks here are in fixed bins of {}, which can read below the sliding peak.",
            show::duration(profile.slicings[0].bin_seconds)));
  if (!profile.unsliced.empty())
    document.paragraph(say("Not sliced, for having over a million values: {}.", listed(profile.unsliced)));
  document.level = 3;
  for (const Slicing& slicing : profile.slicings) add_slicing(document, slicing, profile.requests);
}

}  // namespace

Text log_text(const Profile& profile) {
  Text text =
      say("The log ({}) has {} over {}{}.", listed_first(profile.files, 3),
          show::plural(std::round(profile.requests), "request"), show::duration(profile.span_seconds),
          profile.dated
              ? fmt::format(", {}", range_text(Date::from_seconds(profile.first).text(), profile.last_day()->text()))
              : "");
  if (profile.rollup) text += say("It is a rollup in steps of {}.", show::duration(profile.step_seconds));
  text += say("Its busiest stretch starts {}{}.", profile.dated ? "at " : "", profile.moment(profile.peak_start));
  Strings roles;
  for (const ColumnRole& one : profile.columns)
    roles.push_back(fmt::format("{} from {}", one.role, clipped(one.column, 60)));
  if (!roles.empty()) text += say("It gave {}.", listed(roles));
  if (profile.failed > 0) text += say("{} of the requests failed; they count as demand.", show::count(profile.failed));
  if (profile.not_demand > 0)
    text += say("Left out, as cache hits, client errors or not requests to a model: {}.",
                show::plural(std::round(profile.not_demand), profile.rollup ? "request" : "row"));
  return text;
}

void add_daily_shape(Document& document, const Profile& profile, double scale) {
  if (profile.series.step > kHour || profile.span_seconds < 6 * kHour) return;
  const std::vector<Maybe> shape = profile.series.daily_shape();
  document.paragraph(say("The mean of each hour of the day{}{}, up to {} requests/s:", profile.dated ? " (UTC)" : "",
                         scale == 1 ? "" : fmt::format(", times the scale of {}", show::number(scale)),
                         show::number(times(std::ranges::max(shape), scale), 3)));
  document.add(Code{"text", "|" + sparkline(shape) + "|\n 0           6           12          18        23"});
}

void add_growth(Document& document, const Profile& profile, const Factors* stated) {
  if (!profile.growth) return;
  const Growth& growth = *profile.growth;
  Text text = growth.significant
                  ? say("The latest weekly peaks move by {} a month.", show::signed_percent(growth.monthly))
                  : Text("The latest weekly peaks show no trend that stands out from their noise.");
  text +=
      say("The error of such a forecast {} ahead is about {}. In {} on the {} of this log, the later peak stayed "
          "inside the error known at the time {} times.",
          show::plural(growth.horizon_weeks, "week"), show::count(std::ceil(growth.error * 100)) + "%",
          show::plural(growth.backtests, "backtest"), show::plural(growth.weeks, "week"), show::count(growth.inside));
  if (stated != nullptr)
    text += say("The plan states {} growth and {} error.", show::percent(stated->monthly_growth),
                show::percent(stated->forecast_error));
  document.paragraph(text += "To use these figures, paste:");
  document.add(Code{"yaml", fmt::format("factors:\n  monthly_growth: {{value: {:.1f}%, reason: {}}}\n  forecast_error: "
                                        "{{value: {:.0f}%, reason: backtest {} ahead}}",
                                        growth.monthly * 100,
                                        growth.significant ? "fitted to weekly peaks" : "no trend in weekly peaks",
                                        std::ceil(growth.error * 100), show::plural(growth.horizon_weeks, "week"))});
}

LineChart time_chart(const Profile& profile, std::string title) {
  return {std::move(title),
          profile.dated                      ? "Time, UTC"
          : profile.span_seconds > 3 * kHour ? "Hours into the log"
                                             : "Minutes into the log",
          "Requests/s", profile.dated};
}

double time_chart_x(const Profile& profile, double seconds) {
  return profile.dated ? seconds : (seconds - profile.first) / (profile.span_seconds > 3 * kHour ? kHour : kMinute);
}

Report profile_report(const Profile& profile) {
  Findings findings = log_findings(profile, false);

  sort_by_severity(findings);
  Document document{.title = "Traffic profile"};
  document.summary = {say("**The peak is {} requests/s, over {}.** The mean is {}{}.", show::number(profile.peak_rps),
                          show::duration(profile.peak_window), show::number(profile.mean_rps),
                          profile.prompt.mean || profile.output.mean
                              ? ", and a request has " + mix_text({profile.prompt.mean, profile.output.mean})
                              : ""),
                      log_text(profile)};
  add_findings(document, findings, false);
  add_rates(document, profile);
  add_lengths(document, profile);
  document.heading("Growth");
  if (profile.growth) {
    add_growth(document, profile, nullptr);
  } else {
    document.paragraph("Needs eight weeks of history.");
  }
  add_slices(document, profile);
  return {std::move(document), format_json_document("profile", saved_json(profile), findings),
          fmt::format("{}, peak {} requests/s; {}", show::plural(std::round(profile.requests), "request"),
                      show::number(profile.peak_rps), findings_count(findings)),
          findings};
}

}  // namespace capplan
