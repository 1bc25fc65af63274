#include "logs/rows/row_kinds.h"

namespace capplan::logs {
namespace {

bool names_inference(const std::string& operation) {
  constexpr std::array<std::string_view, 13> kStems = {"chat",     "complet",  "generat", "embed",  "llm",
                                                       "response", "message",  "infer",   "rerank", "invokemodel",
                                                       "converse", "transcri", "speech"};
  return std::ranges::any_of(kStems, [&](std::string_view stem) { return has(operation, stem); });
}

/// A vague column is believed only where the row has no tokens, or in the capitals that tracers write.
bool is_other_operation(const Cell& cell, const Row& row, LoggedStatus status) {
  const std::string operation = folded(cell.text);
  if (names_inference(operation) && !has(operation, "mcp")) return false;  // call_mcp_tool has "llm" in it
  const bool is_other = has_word(
      words_of(cell.text),
      "tool tools toolcall mcp agent agents chain retrieve retriever retrieval workflow span event task guardrail "
      "guardrails evaluator parser health ahealth healthcheck");
  const bool has_no_tokens = row.tokens() == 0;
  if (cell.binding->is_vague)
    return is_other && (has_no_tokens || std::ranges::none_of(cell.text, [](char c) { return c >= 'a'; }));
  return is_other || (has_no_tokens && row.prompt == 0 && status == LoggedStatus::kServed);
}

/// Matches whole segments, so that /shopping is no ping. The last one decides, as in /chat/health. An earlier or a less
/// certain one counts only where nothing in the path names inference.
bool is_other_path(std::string_view path) {
  path = path.substr(0, path.find('?'));
  const bool may_be_other = !names_inference(lower(path));
  std::string last;
  bool is_service_route = false;
  for (size_t start = 0, end = 0; start < path.size(); start = end + 1) {
    end = std::min(path.find('/', start), path.size());
    if (end == start) continue;
    last = folded(path.substr(start, end - start));
    is_service_route =
        is_one_of(last, {"health", "healthz", "healthcheck", "healthy", "metrics", "ping", "livez", "liveness",
                         "liveliness", "readyz", "readiness", "tokenize", "detokenize", "counttokens"});
    if (may_be_other && (is_service_route || is_one_of(last, {"ready", "live", "alive", "mcp", "auth", "oauth",
                                                              "oauth2", "authorize", "authenticate", "login"})))
      return true;
  }
  return is_service_route || last == "models";
}

bool is_other_route(const Cells& cells) {
  return is_one_of(cells[kMethod].text, {"GET", "HEAD", "OPTIONS", "DELETE", "PUT", "PATCH"}) ||
         (!cells[kPath].text.empty() && is_other_path(cells[kPath].text));
}

/// For a row without a token count.
bool is_bare_request(const Cells& cells, LoggedStatus status, bool expects_tokens) {
  if (status == LoggedStatus::kClientError) return false;
  if (cells[kObject].text == "chat.completion.chunk" || is_other_route(cells))
    return false;  // only a stream's last has usage
  const Cell& model = cells[kModel];
  const bool has_model = !model.text.empty() && model.text != "-";
  if (has_model) return !model.text.starts_with("MCP");
  if (names_inference(folded(cells[kOperation].text))) return true;
  if (cells[kSpanId].binding != nullptr) return false;  // a trace's other spans
  if (status != LoggedStatus::kServed && (cells[kStatus].binding == nullptr || !cells[kStatus].binding->is_vague))
    return true;
  if (model.binding != nullptr && model.binding->null_is_not_model) return false;
  // A program's other messages have none of the fields of a request.
  const auto has_field = [&](size_t slot) { return cells[slot].binding != nullptr && !cells[slot].binding->is_vague; };
  return !expects_tokens || std::ranges::any_of(std::array{kPrompt, kInput, kOutput, kRequestId, kStatus, kOtherStatus,
                                                           kPath, kModel, kTenant, kRequests, kRps},
                                                has_field);
}

}  // namespace

bool is_demand(const Cells& cells, const Row& row, LoggedStatus status, bool expects_tokens) {
  if (const std::string_view hit = cells[kResponseCacheHit].text;
      !hit.empty() && is_one_of(lower(trim(hit)), {"true", "t", "1", "yes"}))
    return false;
  if (const std::string_view id = cells[kRequestId].text; !id.empty() && has(id, "_cache_hit"))
    return false;  // LiteLLM
  if (!cells[kOperation].text.empty() && is_other_operation(cells[kOperation], row, status)) return false;
  return row.tokens() > 0 || is_bare_request(cells, status, expects_tokens);
}

}  // namespace capplan::logs
