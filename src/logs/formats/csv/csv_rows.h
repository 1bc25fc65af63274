#pragma once

#include "logs/formats/json/json_rows.h"

namespace capplan::logs {

/// Gives each record of the chunk to `sink` and returns the number of lines. `json` reads cells that hold JSON.
size_t read_csv_rows(Chunk& chunk, const CsvLayout& layout, JsonRows& json, RowSink& sink);

}  // namespace capplan::logs
