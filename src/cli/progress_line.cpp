#include "cli/progress_line.h"

#include <ostream>
#include <string_view>

#include "capplan/util/encoding.h"

namespace capplan::cli {
namespace {

constexpr std::string_view kWrappingOff = "\x1b[?7l";
constexpr std::string_view kWrappingOn = "\x1b[?7h";
constexpr std::string_view kEraseToLineEnd = "\x1b[K";

}  // namespace

void ProgressLine::update(const std::function<std::string()>& make_text) {
  const Clock::time_point now = Clock::now();
  if (!console_.err_is_terminal || now < next_update_) return;
  next_update_ = now + kInterval;
  is_shown_ = true;

  // A line that has wrapped cannot be written over.
  console_.err << "\r" << kWrappingOff << printable(make_text()) << kEraseToLineEnd << kWrappingOn << std::flush;
}

void ProgressLine::clear() {
  if (is_shown_) console_.err << "\r" << kEraseToLineEnd << std::flush;
  is_shown_ = false;
}

void ProgressLine::print(const std::string& text) {
  clear();
  console_.err << printable(text) << "\n" << std::flush;
}

}  // namespace capplan::cli
