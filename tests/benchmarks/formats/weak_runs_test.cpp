// The signs by which a load generator's results say that a run proves less than its latencies suggest.
#include "support.h"

namespace capplan::test {
namespace {

/// Returns a result of `vllm bench serve` that meets the SLO of `judge_results`, with more members or other values.
Json make_serve_result(double rps, const Json& more = Json::object()) {
  Json result = {{"request_rate", rps},
                 {"num_prompts", 1000},
                 {"completed", 1000},
                 {"duration", 1000 / rps},
                 {"total_input_tokens", 1'000'000},
                 {"total_output_tokens", 200'000},
                 {"mean_ttft_ms", 100},
                 {"p99_ttft_ms", 300},
                 {"mean_tpot_ms", 20},
                 {"p99_tpot_ms", 24}};
  result.update(more);
  return result;
}

Ran judge_results(const std::string& results) {
  return capplan_json({"capacity", "-", "--ttft", "1s", "--tpot", "60ms"}, results);
}

Json make_aiperf_result(const Json& phase, const Json& more = Json::object()) {
  Json result = {{"request_latency", {{"unit", "ms"}, {"avg", 4000}}},
                 {"request_count", {{"avg", 1000}}},
                 {"input_sequence_length", {{"avg", 1000}}},
                 {"time_to_first_token", {{"unit", "ms"}, {"avg", 200}, {"p99", 400}}},
                 {"inter_token_latency", {{"unit", "ms"}, {"avg", 20}, {"p99", 40}}},
                 {"input_config", {{"phases", Json::array({phase})}}}};
  result.update(more);
  return result;
}

}  // namespace

TEST_CASE("a run with a wait in the client, empty answers or cut answers gives no capacity") {
  for (const auto& [more, capacity] :
       std::vector<std::pair<Json, double>>{{{{"max_concurrency", 64}, {"p99_client_queue_time_ms", 2600}}, 4},
                                            {{{"max_concurrency", 64}, {"queue_times", {0, 0, 3}}}, 4},
                                            {{{"max_concurrency", 64}, {"burstiness", 0.1}}, 4},
                                            {{{"max_concurrency", 40}, {"p99_client_queue_time_ms", 0.2}}, 8},
                                            {{{"median_ttft_ms", 0}}, 4},
                                            {{{"total_output_tokens_retokenized", 100'000}}, 4},
                                            {{{"total_output_tokens_retokenized", 190'000}}, 8}}) {
    INFO(more.dump());
    CHECK(judge_results(make_serve_result(4).dump() + "\n" + make_serve_result(8, more).dump())["capacity_rps"] ==
          capacity);
  }

  // Answers that are short at every rate are what was measured. Their TPOT is 24 ms × 199 / 99, or × 199 / 49.
  const Ran half = judge_results(make_serve_result(4, {{"total_output_tokens_retokenized", 100'000}}).dump());
  CHECK((half["capacity_rps"] == 4 && half["mean_output_tokens"] == 100));
  CHECK(judge_results(make_serve_result(4, {{"total_output_tokens_retokenized", 50'000}}).dump())["capacity_rps"]
            .is_null());

  // Four requests are in their prefill on average.
  for (const int cap : {4, 40}) {
    const Json result = make_aiperf_result({{"type", "poisson"}, {"rate", 20}, {"prefill_concurrency", cap}});
    CHECK(judge_results(result.dump())["capacity_rps"].is_null() == (cap == 4));
  }
}

TEST_CASE("a benchmark that was mostly cached does not size cold traffic") {
  const auto inference_perf = [](double cached) {
    return Json::parse(fmt::format(R"({{"load_summary": {{"requested_rate": 4}}, "successes": {{"count": 1000,
        "latency": {{"time_to_first_token": {{"p99": 0.3}}}}, "prompt_tokens": {{"mean": 1000, "total": 1e6, "cached": {}}}}}}})",
                                   cached));
  };
  const Json guidellm = Json::parse(R"({"benchmarks": [{"config": {"strategy": {"type_": "poisson", "rate": 4}},
      "requests": {"successful": [{"cached_tokens": 1000}, {"input_metrics": {"cached_tokens": 800}}]},
      "metrics": {"request_totals": {"successful": 1000, "errored": 0}, "prompt_token_count": {"successful": {"mean": 1000}},
                  "time_to_first_token_ms": {"successful": {"percentiles": {"p99": 300}}}}}]})");
  for (const auto& [result, hit] : std::vector<std::pair<Json, Json>>{
           {inference_perf(900'000), 0.9},
           {guidellm, 0.9},
           {make_aiperf_result({{"type", "poisson"}, {"rate", 4}},
                               {{"overall_usage_prompt_cache_read_pct", {{"avg", 90}}}}),
            0.9},
           {make_serve_result(4, {{"cache_report", {{"total_prompt_tokens", 10}, {"total_cached_tokens", 9}}}}), 0.9},
           {inference_perf(0), Json()}}) {
    const Folder folder;
    const Ran ran =
        plan("slo.ttft: 1s\ntraffic: {peak_rps: 40, mean_prompt_tokens: 1000, prefix_cache_hit: 0%}\ncapacity.from: " +
             folder.write("result.json", result.dump()));
    INFO(result.dump() << ran.err);
    CHECK(ran.found("mix-mismatch") == !hit.is_null());
    CHECK(ran["totals/replicas"] == (hit.is_null() ? 10 : 100));
  }
}

TEST_CASE("a summary table beside the results is left out, and embeddings are judged by their E2E") {
  const Folder folder;
  folder.write("summary.csv", "Concurrency,request_throughput,p99_ttft_ms\n,3.9,300\n");
  folder.write("run.json",
               R"({"backend": "openai-embeddings", "request_rate": 4, "num_prompts": 1000, "completed": 1000,
                               "duration": 250, "total_input_tokens": 9000, "mean_e2el_ms": 20, "p99_e2el_ms": 80})");
  const Ran ran = capplan_json({"capacity", folder.path(), "--ttft", "100ms", "--tpot", "10ms"});
  CHECK((ran["capacity_rps"] == 4 && ran["mean_output_tokens"] == 0 && ran.says("left out summary.csv, because")));
  CHECK(capplan_json({"capacity", folder.path(), "--ttft", "50ms"})["capacity_rps"].is_null());
}

}  // namespace capplan::test
