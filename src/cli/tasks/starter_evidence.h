// Works out what the files that `capplan init` is given are, and what a starter plan can take from them.
#pragma once

#include <string>

#include "capplan/export/exports.h"
#include "cli/input_reader.h"

namespace capplan::cli {

/// Sorts files, folders and globs into logs, benchmark results, a model config and engine logs, with paths that suit a
/// plan at `plan_path`. A log or a benchmark that cannot be read yet gives advice, and no error. Throws InputError for
/// a pipe, for an argument with no file of a known kind, and for a second model config.
StarterEvidence gather_starter_evidence(InputReader& inputs, const Strings& arguments, const std::string& plan_path);

}  // namespace capplan::cli
