// The checks that every run goes through after it has been read, whichever tool wrote it.
#pragma once

#include <string>

#include "capplan/benchmarks/sweep.h"

namespace capplan::benchmark {

/// Holds the run's figures against each other. Marks it as a closed loop if it kept no fixed rate, or as having fallen
/// behind if it took too long, and drops figures that the tool did not really measure. Throws InputError, which names
/// `path`, if a figure is negative or absurd.
void check_run(Run& run, const std::string& path);

}  // namespace capplan::benchmark
