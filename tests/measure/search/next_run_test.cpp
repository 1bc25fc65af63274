// The decisions that are taken from a record alone: the next run, its timing, and whether to resume or to give up.
#include "measure/search/next_run.h"
#include "measure/measuring.h"
#include "measure/record_checks.h"
#include "measure/scripted_server.h"
#include "measure/search/run_timing.h"

namespace capplan::test {
namespace {

/// Returns a run of 100 requests, of which 10 may miss. The idle server has a TTFT and a TPOT of 1,000 µs.
MeasuredRun make_search_run(double rps, int misses = 0, WindowRole window = WindowRole::kBusiest,
                            Count ttft_micros = 50'000) {
  MeasuredRun run{.rps = rps, .window = window, .planned = 100};
  run.requests.assign(100, {RequestStatus::kAnswered, ttft_micros, ttft_micros + 1000, 2});
  std::fill_n(run.requests.begin(), misses, MeasuredRequest{RequestStatus::kAnswered, 2'000'000, 2'001'000, 2});
  return run;
}

MeasuredRun make_failed_run(double rps, double answered_rps = 0) {
  MeasuredRun run = make_search_run(rps, 50);
  run.answered_rps = answered_rps;
  return run;
}

MeasurementRecord make_search_record(std::vector<MeasuredRun> runs) {
  return {.slo = {.limits = {1.0}, .attainment = 0.9},
          .window_seconds = 100,
          .idle_baseline = {RequestStatus::kAnswered, 1000, 2000, 2},
          .runs = std::move(runs)};
}

/// Returns a rate of 0 if the search is over.
measure::NextRun find_next_run(const MeasurementRecord& record, double runs_left = 10) {
  return measure::choose_next_run(record, RateBracket(record, record.slo), {3.14159, runs_left, 50'000})
      .value_or(measure::NextRun());
}

}  // namespace

TEST_CASE("the next rate follows from the passes, the failures and the time that is left") {
  const auto pass = [](double rps, int misses = 0) { return make_search_run(rps, misses); };
  const auto fail = [](double rps, double answered_rps = 0) { return make_failed_run(rps, answered_rps); };
  const auto late = [](double rps) { return MeasuredRun{.rps = rps, .client_late = true}; };
  MeasuredRun errors = fail(1);
  for (int i = 0; i < 26; ++i) errors.requests[i].status = RequestStatus::kServerError;

  struct Row {
    const char* why;
    std::vector<MeasuredRun> runs;
    double runs_left;
    double rps;
  };
  for (const Row& row : std::vector<Row>{
           {"the first guess has three digits", {}, 10, 3.14},
           {"a pass doubles", {make_search_run(4, 0, WindowRole::kBusiest, 1260)}, 10, 8},
           {"a nearly idle one quadruples", {make_search_run(4, 0, WindowRole::kBusiest, 1240)}, 10, 16},
           {"up to the highest rate", {pass(25'000)}, 10, 50'000},
           {"and not past it", {pass(25'100)}, 10, 25'100},
           {"the geometric mean", {pass(2), pass(4), fail(9)}, 10, 6},
           {"a pass above a failure does not count", {pass(4), fail(9), pass(16)}, 10, 6},
           {"7% is too wide", {pass(100), fail(107)}, 10, 103},
           {"6% is narrow enough", {pass(100), fail(106)}, 10, 100},
           {"30% will do when time is short", {pass(100), fail(130)}, 2.9, 100},
           {"but not with three runs left", {pass(100), fail(130)}, 3, 114},
           {"and 31% never does", {pass(100), fail(131)}, 2.9, 114},
           {"a rate to fall back on", {pass(120), fail(125)}, 2.4, 100},
           {"not yet", {pass(120), fail(125)}, 2.5, 120},
           {"nor if there is one", {pass(60), pass(120), fail(125)}, 2.4, 120},
           {"easy passes are refined", {pass(100, 4), pass(100, 5), fail(104)}, 5, 102},
           {"only to 3%", {pass(100), pass(100), fail(103)}, 5, 100},
           {"only with five runs left", {pass(100), pass(100), fail(104)}, 4.9, 100},
           {"only if they were easy", {pass(100, 6), pass(100, 5), fail(104)}, 5, 100},
           {"0.8 of what was answered", {fail(80, 50)}, 10, 40},
           {"at least an eighth", {fail(80, 0)}, 10, 10},
           {"at most 1 / 1.3", {fail(80, 100)}, 10, 61.5},
           {"two requests in a window", {fail(0.025)}, 10, 0.02},
           {"and no fewer", {fail(0.023)}, 10, 0},
           {"twenty where most misses are errors", {errors}, 10, 0.2},
           {"a late run is repeated", {late(10), late(20)}, 10, 20},
           {"but only once", {late(10), late(10)}, 10, 4.95},
           {"too many in flight", {{.rps = 10, .client_late = true, .too_many_in_flight = true}}, 10, 4.95}}) {
    INFO(row.why);
    CHECK(find_next_run(make_search_record(row.runs), row.runs_left).rps == Approx(row.rps));
  }
}

TEST_CASE("two crashes at one rate are a ceiling, and half a million requests are enough") {
  MeasurementRecord record = make_search_record({make_search_run(4)});
  record.crash_rates = {9, 10};
  CHECK(find_next_run(record).rps == 8);
  record.crash_rates = {9, 9};
  CHECK(find_next_run(record).rps == Approx(5.97));  // The root of 4 × 0.99 × 9.

  record = make_search_record({{.rps = 1, .client_late = true}, make_search_run(100), make_failed_run(105)});
  record.runs[0].requests.resize(499'799);
  CHECK(find_next_run(record).rps == 100);
  record.runs[0].requests.resize(499'800);
  CHECK(find_next_run(record).rps == 0);
}

TEST_CASE("the search bisects in the heaviest window, and then repeats the one that is closest to failing") {
  constexpr WindowRole kHeavy = WindowRole::kHeaviest;
  MeasurementRecord record = make_search_record({});
  record.has_heaviest_window = true;
  const auto next = [&](double runs_left) {
    const measure::NextRun run = find_next_run(record, runs_left);
    return std::pair(run.rps, run.window);
  };
  CHECK(next(4).second == kHeavy);
  record.runs = {make_search_run(100, 5, kHeavy)};
  CHECK(next(1.1) == std::pair(200.0, kHeavy));
  CHECK(next(1) == std::pair(100.0, WindowRole::kBusiest));

  // The urgency is 0.25 for the busiest window, and 0.25 + 0.5 over its number of runs for the heaviest.
  record.runs.insert(record.runs.end(), {make_search_run(105, 50, kHeavy), make_search_run(100), record.runs[0]});
  CHECK(next(4) == std::pair(100.0, kHeavy));
  record.runs.insert(record.runs.end(), 2, make_search_run(100, 5, kHeavy));
  CHECK(next(4) == std::pair(100.0, WindowRole::kBusiest));
}

TEST_CASE("the timing of a run follows from the idle latencies, the SLO and the window") {
  // The window is 100 s, and a mean answer has 3 tokens.
  const Workload workload = make_even_workload(10, 100);
  struct Row {
    Slo slo;
    double ttft;
    double tpot;
    std::array<double, 5> expected;  ///< The time of a request, the lead-in, the run, the tail and the first rate.
  };
  for (const Row& row : std::vector<Row>{{{.limits = {5.0, {}, 9.0}}, 0.5, 0.25, {2.5, 20, 122.5, 25, 2}},
                                         {{.limits = {1.0}}, 0.01, 0.33, {2, 10, 112, 20, 64}},
                                         {{.limits = {Maybe(), {}, 50.0}}, 0.0005, 0, {0.001, 60, 160.001, 20, 1000}},
                                         {{.limits = {Maybe(), 1.0}}, 100, 0, {200, 600, 900, 200, 0.02}}}) {
    const MeasurementRecord record{.slo = row.slo,
                                   .idle_baseline = {RequestStatus::kAnswered, round_up(row.ttft * 1e6),
                                                     round_up((row.ttft + row.tpot) * 1e6), 2}};
    const auto timing = measure::estimate_run_timing(workload, record, RateBracket(record, row.slo));
    const std::array found = {timing.request_seconds, timing.lead_in, timing.run_seconds, timing.tail,
                              timing.first_rps};
    for (size_t i = 0; i < found.size(); ++i) CHECK(found[i] == Approx(row.expected[i]));
  }

  const MeasurementRecord record = make_search_record(
      {make_search_run(4), {.seconds = 110}, {.seconds = 500}, {.seconds = 1, .stopped = true}, {.stopped = true}});
  const auto timing = measure::estimate_run_timing(workload, record, RateBracket(record, record.slo));
  CHECK(timing.request_seconds == Approx(0.051));
  CHECK(timing.run_seconds == 110);
}

TEST_CASE("a measurement resumes only with the same settings and about the same idle latency") {
  const auto resumes = [](const MeasurementRecord& earlier, double window, Count micros) {
    const MeasurementRecord current{.window_seconds = window, .idle_baseline = {.last_micros = micros}};
    return measure::explain_why_not_resumable(earlier, current).empty();
  };
  // The limit is 1.3 times, plus 20 ms or a fiftieth of the window if that is less.
  const MeasurementRecord second{.idle_baseline = {.last_micros = 1'000'000}};
  for (const auto& [window, micros, expected] : {std::tuple(100.0, 1'319'000, true),
                                                 {100.0, 1'321'000, false},
                                                 {0.5, 1'309'900, true},
                                                 {0.5, 1'310'100, false},
                                                 {100.0, 750'000, false}}) {
    CHECK(resumes(second, window, micros) == expected);
  }
  CHECK_FALSE(resumes({.settings_digest = "other"}, 100, 0));
  CHECK_FALSE(resumes({.urls_digest = "other", .finished = true}, 100, 0));
  CHECK(resumes({.urls_digest = "other"}, 100, 0));
  CHECK(resumes({.finished = true}, 100, 0));
}

TEST_CASE("failures are hopeless only well past the allowance, and only if load does not cause them") {
  // A quarter of the 64 requests that ended may miss, so the limit is 16 + 3 × 4 + 1.
  MeasurementRecord record{.slo = {.attainment = 0.75}, .runs = {{}}};
  std::vector<MeasuredRequest>& requests = record.runs[0].requests;
  requests.resize(9, {RequestStatus::kRefused});
  requests.resize(29, {RequestStatus::kShortAnswer});
  requests.resize(64, {RequestStatus::kServerError});
  requests.resize(200, {RequestStatus::kHungUp});
  CHECK_FALSE(measure::find_hopeless_failure(record));
  requests[63].status = RequestStatus::kRefused;
  CHECK(measure::find_hopeless_failure(record) == RequestStatus::kShortAnswer);
}

TEST_CASE("a measurement reports each step, saves after each run, and starts no run that it cannot finish") {
  const ResolvedConfig pool = pool_to_measure(
      "slo: {ttft: 1s, attainment: 50%}\ntraffic: {peak_rps: 9, mean_prompt_tokens: 90, mean_output_tokens: 3, window: "
      "10s}");
  const Workload workload = build_workload(pool);
  MeasurementRecord blank = measure::make_blank_record(workload, pool.inputs.slo);
  blank.own_router = true;
  Strings progress;
  std::vector<measure::SearchStatus> steps;
  std::vector<size_t> saved_runs;
  const measure::Observer observer{
      [&](const measure::SearchStatus& status) { progress.push_back(status.activity); },
      [&](const measure::SearchStatus& status) { steps.push_back(status); },
      [&](const MeasurementRecord& record, bool /*resumed*/) { saved_runs.push_back(record.runs.size()); }};

  // A run takes a lead-in of 4 s and the window. The TTFT of 0.125 s gives a first rate of 8, and it never rises.
  ScriptedServer server;
  CHECK(measure::measure_capacity(server, workload, blank, {}, 40, observer).record.finished);
  CHECK(server.now() < 34);
  CHECK(saved_runs == std::vector<size_t>{1, 2});
  REQUIRE(steps.size() == 4);
  CHECK(has(steps[1].activity, "without a performance model, because the replicas are behind your own router"));
  CHECK(steps[2].activity == "run 1 at 8 requests/s (a first guess): passes, 0 of 80 missed");
  CHECK(steps[0].seconds_left == 38.75);
  CHECK(steps[3].passing_rps == 32);
  CHECK(has(join(progress, "\n"), "run 1 at 8 requests/s: building up load, "));
  CHECK(has(join(progress, "\n"), "run 1 at 8 requests/s: 40%, 0 of "));

  ScriptedServer hurried;
  CHECK(has(measure::measure_capacity(hurried, workload, blank, {}, 0.5).fix, "--time"));
}

}  // namespace capplan::test
