#include "io/json_input.h"

#include <algorithm>
#include <array>

#include "capplan/util/encoding.h"

namespace capplan {
namespace {

/// Removes the text up to and including `end`, or all of it if that never comes.
void remove_through(std::string_view& text, std::string_view end) {
  const size_t found = text.find(end);
  text.remove_prefix(found == std::string_view::npos ? text.size() : found + end.size());
}

}  // namespace

JsonInput::JsonInput(std::string_view text) : text_(text) {
  if (!is_well_formed_utf8(text)) {
    converted_ = to_valid_utf8(text);
    text_ = converted_;
  }
  rest_ = text_;
}

bool JsonInput::skip_to_value() {
  while (true) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (rest_.starts_with("//")) {
      remove_through(rest_, "\n");
    } else if (rest_.starts_with("/*")) {
      remove_through(rest_, "*/");
    } else {
      return !rest_.empty();
    }
  }
}

long JsonInput::count_lines_read() const {
  std::string_view earlier = text_.substr(0, text_.size() - rest_.size());
  if (!has_run_out_ && !earlier.empty()) earlier.remove_suffix(1);  // A line feed belongs to the line that it ends.
  return 1 + std::ranges::count(earlier, '\n');
}

void JsonInput::advance() {
  if (!replacement_.empty()) {
    replacement_.remove_prefix(1);
    return;
  }

  // No string spans lines, so a quote that is still open at the end of one was in a comment.
  if (rest_.front() == '"') is_in_string_ = true;
  if (rest_.front() == '\n') is_in_string_ = false;
  rest_.remove_prefix(1);
}

void JsonInput::replace_non_finite_number() {
  static constexpr std::array<std::string_view, 3> kQuotedWords = {R"("NaN")", R"("Infinity")", R"("-Infinity")"};
  const char first = rest_.front();
  if (first != 'N' && first != 'I' && first != '-') return;

  for (const std::string_view quoted : kQuotedWords) {
    const std::string_view word = quoted.substr(1, quoted.size() - 2);
    if (rest_.starts_with(word)) {
      rest_.remove_prefix(word.size());
      replacement_ = quoted;
      return;
    }
  }
}

}  // namespace capplan
