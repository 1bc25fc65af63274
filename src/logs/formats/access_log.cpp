#include "logs/formats/access_log.h"

#include <fmt/format.h>

#include <optional>

namespace capplan::logs {
namespace {

/// This stands between the time and the request.
constexpr std::string_view kAccessTimeEnd = "] \"";

std::string remove_commas_and_quotes(std::string_view text) {
  std::string cell(text);
  std::erase_if(cell, [](char c) { return c == ',' || c == '"'; });
  return cell;
}

/// Returns the method and the path, without its query, of a request such as "POST /v1/completions?x=1 HTTP/1.1".
std::string format_method_and_path(std::string_view request) {
  const Strings parts = split(request, ' ');
  // What is not HTTP at all comes from a port scanner, and counts as little as a GET.
  if (parts.size() != 3) return "GET,";
  const std::string path = parts[1].substr(0, parts[1].find('?'));
  return fmt::format("{},{}", remove_commas_and_quotes(parts[0]), remove_commas_and_quotes(path));
}

/// Returns the CSV row for a line, or nothing if the line does not record a request.
std::optional<std::string> parse_access_line(std::string_view line) {
  const size_t time_end = line.find(kAccessTimeEnd);
  if (time_end == std::string_view::npos) return std::nullopt;
  const size_t bracket = line.rfind('[', time_end);
  if (bracket == std::string_view::npos || !is_digit(line[bracket + 1])) return std::nullopt;
  const std::string_view time = line.substr(bracket + 1, time_end - bracket - 1);

  const std::string_view rest = line.substr(time_end + kAccessTimeEnd.size());
  const size_t request_end = rest.find("\" ");
  if (request_end == std::string_view::npos) return std::nullopt;

  std::string_view status = rest.substr(request_end + 2);
  status = trim(status.substr(0, status.find(' ')));
  if (!is_all_digits(status)) return std::nullopt;
  if (status == "0") status = "499";  // Envoy writes 0 where the client left, for which nginx has this code.

  return fmt::format("{},{},{}", remove_commas_and_quotes(time), format_method_and_path(rest.substr(0, request_end)),
                     status);
}

std::string convert_access_line(std::string_view line) {
  if (std::optional<std::string> row = parse_access_line(line)) return std::move(*row);
  // A row with too few fields is a bad one.
  const bool is_broken_request = has(line, " HTTP/") && has(line, kAccessTimeEnd);
  return is_broken_request ? "0" : "";
}

class AccessLogConverter {
 public:
  size_t operator()(std::string_view input, std::string& output) {
    if (!has_written_header_) output += "time,method,path,status\n";
    has_written_header_ = true;

    // The last line may lack its line end, and an endless one is broken up.
    pending_ += input;
    if ((input.empty() && !pending_.empty()) || pending_.size() > kMiB) pending_ += '\n';

    size_t start = 0;
    for (size_t end = pending_.find('\n'); end != std::string::npos; end = pending_.find('\n', start)) {
      output += convert_access_line(std::string_view(pending_).substr(start, end - start));
      output += '\n';
      start = end + 1;
    }
    pending_.erase(0, start);
    return input.size();
  }

 private:
  bool has_written_header_ = false;
  std::string pending_;  ///< the start of a line whose end has not come yet
};

}  // namespace

bool is_access_log(std::string_view head) {
  constexpr size_t kMostBytes = 8192;
  constexpr size_t kMostLines = 20;
  Strings lines = split(head.substr(0, kMostBytes), '\n');
  lines.resize(std::min(lines.size(), kMostLines));

  const auto is_request = [](const std::string& line) { return has(line, " HTTP/") && parse_access_line(line); };
  if (is_request(lines[0])) return true;
  // The proxy's own messages may come first. But a table may have such lines in one of its columns.
  const bool may_be_table = lines[0].find_first_of(",;\t") != std::string::npos;
  return !may_be_table && std::ranges::any_of(lines, is_request);
}

Transform make_access_log_converter() { return AccessLogConverter(); }

}  // namespace capplan::logs
