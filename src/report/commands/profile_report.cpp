// The report of `capplan profile`, and the parts of it that a plan's report shows too.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "capplan/logs/profile/log_findings.h"
#include "capplan/logs/profile/profile_json.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/report/json_document.h"
#include "capplan/report/phrases.h"
#include "capplan/report/reports.h"
#include "capplan/util/encoding.h"
#include "report/commands/cache_curve_section.h"

namespace capplan {
namespace {

/// The chart of an undated log counts in hours if the log is longer than this, and otherwise in minutes.
constexpr double kLongestLogInMinutes = 3 * kHour;

std::string_view choose_hourly_bar(Maybe rate, double highest) {
  constexpr std::array kBars = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  if (!rate) return " ";
  if (highest <= 0) return kBars.front();
  const auto height = static_cast<size_t>(*rate / highest * kBars.size());
  return kBars.at(std::min(height, kBars.size() - 1));
}

/// Returns a bar that is two columns wide for each rate.
std::string draw_hourly_bars(const std::vector<Maybe>& rates) {
  const double highest = std::ranges::max(rates).value_or(0);
  std::string line;
  for (const Maybe& rate : rates) line += fmt::format("{0}{0}", choose_hourly_bar(rate, highest));
  return line;
}

/// Each point is the highest rate of the steps that it stands for, so that no peak is lost.
LineChart draw_log_traffic(const Profile& profile) {
  constexpr size_t kMostPoints = 400;
  const Series& series = profile.series;
  const size_t steps = series.requests.size();
  const size_t steps_per_point = steps / kMostPoints + 1;

  LineChart chart = make_log_chart(profile, "Traffic over the log");
  chart.lines = {{"Demand"}};
  for (size_t first = 0; first < steps; first += steps_per_point) {
    Maybe highest;
    const size_t end = std::min(first + steps_per_point, steps);
    for (size_t step = first; step < end; ++step) highest = std::max(highest, series.rate(step));
    if (!highest) continue;

    const double seconds = series.start + static_cast<double>(first) * series.step;
    chart.lines[0].points.emplace_back(log_chart_x(profile, seconds), *highest);
  }
  return chart;
}

void add_log_rates(Document& document, const Profile& profile) {
  Table table{{"Rate", ">Per second", "Note"}};
  table.add({"Busiest " + show::duration(profile.peak_window), show::plural(profile.peak_rps, "request"),
             fmt::format("{} × the mean", show::number(profile.peak_rps / profile.mean_rps, 3))});
  if (profile.busiest_hour_rps && profile.peak_window < kHour) {
    const Maybe burst = safe_divide(profile.peak_rps, profile.busiest_hour_rps);
    table.add({"Busiest hour", show::plural(profile.busiest_hour_rps, "request"),
               fmt::format("the peak is {} times this (the burst)", show::number(burst, 3))});
  }
  table.add({"Mean", show::plural(profile.mean_rps, "request"),
             profile.gap_seconds > 0 ? "excluding the gaps in the log" : ""});
  if (profile.peak_uncached_tps) {
    table.add({"Peak of uncached prompt tokens", show::count(profile.peak_uncached_tps) + " tokens"});
  }
  if (profile.peak_output_tps) table.add({"Peak of output tokens", show::count(profile.peak_output_tps) + " tokens"});

  document.heading("Demand");
  document.table(table);
  add_daily_shape(document, profile);
  document.add(draw_log_traffic(profile));
}

Text describe_log_cache_hits(const Profile& profile) {
  constexpr double kNearlyAllTokens = 0.999;
  Text text;
  if (!profile.cache_hit) {
    text = "The log does not say what was cached, so the cache hit rate is unknown.";
  } else if (profile.cache_from_hashes) {
    text = say("With a prefix cache of unlimited size, {} of the prompt tokens would be cache hits.",
               show::percent(profile.cache_hit));
  } else {
    text = say("{} of the prompt tokens were prefix cache hits.", show::percent(profile.cache_hit));
  }

  if (profile.cache_coverage && *profile.cache_coverage < kNearlyAllTokens) {
    text += say("That hit rate covers only the rows that report cache hits, which have {} of the prompt tokens.",
                show::percent(profile.cache_coverage));
  }
  return text;
}

void add_log_lengths(Document& document, const Profile& profile) {
  Table table{{"Tokens", ">Mean", ">Median", ">p99", ">Longest"}};
  const auto add_row = [&](const char* name, const Lengths& lengths) {
    if (!lengths.mean) return;
    table.add({name, show::number(lengths.mean), show::count(lengths.median()), show::count(lengths.p99()),
               show::count(lengths.max())});
  };
  add_row("Prompt", profile.prompt);
  add_row("Output", profile.output);
  add_row("Prompt + output", profile.context);

  document.heading("Request lengths");
  if (table.rows.empty()) {
    document.paragraph(
        say("The log has no token counts. If it has them under other names, give `--column prompt_tokens=NAME` "
            "and `--column output_tokens=NAME`. In a plan, set `traffic.columns.prompt_tokens` and "
            "`traffic.columns.output_tokens`."));
    return;
  }
  document.table(table);
  document.paragraph(describe_log_cache_hits(profile));
}

void add_log_slicing(Document& document, const Slicing& slicing, double all_requests) {
  constexpr size_t kMostRows = 12;
  const std::string first_header = slicing.is_length_band ? "Tokens" : slicing.column;
  Table table{
      {first_header, ">Requests", ">Uncached prompt tokens", ">Output tokens", ">KV cache use", ">Peak, requests/s"}};
  for (const Slice& slice : slicing.slices) {
    if (table.rows.size() == kMostRows) break;
    table.add({slice.name, show::percent(slice.requests / all_requests), show::percent(slice.prefill_share),
               show::percent(slice.decode_share), show::percent(slice.residency_share),
               show::number(slice.peak_rps, 3)});
  }
  document.heading("By " + replace_all(slicing.column, "_length", " length"));
  document.table(table);

  Text text;
  if (!slicing.is_length_band && slicing.slices.size() > 1) {
    const Maybe saving = minus(1.0, safe_divide(slicing.peak_of_sum, slicing.sum_of_peaks));
    text =
        say("The separate peaks add up to {} requests/s, but the combined traffic peaks at {} requests/s. Compared "
            "with separate pools, sharing one pool saves {}.",
            show::number(slicing.sum_of_peaks, 3), show::number(slicing.peak_of_sum, 3), show::percent(saving, 2));
  }
  if (slicing.folded > 0)
    text += say("The row \"other\" combines the {} smallest of the groups.", show::count(slicing.folded));
  if (slicing.slices.size() > kMostRows)
    text += say("The JSON output has all {} rows.", show::count(slicing.slices.size()));
  document.paragraph(text);
}

void add_log_slices(Document& document, const Profile& profile) {
  if (profile.slicings.empty() && profile.unsliced.empty()) return;

  document.heading("Breakdown of the traffic");
  if (!profile.slicings.empty()) {
    document.paragraph(
        say("Each percentage is a row's part of the whole log. KV cache use counts both how many tokens a request "
            "holds and how long it holds them. The peaks here use fixed intervals of {}, so they can be lower than the "
            "peak at the top of this report, which uses a sliding window.",
            show::duration(profile.slicings[0].bin_seconds)));
  }
  if (!profile.unsliced.empty()) {
    document.paragraph(say("These columns are not broken down, because each has over a million values: {}.",
                           format_list(profile.unsliced)));
  }
  document.level = 3;
  for (const Slicing& slicing : profile.slicings) add_log_slicing(document, slicing, profile.requests);
}

std::string format_log_requests(const Profile& profile) {
  return show::plural(std::round(profile.requests), "request");
}

Text describe_log_columns(const Profile& profile) {
  constexpr size_t kLongestColumnName = 120;
  if (profile.columns.empty()) return {};

  Strings roles;
  for (const ColumnRole& column : profile.columns) {
    roles.push_back(fmt::format("{} from {}", column.role, truncate_text(column.column, kLongestColumnName)));
  }
  if (profile.writer.empty()) return say("capplan read {}.", format_list(roles));
  return say("The log has the format of {}. capplan read {}.", profile.writer, format_list(roles));
}

Text describe_log_peak(const Profile& profile) {
  std::string lengths;
  if (profile.prompt.mean || profile.output.mean) {
    lengths = ", and the average request has " + format_mix({profile.prompt.mean, profile.output.mean});
  }
  return say("**The peak is {} requests/s, averaged over {}.** The mean is {} requests/s{}.",
             show::number(profile.peak_rps), show::duration(profile.peak_window), show::number(profile.mean_rps),
             lengths);
}

/// Returns the lines of a plan that state the fitted growth and its error.
std::string format_growth_factors(const Growth& growth, double error_percent) {
  const char* reason = growth.significant ? "fitted to weekly peaks" : "no trend in weekly peaks";
  return fmt::format(
      "factors:\n"
      "  monthly_growth: {{value: {:.1f}%, reason: {}}}\n"
      "  forecast_error: {{value: {:.0f}%, reason: backtest {} ahead}}",
      growth.monthly * 100, reason, error_percent, show::plural(growth.horizon_weeks, "week"));
}

}  // namespace

Text describe_log(const Profile& profile) {
  std::string days;
  if (profile.dated) days = ", " + format_range(Date::from_seconds(profile.first).text(), profile.last_day()->text());
  Text text = say("The log ({}) has {} over {}{}.", format_short_list(profile.files, 3), format_log_requests(profile),
                  show::duration(profile.span_seconds), days);

  if (profile.rollup)
    text += say("It is a rollup, which counts the requests in steps of {}.", show::duration(profile.step_seconds));
  text += say("The busiest period starts {}{}.", profile.dated ? "at " : "", profile.moment(profile.peak_start));
  text += describe_log_columns(profile);
  if (profile.failed > 0)
    text += say("{} of the requests failed. Failed requests still count as demand.", show::count(profile.failed));
  if (profile.not_demand > 0) {
    text +=
        say("capplan left out {}, because responses from a cache, client errors and calls that are not to a model do "
            "not count as demand.",
            show::plural(std::round(profile.not_demand), profile.rollup ? "request" : "row"));
  }
  return text;
}

void add_daily_shape(Document& document, const Profile& profile, double scale) {
  constexpr double kShortestLog = 6 * kHour;
  if (profile.series.step > kHour || profile.span_seconds < kShortestLog) return;

  const std::vector<Maybe> rates = profile.series.daily_shape();
  std::string scaled;
  if (scale != 1) scaled = ", multiplied by the scale of " + show::number(scale);
  document.paragraph(say("The bars show the mean rate for each hour of the day{}{}. The tallest bar is {} requests/s:",
                         profile.dated ? " (UTC)" : "", scaled,
                         show::number(times(std::ranges::max(rates), scale), 3)));
  document.add(Code{"text", "|" + draw_hourly_bars(rates) + "|\n 0           6           12          18        23"});
}

void add_growth(Document& document, const Profile& profile, const Factors* stated) {
  if (!profile.growth) return;
  const Growth& growth = *profile.growth;
  const double error_percent = std::ceil(growth.error * 100);

  Text text = "The latest weekly peaks show no trend that stands out from their noise.";
  if (growth.significant) {
    text = say("The latest weekly peaks change by {} per month.", show::signed_percent(growth.monthly));
  }
  text +=
      say("A forecast for {} ahead has an error of about {}. To test that error, capplan ran {} on the {} of this log. "
          "A backtest forecasts a later peak from only the weeks before it. In {} of them, the real peak was within "
          "the error known at the time.",
          show::plural(growth.horizon_weeks, "week"), show::count(error_percent) + "%",
          show::plural(growth.backtests, "backtest"), show::plural(growth.weeks, "week"), show::count(growth.inside));
  if (stated != nullptr) {
    text += say("The plan assumes {} growth per month and a forecast error of {}.",
                show::percent(stated->monthly_growth), show::percent(stated->forecast_error));
  }
  text += "To use the log's figures, paste this into your plan:";

  document.paragraph(text);
  document.add(Code{"yaml", format_growth_factors(growth, error_percent)});
}

LineChart make_log_chart(const Profile& profile, std::string title) {
  LineChart chart{.title = std::move(title), .y_axis = "Requests/s", .x_is_time = profile.dated};
  if (profile.dated) {
    chart.x_axis = "Time, UTC";
  } else if (profile.span_seconds > kLongestLogInMinutes) {
    chart.x_axis = "Hours into the log";
  } else {
    chart.x_axis = "Minutes into the log";
  }
  return chart;
}

double log_chart_x(const Profile& profile, double seconds) {
  if (profile.dated) return seconds;
  const double unit = profile.span_seconds > kLongestLogInMinutes ? kHour : kMinute;
  return (seconds - profile.first) / unit;
}

Report profile_report(const Profile& profile) {
  Findings findings = list_log_findings(profile, false);
  sort_by_severity(findings);

  Document document{.title = "Traffic profile", .summary = {describe_log_peak(profile), describe_log(profile)}};
  add_findings(document, findings, false);
  add_log_rates(document, profile);
  add_log_lengths(document, profile);
  add_cache_curve_section(document, profile);
  document.heading("Growth");
  if (profile.growth) {
    add_growth(document, profile, nullptr);
  } else {
    document.paragraph("To estimate growth, capplan needs a log that covers at least eight weeks.");
  }
  add_log_slices(document, profile);

  return {.document = std::move(document),
          .json = format_json_document("profile", saved_json(profile), findings),
          .verdict = fmt::format("{}, peak {} requests/s; {}", format_log_requests(profile),
                                 show::number(profile.peak_rps), describe_finding_counts(findings)),
          .findings = findings};
}

}  // namespace capplan
