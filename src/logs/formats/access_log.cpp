#include "logs/formats/access_log.h"

#include <fmt/format.h>

namespace capplan::logs {
namespace {

/// The row of a line, or nothing.
std::optional<std::string> access_row(std::string_view line) {
  const size_t close = line.find("] \"");
  const size_t open = line.substr(0, close).rfind('[');
  if (close == std::string_view::npos || open == std::string_view::npos || !is_digit(line[open + 1]))
    return std::nullopt;
  const std::string_view rest = line.substr(close + 3);
  const size_t quote = rest.find("\" ");
  if (quote == std::string_view::npos) return std::nullopt;
  const Strings request = split(rest.substr(0, quote), ' ');
  const std::string_view status = rest.substr(quote + 2, rest.find(' ', quote + 2) - quote - 2);
  if (!all_digits(trim(status))) return std::nullopt;
  const auto cell = [](std::string text) {
    std::erase_if(text, [](char c) { return c == ',' || c == '"'; });
    return text;
  };
  // What is no HTTP at all is a scanner's, and counts as little as a GET.
  const bool is_http = request.size() == 3;
  return fmt::format(
      "{},{},{},{}", cell(std::string(line.substr(open + 1, close - open - 1))), is_http ? cell(request[0]) : "GET",
      is_http ? cell(request[1].substr(0, request[1].find('?'))) : "", trim(status) == "0" ? "499" : trim(status));
}

}  // namespace

bool is_access_log(std::string_view head) {
  Strings lines = split(head.substr(0, 8192), '\n');
  lines.resize(std::min<size_t>(lines.size(), 20));
  const auto is_request = [](const std::string& line) { return has(line, " HTTP/") && access_row(line); };
  // A table may have such lines in one of its columns.
  return is_request(lines[0]) ||
         (lines[0].find_first_of(",;\t") == std::string::npos && std::ranges::any_of(lines, is_request));
}

Transform access_log_as_table() {
  return [held = std::string(), started = false](std::string_view input, std::string& output) mutable {
    if (!std::exchange(started, true)) output += "time,method,path,status\n";
    held += input;
    if ((input.empty() && !held.empty()) || held.size() > kMiB) held += '\n';
    size_t start = 0;
    for (size_t end = 0; (end = held.find('\n', start)) != std::string::npos; start = end + 1) {
      const std::string_view line = std::string_view(held).substr(start, end - start);
      // The proxy's own messages share the stream. A line of a request that cannot be read is a bad row.
      output += access_row(line).value_or(has(line, " HTTP/") && has(line, "] \"") ? "0" : "") + "\n";
    }
    held.erase(0, start);
    return input.size();
  };
}

}  // namespace capplan::logs
