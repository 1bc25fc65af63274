#pragma once

#include <mutex>

#include "capplan/evidence/text_stream.h"
#include "evidence/traffic/columns.h"
#include "evidence/traffic/range_reply.h"

namespace capplan::logs {

/// Whole records, which one thread parses. Ends with a line feed, and is padded for SIMD reads.
struct Chunk {
  std::vector<char> buffer;
  size_t size = 0;
  size_t index = 0;
  size_t offset = 0;  ///< bytes of the records before it
  bool cut = false;   ///< the file ended without a line end

  char* begin() { return buffer.data(); }
  char* end() { return buffer.data() + size; }
};

/// The header of a delimited log.
struct CsvLayout {
  char separator = ',';
  Strings names;
  size_t least_fields = 0;
  std::vector<std::pair<size_t, Binding>> bound;  ///< field and slot
  std::vector<size_t> summed;                     ///< one field for each series of a wide export
  std::string unexplained;                        ///< a column of numbers that has no role
};

/// One log, recognised by its content and cut into chunks.
class LogFile {
 public:
  LogFile(const InputFile& file, const Columns& columns, size_t chunk_bytes, SeenSamples& seen);

  /// Safe to call from several threads. False at the end.
  bool next(Chunk& chunk);
  /// Reads the chunk that an earlier reading of the file found at `offset`, which lies past those read so far.
  void read_again(size_t offset, size_t size, Chunk& chunk);

  [[nodiscard]] const std::optional<CsvLayout>& csv() const { return csv_; }
  [[nodiscard]] size_t header_lines() const { return header_lines_; }
  /// False where records were reflowed, so that a line is a record's number.
  [[nodiscard]] bool keeps_lines() const { return keeps_lines_; }

 private:
  std::string path_;
  size_t chunk_bytes_;
  std::unique_ptr<TextStream> stream_;
  std::optional<CsvLayout> csv_;
  size_t header_lines_ = 0;
  bool keeps_lines_ = true;
  std::mutex mutex_;
  std::string carried_;
  size_t chunks_ = 0;
  size_t offset_ = 0;
};

}  // namespace capplan::logs
