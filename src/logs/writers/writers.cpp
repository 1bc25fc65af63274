// The table of the programs whose logs capplan knows. `capplan schema writers` turns it into
// docs/reference/log-writers.md.
#include <fmt/format.h>

#include "logs/writers/writer.h"

namespace capplan::logs {
namespace {

constexpr double kMilliseconds = 1e-3;
constexpr Binding kTimeOfEnd{.slot = kTime, .is_end = true};
constexpr Binding kReasoningBesideOutput{.slot = kReasoning, .is_beside = true};

/// Bedrock states a cache count in one of several places, by the API and by the model's family.
std::string list_bedrock_cache_paths(std::string_view kind, std::string_view anthropic_kind) {
  return fmt::format(
      "input.cache{0}InputTokenCount|{2}.usage.cache{0}InputTokens|{2}.usage.cache{0}InputTokenCount|"
      "{2}.usage.cache_{1}_input_tokens|{2}.message.usage.cache_{1}_input_tokens|"
      "{2}.metadata.usage.cache{0}InputTokens|{2}.amazon-bedrock-invocationMetrics.cache{0}InputTokenCount",
      kind, anthropic_kind, "output.outputBodyJson");
}

std::vector<Writer> list_gateways() {
  return {
      {.name = "LiteLLM",
       .source = "BerriAI/litellm 1.82.6, litellm/proxy/spend_tracking/spend_tracking_utils.py (the prefix hashes "
                 "follow version 1.111)",
       .marks = {{"call_type=completion acompletion *text_completion embedding aembedding responses aresponses "
                  "anthropic_messages",
                  "startTime"}},
       .columns = {{{kPrompt}, "prompt_tokens"},
                   {{kOutput}, "completion_tokens"},
                   {{kHashIds}, "metadata.spend_logs_metadata.prefix_block_hashes.hash_ids"}},
       .rules = {{RowRule::kNotInference,
                  "call_type",
                  {"get_*", "aget_*", "delete_*", "adelete_*", "cancel_*", "acancel_*", "list_*", "alist_*",
                   "retrieve_*", "aretrieve_*", "*vector_store*"}}},
       .ignored = {"response_time"},
       .block_tokens = 512,
       .note = "A call that fetches a stored response repeats the token usage of that response, so capplan does not "
               "count the call. For a streamed request, response_time is the TTFT and not the whole duration, so "
               "capplan ignores it."},
      {.name = "Kong",
       .source = "Kong/kong at 22246ef, kong/pdk/log.lua and kong/llm/plugin/shared-filters/serialize-analytics.lua",
       .marks = {{"started_at", "latencies.request"}},
       .columns = {{{kTime}, "started_at"},
                   {{.slot = kE2eColumn, .seconds_per_unit = kMilliseconds}, "latencies.request"},
                   {{kPrompt},
                    "ai.proxy.usage.prompt_tokens|ai.ai-proxy.usage.prompt_tokens|ai.ai-proxy.usage.prompt_token"},
                   {{kOutput},
                    "ai.proxy.usage.completion_tokens|ai.ai-proxy.usage.completion_tokens|"
                    "ai.ai-proxy.usage.completion_token"},
                   {{kCached}, "ai.proxy.usage.prompt_tokens_details.cached_tokens"},
                   {{kModel}, "ai.proxy.meta.request_model|ai.ai-proxy.meta.request_model"},
                   {{kTenant}, "consumer.username"}},
       .rules = {{RowRule::kNotInference, "ai.proxy.cache.cache_status", {"Hit", "hit"}},
                 {RowRule::kNotInference, "ai.ai-proxy.cache.cache_status", {"Hit", "hit"}}},
       .ignored = {"route", "service", "consumer"},
       .note = "capplan does not use latencies.proxy as the TTFT, because it only measures the time until the response "
               "headers."},
      {.name = "Amazon Bedrock",
       .source = "the sample logs in elastic/integrations at b99adfc, packages/aws_bedrock (Bedrock is closed source)",
       .marks = {{"input.inputTokenCount", "modelId"}},
       .columns = {{{kInput}, "input.inputTokenCount"},
                   {{kCacheRead}, list_bedrock_cache_paths("Read", "read")},
                   {{kCacheWrite}, list_bedrock_cache_paths("Write", "creation")},
                   {{kOutput}, "output.outputTokenCount"},
                   {{kCached}, "output.outputBodyJson.usage.prompt_tokens_details.cached_tokens"}},
       .ignored = {"input", "output"},
       .note = "The body of a streamed call is a list of events. capplan looks for these fields in each event."},
      {.name = "Envoy",
       .source = "envoyproxy/envoy at 01625a8, docs/root/configuration/observability/access_log/usage.rst",
       .marks = {{"response_flags"}, {"response_code", "upstream_host"}, {"response_code", "upstream_cluster"}},
       .rules = {{RowRule::kFailed, "response_code", {"0"}},
                 {RowRule::kFailed, "status", {"0"}},
                 {RowRule::kFailed,
                  "response_flags",
                  {"DC", "UC", "UT", "UPE", "UR", "LR", "SI", "DPE", "UMSDR", "DT", "OM", "*Termination", "*Timeout",
                   "*ProtocolError", "*Reset"}}},
       .latency_unit = kMilliseconds,
       .note = "capplan also reads Envoy's plain-text access log. The response flags reveal a stream that was cut off "
               "after its status of 200 had been sent. capplan does not use response_duration as the TTFT, because it "
               "only measures the time until the response headers."},
      {.name = "nginx",
       .source = "nginx/nginx at 3f6f782, src/http/modules/ngx_http_log_module.c",
       .marks = {{"time_local=*/*/*:*"},
                 {"time_iso8601", "remote_addr"},
                 {"request_time", "time_iso8601"},
                 {"request_time", "msec"},
                 {"request_time", "upstream_response_time"},
                 {"request_time", "upstream_header_time"},
                 {"request_time=?.* ??.*", "remote_addr"}},
       .columns = {{kTimeOfEnd, "msec|time_iso8601|time_local|time|timestamp|ts"},
                   {{.slot = kE2eColumn, .seconds_per_unit = 1}, "request_time"}},
       .note = "capplan also reads nginx's plain-text access log, including the format of ingress-nginx. It does not "
               "use upstream_header_time as the TTFT."}};
}

std::vector<Writer> list_tracers() {
  return {{.name = "Langfuse",
           .source = "langfuse/langfuse at 6275144, packages/shared/src/server/ingestion/types.ts",
           .marks = {{"traceId", "startTime", "type=GENERATION EMBEDDING"}},
           .columns =
               {{{kPrompt}, "usageDetails.prompt_tokens"},
                {{kInput},
                 "usageDetails.input|usageDetails.input_tokens|usage.input|promptTokens + "
                 "usageDetails.input_audio_tokens + "
                 "usageDetails.input_text_tokens + usageDetails.input_image_tokens"},
                {{kCacheRead},
                 "usageDetails.cache_read_input_tokens|usageDetails.input_cached_tokens|usageDetails.input_cache_read"},
                {{kCacheWrite}, "usageDetails.cache_creation_input_tokens|usageDetails.input_cache_creation"},
                {{kOutput},
                 "usageDetails.completion_tokens|usageDetails.output|usageDetails.output_tokens|usage.output|"
                 "completionTokens + "
                 "usageDetails.output_audio_tokens + usageDetails.output_text_tokens + "
                 "usageDetails.output_accepted_prediction_tokens + usageDetails.output_rejected_prediction_tokens"},
                {kReasoningBesideOutput, "usageDetails.output_reasoning_tokens|usageDetails.output_reasoning"},
                {{kTotal}, "usageDetails.total_tokens|usageDetails.total"},
                {{kModel}, "model|providedModelName"}},
           .ignored = {"metadata", "input", "output", "costDetails", "totalTokens"},
           .latency_unit = 1,
           .note = "Some integrations include the cached tokens in the input count, and others report them separately. "
                   "capplan uses the total of each row to tell which is the case."},
          {.name = "OpenTelemetry",
           .source = "open-telemetry/semantic-conventions at 384d661, docs/registry/attributes/gen-ai.md",
           .marks = {{"gen_ai.usage.input_tokens"}, {"gen_ai.usage.prompt_tokens"}},
           .columns = {{{kPrompt}, "gen_ai.usage.input_tokens|gen_ai.usage.prompt_tokens"},
                       {{kOutput}, "gen_ai.usage.output_tokens|gen_ai.usage.completion_tokens"},
                       {{kCached}, "gen_ai.usage.cache_read.input_tokens"}},
           .note = "The file may have one span per line, or be a JSON list of spans, an OTLP export or a Jaeger "
                   "export. capplan leaves out a span that only repeats the token usage of a child span."}};
}

std::vector<Writer> list_agent_transcripts() {
  const auto in_claude_message = [](std::string_view path) {
    return fmt::format("message.{0}|data.message.message.{0}", path);
  };
  return {{.name = "Codex",
           .source = "openai/codex at 8138f87, codex-rs/protocol/src/protocol.rs",
           .marks = {{"payload.info.last_token_usage.input_tokens"}, {"type=session_meta turn_context", "payload.cwd"}},
           .columns = {{{kPrompt}, "payload.info.last_token_usage.input_tokens"},
                       {{kOutput}, "payload.info.last_token_usage.output_tokens"},
                       {{kCached}, "payload.info.last_token_usage.cached_input_tokens"},
                       {{.slot = kRequestId, .is_counter = true}, "payload.info.total_token_usage.total_tokens"}},
           .rules = {{RowRule::kOnlyInference, "type", {"event_msg"}}},
           .ignored = {"payload"},
           .note = "total_token_usage is a running total. Codex may write an event twice, so capplan uses that total "
                   "as the request id to find the duplicates."},
          {.name = "Claude Code",
           .source = "the log reader in ryoppippi/ccusage at 5816e64 (Claude Code is closed source)",
           .marks = {{"sessionId", "type=assistant", "message.usage.input_tokens"}},
           .columns = {{{kInput}, in_claude_message("usage.input_tokens")},
                       {{kCacheRead}, in_claude_message("usage.cache_read_input_tokens")},
                       {{kCacheWrite}, in_claude_message("usage.cache_creation_input_tokens")},
                       {{kOutput}, in_claude_message("usage.output_tokens")},
                       {{kModel}, in_claude_message("model")},
                       {{kRequestId}, in_claude_message("id")}},
           .rules = {{RowRule::kOnlyInference, "type", {"assistant", "progress"}},
                     {RowRule::kNotInference, "message.model", {"<synthetic>"}}},
           .ignored = {"toolUseResult", "snapshot", "data", "message"},
           .note = "The log has one line for each content block of a message, and capplan counts the message once. The "
                   "messages of a sub-agent may be nested in lines whose type is progress."},
          {.name = "Gemini CLI",
           .source = "google-gemini/gemini-cli at 5411f11, packages/core/src/services/chatRecordingTypes.ts",
           .marks = {{"type=gemini", "tokens.input"}},
           .columns = {{{kPrompt}, "tokens.input + tokens.tool"},
                       {{kOutput}, "tokens.output + tokens.thoughts"},
                       {{kCached}, "tokens.cached"}},
           .rules = {{RowRule::kOnlyInference, "type", {"gemini"}}},
           .ignored = {"tokens"}},
          {.name = "Cursor",
           .source = "the header of Cursor's usage export (Cursor is closed source)",
           .marks = {{"Input (w/ Cache Write)", "Input (w/o Cache Write)", "Cache Read"}},
           .columns = {{{kInput}, "Input (w/o Cache Write)"},
                       {{kCacheWrite}, "Input (w/ Cache Write)"},
                       {{kCacheRead}, "Cache Read"},
                       {{kOutput}, "Output Tokens"}}}};
}

std::vector<Writer> list_providers() {
  const auto in_gemini_usage = [](std::string_view name) { return fmt::format("usageMetadata.{0}|{0}", name); };
  return {
      {.name = "Gemini",
       .source = "googleapis/python-genai at 6680718, google/genai/types.py",
       .marks = {{"usageMetadata.promptTokenCount"}, {"promptTokenCount", "candidatesTokenCount"}},
       .columns = {{{kPrompt},
                    in_gemini_usage("promptTokenCount") + " + " + in_gemini_usage("toolUsePromptTokenCount")},
                   {{kOutput}, in_gemini_usage("candidatesTokenCount") + " + " + in_gemini_usage("thoughtsTokenCount")},
                   {{kCached}, in_gemini_usage("cachedContentTokenCount")},
                   {{kModel}, "modelVersion"},
                   {{kRequestId}, "responseId"}},
       .ignored = {"usageMetadata"}},
      {.name = "OpenRouter",
       .source = "the header of OpenRouter's activity export (OpenRouter is closed source)",
       .marks = {{"tokens_prompt", "tokens_completion", "model_permaslug"}},
       .columns = {{{kPrompt}, "tokens_prompt"}, {{kOutput}, "tokens_completion"}, {{kCached}, "tokens_cached"}},
       .ignored = {"tokens_reasoning"},
       .note = "The count in tokens_completion already includes the reasoning tokens."},
      {.name = "OpenAI",
       .source =
           "openai/openai-python at e43b422, src/openai/types/completion_usage.py and responses/response_usage.py",
       .marks = {{"object=chat.completion* text_completion", "usage.prompt_tokens"},
                 {"object=response", "usage.input_tokens"}},
       .columns = {{{kPrompt}, "usage.prompt_tokens"},
                   {{kOutput}, "usage.completion_tokens|usage.output_tokens"},
                   {{kCached}, "usage.prompt_tokens_details.cached_tokens|usage.input_tokens_details.cached_tokens"}},
       .note = "The output count normally includes the reasoning tokens. Some OpenAI-compatible servers report them "
               "separately, and capplan detects that from the total of each row."},
      {.name = "Anthropic",
       .source = "anthropics/anthropic-sdk-python at 009b035, src/anthropic/types/usage.py",
       .marks = {{"type=message", "usage.input_tokens"}},
       .columns = {{{kInput}, "usage.input_tokens"},
                   {{kCacheRead}, "usage.cache_read_input_tokens"},
                   {{kCacheWrite}, "usage.cache_creation_input_tokens"},
                   {{kOutput}, "usage.output_tokens"}}}};
}

std::vector<Writer> list_public_traces() {
  return {{.name = "kv-cache-tester",
           .source = "callanjfox/kv-cache-tester at 94f6046, trace_replay_tester.py",
           .marks = {{"t", "hash_ids"}},
           .columns = {{{kPrompt}, "in"}, {{kOutput}, "out"}},
           .time_unit = 1,
           .block_tokens = 64,
           .hashes_start_anew = true,
           .note = "The times of a sub-agent's requests are relative to the time at which the sub-agent started."},
          {.name = "Qwen-Bailian",
           .source = "alibaba-edu/qwen-bailian-usagetraces-anon, README.md",
           .marks = {{"chat_id", "hash_ids"}},
           .columns = {{{kPrompt}, "input_length"}, {{kOutput}, "output_length"}, {{kFirstLabel}, "chat_id"}},
           .time_unit = 1,
           .block_tokens = 16},
          {.name = "Mooncake",
           .source = "kvcache-ai/Mooncake, the traces of its paper at FAST 2025",
           .marks = {{"input_length", "hash_ids"}, {"timestamp", "hash_ids"}},
           .columns = {{{kPrompt}, "input_length"}, {{kOutput}, "output_length"}},
           .time_unit = kMilliseconds,
           .block_tokens = 512},
          {.name = "LLMServingSim",
           .source = "casys-kaist/LLMServingSim at 5daddb2, serving/core/router.py",
           .marks = {{"arrival_time_ns", "input_toks"}},
           .columns = {{{kPrompt}, "input_toks"}, {{kOutput}, "output_toks"}},
           .note = "Only the first of a session's sub_requests has a time. Each later request arrives after the "
                   "tool_duration_ns of the request before it."},
          {.name = "BurstGPT",
           .source = "HPMLL/BurstGPT, README.md",
           .marks = {{"Timestamp", "Request tokens", "Response tokens"}},
           .columns = {{{kPrompt}, "Request tokens"}, {{kOutput}, "Response tokens"}},
           .rules = {{RowRule::kFailed, "Response tokens", {"0"}}},
           .time_unit = 1},
          {.name = "Azure's LLM inference trace",
           .source = "Azure/AzurePublicDataset, the traces of 2023 and 2024",
           .marks = {{"ContextTokens", "GeneratedTokens"}},
           .columns = {{{kPrompt}, "ContextTokens"}, {{kOutput}, "GeneratedTokens"}}},
          {.name = "Vidur",
           .source = "microsoft/vidur, data/processed_traces",
           .marks = {{"arrived_at", "num_prefill_tokens"}},
           .columns = {{{kPrompt}, "num_prefill_tokens"}, {{kOutput}, "num_decode_tokens"}},
           .time_unit = 1}};
}

}  // namespace

std::span<const Writer> list_writers() {
  static const std::vector<Writer> writers = [] {
    std::vector<Writer> all;
    for (const auto list : {list_gateways, list_tracers, list_agent_transcripts, list_providers, list_public_traces}) {
      std::ranges::move(list(), std::back_inserter(all));
    }
    return all;
  }();
  return writers;
}

}  // namespace capplan::logs
