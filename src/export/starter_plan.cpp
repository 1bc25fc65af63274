#include <fmt/format.h>

#include "capplan/export/exports.h"
#include "capplan/findings/made_up.h"
#include "capplan/model/gpus.h"
#include "capplan/plan/plan_file.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

/// One key of the starter.
struct StarterLine {
  std::string key;
  std::string value;
  std::string comment;
  bool is_example = false;      ///< it is commented out
  bool is_placeholder = false;  ///< it gives way to any other statement of its figure
};
using StarterLines = std::vector<StarterLine>;

std::string paths_value(const Strings& paths) {
  Strings quoted;
  for (const std::string& path : paths) quoted.push_back(double_quoted(path));
  return quoted.size() == 1 ? quoted[0] : "[" + join(quoted, ", ") + "]";
}

void add_starter_traffic(StarterLines& lines, const StarterEvidence& evidence) {
  if (evidence.logs.empty()) {
    for (const auto& [key, value] : kMadeUpFigures) {
      const bool is_peak = key == kMadeUpFigures[0].key;
      lines.push_back({.key = key,
                       .value = fmt::format("{{value: {}, reason: {}}}", value, kMadeUpReason),
                       .comment = is_peak ? "TODO: your busiest five minutes, or read logs with `from: logs/`" : "TODO",
                       .is_placeholder = true});
    }

    return;
  }
  lines.push_back({"traffic.from"_key, paths_value(evidence.logs),
                   evidence.log_advice.empty() ? "" : "TODO: " + printable(join(evidence.log_advice, "; "))});
  if (evidence.coarse)
    lines.push_back({"traffic.burst"_key, "{value: 1.2, reason: ...}",
                     "TODO: the busiest five minutes against the log's busiest step", true});
}

void add_starter_replica(StarterLines& lines, const StarterEvidence& evidence) {
  if (evidence.benchmarks.empty()) {
    lines.push_back({"capacity.from"_key, "capacity.json",
                     "`capplan measure FILE --url URL` writes it, from one replica or a few"});
    lines.back().is_placeholder = true;
  } else {
    const Strings& advice = evidence.benchmark_advice;
    lines.push_back({"capacity.from"_key, paths_value(evidence.benchmarks),
                     advice.empty() ? "the highest rate at which one replica met the SLO"
                                    : "TODO: " + printable(join(advice, "; "))});
  }
  const bool has_config = !evidence.configs.empty();
  lines.push_back({"model.from"_key, has_config ? paths_value(evidence.configs) : "config.json",
                   "for the KV-cache check", !has_config});
  if (evidence.engine_logs.empty()) {
    constexpr const char* kAsMeasured = "as the benchmark results say";
    lines.push_back({"replica.gpus"_key, std::to_string(to_count(evidence.gpus.value_or(1))),
                     evidence.gpus ? kAsMeasured : "TODO: the GPUs of the replica that is measured"});
    const Gpu* gpu = find_gpu(evidence.gpu);
    lines.push_back(gpu != nullptr ? StarterLine{"replica.gpu"_key, std::string(gpu->name), kAsMeasured}
                                   : StarterLine{"replica.gpu"_key, "H100", "TODO: for the KV-cache check", true});
  } else {
    lines.push_back({"replica.from"_key, paths_value(evidence.engine_logs),
                     "TODO: it sets the GPU count. Check that it is from the replica that is measured"});
  }
}

StarterLines starter_lines(const StarterEvidence& evidence) {
  StarterLines lines = {
      {"as_of", evidence.last_day ? evidence.last_day->text() : "YYYY-MM-DD",
       evidence.last_day ? "the last day of the logs" : "TODO: today, for the order date", !evidence.last_day},
      {"slo.ttft"_key, "1s", "TODO: the time to the first token that you promise"},
      {"slo.tpot"_key, "60ms", "TODO: the time per output token after that"},
      {"slo.percentile"_key, "99"}};
  add_starter_traffic(lines, evidence);
  add_starter_replica(lines, evidence);
  lines.insert(lines.end(),
               {{"factors.redundancy"_key, "{value: N+1, reason: one replica may be down}", "TODO: or zones, below"},
                {"factors.rounding"_key, "once", "the fewest replicas that keep the promise"},
                {"factors.zones"_key, "{value: 3, reason: keep the SLO when one zone is lost}", "", true},
                {"factors.forecast_error"_key, "{value: 15%, reason: how far off earlier forecasts were}", "", true},
                {"factors.monthly_growth"_key, "{value: 4%, reason: trend of the last two quarters}", "", true},
                {"factors.horizon_months"_key, "{value: 4, reason: until the next order can arrive}", "", true},
                {"fleet.in_service"_key, "4", "TODO: replicas that run today", true},
                {"fleet.lead_time"_key, "12w", "TODO: from an order to serving on it", true},
                {"cost.gpu_hour"_key, "3.00", "TODO: your price", true},
                {"cost.term_months"_key, "12", "TODO: the months that an order commits to", true}});
  return lines;
}

/// As a file has to spell what a --set may leave unquoted.
std::string as_yaml(std::string_view value) {
  const bool is_plain = std::ranges::all_of(value, [](char c) { return is_alnum(c) || has(".%+-_/$", {&c, 1}); });
  return (is_plain && !value.starts_with('%') && value != "-") || has("{[\"'", value.substr(0, 1))
             ? std::string(value)
             : double_quoted(value);
}

void assign(StarterLines& lines, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  const StarterLine given{std::string(trim(assignment.substr(0, equals))),
                          as_yaml(trim(assignment.substr(equals + 1)))};
  const Settings stated = read_assignments({assignment}).top.layer.settings;
  const auto gives_way = [&](const StarterLine& line) {
    const bool states_it =
        given.key == evidence_key_for(line.key) || (is_under(line.key, "capacity") && states_the_rate(given.key));
    return is_under(line.key, given.key) || !rivals_of(line.key, stated).empty() || (line.is_placeholder && states_it);
  };
  const auto place = std::ranges::find_if(lines, gives_way) - lines.begin();
  std::erase_if(lines, gives_way);
  lines.insert(lines.begin() + place, given);
}

/// The keys of one section, under its name.
std::string section_text(const std::string& section, const StarterLines& lines) {
  std::string text;
  bool has_name = false;
  for (const StarterLine& line : lines) {
    if (!is_under(line.key, section)) continue;
    const bool is_nested = line.key != section;
    if (is_nested && !std::exchange(has_name, true)) text += section + ":\n";
    text += fmt::format("{}{}{}: {}{}\n", is_nested ? "  " : "", line.is_example ? "# " : "",
                        is_nested ? line.key.substr(section.size() + 1) : line.key, line.value,
                        line.comment.empty() ? "" : "  # " + line.comment);
  }
  return text;
}

}  // namespace

std::string starter_plan(const StarterEvidence& evidence, const Strings& assignments) {
  StarterLines lines = starter_lines(evidence);
  for (const std::string& assignment : assignments) assign(lines, assignment);
  Strings sections;
  std::set<std::string> written;
  for (const StarterLine& line : lines) {
    const std::string section = split(line.key, '.')[0];
    if (written.insert(section).second) sections.push_back(section_text(section, lines));
  }
  return R"(# A capplan plan. Run it with `capplan FILE`. Paths start at this file's folder.
# Each TODO is something that only you know. `capplan schema keys` lists every key.
capplan: 1
)" + join(sections, "\n");
}

}  // namespace capplan
