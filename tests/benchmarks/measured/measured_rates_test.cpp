// The tally, the verdicts and the curve of the runs of `capplan measure`.
#include "capplan/benchmarks/measured/measured_rates.h"

#include "benchmarks/benchmark_support.h"

namespace capplan::test {
namespace {

constexpr MeasuredRequest kPromptRequest{RequestStatus::kAnswered, 1'000'000, 3'000'000, 5};
constexpr MeasuredRequest kLateRequest{RequestStatus::kAnswered, 1'000'001, 3'000'000, 5};

/// Returns a run of `count` requests, of which `late` are past a TTFT of one second.
MeasuredRun make_measured_run(double rps, size_t late, size_t count = 1000, WindowRole window = WindowRole::kBusiest) {
  MeasuredRun run{.rps = rps, .window = window, .planned = static_cast<Count>(count)};
  run.requests.assign(late, kLateRequest);
  run.requests.resize(count, kPromptRequest);
  return run;
}

MeasurementRecord make_record(std::vector<MeasuredRun> runs) {
  return {.mix = {.prompt = 100}, .window_seconds = 100, .finished = true, .runs = std::move(runs)};
}

Curve curve_for_record(const MeasurementRecord& record) {
  return build_curve({.record = std::make_shared<MeasurementRecord>(record)}, {}, one_second_ttft());
}

}  // namespace

TEST_CASE("a request that was hung up on is settled once it can change no count") {
  CHECK(
      (kPromptRequest.seconds(kTpot) == 0.5 && MeasuredRequest{RequestStatus::kAnswered, 1, 9, 1}.seconds(kTpot) == 0));
  Slo slo = one_second_ttft();
  slo.limits[kE2e] = 5;
  for (const auto& [request, is_miss, settled] : std::vector<std::tuple<MeasuredRequest, bool, bool>>{
           {kPromptRequest, false, true},
           {kLateRequest, true, true},
           {{RequestStatus::kCut}, true, true},
           {{RequestStatus::kHungUp, 10, 20}, false, false},
           {{RequestStatus::kHungUp, 2'000'000, 2'000'000}, true, false},
           {{RequestStatus::kHungUp, 10, 6'000'000}, true, true}}) {
    CHECK((misses(request, slo) == is_miss && is_settled(request, slo) == settled));
  }
  slo.attainment = 0.9;
  CHECK(is_settled({RequestStatus::kHungUp, 2'000'000, 2'000'000}, slo));
}

TEST_CASE("a tally decides as soon as the open requests cannot change the verdict") {
  for (const Slo& slo : {one_second_ttft(), one_second_ttft(0.99)}) {
    MissTally tally(slo);
    CHECK(!tally.is_slo_met());
    tally.expect(200, 0);
    for (int i = 0; i < 197; ++i) tally.add(kPromptRequest);
    tally.add(kLateRequest);
    tally.add(MeasuredRequest{RequestStatus::kHungUp, 10, 10});
    CHECK((!tally.is_slo_met() && tally.explain_slo_miss().empty() && tally.share_of_allowance() == Approx(0.5)));

    MissTally passing = tally;
    passing.add(kPromptRequest);
    CHECK((passing.is_slo_met() && passing.met() == 198 && passing.missed() == 1));
    tally.add(MeasuredRequest{RequestStatus::kServerError});
    CHECK((tally.explain_slo_miss().empty() && tally.failed() == 1));
    tally.add(kLateRequest);
    CHECK(tally.explain_slo_miss() == (slo.attainment ? "too few requests meet the SLO" : "p99 TTFT over its limit"));
  }
}

TEST_CASE("ITL is judged over the gaps, including those that a stopped run never saw") {
  Slo slo;
  slo.limits[kItl] = 0.1;
  const auto verdict = [&](int late_gaps, bool stopped) {
    MeasuredRun run = make_measured_run(1, 0, 10);
    for (int i = 0; i < 100; ++i) run.gaps.add(i < late_gaps ? 200'000 : 50'000);
    run.stopped = stopped;
    run.planned_gaps = 200;
    const MeasurementRecord record = make_record({run});
    return RateBracket(record, slo).lowest_failure() != nullptr;
  };
  CHECK((!verdict(1, false) && verdict(2, false) && !verdict(2, true) && verdict(3, true)));
}

TEST_CASE("a measured capacity needs enough requests in every window, and a margin below a failure") {
  const auto run = [](double rps, size_t late, size_t count = 100) { return make_measured_run(rps, late, count); };
  const auto heavy = [](double rps, size_t late) { return make_measured_run(rps, late, 100, WindowRole::kHeaviest); };
  struct Case {
    std::vector<MeasuredRun> runs;
    double prompt_spread;
    bool has_heaviest_window;
    double capacity;
  };
  // With 100 requests, a spread of 1 gives a margin of 5%, and the margin is never over 10%.
  for (const Case& each : std::vector<Case>{{{run(9, 0), run(10, 1), run(10.5, 2)}, 1, false, 10},
                                            {{run(9, 0), run(10, 1), run(10.4, 2)}, 1, false, 9},
                                            {{run(9, 0), run(10, 1), run(11, 2)}, 9, false, 10},
                                            {{run(9, 0), run(10, 1), run(10.9, 2)}, 9, false, 9},
                                            {{run(10, 0), run(10.1, 0), run(10.2, 2)}, 1, false, 10},
                                            {{run(1, 2), run(2, 0)}, 0, false, 0},
                                            {{run(1, 0, 50), run(2, 0, 50)}, 0, false, 1},
                                            {{run(1, 0, 50), run(2, 9), run(3, 0)}, 0, false, 0},
                                            {{run(4, 0)}, 0, true, 0},
                                            {{run(4, 0), heavy(3, 0), heavy(4, 2)}, 0, true, 3}}) {
    MeasurementRecord record = make_record(each.runs);
    record.prompt_spread = each.prompt_spread;
    record.has_heaviest_window = each.has_heaviest_window;
    CHECK(curve_for_record(record).capacity_rps().value_or(0) == each.capacity);
  }

  MeasurementRecord tie = make_record({run(4, 0), heavy(4, 1)});
  tie.has_heaviest_window = true;
  CHECK((curve_for_record(tie).capacity->window == WindowRole::kHeaviest));
}

TEST_CASE("a measured attainment has Wilson's interval, which widens where runs differ") {
  MeasurementRecord record = make_record({make_measured_run(1, 5, 50), make_measured_run(1, 5, 50)});
  record.replicas = 2;
  record.runs[0].tokens = {.prompt = 3000, .output = 500};
  const JudgedRate even = curve_for_record(record).rates.at(0);
  // The textbook interval for 90 of 100.
  CHECK(
      (even.interval->first == Approx(0.82563).margin(1e-5) && even.interval->second == Approx(0.94477).margin(1e-5)));
  CHECK((even.achieved_rps == 0.25 && even.mix.prompt == 30.0 && even.mix.output == 5.0 && even.mean_seconds == 3.0));

  // The runs are 5 above and below the mean, which is a variance of 100 in place of 9. That leaves 9 trials.
  record.runs = {make_measured_run(1, 0, 50), make_measured_run(1, 10, 50)};
  CHECK(curve_for_record(record).rates.at(0).interval->first == Approx(0.5773).margin(1e-3));
  record.runs[0].stopped = true;
  CHECK(!curve_for_record(record).rates.at(0).achieved_rps);
}

TEST_CASE("an idle probe is hopeless if it misses and stands for too many requests") {
  Slo slo;
  slo.limits[kE2e] = 2;
  CHECK(misses_when_idle({.by_output = true, .result = kPromptRequest}, slo));
  CHECK(!misses_when_idle({.result = kPromptRequest}, slo));

  MeasurementRecord record = make_record({make_measured_run(1, 0)});
  record.idle_probes = {{.share_as_long = 0.01, .result = kLateRequest},
                        {.share_as_long = 0.5, .result = kPromptRequest}};
  CHECK(find_hopeless_probe(record, one_second_ttft()) == nullptr);
  for (const double share : {0.02, 0.1, 0.05})
    record.idle_probes.push_back({.share_as_long = share, .result = kLateRequest});
  CHECK(find_hopeless_probe(record, one_second_ttft()) == &record.idle_probes[3]);
  CHECK(curve_finding_codes(curve_for_record(record)) == "no-capacity");
}

TEST_CASE("each weakness of a measurement has its finding") {
  using Change = std::function<void(MeasurementRecord&)>;
  const MeasurementRecord sound = make_record({make_measured_run(4, 0), make_measured_run(5, 11)});
  for (const auto& [change, codes] : std::vector<std::pair<Change, std::string>>{
           {[](MeasurementRecord& record) { record.window_seconds = 4; }, ""},
           {[](MeasurementRecord& record) { record.window_seconds = 3.9; }, "benchmark-caveat"},
           {[](MeasurementRecord& record) { record.runs[1].rps = 5.1; }, "benchmark-caveat"},
           {[](MeasurementRecord& record) { record.runs[0] = make_measured_run(4, 0, 999); }, "short-runs"},
           {[](MeasurementRecord& record) { record.finished = false; }, "measurement-unfinished"},
           {[](MeasurementRecord& record) { record.crash_rates = {9}; }, "benchmark-caveat"},
           {[](MeasurementRecord& record) { record.runs[1].client_late = true; }, "cliff-not-reached client-late"}}) {
    MeasurementRecord record = sound;
    change(record);
    CHECK(curve_finding_codes(curve_for_record(record)) == codes);
  }

  for (const auto& [tokens, finding_count, prompt, cache_hit] :
       std::vector<std::tuple<TokenTotals, size_t, double, double>>{
           {{.prompt_asked = 1000, .prompt = 981}, 0, 100, 0},
           {{.prompt_asked = 1000, .prompt = 979}, 1, 97.9, 0},
           {{.prompt_asked = 1000, .prompt = 1021}, 1, 100, 0},
           {{.prompt_asked = 1000, .cached_asked = 100, .prompt = 1000}, 1, 100, 0},
           {{.prompt_asked = 1000, .cached_asked = 100, .prompt = 1000, .cached = 149}, 0, 100, 0},
           {{.prompt_asked = 1000, .cached_asked = 100, .prompt = 1000, .cached = 151}, 1, 100, 0.051},
           {{.prompt_asked = 1000, .cached_asked = 100, .prompt = 1000, .cached = 0}, 0, 100, 0},
           {{.prompt_asked = 1000, .prompt = 1000, .cached = 1000}, 1, 100, 0.99}}) {
    MeasurementRecord record = sound;
    record.runs[0].tokens = tokens;
    const Curve curve = curve_for_record(record);
    CHECK((curve.findings.size() == finding_count && is_close_to(curve.mix.prompt, prompt) &&
           is_close_to(curve.mix.cache_hit.value_or(0), cache_hit)));
  }
}

}  // namespace capplan::test
