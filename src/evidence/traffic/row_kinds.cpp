#include "evidence/traffic/row_kinds.h"

namespace capplan::logs {
namespace {

bool has_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return has(text, part); });
}

bool is_failed_status(const Cell& cell) {
  const std::string_view status = cell.text;
  if (status.size() == 3 && is_digit(status[0])) return status[0] >= '4';
  if (status.empty() || status == "success") return false;
  const std::string word = lower(trim(status));
  return word.starts_with("fail") || has(word, "error") || word == "timeout" ||
         (word.size() >= 3 && is_digit(word[2]) && word[0] >= '4' && word[0] <= '5');
}

bool names_inference(const std::string& operation) {
  return has_any(operation, {"chat", "complet", "generat", "embed", "llm", "response", "message", "infer", "rerank",
                             "invokemodel", "converse", "transcri", "speech"});
}

/// A vague column is believed only where the row has no tokens, or in the capitals that tracers write.
bool is_other_operation(const Cell& cell, const Row& row) {
  const std::string operation = folded(cell.text);
  if (names_inference(operation) && !has(operation, "mcp")) return false;  // call_mcp_tool has "llm" in it
  const bool is_other = has_any(operation, {"tool", "mcp", "agent", "chain", "retriev", "workflow", "span", "event",
                                            "task", "guardrail", "evaluator", "parser", "health"});
  const bool has_no_tokens = row.tokens() == 0;
  if (cell.binding->is_vague)
    return is_other && (has_no_tokens || std::ranges::none_of(cell.text, [](char c) { return c >= 'a'; }));
  return is_other || (has_no_tokens && row.prompt == 0);
}

bool is_other_route(const Cells& cells) {
  const std::string path = lower(cells[kPath].text.substr(0, cells[kPath].text.find('?')));
  return is_one_of(cells[kMethod].text, {"GET", "HEAD", "OPTIONS", "DELETE", "PUT", "PATCH"}) ||
         (!names_inference(path) &&
          has_any(path, {"health", "metrics", "ready", "live", "ping", "tokenize", "mcp", "auth", "login"})) ||
         path.ends_with("/models");
}

/// For a row without a token count.
bool is_bare_request(const Cells& cells, bool log_has_tokens) {
  if (cells[kObject].text == "chat.completion.chunk" || is_other_route(cells))
    return false;  // only a stream's last has usage
  const Cell& model = cells[kModel];
  const bool has_model = !model.text.empty() && model.text != "-";
  if (has_model) return !model.text.starts_with("MCP");
  if (names_inference(folded(cells[kOperation].text))) return true;
  if (cells[kSpanId].binding != nullptr) return false;  // a trace's other spans
  if (says_failure(cells) && (cells[kStatus].binding == nullptr || !cells[kStatus].binding->is_vague)) return true;
  if (model.binding != nullptr && model.binding->null_is_not_model) return false;
  // A program's other messages have none of the fields of a request.
  const auto has_field = [&](size_t slot) { return cells[slot].binding != nullptr && !cells[slot].binding->is_vague; };
  return !log_has_tokens || std::ranges::any_of(std::array{kPrompt, kInput, kOutput, kRequestId, kStatus, kPath, kModel,
                                                           kTenant, kRequests, kRps},
                                                has_field);
}

}  // namespace

bool says_failure(const Cells& cells) {
  // OpenTelemetry's status is 2 for an error.
  if (is_failed_status(cells[kStatus]) || (cells[kStatus].text == "2" && cells[kTraceId].binding != nullptr))
    return true;
  const std::string_view error = cells[kError].text;
  return !error.empty() && !is_one_of(lower(trim(error)), {"", "0", "false", "no", "none", "null", "nil", "-", "n/a",
                                                           "na", "nan", "ok", "[]", "{}"});
}

bool says_rejection(std::string_view status) { return status.starts_with("429") || status.starts_with("503"); }

bool is_demand(const Cells& cells, const Row& row, bool log_has_tokens) {
  if (const std::string_view hit = cells[kResponseCacheHit].text;
      !hit.empty() && is_one_of(lower(trim(hit)), {"true", "t", "1", "yes"}))
    return false;
  if (const std::string_view id = cells[kRequestId].text; !id.empty() && has(id, "_cache_hit"))
    return false;  // LiteLLM
  if (!cells[kOperation].text.empty() && is_other_operation(cells[kOperation], row)) return false;
  return row.tokens() > 0 || is_bare_request(cells, log_has_tokens);
}

}  // namespace capplan::logs
