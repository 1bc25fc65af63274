#include "cli/flag_parser.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "capplan/util/diagnostic.h"

namespace capplan::cli {
namespace {

std::string point_to_help(const CLI::App& app) { return fmt::format("see {} --help", app.get_name()); }

/// CLI11 would report an unknown flag as an argument that is left over, without a suggestion.
void check_flags_are_known(const CLI::App& app, const Strings& arguments) {
  Strings known;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
  }

  for (const std::string& argument : arguments) {
    const std::string flag = argument.substr(0, argument.find('='));
    if (!flag.starts_with("--") || flag == "--" || std::ranges::find(known, flag) != known.end()) continue;
    const std::string meant = find_closest_name(flag, known);
    refuse("", "unknown flag " + flag, meant.empty() ? point_to_help(app) : fmt::format("did you mean {}?", meant));
  }
}

[[noreturn]] void refuse_usage(const CLI::App& app, const CLI::ParseError& error, const Strings& arguments) {
  check_flags_are_known(app, arguments);

  // What is left over is most likely the rest of a header that lacks its quotes, so it must not be shown.
  const bool has_header =
      std::ranges::any_of(arguments, [](const std::string& argument) { return argument.starts_with("--header"); });
  if (has_header && dynamic_cast<const CLI::ExtrasError*>(&error) != nullptr) {
    refuse("", "the command has arguments that it does not expect", "put each --header 'NAME: VALUE' in quotes");
  }
  refuse("", error.what(), point_to_help(app));
}

template <typename Value>
CLI::Option* add_optional_value(CLI::App& app, const std::string& name, std::optional<Value>& value,
                                const std::string& help) {
  const auto store = [&value](const Value& given) { value = given; };
  return app.add_option_function<Value>(name, store, help);
}

}  // namespace

Flag Flag::required() { return Flag(option_->required()); }
Flag Flag::needs(Flag other) { return Flag(option_->needs(other.option_)); }
Flag Flag::excludes(Flag other) { return Flag(option_->excludes(other.option_)); }

// The empty descriptions keep CLI11 from repeating these two rules in the help.
Flag Flag::one_of(const Strings& choices) { return Flag(option_->check(CLI::IsMember(choices).description(""))); }
Flag Flag::between(Count lowest, Count highest) {
  return Flag(option_->check(CLI::Range(lowest, highest).description("")));
}

FlagParser::FlagParser(const std::string& name, const std::string& purpose)
    : app_(std::make_unique<CLI::App>(purpose, name)) {
  constexpr size_t kFlagColumnWidth = 34;
  app_->set_help_flag("-h,--help", "Show this help");
  app_->get_formatter()->column_width(kFlagColumnWidth);
}

FlagParser::~FlagParser() = default;

Flag FlagParser::add_argument(const std::string& name, std::string& value, const std::string& help) {
  return Flag(app_->add_option(name, value, help)->type_name(""));
}

Flag FlagParser::add_argument(const std::string& name, Strings& values, const std::string& help) {
  return Flag(app_->add_option(name, values, help)->type_name(""));
}

Flag FlagParser::add_switch(const std::string& name, bool& value, const std::string& help) {
  return Flag(app_->add_flag(name, value, help));
}

Flag FlagParser::add_option(const std::string& name, std::string& value, const std::string& form,
                            const std::string& help) {
  return Flag(app_->add_option(name, value, help)->type_name(form));
}

Flag FlagParser::add_option(const std::string& name, std::optional<std::string>& value, const std::string& form,
                            const std::string& help) {
  return Flag(add_optional_value(*app_, name, value, help)->type_name(form));
}

Flag FlagParser::add_option(const std::string& name, std::optional<Count>& value, const std::string& form,
                            const std::string& help) {
  return Flag(add_optional_value(*app_, name, value, help)->type_name(form));
}

Flag FlagParser::add_repeated(const std::string& name, Strings& values, const std::string& form,
                              const std::string& help) {
  return Flag(app_->add_option(name, values, help)->type_name(form)->allow_extra_args(false));
}

FlagParser::Request FlagParser::parse(const Strings& arguments) {
  try {
    app_->parse(Strings(arguments.rbegin(), arguments.rend()));  // CLI11 takes them from the back.
  } catch (const CLI::CallForHelp&) {
    return Request::kHelp;
  } catch (const CLI::ParseError& error) {
    refuse_usage(*app_, error, arguments);
  }
  return Request::kRun;
}

std::string FlagParser::format_help() const { return app_->help(); }

}  // namespace capplan::cli
