#include "capplan/cli/run.h"

#include <fmt/format.h>

#include <filesystem>
#include <ostream>

#include "cli/commands/commands.h"

namespace capplan {
namespace cli {
namespace {

/// Parses the flags of the command that the arguments name, and runs it.
int run_command(const Strings& arguments, Console& console, const Redactor& redactor) {
  Strings flags = arguments;
  const Command& command = take_command(flags);
  FlagParser parser(fmt::format("capplan {}", command.name), fmt::format("{}.", command.purpose));
  const Action action = command.define(parser);
  if (parser.parse(flags) == FlagParser::Request::kHelp) {
    console.out << parser.format_help();
    return kDone;
  }

  Session session(console, redactor, arguments, parser.output());
  try {
    return action(session);
  } catch (...) {
    session.progress.clear();
    throw;
  }
}

int dispatch(const Strings& arguments, Console& console, const Redactor& redactor) {
  if (arguments.empty()) {
    console.err << format_overview();
    return kCouldNotBeDone;
  }
  if (is_one_of(arguments[0], {"-h", "--help"}) || arguments == Strings{"help"}) {
    console.out << format_overview();
    return kDone;
  }
  if (arguments[0] == "--version") {
    console.out << "capplan " CAPPLAN_VERSION "\n";
    return kDone;
  }
  return run_command(arguments, console, redactor);
}

int dispatch_and_report_errors(const Strings& arguments, Console& console, const Redactor& redactor) {
  try {
    return dispatch(arguments, console, redactor);
  } catch (const InputError& error) {
    console.err << error.what();
  } catch (const std::bad_alloc&) {
    console.err << render(
        {.message = "out of memory", .fix = "run capplan with more memory, or give it smaller inputs"});
  } catch (const std::filesystem::filesystem_error& error) {
    console.err << render({.place = {error.path1().string()},
                           .message = error.code().message(),
                           .fix = "check the path and its permissions"});
  } catch (const std::exception& error) {
    console.err << render({.message = fmt::format("internal error: {}", error.what()),
                           .fix = "please report this, with the command and its inputs"});
  }
  return kCouldNotBeDone;
}

}  // namespace
}  // namespace cli

int run(const Strings& arguments, Console& console) {
  // Standard error is redacted from the start, because even a usage error may quote a secret.
  const cli::Redactor redactor(cli::find_secrets(arguments, console));
  cli::RedactedStream redacted_err(console.err, redactor);
  Console redacted{.in = console.in,
                   .out = console.out,
                   .err = redacted_err,
                   .out_is_terminal = console.out_is_terminal,
                   .err_is_terminal = console.err_is_terminal,
                   .colour = console.colour,
                   .prometheus_token = console.prometheus_token,
                   .openai_key = console.openai_key,
                   .in_path = console.in_path};
  return cli::dispatch_and_report_errors(arguments, redacted, redactor);
}

}  // namespace capplan
