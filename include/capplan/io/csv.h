// Splits CSV and other delimited text into records and fields. It follows RFC 4180, and also ignores the blanks around
// a field. It works in place, without allocating for each record, because logs have many millions.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "capplan/io/text_stream.h"

namespace capplan {

/// The separators that a delimited file may use.
constexpr std::string_view kCsvSeparators = ",;\t|";

/// One record of a delimited file.
struct CsvRecord {
  std::vector<std::string_view> fields;  ///< without their quotes, as views of the text that was read
  size_t lines = 1;                      ///< more than one if a quoted field has line breaks
  bool well_quoted = true;               ///< false if a quote is never closed, or if text follows a closing quote
};

/// Reads the record at `start` into `record`, and returns where the next one starts. The text runs up to `end`, and its
/// last character must be a line feed. Doubled quotes are undone in place, so the text is changed.
char* read_csv_record(char* start, char* end, char separator, CsvRecord& record);

/// Returns the fields of a single line, which has no line feed.
Strings split_csv_line(std::string line, char separator);

/// Returns the length of the whole records at the start of `text`, which is where it can be cut. A line feed inside a
/// quoted field does not end a record.
size_t measure_whole_csv_records(std::string_view text, char separator);

/// Receives a record and the text that it was read from, and appends whatever should replace it to `output`.
using RecordVisitor = std::function<void(const CsvRecord& record, std::string_view text, std::string& output)>;

/// Returns a transform that calls `visit` for each record, however the input is cut into blocks.
Transform make_csv_transform(char separator, RecordVisitor visit);

}  // namespace capplan
