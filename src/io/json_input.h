// Feeds a text to nlohmann's JSON parser, and adds the two things that the parser has no option for: Python's NaN and
// Infinity, and several values in one text.
#pragma once

#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>

namespace capplan {

/// The characters of a JSON text, as well-formed UTF-8 and with quotes around each bare NaN, Infinity and -Infinity.
///
/// It does not scan strings itself. A quote starts one, and the parser's listener says when it has ended.
class JsonInput {
 public:
  /// The parser copies its iterators, so the position stays in the input. An iterator without an input is the end.
  struct Iterator {
    using iterator_category = std::input_iterator_tag;
    using value_type = char;
    using difference_type = std::ptrdiff_t;
    using pointer = const char*;
    using reference = char;

    JsonInput* input = nullptr;

    char operator*() const { return input->peek(); }
    Iterator& operator++() {
      input->advance();
      return *this;
    }
    bool operator==(const Iterator& /*end*/) const { return !input->has_more(); }
  };

  /// The text has to outlive the input. It is copied only if it is not UTF-8.
  explicit JsonInput(std::string_view text);
  JsonInput(const JsonInput&) = delete;
  JsonInput& operator=(const JsonInput&) = delete;

  /// Skips the white space and comments between two values, and returns whether anything follows them.
  bool skip_to_value();

  /// Notes that the parser has read a string or a key to its end.
  void end_string() { is_in_string_ = false; }

  /// Returns whether the parser has asked for a character past the last one.
  [[nodiscard]] bool has_run_out() const { return has_run_out_; }

  /// Returns the line of the last character that was read, or the last line if the text has run out.
  [[nodiscard]] long count_lines_read() const;

 private:
  bool has_more() {
    has_run_out_ = rest_.empty() && replacement_.empty();
    return !has_run_out_;
  }

  char peek() {
    if (!is_in_string_ && replacement_.empty()) replace_non_finite_number();
    return replacement_.empty() ? rest_.front() : replacement_.front();
  }

  void advance();
  void replace_non_finite_number();

  std::string converted_;         ///< the text, if it had to be converted to UTF-8
  std::string_view text_;         ///< the whole of it
  std::string_view rest_;         ///< the part that has not been read
  std::string_view replacement_;  ///< what is left of a word in quotes, which comes before `rest_`
  bool is_in_string_ = false;
  bool has_run_out_ = false;
};

}  // namespace capplan
