#pragma once

#include <string_view>
#include <vector>

#include "capplan/io/text_stream.h"

namespace capplan {

/// One record of a delimited file. Quoted fields are unquoted in place.
struct CsvRecord {
  std::vector<std::string_view> fields;
  size_t lines = 1;
  bool well_quoted = true;
};

/// Reads the record at `at`, in text that ends with a line feed at `end`, and returns where the next one starts.
char* read_csv_record(char* at, char* end, char separator, CsvRecord& record);
/// The fields of a single line.
Strings split_csv_line(std::string line, char separator);
/// The length of the whole records at the start of `text`.
size_t whole_csv_records(std::string_view text, char separator);

/// A transform that is given each record, with the text that it was read from.
using RecordVisitor = std::function<void(const CsvRecord& record, std::string_view text, std::string& output)>;
Transform by_records(char separator, RecordVisitor visit);

constexpr std::string_view kCsvSeparators = ",;\t|";

}  // namespace capplan
