#include "benchmarks/formats/table_columns.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

namespace capplan::benchmark {
namespace {

using Role = TableColumn::Role;

/// `name` is in lower case, with spaces between its `words`.
std::optional<Metric> find_metric_in_name(const std::string& name, const Strings& words) {
  if (has_word(words, "ttft") || has(name, "first token")) return kTtft;
  if (has_word(words, "tpot") || has(name, "per output token")) return kTpot;
  if (has_word(words, "itl") || has(name, "inter token")) return kItl;
  if (has_word(words, "e2e e2el latency") && !has_word(words, "token queue chunk normalized")) return kE2e;
  return std::nullopt;
}

/// A latency's name has its metric, statistic and unit in any order, as in p99_ttft_ms and "TTFT p99 (ms)". Returns
/// nothing for a name without a metric.
std::optional<TableColumn> classify_latency_column(const std::string& name) {
  std::string spaced_name = lower(name);
  std::ranges::replace_if(spaced_name, [](char c) { return !is_alnum(c) && c != '.'; }, ' ');
  const Strings words = split(spaced_name, ' ');
  const std::optional<Metric> metric = find_metric_in_name(spaced_name, words);
  if (!metric) return std::nullopt;

  TableColumn column{.name = name, .role = Role::kIgnored, .metric = *metric};
  for (const std::string& word : words) {
    // In ttft_p95_median, the median is over repeats.
    const Maybe percentile = parse_percentile_name(word);
    if (percentile && (!column.percentile || word.starts_with('p'))) column.percentile = percentile;
    if (parse_latency_unit(word) > 0) column.unit_seconds = parse_latency_unit(word);
  }

  const bool has_statistic = column.percentile || has_word(words, "mean avg average");
  if (has_statistic && !has_word(words, "slo limit target std stddev")) column.role = Role::kLatency;
  return column;
}

Role classify_token_column(const Strings& words) {
  if (has_word(words, "per s sec throughput max min p50 p90 p99 median std")) return Role::kIgnored;

  const bool is_total = has_word(words, "total");
  if (has_word(words, "prompt input isl")) return is_total ? Role::kAllPrompts : Role::kPrompt;
  if (has_word(words, "output generated completion osl")) return is_total ? Role::kAllOutputs : Role::kOutput;
  return Role::kLabel;
}

bool names_a_request_rate(const Strings& words) {
  if (has_word(words, "rps qps rate")) return true;
  return has_word(words, "req reqs request requests") && has_word(words, "s sec second throughput");
}

Role classify_rate_column(const Strings& words, const std::string& folded_name) {
  if (has_word(words, "achieved actual completed measured observed effective throughput successful")) {
    return Role::kAchieved;
  }
  if (has_word(words, "offered target arrival requested configured input load") ||
      is_one_of(folded_name, {"requestrate", "rate", "rps", "qps", "reqs", "requestss", "requestspersecond"})) {
    return Role::kOffered;
  }
  return Role::kIgnored;
}

/// The words of these names are too common to count by themselves, so only the whole name does.
Role classify_whole_name(const std::string& folded_name) {
  if (is_one_of(folded_name, {"numprompts", "sent", "requests", "totalrequests", "numrequests", "nrequests",
                              "requestssent", "attempted", "total"})) {
    return Role::kSent;
  }
  if (is_one_of(folded_name, {"duration", "durations", "durationsec", "durationseconds", "benchmarkdurations"})) {
    return Role::kDuration;
  }
  if (is_one_of(folded_name,
                {"concurrency", "maxconcurrency", "conc", "virtualusers", "users", "vus", "concurrentusers"})) {
    return Role::kConcurrency;
  }
  return Role::kLabel;
}

/// Finds the role of a column that is not a latency.
Role find_column_role(const std::string& name) {
  const Strings words = split_words(name);
  const bool is_share = has_word(words, "rate ratio pct percent share fraction") || has(name, "%");
  if (has_word(words, "fail failed failure failures error errors errored err timeouts timeout")) {
    return is_share ? Role::kErrorRate : Role::kFailed;
  }
  if (has_word(words, "success") && is_share) return Role::kSuccessRate;
  if (has_word(words, "token tokens tok toks len length isl osl")) return classify_token_column(words);
  if (names_a_request_rate(words)) return classify_rate_column(words, normalize_name(name));
  if (has_word(words, "completed successful successes succeeded success ok")) return Role::kCompleted;
  return classify_whole_name(normalize_name(name));
}

TableColumn classify_column(const std::string& name) {
  if (std::optional<TableColumn> latency = classify_latency_column(name)) return std::move(*latency);

  const Strings words = split_words(name);
  TableColumn column{.name = name, .role = find_column_role(name)};
  column.is_percent = has(name, "%") || has_word(words, "pct percent");
  column.is_ambiguous_rate =
      column.role == Role::kOffered && !has_word(words, "offered target arrival requested configured rate");
  return column;
}

/// Parses the end of a column name such as "[min, 0.1, 50, max]".
std::vector<double> parse_percentile_list(std::string_view list) {
  std::vector<double> percentiles;
  for (const std::string& item : split(list.substr(1, list.size() - 2), ',')) {
    const std::string name(trim(item));
    percentiles.push_back(coalesce(parse_percentile_name(name), parse_percentile_name("p" + name)).value_or(0));
  }
  return percentiles;
}

/// GuideLLM's CSV has each column four times: for the successful, errored, incomplete and all requests.
TableColumn classify_guidellm_column(const std::string& name) {
  static const std::map<std::string, Role> roles = {{"Name", Role::kStrategy},
                                                    {"Successful Requests", Role::kCompleted},
                                                    {"Errored Requests", Role::kFailed},
                                                    {"Successful Requests per second mean", Role::kAchieved},
                                                    {"Successful Prompt token count mean", Role::kPrompt},
                                                    {"Successful Output token count mean", Role::kOutput}};
  // Its own "time per output token" includes the wait for the first token, so it is not TPOT.
  static const std::map<std::string, Metric> latency_prefixes = {{"Successful Time to first token ms ", kTtft},
                                                                 {"Successful Inter token latency ms ", kTpot},
                                                                 {"Successful Request latency ", kE2e}};
  if (roles.contains(name)) return {.name = name, .role = roles.at(name)};

  for (const auto& [prefix, metric] : latency_prefixes) {
    if (!name.starts_with(prefix) || name.ends_with("std dev")) continue;

    const std::string statistic = name.substr(prefix.size());
    TableColumn column{.name = name, .role = Role::kLatency, .metric = metric};
    column.percentile = parse_percentile_name(statistic);
    column.unit_seconds = metric == kE2e ? 1 : 1e-3;
    if (statistic.ends_with(']')) column.listed_percentiles = parse_percentile_list(statistic);
    return column;
  }
  return {.name = name, .role = Role::kIgnored};
}

/// Beside a rate that says it was offered, or beside a fixed concurrency, a plain "rps" is the rate that was achieved.
void resolve_ambiguous_rate(TableColumns& columns) {
  const auto states_the_load = [](const TableColumn& column) {
    if (column.role == Role::kOffered) return !column.is_ambiguous_rate;
    return column.role == Role::kConcurrency && !has(normalize_name(column.name), "max");
  };
  if (has_role(columns, Role::kAchieved) || std::ranges::none_of(columns, states_the_load)) return;

  const auto ambiguous = std::ranges::find_if(columns, &TableColumn::is_ambiguous_rate);
  if (ambiguous != columns.end()) ambiguous->role = Role::kAchieved;
}

bool hold_same_figure(const TableColumn& a, const TableColumn& b) {
  if (a.role != b.role) return false;
  return a.role != Role::kLatency || (a.metric == b.metric && a.percentile == b.percentile);
}

/// Gives the role to the column that the user named, and takes it from any other column.
void assign_given_role(TableColumns& columns, const std::string& role_name, const std::string& column_name) {
  TableColumn assigned = classify_column(role_name);
  if (assigned.role == Role::kLabel || assigned.role == Role::kIgnored) {
    refuse("", fmt::format("\"{}\" is not a column role for a table of benchmark runs", role_name),
           "use one of offered_rps, achieved_rps, completed, failed, sent, error_rate, concurrency, prompt_tokens and "
           "output_tokens, or a latency such as p99_ttft_ms");
  }

  for (TableColumn& column : columns) {
    if (normalize_name(column.name) == normalize_name(column_name)) {
      assigned.name = column.name;
      assigned.is_percent = column.is_percent;
      column = assigned;
    } else if (hold_same_figure(column, assigned)) {
      column.role = Role::kIgnored;
    }
  }
}

}  // namespace

bool TableColumn::is_count() const {
  return role == Role::kCompleted || role == Role::kFailed || role == Role::kSent || role == Role::kAllPrompts ||
         role == Role::kAllOutputs;
}

double parse_latency_unit(std::string_view unit) {
  if (is_one_of(unit, {"ms", "msec", "millis"})) return 1e-3;
  if (is_one_of(unit, {"s", "sec", "secs", "seconds"})) return 1;
  return 0;
}

bool has_role(const TableColumns& columns, Role role) {
  return std::ranges::count(columns, role, &TableColumn::role) > 0;
}

bool is_run_header(const TableColumns& columns) {
  const bool has_load =
      has_role(columns, Role::kOffered) || has_role(columns, Role::kConcurrency) || has_role(columns, Role::kStrategy);
  return has_load && has_role(columns, Role::kLatency);
}

TableColumns classify_columns(const Strings& names, const LabelFilter& given) {
  const bool is_guidellm_csv = std::ranges::count(names, "Successful Requests per second mean") > 0;
  TableColumns columns;
  columns.reserve(names.size());
  for (const std::string& name : names) {
    columns.push_back(is_guidellm_csv ? classify_guidellm_column(name) : classify_column(name));
  }

  resolve_ambiguous_rate(columns);
  for (const auto& [role_name, column_names] : given) assign_given_role(columns, role_name, column_names[0]);
  return columns;
}

}  // namespace capplan::benchmark
