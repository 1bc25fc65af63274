#pragma once

#include "capplan/io/text_stream.h"

namespace capplan::logs {

/// Runs the installed `duckdb` on the file, with no shell. Refuses where there is none, or where it fails.
std::unique_ptr<TextStream> parquet_as_json_lines(const InputFile& file);

}  // namespace capplan::logs
