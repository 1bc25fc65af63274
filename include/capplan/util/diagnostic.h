// Errors in the user's input. Each one says where the fault is, what is wrong, and how to fix it.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace capplan {

/// The place where something was written: a file or a flag, and if it is known, the position in it.
struct Place {
  std::string file;
  long line = 0;       ///< counted from 1; 0 is unknown
  long column = 0;     ///< counted from 1; 0 is unknown
  std::string source;  ///< the line, or the part of it around the column
  size_t caret = 0;    ///< the terminal columns before the caret that is drawn under `source`

  /// Returns the place of byte `offset` in `source_line`. Of a long line it keeps 100 bytes on each side of the offset.
  static Place in_line(std::string file, long line, std::string_view source_line, size_t offset);
};

/// One thing that is wrong with the input: where, what, and what to do about it.
struct Diagnostic {
  Place place;
  std::string key;  ///< the plan key that it concerns, or ""
  std::string message;
  std::string fix;
};

using Diagnostics = std::vector<Diagnostic>;

/// Formats a diagnostic as a compiler would, leaving out the parts that are empty. Long parts are cut, and control
/// characters are removed, because they may come from the input. For example:
///
///     plan.yaml:3:8: error: slo.ttft: a duration needs its unit
///       |   ttft: 500
///       |         ^
///       fix: write 500ms
std::string render(const Diagnostic& diagnostic);

/// The error that stops a command whose input is wrong, with exit code 2. what() is the whole text for the user: the
/// first 100 distinct diagnostics, sorted by file and line.
class InputError : public std::runtime_error {
 public:
  explicit InputError(Diagnostics diagnostics);

  /// Returns all of the diagnostics, in the order in which they were given.
  [[nodiscard]] const Diagnostics& diagnostics() const { return diagnostics_; }

 private:
  Diagnostics diagnostics_;
};

/// Throws an InputError with one diagnostic.
[[noreturn]] void refuse(Place place, std::string message, std::string fix);

/// Throws an InputError about a whole file or a flag. `file` is "" for an error that has no place.
[[noreturn]] void refuse(const std::string& file, std::string message, std::string fix);

/// Throws an InputError with the diagnostics, unless there are none.
void refuse_if_any(Diagnostics diagnostics);

}  // namespace capplan
