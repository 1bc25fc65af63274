#pragma once

#include "capplan/core/sweep.h"
#include "capplan/evidence/files.h"

namespace capplan {

/// The runs in the result files of any supported load generator. A file that was found in a folder and is plainly
/// something else is passed over; a damaged one never is.
Sweep read_sweep(const InputFiles& files, const std::string& name);
bool looks_like_benchmark(const InputFile& file);

}  // namespace capplan
