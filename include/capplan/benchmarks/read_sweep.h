#pragma once

#include "capplan/benchmarks/sweep.h"
#include "capplan/io/files.h"

namespace capplan {

/// The runs in the result files of any supported load generator. A file that was found in a folder and is plainly
/// something else is passed over; a damaged one never is. `columns` name those of a table, by role.
Sweep read_sweep(const InputFiles& files, const std::string& name, const Where& columns = {});
bool looks_like_benchmark(const InputFile& file);
/// Whether the start of a file shows that it holds results, and cannot be traffic.
bool is_benchmark_head(std::string_view head);

/// Ends the name under which `capplan measure` keeps a measurement that it could not go on from.
constexpr std::string_view kReplacedSuffix = ".previous";
/// Whether `capplan measure` wrote it.
bool is_measurement(const InputFile& file);
MeasurementRecord read_measurement(const InputFile& file);

}  // namespace capplan
