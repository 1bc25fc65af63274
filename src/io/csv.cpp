#include "capplan/io/csv.h"

#include <algorithm>
#include <cstring>

namespace capplan {
namespace {

/// `at` is after the opening quote. Returns the place after the closing one, or the last line feed.
char* read_quoted_field(char* at, char* end, CsvRecord& record) {
  char* const start = at;
  char* out = at;
  for (;;) {
    auto* quote = static_cast<char*>(std::memchr(at, '"', end - at));
    char* const stop = quote != nullptr ? quote : end - 1;
    record.lines += std::count(at, stop, '\n');
    if (out != at) std::memmove(out, at, stop - at);
    out += stop - at;
    if (quote == nullptr || quote[1] != '"') {
      record.fields.emplace_back(start, out - start);
      record.well_quoted = record.well_quoted && quote != nullptr;
      return quote != nullptr ? quote + 1 : stop;
    }
    *out++ = '"';
    at = quote + 2;
  }
}

bool opens_field(std::string_view text, size_t quote, char separator) {
  const size_t before = text.substr(0, quote).find_last_not_of(' ');
  return before == std::string_view::npos || text[before] == separator || text[before] == '\n';
}

}  // namespace

char* read_csv_record(char* at, char* end, char separator, CsvRecord& record) {
  record.fields.clear();
  record.lines = 1;
  record.well_quoted = true;
  for (;; ++at) {
    while (*at == ' ') ++at;
    const bool quoted = *at == '"';
    if (quoted) at = read_quoted_field(at + 1, end, record);
    const char* start = at;
    while (*at != separator && *at != '\n') ++at;
    const std::string_view plain = trim({start, static_cast<size_t>(at - start)});
    if (!quoted) record.fields.push_back(plain);
    if (quoted && !plain.empty()) record.well_quoted = false;
    if (*at == '\n') return at + 1;
  }
}

Strings split_csv_line(std::string line, char separator) {
  line += '\n';
  CsvRecord record;
  read_csv_record(line.data(), line.data() + line.size(), separator, record);
  return {record.fields.begin(), record.fields.end()};
}

Transform by_records(char separator, RecordVisitor visit) {
  return
      [separator, visit = std::move(visit), held = std::string()](std::string_view input, std::string& output) mutable {
        held += input;
        if (input.empty() && !held.empty()) held += '\n';
        const size_t whole =
            input.empty() || held.size() > 64 * kMiB ? held.rfind('\n') + 1 : whole_csv_records(held, separator);
        std::string records = held.substr(0, whole);
        CsvRecord record;
        for (size_t start = 0, end = 0; start < whole; start = end) {
          end = read_csv_record(records.data() + start, records.data() + whole, separator, record) - records.data();
          visit(record, std::string_view(held).substr(start, end - start), output);
        }
        held.erase(0, whole);
        return input.size();
      };
}

size_t whole_csv_records(std::string_view text, char separator) {
  size_t whole = 0;
  for (size_t at = 0;;) {
    size_t quote = text.find('"', at);
    const size_t line_end = text.substr(at, quote - at).rfind('\n');
    if (line_end != std::string_view::npos) whole = at + line_end + 1;
    if (quote == std::string_view::npos) return whole;
    if (opens_field(text, quote, separator)) {
      for (;; ++quote) {
        quote = text.find('"', quote + 1);
        if (quote == std::string_view::npos || quote + 1 == text.size()) return whole;
        if (text[quote + 1] != '"') break;
      }
    }
    at = quote + 1;
  }
}

}  // namespace capplan
