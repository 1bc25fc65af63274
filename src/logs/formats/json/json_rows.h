#pragma once

#include <memory>

#include "logs/formats/text_log.h"
#include "logs/rows/rows.h"

namespace capplan::logs {

/// One thread's reader of JSON Lines. It learns the keys as it meets them, so rows need not be alike.
class JsonRows {
 public:
  JsonRows(const Columns& columns, RowSink& sink);
  JsonRows(const JsonRows&) = delete;
  JsonRows& operator=(const JsonRows&) = delete;
  ~JsonRows();

  /// Gives each line of the chunk to the sink and returns their number.
  size_t read(Chunk& chunk);
  /// Adds the columns in a JSON object that is kept as text in the column `name`. Other text is left alone.
  void read_nested(const std::string& name, std::string_view text, Cells& cells);

 private:
  class Walker;
  std::unique_ptr<Walker> walker_;
};

}  // namespace capplan::logs
