#pragma once

#include <map>
#include <memory>
#include <set>

#include "logs/rows/rows.h"

namespace capplan::logs {

class JsonRows;
struct RowSample;

/// Whole records, which one thread parses. A source that is no text uses only `offset` and `size`, in rows.
/// Text ends with a line feed, and is padded for SIMD reads.
struct Chunk {
  std::vector<char> buffer;
  size_t size = 0;
  size_t index = 0;
  size_t offset = 0;  ///< bytes of the records before it
  bool cut = false;   ///< the file ended without a line end

  char* begin() { return buffer.data(); }
  char* end() { return buffer.data() + size; }
};

/// One file's rows, in whatever format. It is cut into chunks, whose rows go to a RowSink as cells.
class RowSource {
 public:
  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  /// Safe to call from several threads. False at the end.
  virtual bool next(Chunk& chunk) = 0;
  /// Reads the chunk that an earlier reading of the file found at `offset`, which lies past those read so far.
  virtual void read_again(size_t offset, size_t size, Chunk& chunk) = 0;
  /// Gives each row of the chunk to the sink, and returns the number of its lines. `json` writes to that sink.
  virtual size_t parse(Chunk& chunk, JsonRows& json, RowSink& sink) const = 0;

  [[nodiscard]] virtual bool has_decimal_commas() const { return false; }
  /// The lines before the first row. Nothing where a row has no line, and is known by its number.
  [[nodiscard]] virtual std::optional<size_t> header_lines() const { return std::nullopt; }
  virtual void add_first_rows(RowSample& sample) = 0;
  /// A fingerprint of how the text starts, or "".
  [[nodiscard]] virtual std::string head_digest() const { return ""; }
  /// What the file itself says may be wrong with it.
  [[nodiscard]] virtual Strings doubts() const { return {}; }
};

/// The times that earlier replies gave for each series. A range includes both its ends, so neighbours share a sample.
using SeenSamples = std::map<std::map<std::string, std::string>, std::set<double>>;

/// Recognises the file by its content. `realign` is for a table whose header changes further down.
std::unique_ptr<RowSource> open_rows(const InputFile& file, const Columns& columns, size_t chunk_bytes,
                                     SeenSamples& seen, bool realign = false);

}  // namespace capplan::logs
