// Chooses the format of a report for each destination, and turns the report into that text.
#pragma once

#include <string>

#include "capplan/cli/run.h"
#include "capplan/render/document.h"
#include "cli/output/output_options.h"

namespace capplan::cli {

/// Returns the format of an -o file: that of its extension, or else that of --format, which may be empty for a stream.
/// Throws InputError if the name is that of a YAML file, or if nothing tells the format of a regular file.
std::string choose_file_format(const std::string& path, const OutputOptions& options);

/// Returns the report as it is written to a file of this format.
std::string render_for_file(const Report& report, const std::string& format, const OutputOptions& options);

/// Returns the report as it is written to standard output. A terminal gets only page one, unless --full is given.
std::string render_for_stdout(const Report& report, const OutputOptions& options, const Console& console);

/// Returns the few lines that standard output gets when the report itself goes to files.
std::string render_summary(const Report& report, const Console& console);

/// Says whether `render_for_stdout` puts the findings on the screen, so that standard error need not repeat them.
bool shows_findings_on_screen(const Report& report, const OutputOptions& options, const Console& console);

/// Returns a finding as one line for standard error, such as "warning: chat: with launch: ... [kv-limited]".
std::string format_finding_line(const Finding& finding);

}  // namespace capplan::cli
