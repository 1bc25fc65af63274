#pragma once

#include <optional>
#include <string>
#include <vector>

#include "logs/formats/field_table.h"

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

  /// Puts in `table`, which is empty, the lines from `at` on that have this shape, as many as it takes. Returns what
  /// follows them. They are in a padded chunk.
  const char* read(const char* at, const char* end, FieldTable& table) const;

 private:
  /// The text before a value.
  struct Part {
    std::string text;
    std::array<char, 32> head{};
    std::uint32_t head_bits = 0;  ///< for the bytes of `head` that are in `text`
    bool is_wanted = false;

    /// `at` is within a line, whose line feed only the last part can match.
    [[nodiscard]] bool is_at(const char* at, const char* end) const;
  };

  void add_part(std::string_view before, const std::vector<Binding>* bindings);
  /// Returns the next line, or null if this one has another shape.
  const char* read_line(const char* at, const char* end, std::string_view* fields) const;

  std::vector<Part> parts_;  ///< the last has no value
  std::vector<std::pair<size_t, Binding>> bound_;
  size_t width_ = 0;  ///< the values that are wanted
};

}  // namespace capplan::logs
