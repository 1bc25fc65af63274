#include "capplan/benchmarks/measured/measurement.h"

#include <cassert>

namespace capplan {

const std::vector<RequestStatusTraits>& request_status_traits() {
  static const std::vector<RequestStatusTraits> all = {
      {"answered", "the request was answered", "", false},
      {"hung-up", "capplan closed the connection", "", false},
      {"no-connection", "no connection could be made", "check the address, and that the server is up", false},
      {"unauthorized", "the server requires other credentials", "set OPENAI_API_KEY, or give --header", true},
      {"not-found", "the server has no such endpoint or model",
       "give the base address under which the server has /v1/completions, and check --model", true},
      {"refused", "the server refused the request",
       "if the prompt is longer than the server's context limit, raise the limit, or plan those requests as a separate "
       "pool",
       true},
      {"too-many-requests", "the server said that there were too many requests",
       "remove the rate limit for this client, unless the limit is part of the capacity that you want to measure",
       false},
      {"server-error", "the server failed", "check the server's log", false},
      {"error-in-stream", "the stream contained an error", "check the server's log", false},
      {"cut", "the stream was cut off", "check the logs of the server and of any proxy in front of it", false},
      {"timed-out", "the server stopped sending data", "check that the server is healthy and has no other traffic",
       false},
      {"endless", "the stream continued past max_tokens", "use a server that obeys max_tokens", true},
      {"not-understood", "the reply does not look like that of an OpenAI-compatible server",
       "give the address of the engine or of its router", true},
      {"no-usage", "the reply has no usage field, so its tokens cannot be counted",
       "use a server that obeys stream_options.include_usage, and a router that passes it on", true},
      {"short-answer", "the output ended early, so the server does not obey ignore_eos",
       "measure the engine directly, or make the router pass ignore_eos on, and check the context limit. TGI and "
       "Ollama have no ignore_eos: benchmark them on real prompts with GuideLLM, and give its report as capacity.from",
       true},
      {"short-prompt", "the server counted far fewer prompt tokens than were sent, so it truncates prompts",
       "raise the server's context limit", true},
      {"other-model", "a different model has started to answer",
       "measure one deployment that does not change during the measurement, with no fallback to another model", true},
  };
  return all;
}

const RequestStatusTraits& traits_of(RequestStatus status) {
  return request_status_traits().at(static_cast<size_t>(status));
}

double MeasuredRequest::seconds(Metric metric) const {
  assert(metric != kItl);
  if (metric == kTtft) return first_micros / kMeasuredMicrosPerSecond;
  if (metric == kE2e) return last_micros / kMeasuredMicrosPerSecond;
  if (output <= 1) return 0;
  constexpr double kNearlyAll = 0.75;
  if (first_tokens > 1 && first_tokens > kNearlyAll * output) return last_micros / kMeasuredMicrosPerSecond / output;
  return (last_micros - first_micros) / kMeasuredMicrosPerSecond / (output - first_tokens);
}

}  // namespace capplan
