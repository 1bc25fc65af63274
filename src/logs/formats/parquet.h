// Reads Parquet by having the program duckdb convert it to JSON Lines.
#pragma once

#include <memory>

#include "capplan/io/text_stream.h"

namespace capplan::logs {

/// Returns whether the stream starts with Parquet's magic number.
bool is_parquet(TextStream& stream);

/// Runs the `duckdb` that is on the PATH, without a shell, and returns what it writes. Throws InputError if there is
/// none, or if the file is a pipe. Reading the stream throws InputError if duckdb fails.
std::unique_ptr<TextStream> open_parquet_as_json_lines(const InputFile& file);

}  // namespace capplan::logs
