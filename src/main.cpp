// The entry point. It describes the process's streams and environment, and hands the arguments to capplan::run.
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#ifdef __GLIBC__
#include <malloc.h>
#endif

#include "capplan/cli/run.h"

namespace {

/// Returns an empty string for a variable that is not set.
std::string read_environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

}  // namespace

int main(int argc, char** argv) {
  // With these ignored, a closed pipe or a file size limit is a failed write, which leaves nothing half written.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);

#ifdef __GLIBC__
  // Growing the heap in large steps saves system calls, and about 5% of the time to read a long log.
  constexpr int kHeapStepBytes = 4 << 20;
  mallopt(M_TOP_PAD, kHeapStepBytes);
#endif

  const bool out_is_terminal = isatty(STDOUT_FILENO) == 1;
  const bool wants_colour = read_environment("NO_COLOR").empty() && read_environment("TERM") != "dumb";
  capplan::Console console{.in = std::cin,
                           .out = std::cout,
                           .err = std::cerr,
                           .out_is_terminal = out_is_terminal,
                           .err_is_terminal = isatty(STDERR_FILENO) == 1,
                           .colour = out_is_terminal && wants_colour,
                           .prometheus_token = read_environment("CAPPLAN_PROMETHEUS_TOKEN"),
                           .openai_key = read_environment("OPENAI_API_KEY"),
                           .in_path = "/dev/stdin"};
  return capplan::run({argv + 1, argv + argc}, console);
}
