// The capacity, the next run and the findings of a sweep.
#include "benchmarks/benchmark_support.h"
#include "benchmarks/closed_loop.h"

namespace capplan::test {
namespace {

Curve curve_for_runs(std::vector<Run> runs) { return build_curve({.runs = std::move(runs)}, {}, one_second_ttft()); }

Run make_closed_run(double concurrency, double achieved_rps, double p99_ttft) {
  Run run = make_open_run(achieved_rps, p99_ttft);
  run.offered_rps.reset();
  run.closed_because = "a fixed concurrency";
  run.concurrency = concurrency;
  return run;
}

}  // namespace

TEST_CASE("each shape of sweep has its capacity, its next run and its findings") {
  const auto pass = [](double rps) { return make_open_run(rps, 0.5); };
  const auto fail = [](double rps) { return make_open_run(rps, 2); };
  const auto brief = [](double rps) { return make_open_run(rps, 0.5, 10); };
  const auto unclear = [](double rps) {
    Run run = make_open_run(rps, 0);
    run.latency = {};
    return run;
  };
  struct Case {
    std::vector<Run> runs;
    Maybe capacity;
    Maybe next_run;
    std::string codes;
  };
  for (const Case& each : std::vector<Case>{{{pass(4)}, 4, 6, "cliff-not-reached"},
                                            {{fail(8), pass(2), pass(4)}, 4, 6, ""},
                                            {{pass(10), fail(11)}, 10, {}, ""},
                                            {{pass(10), fail(11.5)}, 10, 10.75, ""},
                                            {{pass(2), unclear(3), pass(4)}, 2, 3, ""},
                                            {{pass(2), brief(3)}, 2, 3, "short-runs"},
                                            {{pass(2), fail(3), pass(4)}, 2, 2.5, "benchmark-caveat"},
                                            {{fail(1), pass(2)}, 2, 3, "cliff-not-reached sweep-not-monotonic"},
                                            {{fail(3), fail(4)}, {}, 1.5, "no-capacity"},
                                            {{fail(3), unclear(4)}, {}, 4, "no-capacity"},
                                            {{brief(1), brief(2), fail(3), brief(4)}, {}, 2, "no-capacity"},
                                            {{make_closed_run(8, 5, 2)}, {}, 2.5, "closed-loop no-capacity"}}) {
    const Curve curve = curve_for_runs(each.runs);
    CHECK(curve_finding_codes(curve) == each.codes);
    CHECK(curve.capacity_rps().value_or(0) == each.capacity.value_or(0));
    CHECK(curve.next_run.value_or(NextRun()).rps == each.next_run.value_or(0));
  }
}

TEST_CASE("arrivals have to last ten times as long as a request") {
  Run run = make_open_run(10, 0.5);
  run.latency[kE2e].mean = 10;
  CHECK(curve_finding_codes(curve_for_runs({run, run})) == "cliff-not-reached");
  run.latency[kE2e].mean = 10.1;
  CHECK(curve_finding_codes(curve_for_runs({run, run})) == "cliff-not-reached short-runs");
}

TEST_CASE("a curve's digest and files do not depend on the order of its runs") {
  std::vector<Run> runs = {make_open_run(1, 0.5), make_open_run(2, 2), make_open_run(1, 0.5), make_open_run(2, 2)};
  runs[0].labels["folder"] = runs[1].labels["folder"] = "x";
  const Curve curve = curve_for_runs(runs);
  CHECK((curve.files == Strings{"a", "x/a"} && curve.findings.empty() && curve.peak_throughput_rps == 2.0));
  CHECK(curve.digest == curve_for_runs({runs.rbegin(), runs.rend()}).digest);
  CHECK(curve.digest != curve_for_runs({runs[0]}).digest);
  runs[2].labels["folder"] = runs[3].labels["folder"] = "y";
  CHECK(curve_finding_codes(curve_for_runs(runs)) == "benchmark-caveat");
}

TEST_CASE("closed loops give an estimate only where there is no open loop") {
  // A Poisson count reaches 1 with probability 1 - exp(-mean), and 2 with 1 - exp(-mean) (1 + mean).
  CHECK(open_loop_estimate(1, 5) == Approx(-5 * std::log(0.999)));
  const double mean = open_loop_estimate(2, 2);
  CHECK(1 - std::exp(-mean) * (1 + mean) == Approx(0.001));

  const Curve curve =
      curve_for_runs({make_closed_run(1, 1, 0.5), make_closed_run(2, 2, 0.5), make_closed_run(4, 3, 2)});
  CHECK((curve.estimated_rps == mean && curve.closed_runs == 3 && curve.peak_is_closed && curve.next_run->rps == mean));
  CHECK(!curve.findings.at(0).withholds_order);
  CHECK(!curve_for_runs({make_closed_run(2, 2, 0.5), make_open_run(9, 2)}).estimated_rps);
}

TEST_CASE("a concurrency below 1 in a file gives no estimate") {
  for (const std::string concurrency : {"0", "0.5", "0.9999999999", "-3", "NaN", "-Infinity", "1"}) {
    INFO(concurrency);
    const Ran ran = capplan_json({"capacity", "-", "--ttft", "1s"},
                                 R"({"results_num_completed_requests_per_min": 60, "results_ttft_s_quantiles_p99": 0.5,
                                     "num_concurrent_requests": )" +
                                     concurrency + "}");
    CHECK(ran["estimated_rps"].is_null() == (concurrency != "1"));
  }
}

}  // namespace capplan::test
