// Splits the records of a CSV log into cells.
#pragma once

#include "logs/formats/csv/csv_header.h"
#include "logs/formats/json/json_rows.h"
#include "logs/formats/row_source.h"

namespace capplan::logs {

/// Gives each record of the chunk to the sink, and returns the number of lines. Blank lines, comments, totals and
/// repeated headers are skipped, and a record with a stray quote or the wrong number of fields is rejected. `json`
/// reads the cells that hold JSON. Quoted fields are unquoted in the chunk itself.
size_t read_csv_rows(Chunk& chunk, const CsvLayout& layout, JsonRows& json, RowSink& sink);

}  // namespace capplan::logs
