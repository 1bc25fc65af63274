// Reads JSON lines that differ from an earlier line only in their values, without parsing them.
//
// A program writes the same keys in the same order on nearly every line. For the line {"time":17,"model":"a"}, the
// shape is the three texts {"time": and ,"model": and } with a value between each two. A line that differs in any other
// way is parsed by simdjson. With simdjson alone, reading a whole log is slower.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "logs/formats/json/json_keys.h"
#include "logs/rows/row_sink.h"

namespace capplan::logs {

/// A place among the lines of a chunk, which are padded and are valid UTF-8.
struct JsonLineCursor {
  const char* next = nullptr;  ///< the start of a line, or `end`
  const char* end = nullptr;
  size_t line = 0;               ///< the index of the line at `next`
  bool is_last_cut_off = false;  ///< the file ends with this chunk, and without a line end
};

/// The text around the scalar values of a line that simdjson has accepted, and the cells that those values go to.
class JsonShape {
 public:
  /// Returns the shape of a line, which is followed by its line feed in a padded chunk. `found` has the values that
  /// simdjson put into cells. Returns nothing if one of those is an array, or if the line has over 64 values.
  static std::optional<JsonShape> learn(std::string_view line, const std::vector<FoundValue>& found);

  /// Gives the sink the next lines for as long as they have this shape, and moves past them. A line in which a column's
  /// string has an escape does not count as having it.
  void read_lines(JsonLineCursor& cursor, RowSink& sink);

 private:
  /// Text that every line of the shape has.
  class Literal {
   public:
    explicit Literal(std::string_view text);
    /// Returns whether the text is at `position`, which is within a line.
    [[nodiscard]] bool is_at(const char* position, const char* end) const;
    [[nodiscard]] size_t size() const { return text_.size(); }

   private:
    std::string text_;
    std::array<char, 32> head_{};  ///< the start of the text, padded so that it can be compared at once
    std::uint32_t head_bits_ = 0;  ///< a bit for each byte of `head_` that is not padding
  };

  /// A scalar value, with the text before it.
  struct Value {
    Literal before;
    const JsonKey* key = nullptr;  ///< null if it is not a column
    /// The slot of its one cell, if no other value competes for that. This is the usual case, and the fast one.
    std::optional<size_t> own_slot;
  };

  void assign_slots();
  const char* match(const char* line, const char* end);

  std::vector<Value> values_;
  std::vector<size_t> shared_slots_;  ///< those of the other columns, which are cleared before each line
  Literal ending_{""};                ///< what follows the last value, with the line feed
  Cells cells_{};
};

}  // namespace capplan::logs
