// One run of capplan's own client on a given schedule, for tests/bench/client.sh.
// Usage: capplan_one_run PORT < schedule, with the input and output of asyncio_client.py.
#include <fmt/format.h>

#include <iostream>

#include "measure/load_generator.h"
#include "measure/openai/http_transport.h"

namespace {

void play_schedule(const std::string& port) {
  using namespace capplan;
  measure::Stretch stretch;
  for (measure::TimedAsk one; std::cin >> one.at >> one.ask.prompt >> one.ask.output;) stretch.asks.push_back(one);
  stretch.end = stretch.asks.size();
  stretch.seconds = stretch.asks.back().at + 0.001;
  stretch.known_until = 1e6;  // nothing follows
  stretch.log_rps = stretch.end / stretch.seconds;
  const measure::Workload workload{.window = stretch.seconds, .stretches = {stretch}};

  openai::HttpTransport transport(openai::servers_of({"http://127.0.0.1:" + port}, {}, ""), [] { return false; });
  const Slo slo{.limits = {60.0, 1.0}};
  const double zero = transport.now();
  const auto run = measure::play(transport, workload, {.total_rps = stretch.log_rps},
                                 {.slo = slo, .patience = 60, .late_after = 60, .deadline = zero + 300}, MissTally(slo),
                                 [](const measure::RunProgress& /*progress*/) {});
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
