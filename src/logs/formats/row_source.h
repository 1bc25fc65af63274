// The interface of a log format: it cuts a file into chunks, and hands the cells of each row to a `RowSink`.
// log_formats.h says how to add a format.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "logs/rows/row_sink.h"

namespace capplan::logs {

class JsonRows;
struct RowSample;

/// Whole records, which one thread parses. Text ends with a line feed, and is followed by kPadding readable bytes. A
/// source that is not text uses no buffer, and counts `offset` and `size` in rows.
struct Chunk {
  std::vector<char> buffer;
  size_t size = 0;
  size_t index = 0;         ///< among the chunks of its file
  size_t offset = 0;        ///< the bytes of the records before it
  bool is_cut_off = false;  ///< the file ended without a line end, and one was added

  /// These delimit the text.
  char* begin() { return buffer.data(); }
  char* end() { return buffer.data() + size; }
};

/// The rows of one file, in whatever format.
class RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  /// Reads the next chunk, or returns false at the end. It is safe to call from several threads. Throws InputError if
  /// the file is damaged.
  virtual bool next(Chunk& chunk) = 0;
  /// Reads the chunk that an earlier pass found at `offset`, which must lie past those read so far.
  virtual void read_again(size_t offset, size_t size, Chunk& chunk) = 0;
  /// Gives each row of the chunk to the sink, and returns the number of its lines. `json` is the thread's JSON reader,
  /// which writes to the same sink. Several threads call this at once.
  virtual size_t parse(Chunk& chunk, JsonRows& json, RowSink& sink) const = 0;
  /// Adds the first rows to the sample from which the roles of the columns are inferred.
  virtual void add_first_rows(RowSample& sample) = 0;

  /// Returns whether a comma in a number may be its decimal mark.
  [[nodiscard]] virtual bool has_decimal_commas() const { return false; }
  /// Returns the number of lines before the first row, or nothing if a row has no line and is known by its number.
  [[nodiscard]] virtual std::optional<size_t> header_lines() const { return std::nullopt; }
  /// Returns a fingerprint of how the text starts, or "".
  [[nodiscard]] virtual std::string head_digest() const { return ""; }
  /// Returns a sentence for each thing that the file itself says may be wrong with it.
  [[nodiscard]] virtual Strings list_warnings() const { return {}; }
};

}  // namespace capplan::logs
