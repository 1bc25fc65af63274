// Tests of the small operations on `Inputs`, and of turning a log's windows into ratios.
#include "capplan/inputs/log_windows.h"
#include "figures.h"

namespace capplan::test {
namespace {

/// A log with a peak of 10 requests/s, whose mean request has 750 uncached prompt tokens and 100 answer tokens.
Profile make_log_with_windows() {
  Profile log;
  log.peak_rps = 10;
  log.prompt.mean = 1000;
  log.output.mean = 100;
  log.cache_hit = 0.5;
  log.cache_coverage = 0.5;
  log.heavy_windows = {{0, 10, 7500, 1000}, {0, 0, 0, 0}, {0, 8, 12'000, 400}, {0, 5, 3750, 1500}};
  return log;
}

}  // namespace

TEST_CASE("a fleet has terms of its own once a holding ends or has its own kind or price") {
  const auto fleet_with = [](const StatedHolding& holding) { return Fleet{.holdings = {{"a", {}}, {"b", holding}}}; };
  check_figures({{fleet_with({}).holds_any(), false},
                 {fleet_with(make_holding(1)).holds_any(), true},
                 {fleet_with(make_holding(1, 5)).has_own_terms(), false},
                 {fleet_with(make_holding(1, 5, 9)).has_own_terms(), true},
                 {fleet_with({.has_own_kind = true}).has_own_terms(), true},
                 {fleet_with({.has_own_price = true}).has_own_terms(), true}});
  CHECK(holding_name("fleet.in_service") == "in service");
  CHECK(holding_name("fleet.on_order.spring") == "spring");
}

TEST_CASE("a failure case always leaves one zone") {
  check_figures({{Factors{.zones = 1}.lost(), 0},
                 {Factors{.zones = 3}.lost(), 1},
                 {Factors{.zones = 3, .zones_lost = 5}.lost(), 2},
                 {Factors{}.has_failure_case(), false},
                 {Factors{.zones = 2}.has_failure_case(), true},
                 {Factors{.redundancy = {.spares = 1}}.has_failure_case(), true},
                 {Factors{.redundancy = {.doubled = true}}.has_failure_case(), true}});
}

TEST_CASE("a kind of replica is its model, its replica and its measured capacity") {
  const Inputs pool = make_pool(30, 8);
  std::vector<Inputs> others(4, make_pool(99, 8));
  others[0].capacity.assumed_mix.prompt = 5;
  others[0].capacity.windows = {{}};
  others[1].model.name = "other";
  others[2].replica.gpus = 2;
  others[3].capacity.rps = 9;
  for (size_t i = 0; i < others.size(); ++i) {
    const Inputs served = served_by(pool, others[i]);
    check_figures({{is_same_kind(pool, others[i]), i == 0},
                   {is_same_kind(served, others[i]), true},
                   {served.traffic.peak_rps, 30},
                   {served.capacity.assumed_mix.prompt, kUnknownFigure}});
  }
}

TEST_CASE("the source of an inflow keeps the forecast and drops the fleet") {
  Inputs pool = make_pool(30, 8);
  pool.factors.monthly_growth = 0.1;
  pool.fleet = {.lead_time = kWeek, .holdings = {{"a", make_holding(3)}}};
  pool.events["launch"] = {kPlanDate, 2};
  const std::shared_ptr<Inputs> source = make_inflow_source(pool);
  check_figures({{plan_day(source->as_of), 0},
                 {source->traffic.peak_rps, 30},
                 {source->factors.monthly_growth, 0.1},
                 {source->fleet.lead_time, kWeek},
                 {source->events.size(), 1},
                 {source->fleet.holds_any(), false}});
}

TEST_CASE("a log's windows become ratios to its peak and its mean lengths") {
  Profile log = make_log_with_windows();
  CHECK(relative_windows(log) == RelativeWindows{{1, 1, 1}, {0.8, 2, 0.5}, {0.5, 1, 3}});
  CHECK(RelativeWindow{0.8, 2, 0.5}.mix({1000, 100, 0.25}) == RequestMix{2000, 50, 0.25});

  log.series = {.window = 100, .requests = {0, 500}};
  CHECK(relative_window_at(log, 1) == RelativeWindow{0.5, 1, 1});
  log.series.uncached_tokens = {0, 750'000};
  log.series.output_tokens = {0, 150'000};
  CHECK(relative_window_at(log, 1) == RelativeWindow{0.5, 2, 3});

  log.heavy_windows = {{0, 10, 7500, 1000}, {0, 5, 3750, 1500}};
  CHECK(relative_windows(log).size() == 2);
  log.heavy_windows.pop_back();
  CHECK(relative_windows(log).empty());
}

TEST_CASE("the replayed windows come from the plan's log, or from the runs where that is another log") {
  Profile log = make_log_with_windows();
  const auto make_run = [](WindowRole role, RunVerdict verdict, double offered, double achieved,
                           const RequestMix& mix) {
    JudgedRate run;
    run.window = role;
    run.verdict = verdict;
    run.offered_rps = offered;
    run.achieved_rps = achieved;
    run.mix = mix;
    return run;
  };
  Curve curve;
  curve.mix = {1000, 100};
  curve.rates = {make_run(WindowRole::kBusiest, RunVerdict::kPass, 5, 1, {9, 9}),
                 make_run(WindowRole::kHeaviest, RunVerdict::kFail, 10, 1, {9, 9}),
                 make_run(WindowRole::kHeaviest, RunVerdict::kPass, 10, 5, {3000, 200}),
                 make_run(WindowRole::kBusiest, RunVerdict::kPass, 10, 11, {1000, 50})};
  curve.capacity = curve.rates.back();
  CHECK(replayed_windows(curve, &log).empty());

  const auto record = std::make_shared<MeasurementRecord>();
  curve.record = record;
  CHECK(replayed_windows(curve, &log).empty());
  record->log_digest = "another log";
  CHECK(replayed_windows(curve, &log) == RelativeWindows{{1, 1, 0.5}, {0.5, 3, 2}});

  record->log_digest = log.series.digest();
  CHECK(replayed_windows(curve, &log) == RelativeWindows{{1, 1, 1}});
  log.peak_output_tps = 1500;
  CHECK(replayed_windows(curve, &log) == RelativeWindows{{1, 1, 1}, {0.5, 1, 3}});
  log.peak_uncached_tps = 12'000;
  CHECK(replayed_windows(curve, &log) == RelativeWindows{{1, 1, 1}, {0.8, 2, 0.5}});
}

}  // namespace capplan::test
