// Cuts a log of CSV or JSON Lines into chunks of whole records. Other text formats are converted to one of the two.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "capplan/io/text_stream.h"
#include "logs/formats/csv/csv_header.h"
#include "logs/formats/row_source.h"

namespace capplan::logs {

/// A log of text. One of the two `read_as_` functions has to be called before anything else.
class TextLog : public RowSource {
 public:
  /// `path` names the file in messages. A chunk has about `chunk_bytes`, unless one record is longer.
  TextLog(std::string path, std::unique_ptr<TextStream> stream, size_t chunk_bytes);

  /// `convert` may turn the text into JSON Lines first. Rows are then known by their number, and not by their line.
  void read_as_json_lines(Transform convert = nullptr);
  /// Reads the header, and throws InputError as `find_csv_header` does. `convert` may turn the text into CSV first, by
  /// writing a header and then one line for each line. With `realigns`, each row is read by the header above it.
  void read_as_csv(const Columns& columns, bool realigns, Transform convert = nullptr);

  bool next(Chunk& chunk) override;
  void read_again(size_t offset, size_t size, Chunk& chunk) override;
  size_t parse(Chunk& chunk, JsonRows& json, RowSink& sink) const override;
  void add_first_rows(RowSample& sample) override;
  [[nodiscard]] bool has_decimal_commas() const override { return csv_ && csv_->separator != ','; }
  [[nodiscard]] std::optional<size_t> header_lines() const override { return header_lines_; }
  [[nodiscard]] std::string head_digest() const override { return head_digest_; }

 private:
  [[nodiscard]] size_t measure_whole_records(std::string_view text) const;
  void fill(Chunk& chunk, size_t bytes);

  std::string path_;
  std::unique_ptr<TextStream> stream_;
  size_t chunk_bytes_;
  std::string head_digest_;
  std::optional<CsvLayout> csv_;  ///< empty for JSON Lines
  std::optional<size_t> header_lines_ = 0;

  std::mutex mutex_;            ///< guards the stream and the members below
  std::string partial_record_;  ///< what followed the last whole record of the chunk before
  size_t next_index_ = 0;
  size_t next_offset_ = 0;
};

}  // namespace capplan::logs
