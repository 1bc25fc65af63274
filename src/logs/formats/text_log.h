#pragma once

#include <mutex>

#include "capplan/io/text_stream.h"
#include "logs/formats/row_source.h"

namespace capplan::logs {

/// The header of a delimited log.
struct CsvLayout {
  char separator = ',';
  Strings names;
  size_t least_fields = 0;
  std::vector<std::pair<size_t, Binding>> bound;  ///< field and slot
  std::vector<size_t> summed;                     ///< one field for each series of a wide export
};

/// A log of CSV or JSON.
class LogFile : public RowSource {
 public:
  LogFile(std::string path, std::unique_ptr<TextStream> stream, const Columns& columns, size_t chunk_bytes,
          bool realign);

  bool next(Chunk& chunk) override;
  void read_again(size_t offset, size_t size, Chunk& chunk) override;
  size_t parse(Chunk& chunk, JsonRows& json, RowSink& sink) const override;
  [[nodiscard]] bool has_decimal_commas() const override { return csv_ && csv_->separator != ','; }
  [[nodiscard]] std::optional<size_t> header_lines() const override { return header_lines_; }
  void add_first_rows(RowSample& sample) override;
  [[nodiscard]] std::string head_digest() const override { return head_digest_; }

 private:
  std::string path_;
  std::string head_digest_;
  size_t chunk_bytes_;
  std::unique_ptr<TextStream> stream_;
  std::optional<CsvLayout> csv_;
  std::optional<size_t> header_lines_ = 0;
  std::mutex mutex_;
  std::string carried_;
  size_t chunks_ = 0;
  size_t offset_ = 0;
};

}  // namespace capplan::logs
