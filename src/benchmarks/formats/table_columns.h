// Works out from their names what the columns of a table of benchmark runs hold.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {

/// What a column of a table of runs holds.
struct TableColumn {
  enum class Role {
    kLabel,        ///< Text that --where can select on.
    kOffered,      ///< The rate that the client was set to send.
    kAchieved,     ///< The rate at which requests completed.
    kCompleted,    ///< The number of requests that succeeded.
    kFailed,       ///< The number that failed.
    kSent,         ///< The number of both.
    kErrorRate,    ///< The share that failed.
    kSuccessRate,  ///< The share that succeeded.
    kDuration,     ///< The seconds that the run lasted.
    kConcurrency,  ///< The requests that the client kept in flight, or its cap on them.
    kPrompt,       ///< The mean prompt length.
    kOutput,       ///< The mean answer length.
    kAllPrompts,   ///< The prompt tokens of the whole run.
    kAllOutputs,   ///< The output tokens of the whole run.
    kLatency,      ///< One statistic of one metric.
    kStrategy,     ///< GuideLLM's name for the load, such as "poisson@2.5".
    kIgnored
  };

  std::string name;
  Role role = Role::kLabel;
  Metric metric = kTtft;
  Maybe percentile;                        ///< Empty for a mean.
  std::vector<double> listed_percentiles;  ///< What the items stand for, if each cell is a list.
  double unit_seconds = 0;                 ///< The unit of a latency, or 0 if the name does not give one.
  bool is_percent = false;
  bool is_ambiguous_rate = false;  ///< A name such as "rps" may mean the offered or the achieved rate.

  /// Returns whether the column holds whole numbers, in which a point or a comma can only mark thousands.
  [[nodiscard]] bool is_count() const;
  /// Returns whether the column holds a share of the requests.
  [[nodiscard]] bool is_share() const { return role == Role::kErrorRate || role == Role::kSuccessRate; }
};

using TableColumns = std::vector<TableColumn>;

/// Gives each column a role by the words of its name. `given` maps roles, such as "p99_ttft_ms", to the column names
/// that the user chose for them, and takes precedence. Throws InputError if it has a role that does not exist.
TableColumns classify_columns(const Strings& names, const LabelFilter& given);
/// Returns whether any of the columns has the role.
bool has_role(const TableColumns& columns, TableColumn::Role role);
/// Returns whether the columns include a load and a latency, which is the least that a table of runs needs.
bool is_run_header(const TableColumns& columns);
/// Returns the seconds in a unit such as "ms" or "sec", or 0 for a word that is not a unit of latency.
double parse_latency_unit(std::string_view unit);

}  // namespace capplan::benchmark
