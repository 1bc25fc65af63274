#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>

#include "capplan/cli/run.h"

namespace {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

int main(int argc, char** argv) {
  // A closed pipe or a file size limit is then a failed write, which leaves nothing half written.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  capplan::Console console{std::cin, std::cout, std::cerr, isatty(STDOUT_FILENO) == 1, isatty(STDERR_FILENO) == 1};
  console.colour = console.out_is_terminal && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  console.prometheus_token = environment("CAPPLAN_PROMETHEUS_TOKEN");
  console.openai_key = environment("OPENAI_API_KEY");
  console.in_path = "/dev/stdin";
  return capplan::run({argv + 1, argv + argc}, console);
}
