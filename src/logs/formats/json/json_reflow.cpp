#include "logs/formats/json/json_reflow.h"

#include <cassert>

namespace capplan::logs {

JsonReflow::JsonReflow(long depth, Strings list_names, Rewrite rewrite)
    : record_depth_(depth),
      takes_any_depth_(depth == kAnyDepth),
      list_names_(std::move(list_names)),
      rewrite_(rewrite),
      is_in_list_(list_names_.empty()) {
  assert(!takes_any_depth_ || !list_names_.empty());
}

size_t JsonReflow::operator()(std::string_view input, std::string& output) {
  std::string& destination = rewrite_ != nullptr ? record_ : output;
  for (const char c : input) {
    const bool closes = !is_in_string_ && (c == '}' || c == ']');
    if (is_in_string_) {
      read_string_byte(c);
    } else if (c == '"') {
      is_in_string_ = true;
      last_string_.clear();
    } else if (c == '{' || c == '[') {
      open_bracket(c);
    }

    if (is_in_record_) destination += c == '\n' ? ' ' : c;
    if (closes) close_bracket(output);
  }
  return input.size();
}

void JsonReflow::read_string_byte(char c) {
  constexpr size_t kLongestListName = 16;
  is_in_string_ = is_escaped_ || c != '"';
  is_escaped_ = !is_escaped_ && c == '\\';
  if (is_in_string_ && !is_in_record_ && last_string_.size() < kLongestListName) last_string_ += c;
}

void JsonReflow::open_bracket(char bracket) {
  if (bracket == '{' && depth_ == record_depth_ && is_in_list_) is_in_record_ = true;
  ++depth_;

  const bool may_be_list = bracket == '[' && !is_in_record_ && !list_names_.empty();
  if (!may_be_list || (!takes_any_depth_ && depth_ != record_depth_)) return;
  is_in_list_ = std::ranges::count(list_names_, last_string_) > 0;
  if (is_in_list_) record_depth_ = depth_;
}

void JsonReflow::close_bracket(std::string& output) {
  --depth_;
  if (depth_ < record_depth_ && !list_names_.empty()) is_in_list_ = false;
  if (depth_ != record_depth_ || !is_in_record_) return;

  is_in_record_ = false;
  if (rewrite_ != nullptr) output += rewrite_(std::exchange(record_, ""));
  output += '\n';
}

}  // namespace capplan::logs
