// Splits the lines of a JSON Lines log into cells.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "logs/formats/json/json_shape.h"
#include "logs/formats/row_source.h"

namespace capplan::logs {

class JsonObjectReader;

/// One thread's reader of JSON Lines. It learns the keys as it meets them, so rows need not be alike.
class JsonRows {
 public:
  /// Both arguments have to outlive the reader.
  JsonRows(const Columns& columns, RowSink& sink);
  JsonRows(const JsonRows&) = delete;
  JsonRows& operator=(const JsonRows&) = delete;
  ~JsonRows();

  /// Gives each line of the chunk to the sink, and returns the number of lines. Blank lines and comments are skipped,
  /// and a line that is not one whole object is rejected. Bytes that are not UTF-8 are read as Windows-1252.
  size_t read(Chunk& chunk);
  /// Adds to `cells` the columns of a JSON object that is kept as text in the CSV column `name`. Other text is ignored.
  void read_nested(const std::string& name, std::string_view text, Cells& cells);

 private:
  bool read_by_shapes(JsonLineCursor& cursor);
  void parse_line(std::string_view text, size_t line, bool is_cut_off);
  void parse_behind_prefix(std::string_view text, size_t prefix_bytes, size_t line, bool is_cut_off);
  bool parse_object(std::string_view text);
  void learn_shape(std::string_view text);

  RowSink& sink_;
  std::unique_ptr<JsonObjectReader> line_reader_;
  std::unique_ptr<JsonObjectReader> field_reader_;  ///< for JSON in CSV fields
  JsonKey line_keys_;
  std::map<std::string, JsonKey> field_keys_;  ///< by the name of the CSV column
  Cells cells_{};                              ///< of the line that was parsed last
  std::vector<JsonShape> shapes_;              ///< the oldest first
  size_t parsed_lines_ = 0;                    ///< those that might have given a shape
};

}  // namespace capplan::logs
