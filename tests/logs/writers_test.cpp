// Each known writer's log is read as that writer means it.
#include "capplan/logs/known_writers.h"
#include "support.h"

namespace capplan::test {
namespace {

/// A log of two requests, ten seconds apart, with 1,000 prompt tokens and 50 output tokens each. In `lines`, <iso>, <s>
/// and <n> stand for a request's time as text, its Unix time and its number, which is 0 or 1.
struct WriterExample {
  std::string writer;
  std::string lines;
  Maybe cache_hit;
  std::string header;
};

// The usage of these is spread over as many fields as the writer has, and the lines after the first are no requests.
const std::vector<WriterExample> kWriterExamples = {
    {"LiteLLM",
     R"({"request_id":"a<n>","call_type":"aresponses","startTime":"<iso>","prompt_tokens":1000,"completion_tokens":50,"metadata":"{\"spend_logs_metadata\":{\"prefix_block_hashes\":{\"block_size\":512,\"hash_ids\":[\"00ab\",\"0<n>cd\"]}}}"}
{"request_id":"b<n>","call_type":"aget_responses","startTime":"<iso>","prompt_tokens":1000,"completion_tokens":50})",
     0.256},
    {"Kong",
     R"({"route":{"created_at":1780000000},"started_at":<s>000,"latencies":{"request":900},"ai":{"proxy":{"usage":{"prompt_tokens":1000,"completion_tokens":50}}}}
{"started_at":<s>000,"latencies":{"request":2},"ai":{"proxy":{"cache":{"cache_status":"Hit"},"usage":{"prompt_tokens":9}}}})"},
    {"Amazon Bedrock",
     R"({"timestamp":"<iso>","modelId":"m","input":{"inputTokenCount":100},"output":{"outputBodyJson":[7,{"message":{"usage":{"input_tokens":100,"cache_read_input_tokens":800,"cache_creation_input_tokens":100,"output_tokens":1}}},{"amazon-bedrock-invocationMetrics":{"cacheReadInputTokenCount":800}}],"outputTokenCount":50}})",
     0.8},
    {"Envoy",
     R"({"start_time":"<iso>","response_flags":"-","gen_ai.usage.input_tokens":1000,"gen_ai.usage.output_tokens":50,"gen_ai.usage.reasoning_tokens":20})"},
    {"nginx", R"({"msec":"<s>.000","request_time":"0.000","prompt_tokens":1000,"completion_tokens":50})"},
    {"Langfuse",
     R"({"traceId":"t","type":"GENERATION","startTime":"<iso>","usageDetails":{"input":200,"input_cached_tokens":800,"output":20,"output_reasoning_tokens":30,"total":1050},"metadata":{"ai.usage.promptTokens":7}})",
     0.8},
    {"Langfuse",
     R"({"traceId":"t","type":"GENERATION","startTime":"<iso>","usageDetails":{"input":1000,"cache_read_input_tokens":800,"output":50,"output_reasoning":30,"total":1050}})",
     0.8},
    {"Langfuse",
     R"(t,GENERATION,<iso>,{},"{""input"":200,""cache_read_input_tokens"":800,""cache_creation_input_tokens"":100,""output"":50,""total"":1050}")",
     0.8, "trace_id,type,start_time,metadata,usage_details\n"},
    {"OpenTelemetry",
     R"({"start_time":"<iso>","attributes":{"gen_ai.usage.input_tokens":1000,"gen_ai.usage.output_tokens":50,"gen_ai.usage.reasoning.output_tokens":30,"gen_ai.usage.cache_read.input_tokens":800}})",
     0.8},
    {"Codex",
     R"({"timestamp":"<iso>","type":"event_msg","payload":{"info":{"total_token_usage":{"input_tokens":9000,"total_tokens":9<n>00},"last_token_usage":{"input_tokens":1000,"cached_input_tokens":800,"output_tokens":50,"reasoning_output_tokens":30}}}}
{"timestamp":"2026-10-01T00:09:00Z","type":"event_msg","payload":{"info":{"total_token_usage":{"total_tokens":9<n>00},"last_token_usage":{"input_tokens":1000,"cached_input_tokens":800,"output_tokens":50}}}}
{"timestamp":"<iso>","type":"response_item","payload":{"type":"message"}}
{"timestamp":"<iso>","type":"event_msg","payload":{"info":null}})",
     0.8},
    {"Claude Code",
     R"({"type":"assistant","sessionId":"s","timestamp":"<iso>","message":{"id":"m<n>","usage":{"input_tokens":100,"cache_read_input_tokens":800,"cache_creation_input_tokens":100,"output_tokens":1}}}
{"type":"progress","sessionId":"s","timestamp":"<iso>","data":{"message":{"message":{"id":"m<n>","usage":{"input_tokens":100,"cache_read_input_tokens":800,"cache_creation_input_tokens":100,"output_tokens":50}}}}}
{"type":"user","sessionId":"s","timestamp":"<iso>","toolUseResult":{"usage":{"input_tokens":9,"output_tokens":9}}}
{"type":"assistant","sessionId":"s","timestamp":"<iso>","message":{"model":"<synthetic>","usage":{"input_tokens":0,"output_tokens":0}}}
{"type":"summary"})",
     0.8},
    {"Gemini CLI",
     R"({"id":"a<n>","type":"gemini","timestamp":"<iso>","tokens":{"input":900,"tool":100,"output":20,"thoughts":30,"cached":800,"total":1050}}
{"id":"b<n>","type":"user","timestamp":"<iso>"})",
     0.8},
    {"Cursor", "<iso>,100,100,800,50,1050", 0.8,
     "Date,Input (w/ Cache Write),Input (w/o Cache Write),Cache Read,Output Tokens,Total Tokens\n"},
    {"Gemini",
     R"({"time":<s>,"response":{"usage_metadata":{"prompt_token_count":900,"tool_use_prompt_token_count":100,"thoughts_token_count":50,"cached_content_token_count":800}}})",
     0.8},
    {"OpenRouter", "<iso>,m,1000,50,30", std::nullopt,
     "created_at,model_permaslug,tokens_prompt,tokens_completion,tokens_reasoning\n"},
    {"OpenAI",
     R"({"object":"chat.completion","created":<s>,"usage":{"prompt_tokens":1000,"completion_tokens":50,"total_tokens":1050,"completion_tokens_details":{"reasoning_tokens":30}}})"},
    {"OpenAI",
     R"({"object":"chat.completion","created":<s>,"usage":{"prompt_tokens":1000,"completion_tokens":30,"total_tokens":1050,"completion_tokens_details":{"reasoning_tokens":20}}})"},
    {"Anthropic",
     R"({"time":<s>,"type":"message","usage":{"input_tokens":100,"cache_read_input_tokens":800,"cache_creation_input_tokens":100,"output_tokens":50}})",
     0.8},
    {"kv-cache-tester",
     R"({"requests":[{"t":1<n>0,"type":"subagent","requests":[{"t":3,"in":1000,"out":50,"hash_ids":[]}]}]})"},
    {"Qwen-Bailian", R"({"chat_id":<n>,"timestamp":1<n>0,"input_length":1000,"output_length":50,"hash_ids":[]})"},
    {"Mooncake", R"({"timestamp":1<n>0000,"input_length":1000,"output_length":50,"hash_ids":[]})"},
    {"LLMServingSim", R"({"arrival_time_ns":1<n>2000000000,"sub_requests":[{"input_toks":1000,"output_toks":50}]})"},
    {"BurstGPT", "<n>5,1000,50", std::nullopt, "Timestamp,Request tokens,Response tokens\n"},
    {"Azure's LLM inference trace", "<iso>,1000,50", std::nullopt, "TIMESTAMP,ContextTokens,GeneratedTokens\n"},
    {"Vidur", "<n>5.0,1000,50", std::nullopt, "arrived_at,num_prefill_tokens,num_decode_tokens\n"},

    // These writers are unknown, but the logs make the right reading plain.
    {"", "<s>,1000,30,20,1050", std::nullopt, "time,prompt_tokens,output_tokens,reasoning_tokens,total_tokens\n"},
    {"", "<s>,1000,20,30", std::nullopt, "time,prompt_tokens,output_tokens,reasoning_tokens\n"},
    {"", "<s>,1000,50,30", std::nullopt, "time,prompt_tokens,output_tokens,reasoning_tokens\n"},
    {"", "<s>,200,800,50,1050", 0.8, "time,input_tokens,cache_read_tokens,output_tokens,total_tokens\n"},
    {"", "<s>,1000,800,50,1050", 0.8, "time,input_tokens,cache_read_input_tokens,output_tokens,total_tokens\n"},
    {"", "<s>,200,800,50,250", 0.8, "time,input_tokens,cache_read_input_tokens,output_tokens,total_tokens\n"},
    {"", "<s>,1000,50,1050,600", std::nullopt, "time,input_len,output_len,tokens,shared_tokens\n"},
    {"", R"({"created_at":1780000001,"received":"<iso>","prompt_tokens":1000,"output_tokens":50})"},
    {"", "<s>,100,900,50", 0.9, "time,input_tokens,cache_read,output_tokens\n"},
    {"", "<s>,14:13:20,1000,50", std::nullopt, "timestamp,time_local,prompt_tokens,output_tokens\n"},
    {"", "<s>,budget_check,1000,50", std::nullopt, "start_time,call_type,prompt_tokens,output_tokens\n"},
    {"", R"({"time":<s>,"prompt_tokens":1000,"output_tokens":50,"guard":{"usageMetadata":{"promptTokenCount":9}}})"},
    {"", R"({"time":<s>,"prompt_tokens":1000,"output_tokens":50,"requests":[{"url":"a"},{"url":"b"}]})"},
    {"", R"({"timestamp":<s>,"requests":[{"prompt_length":1000,"output_length":50}]})"},
    {"", "{\"time\":<s>,\"prompt_tokens\":1000,\"output_tokens\":50}\n{\"event\":\"checkpoint\"}"}};

std::string write_example_log(const WriterExample& example) {
  std::string log = example.header;
  for (const int number : {0, 1}) {
    std::string lines = replace_all(example.lines, "<iso>", fmt::format("2026-10-01T00:00:{}1Z", number));
    lines = replace_all(lines, "<s>", fmt::format("17908128{}1", number));
    log += replace_all(lines, "<n>", std::to_string(number)) + "\n";
  }
  return log;
}

/// Returns the attainment that a check finds in a log, for an SLO such as "e2e: 5s".
Json check_attainment(const std::string& limit, const std::string& log) {
  const Folder folder;
  const std::string plan = folder.write("plan.yaml", kSmallPlan + "slo: {attainment: 95%, " + limit + "}");
  const Ran ran = capplan_json({"check", plan, folder.write("log", log)});
  if (ran.says("\"key\": \"actual.attainment\"") && !ran["pools/0/rows"].empty()) {
    for (const Json& row : ran["pools/0/rows"]) {
      if (row["key"] == "actual.attainment") return row["actual"];
    }
  }
  return {};
}

/// Returns 100 lines, of which each fifth is `odd`. In both, <s> stands for the Unix time.
std::string mix_lines(const std::string& usual, const std::string& odd) {
  std::string log;
  for (int i = 0; i < 100; ++i)
    log += replace_all(i % 5 == 0 ? odd : usual, "<s>", std::to_string(1'790'812'800 + 3 * i)) + "\n";
  return log;
}

}  // namespace

TEST_CASE("each writer's example has two requests of the same lengths") {
  for (const WriterExample& example : kWriterExamples) {
    const std::string log = write_example_log(example);
    const Ran ran = capplan_json({"profile", "-"}, log);
    INFO(log << ran.err);
    CHECK(ran.code == 0);
    if (ran.code != 0) continue;
    CHECK(ran["writer"] == example.writer);
    CHECK(std::vector{ran["requests"], ran["failed"], ran["span_seconds"], ran["prompt_tokens/mean"],
                      ran["output_tokens/mean"]} == std::vector<Json>{2, 0, 10, 1000, 50});
    CHECK(ran["prefix_cache_hit"] == (example.cache_hit ? Json(*example.cache_hit) : Json()));
  }
}

TEST_CASE("every known writer has an example, and the report names it") {
  for (const KnownWriter& writer : list_known_writers()) {
    INFO(writer.name);
    CHECK(std::ranges::count(kWriterExamples, writer.name, &WriterExample::writer) > 0);
  }
  CHECK(capplan({"profile", "-"}, write_example_log(kWriterExamples[1])).says("The log has the format of Kong"));
}

TEST_CASE("a writer is recognised inside a string, and its fields count even if the first rows lack them") {
  std::string log;
  for (int i = 0; i < 400; ++i) {
    const Json usage = {{"promptTokenCount", 10},
                        {i < 300 ? "candidatesTokenCount" : "thoughtsTokenCount", i < 300 ? 10 : 50}};
    log += Json{{"time", 1'790'812'800 + i}, {"log", Json{{"usageMetadata", usage}}.dump()}}.dump() + "\n";
  }
  CHECK(capplan_json({"profile", "-"}, log)["output_tokens/mean"] == 20);
}

TEST_CASE("a request that was cut off or did not succeed misses the SLO") {
  const std::string envoy = R"({"start_time":<s>,"duration":900,"response_code":CODE,"response_flags":"FLAGS"})";
  const auto with = [&](const char* code, const char* flags) {
    return replace_all(replace_all(envoy, "CODE", code), "FLAGS", flags);
  };
  for (const std::string& odd : {with("0", "-"), with("200", "UC"), with("200", "DI,DC")}) {
    CHECK(check_attainment("e2e: 5s", mix_lines(with("200", "DI"), odd)) == 0.8);
  }
  for (const std::string mark : {R"("failed":true)", R"("finish_reason":"error")", R"("outcome":"failure")"}) {
    CHECK(check_attainment("e2e: 5s", mix_lines(R"({"time":<s>,"duration_ms":9})",
                                                R"({"time":<s>,"duration_ms":9,)" + mark + "}")) == 0.8);
  }
  CHECK(check_attainment("e2e: 5s", mix_lines(R"({"time":<s>,"duration_ms":9,"success":true})",
                                              R"({"time":<s>,"duration_ms":9,"success":false})")) == 0.8);

  const std::string text =
      R"([2026-10-01T00:00:00.000Z] "POST /v1/completions HTTP/1.1" 200 FLAGS via_upstream - "-" 5 9 900 8 "-")";
  CHECK(check_attainment("e2e: 5s", mix_lines(replace_all(text, "FLAGS", "-"), replace_all(text, "FLAGS", "UT"))) ==
        0.8);
}

TEST_CASE("the headers of a reply and the end of an unstreamed one are no first token") {
  for (const std::string name : {"response_duration", "upstream_header_time", "ttfb_ms"}) {
    const std::string line = R"({"time":<s>,"duration_ms":9000,"response_flags":"-",")" + name + "\":8}";
    CHECK(check_attainment("ttft: 2s", mix_lines(line, line)).is_null());
  }
  const std::string litellm =
      R"({"call_type":"acompletion","startTime":<s>,"completion_tokens":101,"duration_s":9,"ttft_s":TTFT})";
  const std::string log = mix_lines(replace_all(litellm, "TTFT", "1"), replace_all(litellm, "TTFT", "9"));
  CHECK(check_attainment("ttft: 2s", log) == 1);
  CHECK(check_attainment("tpot: 50ms", log) == 0);
}

TEST_CASE("nginx's requests are moved back from their ends to their arrivals") {
  // All 60 came in one second, and were served one after another.
  for (const std::string tail : {R"(5 "-" "curl/8.5.0" 900 TIME [pool] [] 10.0.0.2:80 5 0.100 200)",
                                 R"(5 "-" "a b" urt="0.100" rt=TIME)", R"(5 "-" "a" 1790812860.000 0.001 TIME)"}) {
    std::string log;
    for (int second = 0; second < 60; ++second) {
      log += fmt::format("10.0.0.1 - - [01/Oct/2026:00:01:{:02} +0000] \"POST /v1/completions HTTP/1.1\" 200 {}\n",
                         second, replace_all(tail, "TIME", fmt::format("{}.000", second + 1)));
    }
    const Ran ran = capplan_json({"profile", "-"}, log);
    CHECK((ran["first"] == 1'790'812'859 && ran["last"] == 1'790'812'859));
  }
  CHECK(capplan({"profile", "-"}, "::1 - - [01/Oct/2026:00:01:00 +0000] \"POST /v1/completions HTTP/1.1\" 200 5\n")
            .says("$request_time"));
}

TEST_CASE("a burst of submissions is no constant time, and a time of finishing is an end") {
  std::string log = "created_at,finish_time\n";
  for (int i = 0; i < 50; ++i) log += fmt::format("1790812801,{}\n", 1'790'812'810 + 600 * i);
  CHECK(capplan_json({"profile", "-"}, log)["last"] == 1'790'812'801);
  CHECK(capplan_json({"profile", "-"}, "finish_time,latency_s\n1790812810,9\n1790812820,19\n")["last"] ==
        1'790'812'801);
}

TEST_CASE("a role may be the sum of several columns") {
  const Ran ran = capplan_json({"profile", "-", "--column", "prompt_tokens=cached_tokens + new (a+b)+more"},
                               "time,new (a+b),more,cached_tokens\n1790812800,150,50,800\n1790812801,200,,800\n");
  CHECK((ran["prompt_tokens/mean"] == 1000 && ran["prefix_cache_hit"] == 0.8));
  CHECK(capplan_json(
            {"profile", "-", "--column", "requests=good+bad"},
            "{\"time\":1790812800,\"good\":500,\"bad\":100}\n{\"time\":1790813100,\"good\":3}\n")["peak_rps"] == 2);
  CHECK(capplan({"profile", "-", "--column", "output_tokens=a+b"}, "time,a\n1790812800,5\n")
            .says("no column is named \"b\""));
}

}  // namespace capplan::test
