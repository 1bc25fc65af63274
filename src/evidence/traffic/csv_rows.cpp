#include "evidence/traffic/csv_rows.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <span>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "evidence/csv.h"
#include "evidence/traffic/csv_header.h"

namespace capplan::logs {
namespace {

constexpr Problem kBadQuote{"a quote in it is not closed where its field ends",
                            "double each quote inside a quoted field"};
constexpr Problem kTooFewFields{"it has fewer fields than the header", "export the log again"};
constexpr Problem kTooManyFields{"it has more fields than the header", "quote the fields that hold the separator"};

/// A bit for each of 64 bytes that is the separator or a line feed.
std::uint64_t field_ends(const char* at, char separator) {
  std::uint64_t mask = 0;
#ifdef __SSE2__
  for (int i = 0; i < 64; i += 16) {
    const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(at + i));
    const __m128i ends =
        _mm_or_si128(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(separator)), _mm_cmpeq_epi8(bytes, _mm_set1_epi8('\n')));
    mask |= static_cast<std::uint64_t>(_mm_movemask_epi8(ends)) << i;
  }
#else
  for (int i = 0; i < 64; ++i) mask |= static_cast<std::uint64_t>(at[i] == separator || at[i] == '\n') << i;
#endif
  return mask;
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
    std::vector<std::string_view> fields(layout_.names.size() + 16);
    size_t count = 0;
    size_t line = 0;
    const char* start = chunk.begin();
    const char* const end = chunk.end();
    for (const char* block = start; block < end; block += 64) {
      std::uint64_t ends = field_ends(block, layout_.separator);
      if (end - block < 64) ends &= (std::uint64_t{1} << (end - block)) - 1;
      for (; ends != 0; ends &= ends - 1) {
        const char* stop = block + std::countr_zero(ends);
        if (count == fields.size()) fields.resize(2 * count);
        fields[count++] = {start, static_cast<size_t>(stop - start)};
        start = stop + 1;
        if (*stop != '\n') continue;
        if (fields[count - 1].ends_with('\r')) fields[count - 1].remove_suffix(1);
        take({fields.data(), std::exchange(count, 0)}, line++, chunk.cut && start == end, 1);
      }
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
    return filled->starts_with('#') || is_one_of(folded(*filled), {"total", "totals", "grandtotal", "sum"});
  }

  /// Each column of a wide export is a series of its own. The row's tokens go with the first.
  void take_series(Fields fields, size_t line, bool cut) {
    Cells cells = cells_;
    Cell& amount = cells[cells[kRequests].binding != nullptr ? kRequests : kRps];
    for (const size_t field : layout_.summed) {
      amount.text = fields[field];
      cells[kSeries].text = layout_.names[field];
      sink_.accept(cells, line, cut);
      std::fill(cells.begin() + kPrompt, cells.begin() + kCacheWrite + 1, Cell());
    }
  }

  void take(Fields fields, size_t line, bool cut, size_t lines) {
    const size_t time_field = layout_.bound.front().first;
    const bool usual =
        fields.size() == layout_.names.size() && !fields[time_field].empty() && is_digit(fields[time_field][0]);
    if (!usual) {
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
  Cells cells_{};
  std::optional<size_t> nested_field_;
};

}  // namespace

size_t read_csv_rows(Chunk& chunk, const CsvLayout& layout, JsonRows& json, RowSink& sink) {
  CsvRows rows(layout, json, sink);
  return std::memchr(chunk.begin(), '"', chunk.size) == nullptr ? rows.read_plain(chunk) : rows.read_quoted(chunk);
}

}  // namespace capplan::logs
