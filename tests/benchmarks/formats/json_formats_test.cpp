// The readers of each tool's JSON, and the recognition of a result from the start of its text.
#include "benchmarks/benchmark_support.h"
#include "benchmarks/formats/formats.h"
#include "capplan/benchmarks/read_sweep.h"

namespace capplan::test {
namespace {

using namespace benchmark;

/// Reads the one run of a result, after merging `patch` into it. A null in the patch removes a key.
Run read_patched_result(const std::string& result, const std::string& patch = "{}",
                        const std::string& path = "r.json") {
  Json json = parse_json(result, path);
  json.merge_patch(Json::parse(patch));
  return read_json_results(json, {.path = path}).at(0);
}

const std::string kVllmResult = R"({"model_id": "m", "num_prompts": 100, "request_rate": 2, "completed": 90,
    "duration": 60, "total_input_tokens": 9000, "total_output_tokens": 990, "mean_ttft_ms": 500, "p99_ttft_ms": 800,
    "median_itl_ms": 20, "mean_e2el_ms": 2000})";

const std::string kGuidellmBenchmark =
    R"({"config": {"strategy": {"type_": "poisson", "rate": 2}, "backend": {"model": "m"}},
    "metrics": {"request_totals": {"successful": 2, "errored": 1}, "request_latency": {"successful": {"mean": 2, "pdf": [[1, 2]]}},
                "prompt_token_count": {"successful": {"mean": 50, "std_dev": 0}}},
    "requests": {"errored": [{"prompt": "PROMPT"}], "successful": [
        {"prompt": "PROMPT \"}] \\", "time_to_first_token_ms": 100, "inter_token_latency_ms": 20, "request_latency": 2,
         "output_tokens": 9, "info": {"status": "ok", "timings": {"targeted_start": 10, "request_start": 11}}},
        {"time_to_first_token_ms": 300, "inter_token_latency_ms": NaN, "request_latency": 0.3, "output_tokens": 1,
         "output": ["PROMPT"], "scheduler_info": {"targeted_start_time": 20, "request_start": 20}}]}})";

Run read_patched_guidellm(const std::string& patch) {
  Json entry = parse_json(kGuidellmBenchmark, "r.json");
  entry.merge_patch(Json::parse(patch));
  return read_patched_result(Json{{"benchmarks", Json::array({entry})}}.dump());
}

using TextPairs = std::vector<std::pair<std::string, std::string>>;

}  // namespace

TEST_CASE("a vLLM summary gives its counts, lengths and latencies") {
  const Run run = read_patched_result(kVllmResult);
  CHECK((run.tool == "vLLM" && run.labels.at("model") == "m" && run.is_open_loop() && run.caveats.empty()));
  CHECK((run.offered_rps == 2.0 && run.achieved_rps == 1.5 && run.completed == 90.0 && run.failed == 10.0));
  CHECK((run.mean_prompt_tokens == 100.0 && run.mean_output_tokens == 11.0));
  CHECK((run.latency[kTtft].percentiles.at(99) == 0.8 && run.latency[kItl].percentiles.at(50) == 0.02));
  CHECK(is_close_to(run.latency[kTpot].mean, (2 - 0.5) / 10));
  CHECK(is_close_to(read_patched_result(kVllmResult, R"({"mean_ttft_ms": null})").latency[kTpot].mean, 0.2));

  const Run sglang = read_patched_result(kVllmResult, R"({"num_prompts": null})");
  CHECK((sglang.tool == "SGLang" && !sglang.failed && sglang.caveats.size() == 1));
  CHECK(read_patched_result(kVllmResult, R"({"burstiness": 1})").caveats.empty());
  CHECK(read_patched_result(kVllmResult, R"({"burstiness": "inf"})").caveats.size() == 1);
  CHECK(has(benchmark_error([] { read_patched_result(kVllmResult, R"({"completed": "x"})"); }), "completed"));
}

TEST_CASE("a vLLM run is an open loop only at a fixed rate that no cap holds back") {
  // On average 2 × 2 = 4 requests are in flight, and 4 + 3 × 2 = 10 now and then.
  for (const auto& [patch, reason] : TextPairs{{R"({"request_rate": "inf"})", kSentAtOnce},
                                               {R"({"request_rate": "inf", "max_concurrency": 4})", kFixedConcurrency},
                                               {R"({"ramp_up_strategy": "linear"})", kRampedRate},
                                               {R"({"request_rate": "trace"})", kTimedByTrace},
                                               {R"({"dataset_name": "mooncake"})", kTimedByTrace},
                                               {R"({"dataset_name": "azure_trace"})", kTimedByTrace},
                                               {R"({"max_concurrency": 10})", kClientCap},
                                               {R"({"max_concurrency": 11})", ""},
                                               {R"({"max_concurrency": 8, "max_concurrent_requests": 7})", ""},
                                               {R"({"max_concurrency": 8, "max_concurrent_requests": 8})", kClientCap},
                                               {R"({"max_concurrency": 99, "mean_e2el_ms": null})", kClientCap},
                                               {R"({"max_concurrency": 100, "mean_e2el_ms": null})", ""}}) {
    INFO(patch);
    CHECK(read_patched_result(kVllmResult, patch).closed_because == reason);
  }
}

TEST_CASE("vLLM's arrays give each request, with every failure") {
  const Run run = read_patched_result(kVllmResult, R"({"num_prompts": 6, "completed": 5, "output_lens": [5, 1, 0, 4, 3],
      "ttfts": [1, 2, 0, 1, 1], "itls": [[0.5, 1.5], [], [], [1], []], "errors": ["", "", "", "reset", ""]})");
  REQUIRE(run.requests.size() == 5);
  CHECK((run.completed == 3.0 && run.failed == 2.0 && run.requests[2].failed && run.requests[3].failed));
  CHECK((run.requests[0].seconds[kTpot] == 0.5 && run.requests[0].seconds[kE2e] == 3.0));
  CHECK((run.requests[1].seconds[kTpot] == 0.0 && !run.requests[4].seconds[kTpot]));

  const Run unlisted = read_patched_result(kVllmResult, R"({"output_lens": [1], "ttfts": [1], "itls": [[]]})");
  CHECK((unlisted.requests.size() == 11 && unlisted.requests.back().failed));
  CHECK(has(
      benchmark_error([] { read_patched_result(kVllmResult, R"({"output_lens": [1], "ttfts": [], "itls": [[]]})"); }),
      "differ in length"));
}

TEST_CASE("lengths count as fixed when they vary by less than a tenth") {
  for (const auto& [patch, is_fixed] : std::vector<std::pair<std::string, bool>>{
           {R"({"input_lens": [91, 109, 0]})", true},
           {R"({"input_lens": [89, 111]})", false},
           {R"({"input_lens": [100]})", false},
           {R"({"dataset_name": "random"})", true},
           {R"({"dataset_name": "random", "random_range_ratio": 0.1})", true},
           {R"({"dataset_name": "random", "random_range_ratio": 0.11})", false},
           {R"({"dataset_name": "random-ids", "num_prompts": null, "random_range_ratio": 0.71})", true},
           {R"({"dataset_name": "random-ids", "num_prompts": null, "random_range_ratio": 0.69})", false}}) {
    INFO(patch);
    CHECK(read_patched_result(kVllmResult, patch).fixed_prompts == is_fixed);
  }
  for (const auto& [statistics, is_fixed] : std::vector<std::pair<std::string, bool>>{
           {R"({"mean": 100, "std_dev": 9.9, "min": 0, "max": 900})", true},
           {R"({"avg": 100, "std": 10})", false},
           {R"({"mean": 100, "min": 70, "max": 129})", true},
           {R"({"mean": 100, "min": 70, "max": 130})", false},
           {R"({"mean": 100, "min": 90, "max": 110, "p25": 95, "p75": 105})", false},
           {R"({"mean": 100})", false}}) {
    INFO(statistics);
    CHECK(is_fixed_length(Json::parse(statistics)) == is_fixed);
  }
}

TEST_CASE("labels hold settings, and neither results nor secrets") {
  Run run;
  add_labels(Json::parse(R"({"tp": 2.0, "total_gpus": 8, "url": "http://me:pw@host.invalid/v1?key=1", "note": "a@b?",
      "API_KEY": "x", "my_secret": "x", "hf_token": "x", "password": "x", "auth": "x", "list": [1],
      "total_tokens": 1, "mean_ttft_ms": 1, "request_throughput": 1})"),
             run);
  CHECK(run.labels == std::map<std::string, std::string>{
                          {"tp", "2"}, {"total_gpus", "8"}, {"url", "http://host.invalid/v1"}, {"note", "a@b?"}});
}

TEST_CASE("a statistic's name gives its percentile") {
  for (const auto& [name, percentile] : std::vector<std::pair<std::string, Maybe>>{{"min", 0},
                                                                                   {"p001", 0.1},
                                                                                   {"median", 50},
                                                                                   {"p5", 5},
                                                                                   {"p99.5", 99.5},
                                                                                   {"p999", 99.9},
                                                                                   {"p100", 100},
                                                                                   {"max", 100},
                                                                                   {"p101", {}},
                                                                                   {"p", {}},
                                                                                   {"pdf", {}},
                                                                                   {"x99", {}}}) {
    INFO(name);
    CHECK((parse_percentile_name(name) == percentile));
  }
}

TEST_CASE("a GuideLLM report gives the same run with and without its prompts") {
  const std::string report = R"({"benchmarks": [)" + kGuidellmBenchmark + "]}";
  const std::string slim = slim_guidellm_report(report);
  CHECK((!has(slim, "PROMPT") && !has(slim, "[[1, 2]]") && has(slim, "targeted_start_time")));
  for (const std::string& text : {report, slim}) {
    const Run run = read_patched_result(text);
    REQUIRE(run.requests.size() == 3);
    CHECK((run.offered_rps == 2.0 && run.labels.at("model") == "m" && run.fixed_prompts && !run.fell_behind));
    CHECK((run.requests[0].seconds == std::array<Maybe, 3>{0.1, 0.02, 2.0}));
    CHECK((run.requests[1].seconds[kTpot] == 0.0 && run.requests[2].failed));
  }
  const std::string late = replace_all(report, R"("request_start": 11)", R"("request_start": 11.1)");
  CHECK(read_patched_result(slim_guidellm_report(late)).fell_behind);
}

TEST_CASE("cutting down a GuideLLM report leaves what is not strict JSON to the JSON reader") {
  const std::string report = R"({"benchmarks": [)" + kGuidellmBenchmark + "]}\n";
  for (size_t size = 1; size < report.size() - 1; size += 7) {
    const std::string cut_off = slim_guidellm_report(report.substr(0, size));
    CHECK(!benchmark_error([&] { parse_json(cut_off, "r.json"); }).empty());
  }
  const Folder folder;
  const std::string path = folder.write("r.json", report + replace_all(report, "PROMPT", "\xff") + report);
  CHECK(read_sweep({InputFile::at(path)}, path).runs.size() == 3);
  CHECK(read_sweep({InputFile::at(folder.write("s.json", report + report))}, path).runs.size() == 2);
}

TEST_CASE("GuideLLM's strategy says whether a run is an open loop") {
  for (const auto& [strategy, reason] : TextPairs{{R"({"type_": "constant"})", ""},
                                                  {R"({"type_": "throughput"})", kSentAtOnce},
                                                  {R"({"type_": "trace"})", kTimedByTrace},
                                                  {R"({"type_": "synchronous"})", kFixedConcurrency},
                                                  {R"({"rampup_duration": 5})", ""},
                                                  {R"({"rampup_duration": 6})", kRampedRate},
                                                  {R"({"max_concurrency": 2})", kClientCap}}) {
    INFO(strategy);
    CHECK(read_patched_guidellm(R"({"warmup_duration": 5, "config": {"strategy": )" + strategy + "}}").closed_because ==
          reason);
  }
  CHECK(read_patched_guidellm(R"({"config": {"strategy": {"type_": "concurrent", "streams": 8}}})").concurrency == 8.0);
  CHECK(read_patched_guidellm(R"({"config": {"strategy": {"type_": "synchronous"}}})").concurrency == 1.0);
}

TEST_CASE("GuideLLM's requests count only if they are all there, and were measured") {
  const Run sample = read_patched_guidellm(R"({"metrics": {"request_totals": {"successful": 3}}})");
  CHECK((sample.requests.empty() && sample.caveats.size() == 1));

  const auto measured_between = [](double from, double until, int made) {
    return read_patched_guidellm(
               fmt::format(
                   R"({{"metrics": {{"request_totals": {{"successful": 1, "errored": 0}}}}, "scheduler_metrics":
            {{"measure_start_time": {}, "measure_end_time": {}, "requests_made": {{"successful": {}}}}}}})",
                   from, until, made))
        .requests;
  };
  // The first request lasts from 11 to 13, and the second starts at 20.
  CHECK(measured_between(13, 20, 2).size() == 2);
  CHECK(measured_between(13.1, 20, 2).size() == 1);
  CHECK(measured_between(13, 19.9, 2).size() == 1);
  CHECK(measured_between(13, 20, 3).empty());

  // With 4 in flight on average, 4 + 3 × 2 + 1 cancelled requests are normal.
  CHECK(read_patched_guidellm(R"({"metrics": {"request_totals": {"incomplete": 11}}})").failed == 1.0);
  CHECK(read_patched_guidellm(R"({"metrics": {"request_totals": {"incomplete": 13}}})").failed == 3.0);
  CHECK(read_patched_guidellm(R"({"requests": null, "run_stats": {"request_start_time_targeted_delay_avg": 1.1}})")
            .fell_behind);
}

TEST_CASE("inference-perf's TPOT is scaled up only if it is over a quarter too low") {
  const std::string stage = R"({"load_summary": {"requested_rate": 2, "achieved_rate": 1.9}, "failures": {"count": 1},
      "successes": {"count": 9, "prompt_tokens": {"mean": 7}, "output_len": {"mean": 5}, "latency": {
      "request_latency": {"mean": 6}, "time_to_first_token": {"mean": 1}, "time_per_output_token": {"mean": 1, "p99": 2},
      "inter_token_latency": {"mean": 1}}}})";
  const Run run = read_patched_result(stage);
  CHECK((run.sent_rps == 1.9 && run.sent() == 10.0 && run.mean_prompt_tokens == 7.0 && run.latency[kTpot].mean == 1.0));
  const Run scaled = read_patched_result(stage, R"({"successes": {"latency": {"request_latency": {"mean": 6.2}}}})");
  CHECK((is_close_to(scaled.latency[kTpot].percentiles.at(99), 2.6) && !scaled.latency[kItl].mean));
  CHECK(read_patched_result(stage, R"({"load_summary": {"concurrency": 3}})").concurrency == 3.0);
  CHECK(!read_patched_result(stage, R"({"load_summary": {"schedule_delay": {"p90": 1, "mean": 2}}})").fell_behind);
  CHECK(read_patched_result(stage, R"({"load_summary": {"schedule_delay": {"mean": 1.1}}})").fell_behind);
}

TEST_CASE("an AIPerf export gives its load, and its requests from the file beside it") {
  const std::string summary = R"({"input_config": {"loadgen": {"request_rate": 2}, "endpoint": {"model_names": ["m"]}},
      "request_count": {"avg": 2}, "error_request_count": {"avg": 1}, "request_latency": {"unit": "ns", "avg": 2e9}})";
  const Run run = read_patched_result(summary);
  CHECK((run.tool == "AIPerf" && run.labels.at("model") == "m" && run.failed == 1.0 && run.caveats.empty()));
  CHECK(is_close_to(run.latency[kE2e].mean, 2));
  for (const auto& [config, reason] :
       TextPairs{{R"({"loadgen": {"request_rate": null}})", kNoFixedRate},
                 {R"({"loadgen": {"request_rate": null, "concurrency": 2}})", kFixedConcurrency},
                 {R"({"loadgen": {"concurrency": 2}})", kClientCap},
                 {R"({"loadgen": {"request_rate_ramp_duration": 1}})", kRampedRate},
                 {R"({"input": {"fixed_schedule": true}})", kTimedByTrace},
                 {R"({"loadgen": null, "phases": [{"name": "warmup"}, {"type": "gamma", "rate": 1}]})", ""},
                 {R"({"loadgen": null, "phases": [{"type": "gamma", "rate": 1}, {"type": "gamma", "rate": 2}]})",
                  kNoFixedRate}}) {
    INFO(config);
    CHECK(read_patched_result(summary, R"({"input_config": )" + config + "}").closed_because == reason);
  }
  CHECK(read_patched_result(summary, R"({"input_config": {"loadgen": {"arrival_pattern": "constant"}}})")
            .caveats.size() == 1);
  CHECK(has(benchmark_error([&] { read_patched_result(summary, R"({"request_latency": {"unit": "min"}})"); }), "unit"));

  const Folder folder;
  folder.write("p.jsonl", R"({"metadata": {"benchmark_phase": "warmup"}}
      {"metrics": {"time_to_first_token": {"value": 500, "unit": "ms"}, "output_sequence_length": {"value": 1}}}
      {"error": {"code": 500}} {"metadata": {"was_cancelled": true}})");
  const auto requests = read_patched_result(summary, "{}", folder.path("p_aiperf.json")).requests;
  REQUIRE(requests.size() == 3);
  CHECK((requests[0].seconds[kTtft] == 0.5 && requests[0].seconds[kTpot] == 0.0));
  CHECK((!requests[0].failed && requests[1].failed && requests[2].failed));
  CHECK(
      read_patched_result(summary, R"({"error_request_count": null})", folder.path("p_aiperf.json")).requests.empty());
}

TEST_CASE("LLMPerf and InferenceMAX give closed loops") {
  const Run llmperf = read_patched_result(R"({"model": "m", "num_concurrent_requests": 5, "results_number_errors": 1,
      "results_num_completed_requests_per_min": 90, "results_ttft_s_quantiles_p99": 0.7, "results_ttft_s_mean": 0.4,
      "mean_output_tokens": 150, "results_number_output_tokens_mean": 120})");
  CHECK((llmperf.concurrency == 5.0 && llmperf.achieved_rps == 1.5 && llmperf.mean_output_tokens == 120.0));
  CHECK((llmperf.latency[kTtft].mean == 0.4 && llmperf.latency[kTtft].percentiles.at(99) == 0.7));
  CHECK((llmperf.labels.contains("model") && !llmperf.labels.contains("results_number_errors")));

  const Run listed_run = read_patched_result(
      R"({"8": {"conc": 8, "tput_per_gpu": 1, "mean_e2el": 4, "p99_tpot": 0.03, "isl": 10, "osl": 20}})");
  CHECK((listed_run.achieved_rps == 2.0 && listed_run.latency[kTpot].percentiles.at(99) == 0.03));
  CHECK((listed_run.mean_prompt_tokens == 10.0 && listed_run.mean_output_tokens == 20.0 && !listed_run.is_open_loop()));
}

TEST_CASE("a JSON result is recognised whatever its spacing and the order of its keys") {
  for (const auto& [head, is_result] : std::vector<std::pair<std::string, bool>>{
           {R"({"duration" : 1, "completed" : 9, "request_rate" : Infinity, "generated_texts": ["cut o)", true},
           {R"([ {"tput_per_gpu": NaN, "conc": 4)", true},
           {R"({"8": {"results_num_completed_requests_per_min": 1}})", true},
           {R"({"benchmarks": [{"metrics": {"a)", true},
           {R"({"benchmarks": [{"type_": "generative_benchmark", "args)", true},
           {R"({"request_throughput": {"unit": "requests/sec"}, "telemetry_data": {)", true},
           {R"({"load_summary": {"count": 1}})", true},
           {R"({"note": 1} {"tput_per_gpu": 2, "conc": 4)", true},
           {R"({"benchmarks": [{"name": "BM_sort"}]})", false},
           {R"({"time": 1, "request_rate": 2, "completed": true})", false},
           {R"({"time": 1, "stats": {"request_throughput": 2}})", false},
           {R"({"prompt": "{\"conc\": 1, \"tput_per_gpu\": 2}"})", false}}) {
    INFO(head);
    CHECK(is_benchmark_head(head) == is_result);
  }
}

}  // namespace capplan::test
