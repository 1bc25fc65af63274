#include "logs/formats/csv/csv_rows.h"

#include <bit>
#include <cassert>
#include <cstring>
#include <span>

#include "capplan/io/csv.h"
#include "logs/columns/column_names.h"
#include "logs/formats/sixteen_bytes.h"

namespace capplan::logs {
namespace {

constexpr Problem kBadQuote{"a quoted field does not end with a closing quote",
                            "close the quote, and write each quote inside a quoted field twice"};
constexpr Problem kTooFewFields{"it has fewer fields than the header", "export the log again"};
constexpr Problem kTooManyFields{"it has more fields than the header",
                                 "put quotes around each field that contains the separator"};

using CsvFields = std::span<const std::string_view>;

/// A line is searched in blocks of so many bytes, with one bit for each byte.
constexpr size_t kCsvBlockBytes = 64;
static_assert(kCsvBlockBytes <= kPadding);

/// Returns a bit for each byte of the block that equals `wanted`.
[[gnu::always_inline]] inline std::uint64_t find_in_block(const char* block, char wanted) {
  std::uint64_t bits = 0;
  for (size_t offset = 0; offset < kCsvBlockBytes; offset += sizeof(SixteenBytes)) {
    const SixteenFlags is_wanted = load_sixteen(block + offset) == static_cast<unsigned char>(wanted);
    bits |= std::uint64_t{flags_to_bits(is_wanted)} << offset;
  }
  return bits;
}

/// Splits the line without quotes that starts at `next`, and moves `next` to the line after it. Returns the fields,
/// which lie in `storage`.
[[gnu::always_inline]] inline CsvFields split_unquoted_line(const char*& next, char separator,
                                                            std::vector<std::string_view>& storage) {
  size_t count = 0;
  for (const char* block = next;; block += kCsvBlockBytes) {
    if (storage.size() < count + kCsvBlockBytes) storage.resize(count + kCsvBlockBytes);
    std::string_view* const fields = storage.data();

    const std::uint64_t line_feeds = find_in_block(block, '\n');
    const std::uint64_t through_first_line_feed = line_feeds ^ (line_feeds - 1);
    std::uint64_t field_ends = (find_in_block(block, separator) | line_feeds) & through_first_line_feed;
    for (; field_ends != 0; field_ends &= field_ends - 1) {
      const char* const field_end = block + std::countr_zero(field_ends);
      fields[count++] = {next, field_end};
      next = field_end + 1;
    }
    if (line_feeds == 0) continue;

    if (fields[count - 1].ends_with('\r')) fields[count - 1].remove_suffix(1);
    return {fields, count};
  }
}

bool is_comment_or_total(std::string_view first_text) {
  constexpr std::array<std::string_view, 4> kTotals = {"total", "totals", "grandtotal", "sum"};
  return first_text.starts_with('#') ||
         std::ranges::any_of(kTotals, [&](std::string_view total) { return is_same_name(first_text, total); });
}

bool has_amount_text(std::string_view text) { return !read_amount(text, false, false).missing; }

/// Reads the records of one chunk.
class CsvChunkReader {
 public:
  CsvChunkReader(const CsvLayout& layout, JsonRows& json, RowSink& sink)
      : layout_(layout),
        json_(json),
        sink_(sink),
        field_count_(layout.names.size()),
        time_field_(layout.bound.front().field),
        has_series_(layout.series_fields.size() > 1) {
    for (const auto& [field, binding] : layout.bound) {
      cells_[binding.slot].binding = &binding;
      sink.note_column(binding.slot);
      if (binding.slot == kNestedJson) json_field_ = field;
    }
  }

  /// Reads a chunk without quotes, in which every separator ends a field.
  size_t read_unquoted(Chunk& chunk) {
    std::vector<std::string_view> storage;
    const char separator = layout_.separator;
    const char* const end = chunk.end();
    size_t line = 0;
    for (const char* next = chunk.begin(); next < end; ++line) {
      const CsvFields fields = split_unquoted_line(next, separator, storage);
      read_record(fields, line, next == end && chunk.is_cut_off, 1);
    }
    return line;
  }

  size_t read_quoted(Chunk& chunk) {
    CsvRecord record;
    size_t line = 0;
    for (char* next = chunk.begin(); next < chunk.end(); line += record.lines) {
      next = read_csv_record(next, chunk.end(), layout_.separator, record);
      const bool is_cut_off = next == chunk.end() && chunk.is_cut_off;
      if (record.well_quoted) {
        read_record(record.fields, line, is_cut_off, record.lines);
      } else {
        // A stray quote swallows lines, and each of them counts as lost.
        sink_.reject(kBadQuote, line, is_cut_off, record.lines);
      }
    }
    return line;
  }

 private:
  [[gnu::always_inline]] void read_record(CsvFields fields, size_t line, bool is_cut_off, size_t lines) {
    // Nearly every record has all its fields and a time that starts with a digit. Others need a closer look.
    const bool is_usual =
        fields.size() == field_count_ && !fields[time_field_].empty() && is_digit(fields[time_field_][0]);
    if (!is_usual) {
      if (skip_non_data_row(fields)) return;
      if (const Problem* problem = check_field_count(fields)) return sink_.reject(*problem, line, is_cut_off, lines);
    }

    for (const auto& [field, binding] : layout_.bound) {
      cells_[binding.slot].text = {fields[field].data(), fields[field].size()};
    }
    if (has_series_) {
      accept_each_series(fields, line, is_cut_off);
    } else if (json_field_) {
      accept_with_json(fields[*json_field_], line, is_cut_off);
    } else {
      sink_.accept(cells_, line, is_cut_off);
    }
  }

  /// Returns whether the record is a blank row, a rule, a comment, a total, or a header where files were joined. The
  /// sink is told of a header that differs from the first.
  bool skip_non_data_row(CsvFields fields) {
    const auto first_text = std::ranges::find_if(
        fields, [](std::string_view field) { return field.find_first_not_of(" \t\r-=_") != std::string_view::npos; });
    if (first_text == fields.end()) return true;

    if (is_header_again(layout_, fields)) {
      if (!std::ranges::equal(fields, layout_.names, {}, normalize_name, normalize_name)) sink_.note_new_header();
      return true;
    }

    // A whole row with a time is data, even if its first field is a tenant called "total".
    if (fields.size() >= layout_.least_fields) {
      const std::string_view time = fields[time_field_];
      if (std::ranges::any_of(time, is_digit) && !time.starts_with('#')) return false;
    }
    return is_comment_or_total(*first_text);
  }

  /// Returns null if the record has every named field, and only blank ones beyond the header.
  [[nodiscard]] const Problem* check_field_count(CsvFields fields) const {
    if (fields.size() < layout_.least_fields) return &kTooFewFields;
    for (size_t field = field_count_; field < fields.size(); ++field) {
      if (!trim(fields[field]).empty()) return &kTooManyFields;
    }
    return nullptr;
  }

  void accept_with_json(std::string_view json_text, size_t line, bool is_cut_off) {
    Cells cells = cells_;
    json_.read_nested(layout_.names[*json_field_], json_text, cells);
    sink_.accept(cells, line, is_cut_off);
  }

  /// Each column of a wide export is a series of its own. The row's sums of tokens go with the first series that has a
  /// count and is not a total. They cover the requests of the other series too, which therefore add 0 to them.
  void accept_each_series(CsvFields fields, size_t line, bool is_cut_off) {
    const auto first_counted = std::ranges::find_if(layout_.series_fields, [&](size_t field) {
      return has_amount_text(fields[field]) && !names_a_total(layout_.names[field]);
    });
    const size_t field_with_tokens =
        first_counted == layout_.series_fields.end() ? layout_.series_fields[0] : *first_counted;
    const size_t count_slot = cells_[kRequests].binding != nullptr ? kRequests : kRps;

    Cells cells = cells_;
    for (const size_t field : layout_.series_fields) {
      cells[count_slot].text = fields[field];
      cells[kSeries].text = layout_.names[field];
      for (size_t slot = kPrompt; is_token_slot(slot); ++slot) {
        cells[slot] = field == field_with_tokens ? cells_[slot] : share_tokens_with(fields[field], cells_[slot]);
      }
      sink_.accept(cells, line, is_cut_off);
    }
  }

  /// Returns the token cell of a series that does not carry the row's sums. A mean holds for every series.
  Cell share_tokens_with(std::string_view series_count, const Cell& tokens) {
    if (tokens.text.empty()) return tokens;
    if (!has_amount_text(series_count) || !has_amount_text(tokens.text)) return {};
    if (tokens.binding->is_mean) return tokens;
    return {sink_.keep("0"), tokens.binding};
  }

  const CsvLayout& layout_;
  JsonRows& json_;
  RowSink& sink_;
  size_t field_count_;
  size_t time_field_;
  bool has_series_;
  std::optional<size_t> json_field_;
  Cells cells_{};
};

}  // namespace

size_t read_csv_rows(Chunk& chunk, const CsvLayout& layout, JsonRows& json, RowSink& sink) {
  assert(!layout.bound.empty());
  CsvChunkReader reader(layout, json, sink);
  const bool has_quotes = std::memchr(chunk.begin(), '"', chunk.size) != nullptr;
  return has_quotes ? reader.read_quoted(chunk) : reader.read_unquoted(chunk);
}

}  // namespace capplan::logs
