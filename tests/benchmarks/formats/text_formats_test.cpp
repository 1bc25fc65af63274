// The readers of console text and of tables of runs.
#include "benchmarks/benchmark_support.h"
#include "benchmarks/formats/table_row.h"

namespace capplan::test {
namespace {

using namespace benchmark;
using ColumnRole = TableColumn::Role;

Runs read_test_table(const std::string& text, const LabelFilter& columns = {}) {
  return read_csv_table(text, {.path = "t.csv"}, columns);
}

/// Reads a row that has these columns beside a rate and a latency.
Run read_row_with(const std::string& names, const std::string& cells) {
  return read_test_table(fmt::format("offered_rps,p99_ttft_ms,{}\n2,300,{}\n", names, cells)).at(0);
}

}  // namespace

TEST_CASE("each printed block is a run, with the settings that come before it") {
  const Runs runs = read_console_text(
      "Traffic request rate: 9\nTraffic request rate: 2.0\n===== Serving Benchmark Result =====\n"
      "[12:00:01] Successful requests: 100\nBenchmark duration (s): 80\nTotal input tokens: 5000\n"
      "Total generated tokens: 700\nMean TTFT (ms): 250\nP99 TPOT (ms): 40\n==========\nFailed requests: 3\n"
      "= Serving Benchmark Result =\\nBackend: sglang\\nTraffic request rate: 10000\\nRequest throughput (req/s): 4\\n"
      "= Serving Benchmark Result =\nMax request concurrency: 8\n= Serving Benchmark Result =\n");
  REQUIRE(runs.size() == 4);
  CHECK((runs[0].tool == "vLLM" && runs[0].offered_rps == 2.0 && runs[0].achieved_rps == 1.25 && !runs[0].failed));
  CHECK((runs[0].mean_prompt_tokens == 50.0 && runs[0].mean_output_tokens == 7.0 && runs[0].is_printed));
  CHECK((runs[0].latency[kTtft].mean == 0.25 && runs[0].latency[kTpot].percentiles.at(99) == 0.04));
  CHECK((runs[1].tool == "SGLang" && runs[1].closed_because == kSentAtOnce && runs[1].achieved_rps == 4.0));
  CHECK((runs[0].caveats.size() == 2 && runs[1].caveats.size() == 1 && runs[1].failed == 3.0));
  CHECK((runs[2].concurrency == 8.0 && !runs[3].is_open_loop()));
  CHECK(read_console_text("Successful requests: 100").empty());
}

TEST_CASE("an MLPerf summary is an open loop only in the Server scenario") {
  const std::string summary =
      "MLPerf Results Summary\nScenario : Server\nResult is : VALID\nCompleted samples per second : 4\n"
      "Completed tokens per second: 100\nScheduled samples per second : 4.5\nMean latency (ns) : 3000000000\n"
      "99.90 percentile first token latency (ns) : 500000000\ntarget_qps : 5\n";
  const Run run = read_console_text(summary).at(0);
  CHECK((run.is_open_loop() && run.offered_rps == 5.0 && run.sent_rps == 4.5 && run.mean_output_tokens == 25.0));
  CHECK((run.latency[kE2e].mean == 3.0 && run.latency[kTtft].percentiles.at(99.9) == 0.5 && run.caveats.size() == 1));
  const Run offline =
      read_console_text(replace_all(replace_all(summary, "Server", "Offline"), "VALID", "INVALID")).at(0);
  CHECK((!offline.is_open_loop() && offline.caveats.size() == 2));
}

TEST_CASE("a column of runs gets its role from the words of its name") {
  using enum TableColumn::Role;
  for (const auto& [names, role] : std::vector<std::pair<std::string, ColumnRole>>{
           {"offered_rps,Request rate,QPS,target req/s", kOffered},
           {"achieved_rps,request_throughput", kAchieved},
           {"completed,Successful requests,ok", kCompleted},
           {"errors,timeouts", kFailed},
           {"error_rate,Failed %", kErrorRate},
           {"success_ratio", kSuccessRate},
           {"num_prompts,total", kSent},
           {"Duration (s)", kDuration},
           {"VUs,max_concurrency", kConcurrency},
           {"prompt_tokens,ISL", kPrompt},
           {"output_len", kOutput},
           {"total_input_tokens", kAllPrompts},
           {"Total generated tokens", kAllOutputs},
           {"output_tokens_per_s,cache_hit_rate,ttft_ms,p99_ttft_slo_ms", kIgnored},
           {"model,mean queue latency,kv_tokens", kLabel}}) {
    for (const std::string& name : split(names, ',')) {
      INFO(name);
      CHECK(classify_columns({name}, {})[0].role == role);
    }
  }
}

TEST_CASE("a latency column names its metric, statistic and unit in any order") {
  for (const auto& [name, metric, percentile, unit] :
       std::vector<std::tuple<std::string, Metric, Maybe, double>>{{"TTFT p99.9 (ms)", kTtft, 99.9, 1e-3},
                                                                   {"avg time to first token sec", kTtft, {}, 1},
                                                                   {"median_tpot_p95", kTpot, 95, 0},
                                                                   {"itl_p95_median_s", kItl, 95, 1},
                                                                   {"Max latency (msec)", kE2e, 100, 1e-3}}) {
    INFO(name);
    const TableColumn column = classify_columns({name}, {})[0];
    CHECK((column.role == ColumnRole::kLatency && column.metric == metric && column.percentile == percentile &&
           column.unit_seconds == unit));
  }
}

TEST_CASE("a plain rps is the achieved rate only beside another load") {
  using enum TableColumn::Role;
  for (const auto& [others, role] : std::vector<std::pair<std::string, ColumnRole>>{{"offered_rps", kAchieved},
                                                                                    {"users", kAchieved},
                                                                                    {"max_concurrency", kOffered},
                                                                                    {"users,actual_rps", kOffered}}) {
    INFO(others);
    CHECK(classify_columns(split("rps," + others, ','), {})[0].role == role);
  }
}

TEST_CASE("a role that the user gives goes to that column alone") {
  const TableColumns columns = classify_columns({"Slow", "p99_ttft_s", "p50_ttft_s"}, {{"p99_ttft_ms", {"slow"}}});
  CHECK((columns[0].role == ColumnRole::kLatency && columns[0].unit_seconds == 1e-3 && columns[0].name == "Slow"));
  CHECK((columns[1].role == ColumnRole::kIgnored && columns[2].role == ColumnRole::kLatency));
  CHECK(has(benchmark_error([] { classify_columns({"a"}, {{"colour", {"a"}}}); }), "colour"));
  CHECK(has(benchmark_error([] { read_test_table("rate,p99_ttft_s\n1,1\n", {{"failed", {"lost"}}}); }), "lost"));
}

TEST_CASE("a row's completed and failed requests follow from whichever counts it has") {
  for (const auto& [names, cells, completed, failed] :
       std::vector<std::tuple<std::string, std::string, double, double>>{{"sent,failed", "100,4", 96, 4},
                                                                         {"sent,completed,failed", "100,90,4", 90, 10},
                                                                         {"sent,error_rate", "100,0.2", 80, 20},
                                                                         {"sent,error_rate", "100,20", 80, 20},
                                                                         {"sent,error_rate", "100,0.5%", 99.5, 0.5},
                                                                         {"sent,error_pct", "100,1", 99, 1},
                                                                         {"sent,error_rate", "100,1", 0, 100},
                                                                         {"completed,success_rate", "90,0.9", 90, 10},
                                                                         {"ok,errors,failed,timeouts", "9,3,2,4", 9, 7},
                                                                         {"completed,ok,failed", "9,8,0", 9, 0}}) {
    INFO(names << " = " << cells);
    const Run run = read_row_with(names, cells);
    CHECK((is_close_to(run.completed, completed) && is_close_to(run.failed, failed) && run.caveats.empty()));
  }
  const Run run = read_row_with("completed,duration,total_input_tokens,output_tokens,Model", "100,40,5000,7,m");
  CHECK((run.achieved_rps == 2.5 && run.mean_prompt_tokens == 50.0 && run.mean_output_tokens == 7.0));
  CHECK((run.labels.at("model") == "m" && run.caveats.size() == 1));
}

TEST_CASE("a table's header is found below a title, over two lines, and again further down") {
  for (const std::string table :
       {"Results\n\nrate,p99_ttft_ms\n# note\n2,300\n", "rate|p99_ttft\n---|---\n2|0.3s\n",
        "rate,TTFT ms,\n,p50,p99\n2,100,300\n", "rate,p50_ttft_s\n1,1\np99_ttft_s,rate\n0.3,2\n",
        "rate,p99_ttft_ms,,\n2,300\n", "rate;p99_ttft_s\n2;0,300\n", "rate\tp99_ttft_s\n2.000\t0.3\n"}) {
    INFO(table);
    const Runs runs = read_test_table(table);
    CHECK((!runs.empty() && runs.back().offered_rps == 2.0 &&
           is_close_to(runs.back().latency[kTtft].percentiles.at(99), 0.3)));
  }
  CHECK(read_test_table(std::string(49, '\n') + "rate,p99_ttft_ms\n2,300\n").size() == 1);
  CHECK(read_test_table(std::string(50, '\n') + "rate,p99_ttft_ms\n2,300\n").empty());
  CHECK(read_test_table("rate;p99_ttft_ms\n2,5;1.500\n").at(0).latency[kTtft].percentiles.at(99) == 1.5);
}

TEST_CASE("a row of runs that cannot be read is refused at its line") {
  for (const auto& [table, message] :
       std::vector<std::pair<std::string, std::string>>{{"rate,p99_ttft_ms\n1,2\n3\n", "t.csv:3"},
                                                        {"rate,p99_ttft_ms\n1,2,3\n", "3 fields"},
                                                        {"rate,p99_ttft_ms\n1ms,2\n", "expected a number"},
                                                        {"rate,p99_ttft_ms\n1,2%\n", "expected a number"},
                                                        {"rate,p99_ttft_ms\n,2\n", "no request rate"},
                                                        {"rate,mean_ttft\n1,2\n", "mean_ttft_ms=mean_ttft"},
                                                        {"rate,p99_ttft_ms,failed\n1,2,3\n", "named completed"},
                                                        {"rate;p99_ttft_ms\n1;1.500\n", "the point"},
                                                        {"rate\tp99_ttft_ms\n1\t1,500\n", "the comma"}}) {
    INFO(table);
    CHECK(has(benchmark_error([text = table] { read_test_table(text); }), message));
  }
}

TEST_CASE("only a number that cannot have a thousands mark shows the decimal mark") {
  for (const auto& [cell, mark] : std::vector<std::pair<std::string, std::string>>{{"1,5", ","},
                                                                                   {"0,500", ","},
                                                                                   {"1234.500", "."},
                                                                                   {"123.500", ""},
                                                                                   {"1.2.3", ""},
                                                                                   {"v1.5", ""},
                                                                                   {"1.5s", ""}}) {
    INFO(cell);
    NumberNotation notation;
    notation.learn(cell);
    CHECK((notation.has_decimal_commas == (mark == ",") && notation.has_decimal_points == (mark == ".")));
  }
}

TEST_CASE("GuideLLM's CSV gives its load in a name and its percentiles in a list") {
  const Runs runs = read_test_table(
      "Name,Successful Requests per second mean,\"Successful Time to first token ms [min, 99, max]\","
      "Successful Request latency mean\n"
      "poisson@2.5,2,\"[10, 300, 400]\",3\nconcurrent@8,2,[1],3\nsynchronous,2,,3\nthroughput,2,,3\n");
  REQUIRE(runs.size() == 4);
  CHECK((runs[0].offered_rps == 2.5 && runs[0].latency[kTtft].percentiles.at(99) == 0.3 &&
         runs[0].mean_seconds() == 3.0));
  CHECK((runs[1].concurrency == 8.0 && runs[1].latency[kTtft].percentiles.empty()));
  CHECK((runs[2].concurrency == 1.0 && runs[3].closed_because == kSentAtOnce));
}

TEST_CASE("a table with a time is taken for runs only with a column that a dashboard lacks") {
  CHECK(is_run_table_head("rps,p99_ttft_ms\n"));
  CHECK(!is_run_table_head("time,rps,p99_ttft_ms\n"));
  CHECK(is_run_table_head("time,target_rps,p99_ttft_ms\n"));
  CHECK(is_run_table_head("time,rps,completed,p99_ttft_ms\n"));
  CHECK(!is_run_table_head("rps,prompt_tokens\n"));
}

}  // namespace capplan::test
