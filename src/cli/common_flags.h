// The flags that several commands share: --set, the flags that stand for keys of a plan, and those of the output.
#pragma once

#include <string>

#include "cli/flag_parser.h"
#include "cli/flag_values.h"

namespace capplan::cli {

/// Adds --set KEY=VALUE.
void add_set_flag(FlagParser& parser, Strings& assignments,
                  const std::string& help = "Override a plan key. The value null removes the key");

/// Adds the flag of a key of a plan, such as --window for traffic.window. Without `help`, it takes the key's own.
void add_key_flag(FlagParser& parser, KeyFlags& flags, const std::string& key, const std::string& form,
                  const std::string& help = "");

/// Adds -o, for a command whose output has only one form.
void add_text_output_flag(FlagParser& parser);

/// Adds -o, --format and --strict, for a command that writes a report. `kind` is the `kind` of the report's JSON, and
/// decides which existing files it may replace.
void add_report_flags(FlagParser& parser, const std::string& kind,
                      const std::string& strict_help = "Exit with 1 if there is a warning");

/// Adds --verify, for a command whose output depends only on its input files.
void add_verify_flag(FlagParser& parser);

}  // namespace capplan::cli
