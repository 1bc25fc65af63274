// Tells the user on standard error how long work is going.
#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "capplan/cli/run.h"

namespace capplan::cli {

/// A line on the terminal that is written over as the work goes on. Nothing is shown in the first half second, so quick
/// commands have none, and nothing is shown if standard error is not a terminal.
class ProgressLine {
 public:
  explicit ProgressLine(const Console& console) : console_(console) {}

  /// Replaces the line, at most five times a second. `make_text` is called only then, so this is cheap to call often.
  void update(const std::function<std::string()>& make_text);

  /// Removes the line, if one is shown.
  void clear();

  /// Writes a line that stays, whether or not standard error is a terminal.
  void print(const std::string& text);

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds kFirstDelay{500};
  static constexpr std::chrono::milliseconds kInterval{200};

  const Console& console_;
  bool is_shown_ = false;
  Clock::time_point next_update_ = Clock::now() + kFirstDelay;
};

}  // namespace capplan::cli
