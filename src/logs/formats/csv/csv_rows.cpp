#include "logs/formats/csv/csv_rows.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <span>

#include "capplan/io/csv.h"
#include "logs/columns/column_names.h"
#include "logs/formats/csv/csv_header.h"
#include "logs/formats/sixteen_bytes.h"

namespace capplan::logs {
namespace {

constexpr Problem kBadQuote{"a quote in it is not closed where its field ends",
                            "double each quote inside a quoted field"};
constexpr Problem kTooFewFields{"it has fewer fields than the header", "export the log again"};
constexpr Problem kTooManyFields{"it has more fields than the header", "quote the fields that hold the separator"};

/// A bit for each of 64 bytes that is `wanted`.
std::uint64_t places_of(char wanted, const char* at) {
  std::uint64_t bits = 0;
  for (int i = 0; i < 64; i += 16)
    bits |= std::uint64_t{bits_of(sixteen_at(at + i) == static_cast<signed char>(wanted))} << i;
  return bits;
}

/// Splits the line at `at` into `fields` from `count` on, which it lengthens if it must, and returns the new count.
[[gnu::always_inline]] inline size_t split_plain_line(const char* at, char separator,
                                                      std::vector<std::string_view>& fields, size_t count) {
  for (const char* block = at;; block += 64) {
    if (fields.size() < count + 64) fields.resize(2 * (count + 64));
    std::string_view* const field = fields.data();
    const std::uint64_t feeds = places_of('\n', block);
    const std::uint64_t in_line = feeds ^ (feeds - 1);
    for (std::uint64_t ends = (places_of(separator, block) | feeds) & in_line; ends != 0; ends &= ends - 1) {
      const char* stop = block + std::countr_zero(ends);
      field[count++] = {at, static_cast<size_t>(stop - at)};
      at = stop + 1;
    }
    if (feeds != 0) return count;
  }
}

using Fields = std::span<const std::string_view>;

class CsvRows {
 public:
  CsvRows(const CsvLayout& layout, JsonRows& json, RowSink& sink) : layout_(layout), json_(json), sink_(sink) {
    for (const auto& [field, binding] : layout.bound) {
      cells_[binding.slot].binding = &binding;
      sink.saw(binding.slot);
      if (binding.slot == kNestedJson) nested_field_ = field;
    }
  }

  /// For a chunk without quotes, where every separator ends a field.
  size_t read_plain(Chunk& chunk) {
    FieldTable table{layout_.bound, layout_.names.size()};
    const bool has_one_row_a_line = layout_.summed.size() <= 1 && !nested_field_;
    size_t line = 0;
    const char* const end = chunk.end();
    for (const char* at = chunk.begin(); at < end; ++line) {
      const size_t first = table.lines * table.width;
      const size_t count = split_plain_line(at, layout_.separator, table.fields, first) - first;
      const std::span fields(&table.fields[first], count);
      at = fields.back().data() + fields.back().size() + 1;
      if (fields.back().ends_with('\r')) fields.back().remove_suffix(1);
      const bool joins = has_one_row_a_line && is_usual(fields);
      if (joins && table.lines++ == 0) table.first_line = line;
      if (joins && table.lines < FieldTable::kMostLines && at < end) continue;
      sink_.accept_all(table, joins && chunk.cut && at == end);
      if (!joins) take(fields, line, chunk.cut && at == end, 1);
    }
    return line;
  }

  size_t read_quoted(Chunk& chunk) {
    CsvRecord record;
    size_t line = 0;
    for (char* at = chunk.begin(); at < chunk.end(); line += record.lines) {
      at = read_csv_record(at, chunk.end(), layout_.separator, record);
      const bool cut = chunk.cut && at == chunk.end();
      // A stray quote swallows lines, and each of them counts as lost.
      if (record.well_quoted) {
        take(record.fields, line, cut, record.lines);
      } else {
        sink_.reject(kBadQuote, line, cut, record.lines);
      }
    }
    return line;
  }

 private:
  /// Blank rows, comments, rules, a total, and the header again where files were joined.
  [[nodiscard]] bool is_furniture(Fields fields) const {
    const auto filled = std::ranges::find_if(
        fields, [](std::string_view field) { return field.find_first_not_of(" \t\r-=_") != std::string_view::npos; });
    if (filled == fields.end()) return true;
    const auto& [time_field, time] = layout_.bound.front();
    const std::string_view when = time_field < fields.size() ? fields[time_field] : "";
    const bool whole = fields.size() >= layout_.least_fields;
    if (is_header_again(layout_, fields)) {
      if (!std::ranges::equal(fields, layout_.names, {}, folded, folded)) sink_.saw_new_header();
      return true;
    }
    if (whole && std::ranges::any_of(when, is_digit) && !when.starts_with('#')) return false;
    constexpr std::array<std::string_view, 4> kTotals = {"total", "totals", "grandtotal", "sum"};
    return filled->starts_with('#') ||
           std::ranges::any_of(kTotals, [&](std::string_view total) { return is_same_name(*filled, total); });
  }

  static bool has_amount(std::string_view text) { return !read_amount(text, false, false).missing; }

  /// Each column of a wide export is a series of its own. The row's sums of tokens go with the first series that has a
  /// count and is not a total. They cover the requests of the other series too, which therefore add 0 to them.
  void take_series(Fields fields, size_t line, bool cut) {
    const auto found = std::ranges::find_if(layout_.summed, [&](size_t field) {
      return has_amount(fields[field]) && !names_a_total(layout_.names[field]);
    });
    const size_t carrier = found == layout_.summed.end() ? layout_.summed[0] : *found;
    Cells cells = cells_;
    Cell& amount = cells[cells[kRequests].binding != nullptr ? kRequests : kRps];
    for (const size_t field : layout_.summed) {
      amount.text = fields[field];
      cells[kSeries].text = layout_.names[field];
      for (size_t slot = kPrompt; slot <= kCacheWrite; ++slot) {
        cells[slot] = cells_[slot];
        if (field == carrier || cells[slot].text.empty()) continue;
        if (!has_amount(amount.text) || !has_amount(cells[slot].text)) {
          cells[slot] = {};
        } else if (!cells[slot].binding->is_mean) {
          cells[slot].text = sink_.keep("0");
        }
      }
      sink_.accept(cells, line, cut);
    }
  }

  [[nodiscard]] bool is_usual(Fields fields) const {
    return fields.size() == layout_.names.size() && !fields[time_field_].empty() && is_digit(fields[time_field_][0]);
  }

  void take(Fields fields, size_t line, bool cut, size_t lines) {
    if (!is_usual(fields)) {
      if (is_furniture(fields)) return;
      if (fields.size() < layout_.least_fields) return sink_.reject(kTooFewFields, line, cut, lines);
      const Fields extra = fields.subspan(std::min(fields.size(), layout_.names.size()));
      if (std::ranges::any_of(extra, [](std::string_view field) { return !trim(field).empty(); }))
        return sink_.reject(kTooManyFields, line, cut, lines);
    }
    for (const auto& [field, binding] : layout_.bound)
      cells_[binding.slot].text = {fields[field].data(), fields[field].size()};
    if (layout_.summed.size() > 1) return take_series(fields, line, cut);
    if (!nested_field_) return sink_.accept(cells_, line, cut);
    Cells with_nested = cells_;
    json_.read_nested(layout_.names[*nested_field_], fields[*nested_field_], with_nested);
    sink_.accept(with_nested, line, cut);
  }

  const CsvLayout& layout_;
  JsonRows& json_;
  RowSink& sink_;
  size_t time_field_ = layout_.bound.front().first;
  Cells cells_{};
  std::optional<size_t> nested_field_;
};

}  // namespace

size_t read_csv_rows(Chunk& chunk, const CsvLayout& layout, JsonRows& json, RowSink& sink) {
  CsvRows rows(layout, json, sink);
  return std::memchr(chunk.begin(), '"', chunk.size) == nullptr ? rows.read_plain(chunk) : rows.read_quoted(chunk);
}

}  // namespace capplan::logs
