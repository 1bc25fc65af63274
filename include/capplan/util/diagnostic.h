#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace capplan {

/// Where something was written. Line and column count from 1; 0 is unknown.
struct Place {
  std::string file;
  long line = 0;
  long column = 0;
  std::string source;  ///< the line, or the part of it around the column
  size_t caret = 0;    ///< columns before the caret under `source`

  /// The place of byte `offset` in `source_line`.
  static Place in_line(std::string file, long line, std::string_view source_line, size_t offset);
};

/// One thing that is wrong with the input: where, what, and what to do about it.
struct Diagnostic {
  Place place;
  std::string key;
  std::string message;
  std::string fix;
};

using Diagnostics = std::vector<Diagnostic>;

std::string render(const Diagnostic& diagnostic);

/// The command cannot be carried out (exit code 2). what() is the whole text for the user.
class InputError : public std::runtime_error {
 public:
  explicit InputError(Diagnostics all);
  [[nodiscard]] const Diagnostics& diagnostics() const { return diagnostics_; }

 private:
  Diagnostics diagnostics_;
};

[[noreturn]] void refuse(Place place, std::string message, std::string fix);
[[noreturn]] void refuse(const std::string& file, std::string message, std::string fix);
void refuse_if_any(Diagnostics diagnostics);

}  // namespace capplan
