// Reads the result files of load generators, and of `capplan measure`, into a Sweep.
#pragma once

#include <string>
#include <string_view>

#include "capplan/benchmarks/sweep.h"
#include "capplan/io/files.h"

namespace capplan {

/// Reads the runs in the result files of any supported load generator, or else one file of `capplan measure`. `name`
/// stands for all the files in error messages, and `columns` gives the column names of a table by role.
///
/// A file that was found in a folder and is plainly something else is passed over. Throws InputError if a file is
/// damaged, if a named file holds no result, or if a measurement comes with other results.
Sweep read_sweep(const InputFiles& files, const std::string& name, const LabelFilter& columns = {});

/// Returns whether the start of the file shows benchmark results or a measurement.
bool looks_like_benchmark(const InputFile& file);
/// Returns whether `head`, the start of a file, shows a load generator's results, and cannot be a log of traffic.
bool is_benchmark_head(std::string_view head);

/// `capplan measure` adds this to the name of an earlier measurement that it could not continue.
constexpr std::string_view kReplacedSuffix = ".previous";
/// Returns whether `capplan measure` wrote the file.
bool is_measurement(const InputFile& file);
/// Reads a file that `capplan measure` wrote. Throws InputError if it is damaged or is another kind of document.
MeasurementRecord read_measurement(const InputFile& file);

}  // namespace capplan
