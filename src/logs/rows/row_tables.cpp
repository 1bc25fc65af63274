// The RowSink's way in for many lines at once. Plain rows take a short cut, which has no rule of its own.
#include "logs/rows/rows.h"
#include "logs/rows/words.h"

namespace capplan::logs {
namespace {

constexpr size_t kNoField = std::numeric_limits<size_t>::max();

}  // namespace

std::optional<RowSink::PlainFields> RowSink::plain_fields_of(const FieldTable& table) {
  if (!unfiltered_ || reads_latencies_ || pass_.has_several_files) return std::nullopt;
  PlainFields plain;
  std::bitset<kMaxSlots> seen;
  sliced_fields_.assign(pass_.sliced.size(), kNoField);
  for (const auto& [field, binding] : table.bound) {
    if (seen[binding.slot] || binding.zero_is_failure) return std::nullopt;
    seen[binding.slot] = true;
    if (binding.slot == kTime) {
      plain.time = field;
      plain.time_unit = binding.seconds_per_unit;
    } else if (binding.slot == kPrompt) {
      plain.prompt = field;
    } else if (binding.slot == kOutput) {
      plain.output = field;
    } else if (binding.slot < kModel) {
      return std::nullopt;
    }
    for (size_t i = 0; i < sliced_fields_.size(); ++i) {
      if (pass_.sliced[i] == binding.slot) sliced_fields_[i] = field;
    }
  }
  const bool is_whole =
      seen[kTime] && seen[kPrompt] && seen[kOutput] && std::ranges::count(sliced_fields_, kNoField) == 0;
  return is_whole ? std::optional(plain) : std::nullopt;
}

[[gnu::flatten]] size_t RowSink::take_plain_lines(const FieldTable& table, PlainFields plain, size_t first) {
  Batch& batch = batches_[0];
  const size_t before = batch.rows.size();
  batch.rows.resize(before + table.lines - first);
  Row* row = &batch.rows[before];
  size_t next = first;
  for (; next < table.lines; ++next, ++row) {
    const std::string_view* fields = table.line(next);
    std::uint64_t prompt = 0;
    std::uint64_t output = 0;
    if (!read_short_number(fields[plain.prompt], prompt) || !read_short_number(fields[plain.output], output) ||
        prompt == 0 || output == 0 || fields[plain.time].empty() ||
        times_.read(fields[plain.time], plain.time_unit, row->micros) != TimeReader::Outcome::kRead ||
        times_.repeats_after() != 0)
      break;
    row->second = divide_down(row->micros, kMicros);
    row->prompt = static_cast<Count>(prompt);
    row->output = static_cast<Count>(output);
    if (row->second < pass_.earliest || row->second > pass_.latest) break;
  }
  const size_t taken = next - first;
  batch.rows.resize(before + taken);
  const size_t columns = sliced_fields_.size();
  std::string_view* const values = batch.more_values(taken * columns);
  for (size_t column = 0; column < columns; ++column) {
    const std::string_view* const fields = table.line(first) + sliced_fields_[column];
    for (size_t i = 0; i < taken; ++i) values[i * columns + column] = fields[i * table.width];
  }
  if (taken > 0) notes_.forms |= kPerRequest;
  notes_.good += taken;
  return next;
}

void RowSink::accept_all(FieldTable& table, bool last_is_cut) {
  constexpr size_t kFewestForShortCut = 4;
  auto plain = table.lines >= kFewestForShortCut ? plain_fields_of(table) : std::nullopt;
  for (size_t i = 0; i < table.lines; ++i) {
    if (plain) {
      const size_t first = std::exchange(i, take_plain_lines(table, *plain, i));
      if (i == first) plain.reset();  // Where odd lines follow each other, trying the short cut only costs time.
    }
    if (i == table.lines) break;
    for (const auto& [field, binding] : table.bound)
      fill_cell(table_cells_[binding.slot], table.line(i)[field], binding);
    accept(table_cells_, table.first_line + i, last_is_cut && i + 1 == table.lines);
    for (const auto& [field, binding] : table.bound) table_cells_[binding.slot] = {};
  }
  table.lines = 0;
}

}  // namespace capplan::logs
