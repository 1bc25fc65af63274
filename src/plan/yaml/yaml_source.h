// Prepares the text of a YAML file for yaml-cpp, and explains the faults that yaml-cpp misses or describes badly.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "capplan/util/diagnostic.h"

namespace capplan {

constexpr size_t kMaxYamlDepth = 32;

/// Throws the InputError for a document that is nested more deeply than `kMaxYamlDepth`.
[[noreturn]] void refuse_depth(const Place& place);

/// Returns the length, with its quotes, of the quoted scalar that `text` starts with, or npos if it is not closed.
size_t quoted_length(std::string_view text);

/// The decoded text of a YAML file. An offset counts the bytes of that text, as the marks of yaml-cpp do.
class YamlSource {
 public:
  /// Throws InputError for tabs that indent, merge conflicts, Markdown fences, control characters and runaway brackets.
  YamlSource(std::string_view bytes, std::string file);

  /// Returns the text in UTF-8, with a line end after its last line.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Returns the line and column of an offset. An offset outside the text counts as the nearest one inside it.
  [[nodiscard]] Place place(long offset) const;
  /// Returns true if `null` or `~` is written at the offset.
  [[nodiscard]] bool has_null_at(long offset) const;
  /// Returns true if nothing but document markers and comments follows the offset.
  [[nodiscard]] bool has_only_markers_from(long offset) const;
  /// Throws InputError if a quoted scalar at the offset never closes, or swallows the keys below it.
  void check_quote(long offset) const;
  /// Throws an InputError that adds a fix to the message of yaml-cpp, or that names an earlier quote as the cause.
  [[noreturn]] void refuse_syntax(long offset, const std::string& message) const;

 private:
  [[nodiscard]] std::string_view line(size_t index) const;
  [[nodiscard]] std::string_view text_from(long offset) const;
  [[nodiscard]] Place place_in_line(size_t index, size_t column) const;
  void check_lines() const;
  void check_line_start(size_t index, bool is_in_brackets, Diagnostics& errors) const;
  void check_characters(size_t index, long& open_brackets) const;

  std::string file_;
  std::string text_;
  std::vector<size_t> line_starts_;
};

}  // namespace capplan
