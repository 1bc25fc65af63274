#include "benchmarks/formats/table_columns.h"

#include <fmt/format.h>

namespace capplan::benchmark {
namespace {

using Role = TableColumn::Role;

/// A latency's name has its metric, statistic and unit in any order: p99_ttft_ms, "TTFT p99 (ms)".
bool read_latency_name(const std::string& name, TableColumn& column) {
  std::string spaced = lower(name);
  std::ranges::replace_if(spaced, [](char c) { return !is_alnum(c) && c != '.'; }, ' ');
  const Strings words = split(spaced, ' ');
  if (has_word(words, "ttft") || has(spaced, "first token")) {
    column.metric = kTtft;
  } else if (has_word(words, "tpot") || has(spaced, "per output token")) {
    column.metric = kTpot;
  } else if (has_word(words, "itl") || has(spaced, "inter token")) {
    column.metric = kItl;
  } else if (has_word(words, "e2e e2el latency") && !has_word(words, "token queue chunk normalized")) {
    column.metric = kE2e;
  } else {
    return false;
  }
  for (const std::string& word : words) {
    // In ttft_p95_median, the median is over repeats.
    if (!column.percentile || word[0] == 'p') column.percentile = either(percentile_named(word), column.percentile);
    if (seconds_named(word) > 0) column.seconds = seconds_named(word);
  }
  const bool is_result =
      !has_word(words, "slo limit target std stddev") && (column.percentile || has_word(words, "mean avg average"));
  column.role = is_result ? Role::kLatency : Role::kIgnored;
  return true;
}

Role role_by_words(const std::string& name) {
  const Strings words = words_of(name);
  const auto says = [&](std::string_view any) { return has_word(words, any); };
  const std::string key = folded(name);
  const bool is_share = says("rate ratio pct percent share fraction") || has(name, "%");
  if (says("fail failed failure failures error errors errored err timeouts timeout"))
    return is_share ? Role::kErrorRate : Role::kFailed;
  if (says("success") && is_share) return Role::kSuccessRate;
  if (says("token tokens tok toks len length isl osl")) {
    if (says("per s sec throughput max min p50 p90 p99 median std")) return Role::kIgnored;
    if (says("prompt input isl")) return says("total") ? Role::kAllPrompts : Role::kPrompt;
    if (says("output generated completion osl")) return says("total") ? Role::kAllOutputs : Role::kOutput;
    return Role::kLabel;
  }
  const bool is_rate = says("rps qps rate") || (says("req reqs request requests") && says("s sec second throughput"));
  if (is_rate && says("achieved actual completed measured observed effective throughput successful"))
    return Role::kAchieved;
  if (is_rate && (says("offered target arrival requested configured input load") ||
                  is_one_of(key, {"requestrate", "rate", "rps", "qps", "reqs", "requestss", "requestspersecond"})))
    return Role::kOffered;
  if (is_rate) return Role::kIgnored;
  if (says("completed successful successes succeeded success ok")) return Role::kCompleted;
  if (is_one_of(key, {"numprompts", "sent", "requests", "totalrequests", "numrequests", "nrequests", "requestssent",
                      "attempted", "total"}))
    return Role::kSent;
  if (is_one_of(key, {"duration", "durations", "durationsec", "durationseconds", "benchmarkdurations"}))
    return Role::kDuration;
  if (is_one_of(key, {"concurrency", "maxconcurrency", "conc", "virtualusers", "users", "vus", "concurrentusers"}))
    return Role::kConcurrency;
  return Role::kLabel;
}

/// Its columns come four times, for the successful, errored, incomplete and all requests.
TableColumn guidellm_column(const std::string& name) {
  static const std::map<std::string, Role> roles = {{"Name", Role::kStrategy},
                                                    {"Successful Requests", Role::kCompleted},
                                                    {"Errored Requests", Role::kFailed},
                                                    {"Successful Requests per second mean", Role::kAchieved},
                                                    {"Successful Prompt token count mean", Role::kPrompt},
                                                    {"Successful Output token count mean", Role::kOutput}};
  TableColumn column{name, roles.contains(name) ? roles.at(name) : Role::kIgnored};
  // Its own "time per output token" includes the wait for the first token.
  for (const auto& [prefix, metric] : {std::pair<std::string_view, Metric>("Successful Time to first token ms ", kTtft),
                                       {"Successful Inter token latency ms ", kTpot},
                                       {"Successful Request latency ", kE2e}}) {
    if (!name.starts_with(prefix) || name.ends_with("std dev")) continue;
    column = {name, Role::kLatency,           metric, percentile_named(name.substr(prefix.size())),
              {},   metric == kE2e ? 1 : 1e-3};
    if (!name.ends_with(']')) continue;
    for (const std::string& item : split(name.substr(prefix.size() + 1, name.size() - prefix.size() - 2), ','))
      column.listed.push_back(
          either(percentile_named(trim(item)), percentile_named(fmt::format("p{}", trim(item)))).value_or(0));
  }
  return column;
}

TableColumn column_named(const std::string& name) {
  TableColumn column{name};
  if (read_latency_name(name, column)) return column;
  column.role = role_by_words(name);
  column.is_percent = has(name, "%") || has_word(words_of(name), "pct percent");
  column.is_vague =
      column.role == Role::kOffered && !has_word(words_of(name), "offered target arrival requested configured rate");
  return column;
}

}  // namespace

double seconds_named(std::string_view unit) {
  if (is_one_of(unit, {"ms", "msec", "millis"})) return 1e-3;
  return is_one_of(unit, {"s", "sec", "secs", "seconds"}) ? 1 : 0;
}

bool has_role(const TableColumns& columns, Role role) {
  return std::ranges::count(columns, role, &TableColumn::role) > 0;
}

bool is_run_header(const TableColumns& columns) {
  const bool has_load =
      has_role(columns, Role::kOffered) || has_role(columns, Role::kConcurrency) || has_role(columns, Role::kStrategy);
  return has_load && has_role(columns, Role::kLatency);
}

TableColumns table_columns(const Strings& names, const Where& given) {
  const bool is_guidellm = std::ranges::count(names, "Successful Requests per second mean") > 0;
  TableColumns columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back(is_guidellm ? guidellm_column(name) : column_named(name));
  // Beside a rate that says it was offered, or beside a concurrency alone, "rps" is what came of it.
  const bool has_other_load = std::ranges::any_of(columns, [](const TableColumn& one) {
    return (one.role == Role::kOffered && !one.is_vague) ||
           (one.role == Role::kConcurrency && !has(folded(one.name), "max"));
  });
  for (TableColumn& column : columns) {
    if (column.is_vague && has_other_load && !has_role(columns, Role::kAchieved)) column.role = Role::kAchieved;
  }

  for (const auto& [role, wanted] : given) {
    TableColumn meant = column_named(role);
    if (meant.role == Role::kLabel || meant.role == Role::kIgnored) {
      refuse("", fmt::format("\"{}\" is no role of a column of runs", role),
             "the roles are offered_rps, achieved_rps, completed, failed, sent, error_rate, concurrency, "
             "prompt_tokens, output_tokens, and latencies such as p99_ttft_ms");
    }
    for (TableColumn& column : columns) {
      const bool is_rival =
          column.role == meant.role &&
          (meant.role != Role::kLatency || (column.metric == meant.metric && column.percentile == meant.percentile));
      if (folded(column.name) == folded(wanted[0])) {
        meant.name = column.name;
        meant.is_percent = column.is_percent;
        column = meant;
      } else if (is_rival) {
        column.role = Role::kIgnored;
      }
    }
  }
  return columns;
}

}  // namespace capplan::benchmark
