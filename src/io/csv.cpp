#include "capplan/io/csv.h"

#include <algorithm>
#include <cassert>
#include <cstring>
#include <utility>

namespace capplan {
namespace {

/// Adds the quoted field whose text begins at `start`, just after the opening quote, to the record. Returns the place
/// after the closing quote. A field that is never closed runs to the last line feed, and that is returned.
char* read_quoted_field(char* start, char* end, CsvRecord& record) {
  // Each doubled quote becomes a single one, so the text is moved up from `unread` to `written`.
  char* unread = start;
  char* written = start;
  while (true) {
    auto* const quote = static_cast<char*>(std::memchr(unread, '"', end - unread));
    char* const stop = quote != nullptr ? quote : end - 1;
    record.lines += std::count(unread, stop, '\n');
    if (written != unread) std::memmove(written, unread, stop - unread);
    written += stop - unread;

    if (quote == nullptr) {
      record.fields.emplace_back(start, written - start);
      record.well_quoted = false;
      return stop;
    }
    if (quote[1] != '"') {
      record.fields.emplace_back(start, written - start);
      return quote + 1;
    }

    *written++ = '"';
    unread = quote + 2;
  }
}

/// Returns whether the quote at this position starts a field. Elsewhere, as in `5" disk`, it is an ordinary character.
bool is_opening_quote(std::string_view text, size_t quote, char separator) {
  const size_t before = text.substr(0, quote).find_last_not_of(' ');
  return before == std::string_view::npos || text[before] == separator || text[before] == '\n';
}

/// Returns the position of the quote that closes a field, or npos. A quote that ends the text does not count, because
/// it may be the first of a pair.
size_t find_closing_quote(std::string_view text, size_t opening_quote) {
  size_t quote = text.find('"', opening_quote + 1);
  while (quote != std::string_view::npos && quote + 1 < text.size()) {
    if (text[quote + 1] != '"') return quote;
    quote = text.find('"', quote + 2);
  }
  return std::string_view::npos;
}

/// The Transform of `make_csv_transform`. It keeps the end of each block until the rest of that record has come.
class RecordTransform {
 public:
  RecordTransform(char separator, RecordVisitor visit) : separator_(separator), visit_(std::move(visit)) {}

  size_t operator()(std::string_view input, std::string& output) {
    const bool is_end = input.empty();
    pending_ += input;
    if (is_end && !pending_.empty()) pending_ += '\n';

    // After a quote that is never closed, no record would be whole and the rest of the file would pile up.
    const bool takes_all_lines = is_end || pending_.size() > kMaxPendingBytes;
    const size_t length = takes_all_lines ? pending_.rfind('\n') + 1 : measure_whole_csv_records(pending_, separator_);

    visit_records(std::string_view(pending_).substr(0, length), output);
    pending_.erase(0, length);
    return input.size();
  }

 private:
  static constexpr size_t kMaxPendingBytes = 64 * kMiB;

  void visit_records(std::string_view text, std::string& output) const {
    // Reading changes the text, and the visitor gets the original too.
    std::string copy(text);
    CsvRecord record;
    for (size_t start = 0; start < copy.size();) {
      const char* const next = read_csv_record(copy.data() + start, copy.data() + copy.size(), separator_, record);
      const size_t end = next - copy.data();
      visit_(record, text.substr(start, end - start), output);
      start = end;
    }
  }

  char separator_;
  RecordVisitor visit_;
  std::string pending_;
};

}  // namespace

char* read_csv_record(char* start, char* end, char separator, CsvRecord& record) {
  assert(start < end && end[-1] == '\n');
  record.fields.clear();
  record.lines = 1;
  record.well_quoted = true;

  // The final line feed stops every loop here, so none of them has to look for `end`.
  for (char* next = start;; ++next) {
    while (*next == ' ') ++next;
    const bool is_quoted = *next == '"';
    if (is_quoted) next = read_quoted_field(next + 1, end, record);

    const char* const unquoted_start = next;
    while (*next != separator && *next != '\n') ++next;
    const std::string_view unquoted = trim({unquoted_start, static_cast<size_t>(next - unquoted_start)});
    if (!is_quoted) {
      record.fields.push_back(unquoted);
    } else if (!unquoted.empty()) {
      record.well_quoted = false;
    }

    if (*next == '\n') return next + 1;
  }
}

Strings split_csv_line(std::string line, char separator) {
  line += '\n';
  CsvRecord record;
  read_csv_record(line.data(), line.data() + line.size(), separator, record);
  return {record.fields.begin(), record.fields.end()};
}

size_t measure_whole_csv_records(std::string_view text, char separator) {
  // It jumps from quote to quote, so text without quotes costs only one search.
  size_t length = 0;
  size_t outside_quotes = 0;
  while (true) {
    size_t quote = text.find('"', outside_quotes);
    const size_t line_feed = text.substr(outside_quotes, quote - outside_quotes).rfind('\n');
    if (line_feed != std::string_view::npos) length = outside_quotes + line_feed + 1;
    if (quote == std::string_view::npos) return length;

    if (is_opening_quote(text, quote, separator)) quote = find_closing_quote(text, quote);
    if (quote == std::string_view::npos) return length;
    outside_quotes = quote + 1;
  }
}

Transform make_csv_transform(char separator, RecordVisitor visit) {
  return RecordTransform(separator, std::move(visit));
}

}  // namespace capplan
