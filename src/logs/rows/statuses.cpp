#include "logs/rows/statuses.h"

namespace capplan::logs {
namespace {

/// `code` is three digits, or a class such as 5xx. A 4xx code that is not listed counts as a failure, because proxies
/// use several (408, 460, 499) for a client that gave up waiting.
LoggedStatus classify_code(std::string_view code) {
  if (code[0] < '3') return LoggedStatus::kServed;
  if (is_one_of(code, {"429", "503", "529"})) return LoggedStatus::kRejected;
  if (is_one_of(code, {"301", "302", "303", "307", "308", "400", "401", "402", "403", "404", "405", "406",
                       "407", "410", "411", "413", "414", "415", "421", "422", "426", "431", "451"}))
    return LoggedStatus::kClientError;
  return code[0] == '3' ? LoggedStatus::kServed : LoggedStatus::kFailed;
}

/// Returns the code in a text such as "429.0", "HTTP 503" or "Error code: 401 - bad key", or "" where there is none.
std::string_view find_code(std::string_view text) {
  const size_t first = text.substr(0, 16).find_first_of("0123456789");
  if (first == std::string_view::npos) return {};
  const std::string_view code = text.substr(first, 3);
  const bool is_whole = code.size() == 3 && all_digits(code) && !all_digits(text.substr(first + 3, 1));
  const bool is_named_so =
      is_one_of(folded(text.substr(0, first)), {"", "http", "httperror", "error", "errorcode", "status", "statuscode"});
  return is_whole && is_named_so ? code : std::string_view();
}

/// Reads a name such as PERMISSION_DENIED or "litellm.RateLimitError: ...". Only a whole name can make a client error,
/// since the message of a server's fault may well contain "not found".
LoggedStatus classify_name(std::string_view text) {
  const std::string_view head = text.substr(0, std::min<size_t>(text.find(':'), 64));
  std::string name = folded(head.substr(head.rfind('.') + 1));
  for (const std::string_view suffix : {"error", "exception"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  if (is_one_of(name, {"unauthorized", "unauthenticated", "authentication", "invalidapikey", "forbidden", "permission",
                       "permissiondenied", "accessdenied", "notfound", "modelnotfound", "resourcenotfound",
                       "badrequest", "invalidrequest", "invalidargument", "unprocessableentity"}))
    return LoggedStatus::kClientError;
  const std::string words = folded(text.substr(0, 64));
  const auto has_any = [&](std::initializer_list<std::string_view> parts) {
    return std::ranges::any_of(parts, [&](std::string_view part) { return has(words, part); });
  };
  if (has_any({"ratelimit", "toomanyrequests", "throttl", "overload", "resourceexhausted", "unavailable", "rejected"}))
    return LoggedStatus::kRejected;
  const bool is_failure =
      words.starts_with("fail") || has_any({"error", "exception", "timeout", "timedout", "deadline", "cancel", "abort",
                                            "disconnect", "clientclosed", "badgateway"});
  return (is_failure && words != "noerror") || words == "internal" ? LoggedStatus::kFailed : LoggedStatus::kServed;
}

/// One column's account of a request.
struct StatusClaim {
  LoggedStatus status = LoggedStatus::kServed;
  bool is_code = false;

  /// A failure outranks a success, and the code of a failure outranks its name.
  [[nodiscard]] auto strength() const { return std::tuple(status != LoggedStatus::kServed, is_code, status); }
};

StatusClaim classify_text(std::string_view text) {
  text = trim(text);
  const bool is_bare_code = text.size() == 3 && is_digit(text[0]) && text[1] != '.';
  const std::string_view code = is_bare_code ? text : find_code(text);
  return code.empty() ? StatusClaim{classify_name(text)} : StatusClaim{classify_code(code), true};
}

StatusClaim read_status_cell(const Cell& cell, bool is_span) {
  if (cell.text.empty() || is_one_of(cell.text, {"200", "success", "ok", "OK", "completed", "INFO", "info"})) return {};
  // OpenTelemetry writes 2 for an error, and Envoy 0 where the client left before the answer began.
  if ((cell.text == "2" && is_span) || (cell.text == "0" && cell.binding->zero_is_failure))
    return {LoggedStatus::kFailed};
  return classify_text(cell.text);
}

LoggedStatus read_error_cell(std::string_view error) {
  if (error.empty() || is_one_of(lower(trim(error)), {"", "0", "200", "false", "no", "none", "null", "nil", "-", "n/a",
                                                      "na", "nan", "ok", "success", "[]", "{}"}))
    return LoggedStatus::kServed;
  return std::max(LoggedStatus::kFailed, classify_text(error).status);
}

}  // namespace

LoggedStatus read_status(const Cells& cells) {
  // This is the status of nearly every row.
  if (cells[kStatus].text == "200" && cells[kOtherStatus].text.empty() && cells[kError].text.empty())
    return LoggedStatus::kServed;
  const bool is_span = cells[kTraceId].binding != nullptr;
  return std::ranges::max({read_status_cell(cells[kStatus], is_span), read_status_cell(cells[kOtherStatus], is_span),
                           StatusClaim{read_error_cell(cells[kError].text)}},
                          {}, &StatusClaim::strength)
      .status;
}

}  // namespace capplan::logs
