// Finds the header of a CSV log, and works out which of its fields fills which slot.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capplan/io/text_stream.h"
#include "logs/columns/columns.h"

namespace capplan::logs {

/// A field of a table, by its index, and what it means.
struct BoundField {
  size_t field = 0;
  Binding binding;
};

/// What the header of a table says about its rows.
struct CsvLayout {
  char separator = ',';
  Strings names;
  size_t least_fields = 0;        ///< a row needs the fields up to the last one that has a name
  std::vector<BoundField> bound;  ///< the best field for each slot, by slot, so the time comes first
  /// The fields that count requests. A wide export, such as Grafana's, has one for each series.
  std::vector<size_t> series_fields;
};

/// A header, and where it ends.
struct CsvHeader {
  CsvLayout layout;
  size_t bytes = 0;  ///< up to the first row
  size_t lines = 0;  ///< with any title above it
};

/// Finds the header and the separator among the first 50 lines of `head`, below any title. Throws InputError at `path`
/// if the file is not text, or if the header has no time, lacks a column that the user named, or has a name twice.
CsvHeader find_csv_header(std::string_view head, const Columns& columns, const std::string& path);

/// Returns the layout of a table whose column names are known. Throws InputError at `place` if a column that the user
/// named is missing, or if a name is there twice.
CsvLayout build_checked_layout(const Strings& names, const Columns& columns, const Place& place);

/// Returns whether a record further down is a header too, as where files were joined.
bool is_header_again(const CsvLayout& layout, std::span<const std::string_view> fields);

/// Returns a transform that puts the fields below each later header into the order of `layout`, and blanks that header.
/// Both arguments have to outlive it.
Transform make_csv_realigner(const CsvLayout& layout, const Columns& columns);

}  // namespace capplan::logs
