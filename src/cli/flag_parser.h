// Declares and parses the flags of one command. It wraps CLI11, which is slow to compile, so that only flag_parser.cpp
// has to include that.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "capplan/util/numbers.h"
#include "capplan/util/text.h"
#include "cli/output/output_options.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace capplan::cli {

/// A declared flag or argument, to which rules can be added. It is valid for as long as its parser is.
class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  /// Each of these adds a rule, whose breach is a usage error, and returns this flag.
  Flag required();
  Flag needs(Flag other);
  Flag excludes(Flag other);
  Flag one_of(const Strings& choices);
  Flag between(Count lowest, Count highest);

 private:
  CLI::Option* option_;
};

/// The flags of one command. Each `add_` method names the variable that `parse` will fill in, which has to live until
/// then. `form` stands for the value in the help, as FILE does. The help lists the flags in the order they were added.
class FlagParser {
 public:
  /// What a command line asks for.
  enum class Request { kRun, kHelp };

  /// `name` is like "capplan diff", and `purpose` is the first line of its help.
  FlagParser(const std::string& name, const std::string& purpose);
  FlagParser(const FlagParser&) = delete;
  FlagParser& operator=(const FlagParser&) = delete;
  ~FlagParser();

  /// Adds a positional argument. One that fills a list takes all that are left.
  Flag add_argument(const std::string& name, std::string& value, const std::string& help);
  Flag add_argument(const std::string& name, Strings& values, const std::string& help);

  /// Adds a flag that takes no value.
  Flag add_switch(const std::string& name, bool& value, const std::string& help);

  /// Adds a flag that takes one value. If the flag is not given, the variable stays as it is.
  Flag add_option(const std::string& name, std::string& value, const std::string& form, const std::string& help);
  Flag add_option(const std::string& name, std::optional<std::string>& value, const std::string& form,
                  const std::string& help);
  Flag add_option(const std::string& name, std::optional<Count>& value, const std::string& form,
                  const std::string& help);

  /// Adds a flag that may be repeated. It takes one value each time, so that it does not swallow the arguments after
  /// it.
  Flag add_repeated(const std::string& name, Strings& values, const std::string& form, const std::string& help);

  /// Fills in the variables. Throws InputError for wrong usage, with a suggestion for a misspelt flag.
  Request parse(const Strings& arguments);

  /// Returns the text that --help shows.
  [[nodiscard]] std::string format_help() const;

  /// Returns the variables of the output flags, which every command shares.
  OutputOptions& output() { return output_; }

 private:
  std::unique_ptr<CLI::App> app_;
  OutputOptions output_;
};

}  // namespace capplan::cli
