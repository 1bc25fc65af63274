#pragma once

#include "logs/columns/columns.h"

namespace capplan::logs {

constexpr size_t kSampledRows = 200;

/// The first rows of some files, as text. JSON has a column for each dotted path, and no value for a null.
struct RowSample {
  struct Column {
    std::string path;
    Strings values;  ///< one for each row up to its last
    bool holds_json = false;
  };
  std::vector<Column> columns;
  size_t rows = 0;

  /// To the row in hand. JSON inside the text gives further columns.
  void add(const std::string& path, std::string_view text);
  /// Takes one line of JSON as a row, if it is an object.
  void add_json_row(std::string_view line);
  void end_row() { ++rows; }
  Column* column_at(const std::string& path);  ///< null past the limit on columns
};

/// What the values of the columns say about their roles, where their names mislead or say nothing.
struct Survey {
  Lessons lessons;
  std::vector<ColumnRole> roles;
  std::string maybe_count;  ///< a column of numbers without a role
  Strings repairs;
  Strings doubts;
};

Survey survey_of(const RowSample& sample, const Columns& columns, const LogOptions& options);

}  // namespace capplan::logs
