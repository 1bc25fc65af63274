// One run of capplan's own client on a given schedule, for tests/bench/client.sh.
// Usage: capplan_one_run PORT < schedule, with the input and output of asyncio_client.py.
#include <fmt/format.h>

#include <iostream>

#include "measure/load_generator.h"
#include "measure/openai/http_transport.h"

namespace {

void play_schedule(const std::string& port) {
  using namespace capplan;
  measure::TrafficWindow window;
  for (measure::TimedRequest one; std::cin >> one.at >> one.spec.prompt >> one.spec.output;)
    window.requests.push_back(one);
  window.end = window.requests.size();
  window.seconds = window.requests.back().at + 0.001;
  window.known_until = 1e6;  // nothing follows
  window.log_rps = window.end / window.seconds;
  const measure::Workload workload{.window = window.seconds, .log_windows = {window}};

  openai::HttpTransport transport(openai::parse_servers({"http://127.0.0.1:" + port}, {}, ""), [] { return false; });
  const Slo slo{.limits = {60.0, 1.0}};
  const double zero = transport.now();
  const auto run = measure::generate_load(transport, workload, {.total_rps = window.log_rps},
                                          {.slo = slo, .idle_timeout = 60, .late_after = 60, .deadline = zero + 300},
                                          MissTally(slo), [](const measure::RunProgress& /*progress*/) {});
  fmt::print("{:.6f}\n", zero);
  for (const MeasuredRequest& request : run.value().requests)
    fmt::print("0 {} {} 0\n", request.failed() ? HUGE_VAL : request.seconds(kTtft), request.seconds(kTpot));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    play_schedule(argc == 2 ? argv[1] : "");
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 1;
  }
}
