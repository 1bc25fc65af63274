// Whole logs of each format, through `capplan profile`.
#include "support.h"

namespace capplan::test {
namespace {

Ran profile_log_text(const std::string& log, Strings flags = {}) {
  flags.insert(flags.begin(), {"profile", "-"});
  return capplan_json(flags, log);
}

}  // namespace

TEST_CASE("each log format gives the same two requests") {
  const auto two = [](const std::string& line, const char* first, const char* second) {
    return replace_all(replace_all(line, "@T", first), "@P", "1000") + "\n" +
           replace_all(replace_all(line, "@T", second), "@P", "3000") + "\n";
  };
  const auto iso = [&](const std::string& line) {
    return two(line, "2026-10-01T00:00:00Z", "2026-10-01T02:00:10+02:00");
  };
  const auto epoch = [&](const std::string& line) { return two(line, "1790812800", "1790812810"); };
  const std::string header = "time,prompt_tokens,output_tokens\n";
  for (
      const std::string& log : Strings{
          epoch(R"({"created": @T, "usage": {"prompt_tokens": @P, "completion_tokens": 50}})"),
          iso(R"({"start_time": "@T", "gen_ai.usage.input_tokens": "@P", "gen_ai.usage.output_tokens": 50, "response_code": 200})"),
          epoch(
              R"({"startTimeUnixNano": "@T000000000", "attributes": {"gen_ai.usage.prompt_tokens": @P, "gen_ai.usage.completion_tokens": 50}})"),
          epoch(
              R"({"startTime": @T.25, "prompt_tokens": @P, "completion_tokens": 50, "cache_hit": null, "response_time": 3})"),
          "[" + epoch("{\"ts\": @T000,\n \"input_tokens\": @P, \"output_tokens\": 50},") + "]",
          "{\"total\": 2, \"data\": [" + iso(R"({"startTime": "@T", "prompt_tokens": @P, "completion_tokens": 50},)") +
              "]}",
          two(R"({"timestamp": @T, "input_length": @P, "output_length": 50, "hash_ids": []})", "0", "10000"),
          two(R"({"chat_id": 1, "timestamp": @T, "input_length": @P, "output_length": 50, "hash_ids": []})", "0",
              "10.0"),
          "TIMESTAMP,ContextTokens,GeneratedTokens\r\n" + two("2023-11-16 18:15:@T.6805900,@P,50\r", "40", "50"),
          "arrived_at,num_prefill_tokens,num_decode_tokens\n" + two("@T,@P,50", "0.0", "10.0"),
          "Timestamp,Model,Request tokens,Response tokens\n" + two("@T,GPT-4,@P,50", "5", "15"),
          "\xEF\xBB\xBFsep=;\nOctober;;\n\nTime;Prompt Tokens;Output Tokens\n01.10.2026 "
          "00:00:00;1.000,0;50\n;;\n01.10.2026 00:00:10;3 000;50,0\nTotal;4000;100\n",
          "date\ttime\tnote\tinput_tokens\toutput_tokens\n" +
              two("13/10/2026\t@T\t\"a \"\"b\"\"\nc\"\t@P\t50", "1:00:00 PM", "13:00:10"),
          header + two("\"Oct 1, 2026 @T\",\"@P\",50", "09:00:00", "09:00:10"),
          header + "1790812800,1000,50\n" + header + "1790812810,\"3,000\",50\n1790812"}) {
    INFO(log);
    const Ran ran = profile_log_text(log);
    CHECK(ran["requests"] == 2);
    CHECK(ran["span_seconds"] == 10);
    CHECK(ran["prompt_tokens/mean"] == 2000);
    CHECK(ran["output_tokens/mean"] == 50);
    CHECK(ran["prefix_cache_hit"].is_null());
  }
}

TEST_CASE("cached tokens are counted as each format means them") {
  for (
      const std::string log :
      {R"({"time": 1790812800, "usage": {"input_tokens": 100, "cache_read_input_tokens": 800, "cache_creation_input_tokens": 100}})",
       R"({"time": 1790812800, "usage": {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 800}}})",
       R"({"time": 1790812800, "gen_ai.usage.input_tokens": 1000, "gen_ai.usage.cache_read.input_tokens": 800})",
       R"({"time": 1790812800, "prompt_tokens": 1000, "metadata": {"usage_object": {"cache_read_input_tokens": 800}}})",
       R"({"time": 1790812800, "prompt_tokens": 1000, "metadata": "{\"usage_object\": {\"prompt_tokens_details\": {\"cached_tokens\": 800}}}"})",
       "startTime,prompt_tokens,metadata\n1790812800,1000,\"{\"\"usage_object\"\": {\"\"prompt_tokens_details\"\": "
       "{\"\"cached_tokens\"\": 800}}}\""}) {
    INFO(log);
    CHECK(profile_log_text(log)["prompt_tokens/mean"] == 1000);
    CHECK(profile_log_text(log)["prefix_cache_hit"] == 0.8);
  }
  // Blocks 0 and 1 are computed once: 1,024 of 2,560 tokens come from the cache.
  CHECK(profile_log_text("{\"timestamp\": 0, \"input_length\": 1024, \"hash_ids\": [0, 1]}\n{\"timestamp\": 9, "
                         "\"input_length\": 1536, \"hash_ids\": [0, 1, 2]}")["prefix_cache_hit"] == 0.4);
}

TEST_CASE("a failure is demand without lengths and a gateway's cached answer is no demand") {
  const Ran ran = profile_log_text(
      "time,status,cache_hit,prompt_tokens,output_tokens\n1790812800,success,False,100,40\n1790812801,failure,None,0,"
      "0\n"
      "1790812802,429,,,\n1790812803,success,True,999,999\n");
  CHECK(ran["requests"] == 3);
  CHECK(ran["failed"] == 2);
  CHECK(ran["prompt_tokens/mean"] == 100);
  CHECK(ran["output_tokens/mean"] == 40);
}

TEST_CASE("rollups, Prometheus replies and Grafana exports give their peaks and means") {
  const Ran counts = profile_log_text(
      "time,tenant,requests,prompt_tokens\n2026-10-01 00:00,a,600,60000\n2026-10-01 00:00,b,300,120000\n2026-10-01 "
      "00:05,a,300,60000\n2026-10-01 00:15,b,600,120000\n");
  CHECK(counts["peak_rps"] == 3);
  CHECK(counts["mean_rps"] == 2);
  CHECK(counts["prompt_tokens/mean"] == 200);
  CHECK(counts["slices/tenant/b/peak_rps"] == 2);
  CHECK(counts.found("log-gaps"));
  const std::string reply =
      R"({"status":"success","data":{"resultType":"matrix","result":[{"metric":{@},"values":[[1790812800,"300"],[1790813100,"900"],[1790813400,"300"],[1790813700,"NaN"]]}]}})";
  CHECK(profile_log_text(replace_all(reply, "@", ""), {"--column", "rps=value"})["peak_rps"] == 900);
  CHECK(profile_log_text(replace_all(reply, "@", R"("__name__":"requests_total")"))["requests"] ==
        900);  // 600, then 300 after a restart
  CHECK(profile_log_text(
            "\"Time\",\"a\",\"b\"\r\n2026-10-01 00:00:00,1.5K req/s,500 req/s\r\n2026-10-01 00:05:00,1 req/s,")
            ["peak_rps"] == 2000);
}

TEST_CASE("a series is read at its true rate however it is labelled") {
  for (const std::string log :
       {"date,hour,requests\n2026-10-01,9,18000\n2026-10-01,10,3600\n", "date,requests\n20261001,432000\n20261002,1\n",
        "time,calls,prompt_tokens\n2026-10-01 00:00,1500,9\n2026-10-01 00:05,1,9\n",
        "Time,sum(increase(requests_total[10m]))\n2026-10-01 00:00,3000\n2026-10-01 00:05,3000\n"}) {
    INFO(log);
    CHECK(profile_log_text(log)["peak_rps"] == 5);
  }
  CHECK(profile_log_text("time,api_reqs,prompt_tokens\n2026-10-01 00:00,1500,9\n2026-10-01 00:05,1,9\n")
            .says("requests=api_reqs"));
  CHECK(profile_log_text(
            "{\"time\": 1790812800, \"span_id\": \"a\", \"gen_ai.request.model\": \"m\"}\n{\"time\": 1790812800, "
            "\"span_id\": \"b\"}")["requests"] == 1);
  const Folder folder;
  const std::string reply =
      R"({"data":{"resultType":"matrix","result":[{"metric":{},"values":[[1790812800,"5"],[@,"5"]]}]}})";
  folder.write("a", replace_all(reply, "@", "1790813100"));
  folder.write("b", replace_all(replace_all(reply, "1790812800", "1790813100"), "@", "1790813400"));
  CHECK(capplan_json({"profile", folder.path(), "--column", "rps=value"})["peak_rps"] == 5);
}

TEST_CASE("a streamed answer is one request and a cached one is none") {
  const std::string chunk = R"({"object": "chat.completion.chunk", "created": 1790812800, "usage": @})"
                            "\n";
  CHECK(profile_log_text(replace_all(chunk + chunk, "@", "null") +
                         replace_all(chunk, "@", R"({"prompt_tokens": 9})"))["requests"] == 1);
  CHECK(profile_log_text("request_id,startTime\na,1790812800\na_cache_hit17,1790812801\n")["requests"] == 1);
}

TEST_CASE("a column is found inside its wrapper and months are no steps") {
  CHECK(profile_log_text(R"({"time": 1790812800, "attributes": {"app.region": "eu"}})",
                         {"--where", "app.region=eu"})["requests"] == 1);
  CHECK(profile_log_text("date,requests\n2026-01-01,9\n2026-02-01,9\n2026-03-01,9\n").says("steps of one day or less"));
}

TEST_CASE("the one column of dates is the time, whatever its name") {
  CHECK(profile_log_text("when\n2026-10-01\n2026-10-02\n")["span_seconds"] == 86400);
  CHECK(profile_log_text("when\nsoon\nlater\n").says("--column"));
}

TEST_CASE("what is ambiguous is refused with the flag that settles it") {
  for (const auto& [log, flag, value] : std::vector<std::tuple<std::string, std::string, std::string>>{
           {"time\n03/04/2026 10:00\n04/04/2026 10:00\n", "--date-order", "dmy"},
           {"time,prompt_tokens\n5,1\n86405,1\n", "--time-unit", "s"},
           {"time,value\n2026-10-01 00:00,5\n2026-10-01 12:00,5\n", "--column", "requests=value"},
           {"time,hits\n2026-10-01 00:00,5\n2026-10-01 12:00,5\n", "--column", "rps=hits"},
           {"time\n2026-10-01\nsecret prompt\n2026-10-02\n", "--max-bad-rows", "50%"}}) {
    INFO(log);
    CHECK(profile_log_text(log).code == kCouldNotBeDone);
    CHECK(profile_log_text(log).says(flag));
    CHECK_FALSE(profile_log_text(log).says("secret"));
    CHECK(profile_log_text(log, {flag, value})["span_seconds"] == 86400);
  }
  CHECK(profile_log_text("time\n04/12/2026 10:00\n04/13/2026 10:00\n")["span_seconds"] ==
        86400);  // a later row settles it
}

TEST_CASE("bad rows and strays and gaps are counted and left out") {
  std::string log = "time,prompt_tokens\n";
  for (int i = 0; i < 400; ++i) log += fmt::format("{},100\n", 1'790'812'800 + i + (i < 200 ? 0 : 7200));
  const Ran ran = profile_log_text(log + "1970-01-02,999999\n17908128OO,5\n");
  CHECK(ran["skipped"] == 2);
  CHECK(ran["bad_rows/0/line"] == 402);
  CHECK(ran["prompt_tokens/mean"] == 100);
  CHECK(ran["gap_seconds"] == 7200);
  CHECK(ran.number("mean_rps") == Approx(400.0 / 399));
  CHECK(profile_log_text(replace_all(log, "1790812801,", "1790812801,\"")).code == kCouldNotBeDone);
}

}  // namespace capplan::test
