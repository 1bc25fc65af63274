#include "cli/common_flags.h"

#include <cassert>

#include "capplan/plan/keys/fields.h"

namespace capplan::cli {

void add_set_flag(FlagParser& parser, Strings& assignments, const std::string& help) {
  parser.add_repeated("--set", assignments, "KEY=VALUE", help);
}

void add_key_flag(FlagParser& parser, KeyFlags& flags, const std::string& key, const std::string& form,
                  const std::string& help) {
  assert(find_key_spec(key) != nullptr);
  parser.add_option(format_flag_name(key), flags[key], form, help.empty() ? find_key_spec(key)->help : help);
}

void add_text_output_flag(FlagParser& parser) {
  parser.add_repeated("-o,--output", parser.output().files, "FILE", "Write to FILE instead of standard output");
}

void add_report_flags(FlagParser& parser, const std::string& kind, const std::string& strict_help) {
  OutputOptions& output = parser.output();
  output.report_kind = kind;

  Strings formats = {"markdown", "json", "html"};
  std::string format_help = "The output format: markdown (the default), json or html";
  if (!output.csv_content.empty()) {
    formats.emplace_back("csv");
    format_help = "The output format: markdown (the default), json, html, or csv for " + output.csv_content;
  }

  parser.add_repeated("-o,--output", output.files, "FILE",
                      "Write the report to FILE (.md, .json or .html). You can repeat this flag");
  parser.add_option("--format", output.format, "FORMAT", format_help).one_of(formats);
  parser.add_switch("--strict", output.strict, strict_help);
}

void add_verify_flag(FlagParser& parser) {
  parser.add_switch("--verify", parser.output().verify,
                    "Write nothing, and exit with 1 if a file that -o names is out of date");
}

}  // namespace capplan::cli
