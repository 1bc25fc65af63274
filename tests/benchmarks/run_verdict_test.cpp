// The checks of a single run, the selection of runs, and their verdict against an SLO.
#include "capplan/benchmarks/run_verdict.h"

#include "benchmarks/benchmark_support.h"
#include "benchmarks/run_checks.h"
#include "benchmarks/run_selection.h"
#include "capplan/benchmarks/read_sweep.h"
#include "capplan/benchmarks/slo_clauses.h"

namespace capplan::test {
namespace {

JudgedRate judge_test_runs(const std::vector<Run>& runs, const Slo& slo = one_second_ttft()) {
  RunList repeats;
  for (const Run& run : runs) repeats.push_back(&run);
  return judge_rate(repeats, slo);
}

Run checked_run(Run run) {
  benchmark::check_run(run, "r.json");
  return run;
}

/// Makes a sweep from words such as "a1", which is a run at 1 request/s whose label `key` is "a".
Sweep make_labelled_sweep(const std::string& key, const std::string& words) {
  Sweep sweep;
  for (const std::string& word : split(words, ' ')) {
    sweep.runs.push_back(make_open_run(word[1] - '0', 0.5));
    sweep.runs.back().labels[key] = word.substr(0, 1);
  }
  return sweep;
}

}  // namespace

TEST_CASE("an attainment replaces the percentile clauses of all metrics but ITL") {
  const auto breaches = [](const Slo& slo) {
    Strings names;
    for (const SloClause& clause : list_slo_clauses(slo))
      names.push_back(fmt::format("{} {:.2f}", clause.describe_breach(), clause.allowance));
    return join(names, "; ");
  };
  const std::array<Maybe, 4> limits = {1.0, std::nullopt, std::nullopt, 1.0};
  CHECK(breaches({.limits = limits, .percentile = 90}) ==
        "too many requests failed 0.10; p90 TTFT over its limit 0.10; p90 ITL over its limit 0.10");
  CHECK(breaches({.limits = limits, .attainment = 0.95}) ==
        "too many requests failed 0.05; too few requests meet the SLO 0.05; p99 ITL over its limit 0.01");
  CHECK(judge_misses(1, 1, 1) == RunVerdict::kPass);
  CHECK(judge_misses(1, 2, 1) == RunVerdict::kUndecided);
  CHECK(judge_misses(2, 2, 1) == RunVerdict::kFail);
  CHECK((fewest_requests_for(one_second_ttft(0.97)) == 34 && fewest_requests_for(one_second_ttft(1)) == 1000));
}

TEST_CASE("reported percentiles decide a rate only where they bound the misses enough") {
  using enum RunVerdict;
  using Percentiles = std::map<double, double>;
  for (const auto& [percentiles, attainment, verdict] :
       std::vector<std::tuple<Percentiles, Maybe, RunVerdict>>{{{{99, 1}}, {}, kPass},
                                                               {{{99, 1.001}}, {}, kFail},
                                                               {{{95, 1}}, {}, kUndecided},
                                                               {{{100, 2}}, {}, kUndecided},
                                                               {{{95, 1}, {99, 2}}, 0.95, kPass},
                                                               {{{95, 1}, {99, 2}}, 0.96, kUndecided},
                                                               {{{90, 2}, {99, 3}}, 0.95, kFail}}) {
    Run run = make_open_run(1, 0);
    run.latency[kTtft].percentiles = percentiles;
    CHECK(judge_test_runs({run}, one_second_ttft(attainment)).verdict == verdict);
  }
  CHECK(judge_test_runs({make_open_run(1, 0.5)}, {}).verdict == kUndecided);
}

TEST_CASE("failed requests lower both bounds of the attainment") {
  Run run = make_open_run(1, 2, 900);
  run.failed = 100;
  run.latency[kTtft].percentiles[80] = 0.5;
  run.latency[kTpot].percentiles = {{90, 0.01}, {95, 0.2}};
  Slo slo = one_second_ttft(0.6);
  slo.limits[kTpot] = 0.1;
  const JudgedRate rate = judge_test_runs({run}, slo);
  CHECK(rate.attainment_low == Approx(1 - 0.2 - 0.1 - 0.1));
  CHECK(rate.attainment_high == Approx(0.95 * 0.9));
  CHECK((rate.verdict == RunVerdict::kPass && !rate.exact && rate.sent == 1000.0));
  CHECK(judge_test_runs({run}).because == "10% of requests failed");
}

TEST_CASE("a verdict from each request agrees with counting them") {
  Random random(31);
  for (int trial = 0; trial < 40; ++trial) {
    Run run = make_open_run(1, 0, 100);
    int good = 0;
    for (int i = 0; i < 100; ++i) {
      const bool is_late = random.chance(0.05);
      run.requests.push_back({.seconds = {is_late ? 1.5 : 1.0}});
      if (!is_late) ++good;
    }
    Slo by_percentile = one_second_ttft();
    by_percentile.percentile = 95;
    for (const Slo& slo : {one_second_ttft(0.95), by_percentile}) {
      const JudgedRate rate = judge_test_runs({run}, slo);
      CHECK((rate.exact && rate.attainment_low == good / 100.0 && (rate.verdict == RunVerdict::kPass) == (good >= 95)));
    }
  }
}

TEST_CASE("repeats are weighted by their requests, and pass alone if they are far apart") {
  Run small = make_open_run(1, 0.2, 100);
  small.achieved_rps = 0.6;
  const JudgedRate rate = judge_test_runs({small, make_open_run(1, 0.4, 300)});
  CHECK((is_close_to(rate.achieved_rps, 0.9) && rate.tail[kTtft] == 0.4 && rate.repeats == 2 && rate.sent == 400.0));

  for (const auto& [fast, slow, disagree] : std::vector<std::tuple<double, double, bool>>{
           {0.25, 0.75, false}, {0.25, 0.76, true}, {0.1, 0.5, false}, {0.1, 0.51, true}}) {
    CHECK(judge_test_runs({make_open_run(1, fast), make_open_run(1, slow)}).repeats_disagree == disagree);
  }
  CHECK(judge_test_runs({make_open_run(1, 0.5), make_open_run(1, 1.4)}).verdict == RunVerdict::kUndecided);
  CHECK(judge_test_runs({make_open_run(1, 0.5), make_open_run(1, 1.6)}).verdict == RunVerdict::kFail);
}

TEST_CASE("a short run can fail on ITL, because it has many gaps") {
  Run run = make_open_run(1, 1.5, 10);
  run.latency[kItl].percentiles[99] = 0.2;
  Slo slo = one_second_ttft();
  CHECK(judge_test_runs({run}, slo).has_too_few_requests);
  slo.limits[kItl] = 0.1;
  CHECK(judge_test_runs({run}, slo).verdict == RunVerdict::kFail);
}

TEST_CASE("a run that delivers more or less than its rate, beyond chance, is marked") {
  // With 100 requests, chance explains a factor of 1.03 + 3.5 / 10 = 1.38.
  const auto sent_at = [](double rps, double completed = 100) {
    return checked_run({.offered_rps = 1, .sent_rps = rps, .completed = completed});
  };
  CHECK((sent_at(1.9).is_open_loop() && !sent_at(1.91).is_open_loop()));
  CHECK((sent_at(9, 29).is_open_loop() && !sent_at(9, 30).is_open_loop()));
  CHECK((!sent_at(0.725).fell_behind && sent_at(0.724).fell_behind));
  CHECK(!checked_run({.offered_rps = 3, .achieved_rps = 2}).fell_behind);
  CHECK(checked_run({.offered_rps = 3, .achieved_rps = 1.99}).fell_behind);
  CHECK(!checked_run({.offered_rps = 0}).is_open_loop());

  // The arrivals may take 138 s, and the last request some more.
  for (const auto& [e2e, failed, longest] :
       std::vector<std::tuple<Latency, double, double>>{{{}, 0, 138 + 60},
                                                        {{.mean = 2}, 0, 138 + 20},
                                                        {{.percentiles = {{99, 5}}}, 0, 138 + 15},
                                                        {{}, 1, 138 + 360}}) {
    for (const double seconds : {longest - 0.5, longest + 0.5}) {
      Run run{.offered_rps = 1, .achieved_rps = (100 - failed) / seconds, .completed = 100 - failed, .failed = failed};
      run.latency[kE2e] = e2e;
      CHECK(checked_run(run).fell_behind == (seconds > longest));
    }
  }
  for (const Run& run : {Run{.failed = -1}, Run{.completed = 1e15}, Run{.concurrency = 2e7}})
    CHECK(has(benchmark_error([&] { checked_run(run); }), "implausibly large"));
}

TEST_CASE("a label separates experiments only if its values look like sweeps") {
  for (const auto& [key, runs, is_refused] :
       std::vector<std::tuple<std::string, std::string, bool>>{{"variant", "a1 a2 b3 b4", true},
                                                               {"variant", "a1 a2 b2", true},
                                                               {"variant", "a1 a2 b3", false},
                                                               {"variant", "a1 b1", false},
                                                               {"variant", "a1 a2 b2 c3", true},
                                                               {"variant", "a1 a2 b2 c3 d4", false},
                                                               {"seed", "a1 a2 b1 b2", false},
                                                               {"max_num_seqs", "a1 b2", true},
                                                               {"model", "a1 a2", false}}) {
    INFO(key << ": " << runs);
    const Sweep sweep = make_labelled_sweep(key, runs);
    CHECK(has(benchmark_error([&] { select_runs(sweep, {}); }), key + "=b") == is_refused);
  }
}

TEST_CASE("runs are selected by globs, and kept apart by lengths over a quarter longer") {
  Sweep sweep = make_labelled_sweep("name", "a1 b2 c3");
  CHECK(select_runs(sweep, {{"name", {"a", "c*"}}, {"file", {"?"}}}) == RunList{&sweep.runs[0], &sweep.runs[2]});
  CHECK(has(benchmark_error([&] { select_runs(sweep, {{"name", {"x"}}}); }), "name is a, b and c"));
  CHECK(has(benchmark_error([&] { select_runs(sweep, {{"gpu", {"x"}}}); }), "no run has gpu"));

  sweep.runs[0].mean_output_tokens = 125;
  sweep.runs[1].mean_output_tokens = 100;
  CHECK(select_runs(sweep, {}).front() == &sweep.runs.front());
  sweep.runs[2].mean_output_tokens = 126;
  CHECK(has(benchmark_error([&] { select_runs(sweep, {}); }), "2 different benchmarks"));
}

TEST_CASE("files in a folder that only repeat a result are passed over") {
  const Folder folder;
  const auto count_runs = [&] { return read_sweep(expand_path(folder.path(), "d"), "d").runs.size(); };
  const std::string result = R"({"request_rate": 1, "completed": 9, "duration": 9})";
  folder.write("d/console.txt", "= Serving Benchmark Result =\n= Serving Benchmark Result =\n");
  CHECK(count_runs() == 2);
  for (const char* name : {"d/summary.json", "d/per_request_1.json", "d/summary_lifecycle.json", "d/old.previous"})
    folder.write(name, result);
  folder.write("d/table.json", R"([{"rate": 1, "p99_ttft_s": 1}])");
  CHECK(count_runs() == 1);
  folder.write("d/run=0.json", result);
  CHECK(count_runs() == 1);
  CHECK(read_sweep({InputFile::at(folder.path("d/table.json"))}, "t").runs.size() == 1);
  folder.write("d/interrupted.json", "");
  CHECK(has(benchmark_error(count_runs), "interrupted.json"));
}

}  // namespace capplan::test
