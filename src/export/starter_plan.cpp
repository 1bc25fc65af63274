// Writes the plan that `capplan init` starts a user with. It names the input files that were found, and marks with
// TODO what only the user knows.
#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <map>
#include <set>

#include "capplan/export/exports.h"
#include "capplan/findings/placeholders.h"
#include "capplan/model/gpus.h"
#include "capplan/plan/plan_file.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

constexpr const char* kStarterPreamble =
    R"(# This is a capacity plan. To get its report, run `capplan FILE`, where FILE is the name of this file.
#
# Start with the lines marked TODO, which need something that only you know. Keys that are commented out are
# optional. To use one, remove the # in front of it and replace the example value.
# You can write a value by itself, or as {value: ..., reason: ...} so that the report shows why you chose it.
# Paths are relative to the folder of this file. `capplan schema keys` lists every key.
capplan: 1
)";

/// Returns the comment that stands above a section of the starter, or "" if the section has none.
std::string introduce_starter_section(const std::string& section) {
  static const std::map<std::string, std::string> comments = {
      {"slo", "# The latency that you promise your users (the service-level objective, or SLO).\n"},
      {"traffic",
       "# The traffic that the fleet has to serve. capplan can read it from request logs, as in `from: logs/`.\n"
       "# Figures that you enter by hand override the logs, so delete those figures when you add logs.\n"},
      {"capacity",
       "# How many requests per second one replica (one copy of the model) can serve within the SLO.\n"
       "# `capplan measure` finds this by sending traffic to one replica or a few. If you already know the figure,\n"
       "# you can enter it by hand as `rps` instead.\n"},
      {"model", "# capplan uses the model's config to check that the weights and the KV cache fit in GPU memory.\n"},
      {"replica", "# The hardware of one replica.\n"},
      {"factors", "# The safety margins: which failure the fleet has to survive, and how much growth to allow for.\n"},
      {"fleet", "# What you run today, and how long it takes to get more GPUs.\n"},
      {"cost", "# What the GPUs cost. The report can show costs only if you set a price.\n"},
      {"pools",
       "# A pool is the replicas that serve one stream of traffic, such as the requests for one model.\n"
       "# The keys outside this section apply to every pool.\n"}};
  const auto found = comments.find(section);
  return found == comments.end() ? std::string() : found->second;
}

/// How firmly the starter states a key.
enum class LineKind {
  kStated,
  kExample,      ///< it is commented out
  kPlaceholder,  ///< it gives way to any other way of stating the same figure
};

/// One key of the starter.
struct StarterLine {
  std::string key;
  std::string value;  ///< in YAML
  std::string comment;
  LineKind kind = LineKind::kStated;
};
using StarterLines = std::vector<StarterLine>;

std::string format_starter_paths(const Strings& paths) {
  Strings quoted;
  for (const std::string& path : paths) quoted.push_back(double_quoted(path));
  if (quoted.size() == 1) return quoted[0];
  return "[" + join(quoted, ", ") + "]";
}

/// Returns the advice as a TODO, or else the usual comment.
std::string comment_with_advice(const Strings& advice, const char* usual_comment) {
  if (advice.empty()) return usual_comment;
  return "TODO: " + printable(join(advice, "; "));
}

void add_starter_date(StarterLines& lines, MaybeDate last_day) {
  if (last_day) {
    lines.push_back(
        {"as_of", last_day->text(), "The last day of the logs. All dates in the report count from this day."});
  } else {
    lines.push_back(
        {"as_of", "YYYY-MM-DD", "TODO: today's date, so that the report can say when to order", LineKind::kExample});
  }
}

void add_starter_slo(StarterLines& lines) {
  lines.push_back({"slo.ttft"_key, "1s", "TODO: the limit on the time to first token (TTFT)"});
  lines.push_back(
      {"slo.tpot"_key, "60ms", "TODO: the limit on the time per output token (TPOT), after the first token"});
  lines.push_back({"slo.percentile"_key, "99", "Each limit has to hold for this percentage of requests."});
}

/// Returns the comment that says what to put instead of a placeholder figure.
const char* explain_starter_placeholder(std::string_view key) {
  if (key == "traffic.peak_rps"_key) return "TODO: requests per second in your busiest five minutes";
  if (key == "traffic.mean_rps"_key) return "TODO: requests per second on average";
  if (key == "traffic.mean_prompt_tokens"_key) return "TODO: the average prompt length";
  if (key == "traffic.mean_output_tokens"_key) return "TODO: the average output length";
  return "TODO";
}

void add_made_up_traffic(StarterLines& lines) {
  for (const auto& [key, value] : kPlaceholderFigures) {
    lines.push_back({.key = key,
                     .value = fmt::format("{{value: {}, reason: {}}}", value, kPlaceholderReason),
                     .comment = explain_starter_placeholder(key),
                     .kind = LineKind::kPlaceholder});
  }
}

void add_starter_traffic(StarterLines& lines, const StarterEvidence& evidence) {
  if (evidence.logs.empty()) return add_made_up_traffic(lines);

  lines.push_back(
      {"traffic.from"_key, format_starter_paths(evidence.logs), comment_with_advice(evidence.log_advice, "")});
  if (evidence.lacks_tokens) {
    lines.push_back({"traffic.columns.prompt_tokens"_key, "NAME",
                     "TODO: capplan found no token counts. If the log has them, name their columns",
                     LineKind::kExample});
    lines.push_back({"traffic.columns.output_tokens"_key, "NAME", "", LineKind::kExample});
  }
  if (evidence.coarse) {
    lines.push_back({"traffic.burst"_key, "{value: 1.2, reason: ...}",
                     "TODO: your five-minute peak rate, divided by the rate in the log's busiest step",
                     LineKind::kExample});
  }
}

void add_starter_capacity(StarterLines& lines, const StarterEvidence& evidence) {
  if (evidence.benchmarks.empty()) {
    lines.push_back({"capacity.from"_key, "capacity.json",
                     "TODO: create this file with `capplan measure FILE --url URL`", LineKind::kPlaceholder});
    return;
  }
  lines.push_back({"capacity.from"_key, format_starter_paths(evidence.benchmarks),
                   comment_with_advice(evidence.benchmark_advice,
                                       "capplan uses the highest rate at which these benchmark results met the SLO.")});
}

void add_starter_model(StarterLines& lines, const Strings& configs) {
  constexpr const char* kPurpose = "The config.json of your model, as published on Hugging Face.";
  if (configs.empty()) {
    lines.push_back({"model.from"_key, "config.json", kPurpose, LineKind::kExample});
  } else {
    lines.push_back({"model.from"_key, format_starter_paths(configs), kPurpose});
  }
}

void add_starter_replica(StarterLines& lines, const StarterEvidence& evidence) {
  if (!evidence.engine_logs.empty()) {
    lines.push_back({"replica.from"_key, format_starter_paths(evidence.engine_logs),
                     "TODO: check that this log is from the replica that you measure. It sets the GPU count."});
    return;
  }

  constexpr const char* kAsMeasured = "From the benchmark results.";
  if (evidence.gpus) {
    lines.push_back({"replica.gpus"_key, std::to_string(to_count(*evidence.gpus)), kAsMeasured});
  } else {
    lines.push_back({"replica.gpus"_key, "1", "TODO: the number of GPUs in the replica that you measure"});
  }
  if (const Gpu* gpu = find_gpu(evidence.gpu)) {
    lines.push_back({"replica.gpu"_key, std::string(gpu->name), kAsMeasured});
  } else {
    lines.push_back({"replica.gpu"_key, "H100",
                     "TODO: the type of GPU, which tells capplan how much memory there is for the KV cache",
                     LineKind::kExample});
  }
}

/// Adds the keys that no input file can supply: the margins, the fleet and the prices.
void add_starter_decisions(StarterLines& lines) {
  lines.push_back({"factors.redundancy"_key, "{value: N+1, reason: one replica may be down}",
                   "TODO: your spare replicas, or use zones instead"});
  lines.push_back({"factors.rounding"_key, "once",
                   "Round up only at the end, which gives the fewest replicas that cover these margins."});

  const auto add_example = [&](const char* key, const char* value, const char* comment = "") {
    lines.push_back({key, value, comment, LineKind::kExample});
  };
  add_example("factors.zones"_key, "{value: 3, reason: keep the SLO when one zone is lost}");
  add_example("factors.forecast_error"_key, "{value: 15%, reason: how far off earlier forecasts were}");
  add_example("factors.monthly_growth"_key, "{value: 4%, reason: trend of the last two quarters}");
  add_example("factors.horizon_months"_key, "{value: 4, reason: until the next order can arrive}");
  add_example("fleet.in_service"_key, "4", "TODO: the number of replicas that run today");
  add_example("fleet.lead_time"_key, "12w", "TODO: the time from placing an order until the new GPUs serve traffic");
  add_example("cost.gpu_hour"_key, "3.00", "TODO: your price for one GPU for one hour");
  add_example("cost.term_months"_key, "12", "TODO: the number of months that an order commits you to");
}

/// Returns a name for a model's pool that is valid and not yet taken, such as "Llama-3_1-8B" for "meta/Llama-3.1-8B".
std::string name_starter_pool(const std::string& model, std::set<std::string>& taken) {
  constexpr size_t kLongestStem = 48;
  std::string stem = model.substr(model.rfind('/') + 1).substr(0, kLongestStem);
  std::ranges::replace_if(stem, [](char c) { return !is_name({&c, 1}); }, '_');
  if (stem.empty() || !is_alnum(stem[0])) stem.insert(0, "model");

  std::string name = stem;
  for (int number = 2; !taken.insert(lower(name)).second; ++number) name = fmt::format("{}-{}", stem, number);
  return name;
}

/// Gives each model a pool with a capacity of its own. capplan cannot tell which model the other input files are
/// about, so the lines that name those files become examples.
void add_starter_pools(StarterLines& lines, const StarterEvidence& evidence) {
  std::erase_if(
      lines, [&](const StarterLine& line) { return line.key == "capacity.from"_key && evidence.benchmarks.empty(); });
  for (StarterLine& line : lines) {
    const bool is_about_one_model =
        is_under(line.key, "capacity"_key) || is_under(line.key, "model"_key) || is_under(line.key, "replica"_key);
    if (!is_about_one_model && line.key != "fleet.in_service"_key) continue;
    line.kind = LineKind::kExample;
    line.comment = "TODO: move this key into the pool that it belongs to, under pools";
  }

  lines.push_back({"cluster"_key, "main", "TODO: if the pools share nodes, uncomment this line and clusters below",
                   LineKind::kExample});
  lines.push_back(
      {"clusters"_key, "{main: {gpu: H100, gpus_per_node: 8, holdings.today.nodes: 4}}", "", LineKind::kExample});

  std::set<std::string> taken;
  for (const std::string& model : evidence.models) {
    const std::string name = name_starter_pool(model, taken);
    const auto add = [&](const char* key, const std::string& value, const std::string& comment, LineKind kind) {
      lines.push_back({fmt::format("{}.{}.{}", kPools, name, key), value, comment, kind});
    };
    add("traffic.where"_key, fmt::format("{{{}: {}}}", double_quoted(evidence.model_column), double_quoted(model)), "",
        LineKind::kStated);
    add("capacity.from"_key, fmt::format("capacity-{}.json", name),
        fmt::format("TODO: create it with `capplan measure FILE --pool {} --url URL`", name), LineKind::kPlaceholder);
    add("replica.gpus"_key, "1", "TODO: the number of GPUs in the replica that you measure", LineKind::kPlaceholder);
  }
}

StarterLines make_starter_lines(const StarterEvidence& evidence) {
  StarterLines lines;
  add_starter_date(lines, evidence.last_day);
  add_starter_slo(lines);
  add_starter_traffic(lines, evidence);
  add_starter_capacity(lines, evidence);
  add_starter_model(lines, evidence.configs);
  add_starter_replica(lines, evidence);
  add_starter_decisions(lines);
  if (!evidence.models.empty()) add_starter_pools(lines, evidence);
  return lines;
}

/// Returns the value of a --set as a file has to spell it. The command line may leave out quotes that YAML needs.
std::string quote_value_for_yaml(std::string_view value) {
  constexpr std::string_view kPlainMarks = ".%+-_/$";
  constexpr std::string_view kOpeningMarks = "{[\"'";
  const auto is_plain_character = [&](char c) { return is_alnum(c) || kPlainMarks.find(c) != std::string_view::npos; };

  const bool is_plain = std::ranges::all_of(value, is_plain_character) && !value.starts_with('%') && value != "-";
  const bool is_yaml_already = value.find_first_of(kOpeningMarks) == 0;
  if (is_plain || is_yaml_already) return std::string(value);
  return double_quoted(value);
}

/// Returns whether a line has to go because the user has set `key`. `settings` has what that assignment states.
bool gives_way_to(const StarterLine& line, const std::string& key, const Settings& settings) {
  if (is_under(line.key, key) || !find_rivals(line.key, settings).empty()) return true;
  if (line.kind != LineKind::kPlaceholder) return false;

  const bool names_its_evidence = key == evidence_key_for(line.key);
  const bool states_the_capacity = is_under(line.key, "capacity") && is_measured_rate_key(key);
  return names_its_evidence || states_the_capacity;
}

/// Does the same for any line. A pool's placeholder also gives way to what is set for all pools.
bool is_replaced_by(StarterLine line, const std::string& key, const Settings& settings) {
  if (!is_under(line.key, kPools)) return gives_way_to(line, key, settings);
  if (is_under(line.key, key)) return true;

  const std::string prefix = line.key.substr(0, line.key.find('.', std::string_view(kPools).size() + 1) + 1);
  line.key.erase(0, prefix.size());
  if (key.starts_with(prefix)) return gives_way_to(line, key.substr(prefix.size()), {});
  return line.kind == LineKind::kPlaceholder && gives_way_to(line, key, settings);
}

/// Puts a KEY=VALUE in the place of the first line that it replaces, or else at the end.
void apply_assignment(StarterLines& lines, const std::string& assignment) {
  const size_t equals = assignment.find('=');
  assert(equals != std::string::npos);
  const StarterLine assigned{.key = std::string(trim(assignment.substr(0, equals))),
                             .value = quote_value_for_yaml(trim(assignment.substr(equals + 1)))};
  const Settings settings = read_assignments({assignment}).top.layer.settings;

  const auto is_replaced = [&](const StarterLine& line) { return is_replaced_by(line, assigned.key, settings); };
  const auto place = std::ranges::find_if(lines, is_replaced) - lines.begin();
  std::erase_if(lines, is_replaced);
  lines.insert(lines.begin() + place, assigned);
}

std::string format_starter_line(const std::string& key, const StarterLine& line) {
  std::string text = fmt::format("{}{}: {}", line.kind == LineKind::kExample ? "# " : "", key, line.value);
  if (!line.comment.empty()) text += "  # " + line.comment;
  return text + "\n";
}

/// Returns the keys of one section, indented under its name. A key such as `as_of` is a section by itself, and each
/// pool is one within `pools`.
// NOLINTNEXTLINE(misc-no-recursion): only `pools` has sections within it
std::string format_starter_section(const std::string& section, const StarterLines& lines,
                                   const std::string& indent = "") {
  std::string text;
  bool has_name = false;
  std::set<std::string> pools_written;
  for (const StarterLine& line : lines) {
    if (!is_under(line.key, section)) continue;
    const std::string name = section.substr(section.rfind('.') + 1);
    if (line.key == section) {
      text += indent + format_starter_line(name, line);
      continue;
    }

    if (!std::exchange(has_name, true)) text += indent + name + ":\n";
    const std::string inner = line.key.substr(section.size() + 1);
    if (section != kPools) {
      text += indent + "  " + format_starter_line(inner, line);
    } else if (const std::string pool = split(inner, '.')[0]; pools_written.insert(pool).second) {
      text += format_starter_section(section + "." + pool, lines, "  ");
    }
  }
  return text;
}

}  // namespace

std::string starter_plan(const StarterEvidence& evidence, const Strings& assignments) {
  StarterLines lines = make_starter_lines(evidence);
  for (const std::string& assignment : assignments) apply_assignment(lines, assignment);

  Strings sections;
  std::set<std::string> written;
  for (const StarterLine& line : lines) {
    const std::string section = split(line.key, '.')[0];
    if (written.insert(section).second) {
      sections.push_back(introduce_starter_section(section) + format_starter_section(section, lines));
    }
  }
  return kStarterPreamble + join(sections, "\n");
}

}  // namespace capplan
