#pragma once

#include "capplan/core/sweep.h"
#include "capplan/evidence/files.h"

namespace capplan {

/// The runs in the result files of any supported load generator. A file that was found in a folder and is plainly
/// something else is passed over; a damaged one never is.
Sweep read_sweep(const InputFiles& files, const std::string& name);
bool looks_like_benchmark(const InputFile& file);

/// Ends the name under which `capplan measure` keeps a measurement that it could not go on from.
constexpr std::string_view kReplacedSuffix = ".previous";
/// Whether `capplan measure` wrote it.
bool is_measurement(const InputFile& file);
MeasurementRecord read_measurement(const InputFile& file);

}  // namespace capplan
