#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evidence/traffic/columns.h"

namespace capplan::logs {

/// Where the parser found a column in a line.
struct FoundValue {
  const char* start;
  const std::vector<Binding>* bindings;
};

/// The text between the scalar values of a line that simdjson has accepted. A log's lines mostly repeat it, and
/// comparing takes a third of the time of parsing. Whatever does not compare equal is parsed.
class JsonShape {
 public:
  /// Nothing for a line of over 64 values, or where a column is not a plain scalar.
  static std::optional<JsonShape> of(std::string_view line, const std::vector<FoundValue>& found);

  /// Reads the line at `at`, in a padded chunk, and returns its line feed; null if it has another shape.
  /// `cells` are empty, and `filled` gets a bit for each that is set.
  const char* read(const char* at, const char* end, Cells& cells, std::uint64_t& filled) const;

 private:
  struct Part {
    size_t first_word = 0;  ///< of the text before the value
    size_t bytes = 0;
    const std::vector<Binding>* bindings = nullptr;
  };

  void add_part(std::string_view before, const std::vector<Binding>* bindings);

  std::vector<Part> parts_;  ///< the last has no value
  std::vector<std::uint64_t> words_;
};

/// Its bit in `filled` stands for all later slots too.
constexpr size_t kLastFlaggedSlot = 63;

/// Puts `text` in its slots, unless a better column has filled them.
inline void fill_cells(const std::vector<Binding>& bindings, std::string_view text, Cells& cells,
                       std::uint64_t& filled) {
  for (const Binding& binding : bindings) {
    Cell& cell = cells[binding.slot];
    if (cell.binding == nullptr || (!text.empty() && (cell.text.empty() || binding.rank < cell.binding->rank)))
      cell = {text, &binding};
    filled |= std::uint64_t{1} << std::min(binding.slot, kLastFlaggedSlot);
  }
}

}  // namespace capplan::logs
