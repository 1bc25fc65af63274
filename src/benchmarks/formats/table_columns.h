#pragma once

#include "benchmarks/formats/formats.h"

namespace capplan::benchmark {

/// What a column of a table of runs holds.
struct TableColumn {
  enum class Role {
    kLabel,
    kOffered,
    kAchieved,
    kCompleted,
    kFailed,
    kSent,
    kErrorRate,
    kSuccessRate,
    kDuration,
    kConcurrency,
    kPrompt,
    kOutput,
    kAllPrompts,
    kAllOutputs,
    kLatency,
    kStrategy,
    kIgnored
  };
  std::string name;
  Role role = Role::kLabel;
  Metric metric = kTtft;
  Maybe percentile;            ///< none for a mean
  std::vector<double> listed;  ///< the percentiles in a cell that is a list
  double seconds = 0;          ///< in its unit, where the name tells
  bool is_percent = false;
  bool is_vague = false;  ///< "rps" may be what was offered or what was achieved

  [[nodiscard]] bool is_count() const {
    return role == Role::kCompleted || role == Role::kFailed || role == Role::kSent || role == Role::kAllPrompts ||
           role == Role::kAllOutputs;
  }
};

using TableColumns = std::vector<TableColumn>;

/// By the words of their names, and by what the user has `given` for each role.
TableColumns table_columns(const Strings& names, const Where& given);
bool has_role(const TableColumns& columns, TableColumn::Role role);
/// Whether they have a load and a latency.
bool is_run_header(const TableColumns& columns);
/// In "ms" or "s"; 0 for any other word.
double seconds_named(std::string_view unit);

}  // namespace capplan::benchmark
