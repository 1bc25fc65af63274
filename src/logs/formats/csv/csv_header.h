#pragma once

#include "logs/formats/text_log.h"

namespace capplan::logs {

struct CsvHeader {
  CsvLayout layout;
  size_t bytes = 0;  ///< up to the first row
  size_t lines = 0;
};

/// Finds the header and the separator among the first lines, below any title. Refuses a table without a time.
CsvHeader find_csv_header(std::string_view head, const Columns& columns, const std::string& path);

/// Whether a record further down is a header too, as where files were joined.
bool is_header_again(const CsvLayout& layout, std::span<const std::string_view> fields);
/// Puts the rows below each later header into the order of the first. Both arguments have to outlive it.
Transform realigner(const CsvLayout& layout, const Columns& columns);
/// The layout of a source whose columns are known.
CsvLayout checked_layout(const Strings& names, const Columns& columns, const Place& place);

}  // namespace capplan::logs
