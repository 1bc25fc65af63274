// One run of capplan's own client on a given schedule, for tests/bench/client.sh.
// Usage: capplan_one_run PORT < schedule, with the input and output of asyncio_client.py.
#include <fmt/format.h>

#include <iostream>
#include <stdexcept>

#include "measure/load_generator.h"
#include "measure/openai/http_transport.h"

namespace {

using namespace capplan;

/// Reads lines of "seconds prompt-tokens output-tokens" as one window, which nothing follows.
measure::TrafficWindow read_schedule() {
  measure::TrafficWindow window;
  for (measure::TimedRequest request; std::cin >> request.at >> request.spec.prompt >> request.spec.output;) {
    window.requests.push_back(request);
  }
  if (window.requests.empty()) throw std::runtime_error("the schedule on standard input has no request\n");

  window.end = window.requests.size();
  window.seconds = window.requests.back().at + 0.001;
  window.known_until = 1e6;  // The window would repeat from here on.
  window.log_rps = window.end / window.seconds;
  return window;
}

/// Prints the start time, and then the TTFT and the TPOT of each request.
void run_schedule(const std::string& port) {
  const measure::TrafficWindow window = read_schedule();
  const measure::Workload workload{.window = window.seconds, .log_windows = {window}};
  openai::HttpTransport transport(openai::parse_servers({"http://127.0.0.1:" + port}, {}, ""), [] { return false; });

  // The limits are so loose that nothing stops the run early.
  const Slo slo{.limits = {60.0, 1.0}};
  const double start = transport.now();
  const measure::RunRules rules{.slo = slo, .idle_timeout = 60, .late_after = 60, .deadline = start + 300};
  const auto run = measure::generate_load(transport, workload, {.total_rps = window.log_rps}, rules, MissTally(slo),
                                          [](const measure::RunProgress& /*progress*/) {});

  fmt::print("{:.6f}\n", start);
  for (const MeasuredRequest& request : run.value().requests) {
    fmt::print("0 {} {} 0\n", request.failed() ? HUGE_VAL : request.seconds(kTtft), request.seconds(kTpot));
  }
}

}  // namespace

int main(int argc, char** argv) {
  try {
    run_schedule(argc == 2 ? argv[1] : "");
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
