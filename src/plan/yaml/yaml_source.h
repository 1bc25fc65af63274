#pragma once

#include <vector>

#include "capplan/util/diagnostic.h"

namespace capplan {

constexpr size_t kMaxYamlDepth = 32;
[[noreturn]] void refuse_depth(const Place& place);
/// Returns the length of the quoted scalar that `text` starts with, or npos if it is not closed.
size_t quoted_length(std::string_view text);

/// The text of a YAML file, and the faults in it that yaml-cpp misses or explains badly.
class YamlSource {
 public:
  /// Refuses tabs that indent, merge conflicts, control characters and runaway brackets.
  YamlSource(std::string_view bytes, std::string file);

  [[nodiscard]] const std::string& text() const { return text_; }
  [[nodiscard]] Place place(long offset) const;
  [[nodiscard]] bool starts_null(long offset) const;
  /// Whether only document markers and comments are left.
  [[nodiscard]] bool only_markers_from(long offset) const;
  /// Refuses a quoted scalar at `offset` that never closes, or that swallows the keys below it.
  void check_quote(long offset) const;
  [[noreturn]] void refuse_syntax(long offset, const std::string& message) const;

 private:
  [[nodiscard]] std::string_view line(size_t index) const;
  [[nodiscard]] std::string_view from(long offset) const;
  void check_lines() const;

  std::string file_;
  std::string text_;
  std::vector<size_t> starts_;
};

}  // namespace capplan
