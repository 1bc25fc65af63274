// Tells plans and actuals files from the other files that users hand to the same commands, such as logs.
#pragma once

#include "capplan/io/files.h"

namespace capplan {

/// Throws InputError if the file is a saved report, benchmark results or a log. `needed` is "a plan" or "an actuals
/// file". This comes before reading the file as YAML, because an error about a log would quote its rows, with their
/// keys and prompts.
void refuse_other_kinds(const InputFile& file, const char* needed);

/// Returns true if a file that was given to `capplan check` holds actuals, and false for a log or a saved profile. The
/// start of the file decides, so that a mistake further down is still explained as one in an actuals file.
bool is_actuals_file(const InputFile& file);

}  // namespace capplan
