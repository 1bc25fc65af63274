// The whole program as one function, which main() and the tests both call.
#pragma once

#include <iosfwd>
#include <string>

#include "capplan/util/text.h"

namespace capplan {

/// The process's streams and environment. The commands see them only through this, so that tests can supply their own.
struct Console {
  std::istream& in;
  std::ostream& out;
  std::ostream& err;
  bool out_is_terminal = false;
  bool err_is_terminal = false;
  bool colour = false;           ///< Standard output may have bold text.
  std::string prometheus_token;  ///< CAPPLAN_PROMETHEUS_TOKEN.
  std::string openai_key;        ///< OPENAI_API_KEY.
  std::string in_path;  ///< A path that leads to whatever `in` reads, so that a redirected file is known as an input.
};

/// The exit codes. The answer is "no" when the command worked and found an error, a stale file or a broken limit.
enum ExitCode { kDone = 0, kAnswerIsNo = 1, kCouldNotBeDone = 2 };

/// Runs one command and returns its exit code. `arguments` are those after the program's name. It never throws: an
/// error is written to `console.err`, and gives kCouldNotBeDone.
int run(const Strings& arguments, Console& console);

}  // namespace capplan
