#include "capplan/prometheus/metrics.h"

#include <fmt/format.h>
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

std::string regex_of_glob(std::string_view glob) {
  std::string regex;
  for (const char c : glob) {
    if (has("\\.+()|[]{}^$", {&c, 1})) regex += '\\';
    regex += c == '*' ? ".*" : c == '?' ? "." : std::string(1, c);
  }
  return regex;
}

}  // namespace

std::span<const EngineMetrics> engine_metrics() {
  static const Strings gaps = {"inter_token_latency_seconds", "time_per_output_token_seconds"};
  static const std::vector<EngineMetrics> engines = {
      {.engine = "vllm",
       .prefixes = {"vllm:", "vllm_"},
       .requests = {"request_success_total"},
       .prompt_tokens = {"prompt_tokens_total"},
       .output_tokens = {"generation_tokens_total"},
       .prompt_lengths = {"request_prompt_tokens"},
       .output_lengths = {"request_generation_tokens"},
       .cache_hits = {"prefix_cache_hits_total", "gpu_prefix_cache_hits_total"},
       .cache_queries = {"prefix_cache_queries_total", "gpu_prefix_cache_queries_total"},
       .waiting = {"num_requests_waiting"},
       .running = {"num_requests_running"},
       .kv_use = {"kv_cache_usage_perc", "gpu_cache_usage_perc"},
       .queue_seconds = {"request_queue_time_seconds", "time_in_queue_requests"},
       .latency = {{{"time_to_first_token_seconds"},
                    {"request_time_per_output_token_seconds"},
                    {"e2e_request_latency_seconds"},
                    gaps}}},
      {.engine = "sglang",
       .prefixes = {"sglang:", "sglang_"},
       .requests = {"num_requests_total"},
       .aborted = {"num_aborted_requests_total"},
       .prompt_tokens = {"prompt_tokens_total"},
       .output_tokens = {"generation_tokens_total"},
       .cache_hits = {"cached_tokens_total"},
       .cache_queries = {"prompt_tokens_total"},
       .waiting = {"num_queue_reqs"},
       .running = {"num_running_reqs"},
       .kv_use = {"token_usage"},
       .queue_seconds = {"queue_time_seconds"},
       .latency = {{{"time_to_first_token_seconds"}, {}, {"e2e_request_latency_seconds"}, gaps}},
       .gauge_matcher = "priority=\"\""}};
  return engines;
}

bool is_label_name(std::string_view name) {
  return !name.empty() && !is_digit(name[0]) && !name.starts_with("__") &&
         std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '_'; });
}

PromQl::PromQl(Strings prefixes, const Where& labels) : prefixes_(std::move(prefixes)) {
  for (const auto& [label, values] : labels) {
    Strings alternatives;
    for (const std::string& value : values) alternatives.push_back(regex_of_glob(value));
    const bool literal = values.size() == 1 && values[0].find_first_of("*?") == std::string::npos;
    matchers_.push_back(label +
                        (literal ? "=" + double_quoted(values[0]) : "=~" + double_quoted(join(alternatives, "|"))));
  }
}

Strings PromQl::series(const Strings& names, std::string_view suffix, const std::string& matcher) const {
  Strings matchers = matchers_;
  if (!matcher.empty()) matchers.push_back(matcher);
  const std::string selector = matchers.empty() ? "" : "{" + join(matchers, ",") + "}";
  Strings all;
  for (const std::string& name : names) {
    for (const std::string& prefix : prefixes_) all.push_back(fmt::format("{}{}{}{}", prefix, name, suffix, selector));
  }
  return all;
}

std::string PromQl::gauge(const Strings& names, const std::string& matcher) const {
  return join(series(names, "", matcher), " or ");
}

std::string PromQl::rate(const Strings& names, std::string_view suffix, double seconds,
                         const std::string& matcher) const {
  Strings rates = series(names, suffix, matcher);
  for (std::string& one : rates) one = fmt::format("rate({}[{}s])", one, round_up(seconds));
  return join(rates, " or ");
}

}  // namespace capplan
