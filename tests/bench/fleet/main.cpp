// Benchmarks of the simulator and of all that rests on it. docs/explanation/accuracy-and-speed.md has their results.
//
//     capplan_fleet_bench accuracy        compares planned fleets with the ones that a plain engine really needs
//     capplan_fleet_bench what-ifs        does the same for the simulated what-ifs of a plan
//     capplan_fleet_bench estimates       compares the ranges of `capplan estimate` with public sweeps on GPUs
//     capplan_fleet_bench speed           times the simulator beside the plain engine
//     capplan_fleet_bench plans           times whole plans with a peak of 200 requests/s
//     capplan_fleet_bench cache-curve     times the hit-rate curve beside a plain LRU cache
//     capplan_fleet_bench example FOLDER  writes the log and the measurement that plans/agents.yaml reads
#include <map>

#include "bench/fleet/cases.h"

int main(int argc, char** argv) {
  using namespace capplan::test;
  try {
    const std::map<std::string, int (*)()> benchmarks = {
        {"accuracy", score_sizes}, {"what-ifs", score_what_ifs}, {"estimates", score_estimates},
        {"speed", time_simulator}, {"plans", time_plans},        {"cache-curve", time_cache_curve}};
    const capplan::Strings words(argv + 1, argv + argc);
    if (words.size() == 1 && benchmarks.contains(words[0])) return benchmarks.at(words[0])();
    if (words.size() == 2 && words[0] == "example") return write_example(words[1]);
    std::fputs(
        "usage: capplan_fleet_bench accuracy | what-ifs | estimates | speed | plans | cache-curve | example FOLDER\n",
        stderr);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
  }
  return 2;
}
