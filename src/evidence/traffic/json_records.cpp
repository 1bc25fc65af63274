#include "evidence/traffic/json_records.h"

#include "capplan/core/text.h"

namespace capplan::logs {
namespace {

bool holds_records(std::string_view key) {
  return is_one_of(key, {"data", "results", "rows", "records", "logs", "items", "requests"});
}

/// Copies the objects that open at one depth, each followed by a line feed.
class Reflow {
 public:
  explicit Reflow(long record_depth) : record_depth_(record_depth) {}

  size_t operator()(std::string_view input, std::string& output) {
    for (const char c : input) {
      const bool structural = !in_string_;
      if (in_string_) {
        in_string_ = escaped_ || c != '"';
        escaped_ = !escaped_ && c == '\\';
        if (in_string_ && depth_ == 1 && key_.size() < 16) key_ += c;
      } else if (c == '"') {
        in_string_ = true;
        if (depth_ == 1) key_.clear();
      } else if (c == '{' || c == '[') {
        if (c == '[' && depth_ == 1) in_list_ = holds_records(key_);
        if (c == '{' && depth_ == 1) in_list_ = false;
        if (c == '{' && depth_ == record_depth_ && (record_depth_ < 2 || in_list_)) copying_ = true;
        ++depth_;
      }
      if (copying_) output += c == '\n' ? ' ' : c;
      if (structural && (c == '}' || c == ']') && --depth_ == record_depth_ && std::exchange(copying_, false))
        output += '\n';
    }
    return input.size();
  }

 private:
  long record_depth_;
  long depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  bool in_list_ = false;
  bool copying_ = false;
  std::string key_;
};

Strings first_lines(std::string_view head) {
  Strings lines = split(head, '\n');
  std::erase_if(lines, [](const std::string& line) { return trim(line).empty(); });
  lines.resize(std::min<size_t>(lines.size(), 5));
  return lines;
}

}  // namespace

bool looks_like_json(std::string_view head) {
  const std::string_view text = trim(head);
  if (text.starts_with('[')) return trim(text.substr(1)).starts_with('{') || trim(text.substr(1)).starts_with(']');
  return text.starts_with('{') ||
         std::ranges::any_of(first_lines(head), [](const std::string& line) { return line.starts_with("{\""); });
}

Transform json_reflow_for(std::string_view head) {
  if (trim(head).starts_with('[')) return Reflow(1);
  if (!trim(head).starts_with('{')) return nullptr;
  std::string paged;
  Reflow(2)(head, paged);
  if (!paged.empty() && !has(paged.substr(0, 200), "\"embedding\"")) return Reflow(2);
  const Strings lines = first_lines(head);
  const bool one_a_line =
      std::ranges::any_of(lines, [](const std::string& line) { return line.starts_with('{') && has(line, "}"); });
  return one_a_line ? nullptr : Transform(Reflow(0));
}

}  // namespace capplan::logs
