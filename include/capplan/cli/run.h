#pragma once

#include <iosfwd>

#include "capplan/util/text.h"

namespace capplan {

/// The process's surroundings, so that tests can supply their own.
struct Console {
  std::istream& in;
  std::ostream& out;
  std::ostream& err;
  bool out_is_terminal = false;
  bool err_is_terminal = false;
  bool colour = false;
  std::string prometheus_token;
  std::string openai_key;
  std::string in_path;  ///< A path that leads to whatever `in` reads, so that a redirected file is known as an input.
};

enum ExitCode { kDone = 0, kAnswerIsNo = 1, kCouldNotBeDone = 2 };

/// `arguments` are those after the program's name. Never throws.
int run(const Strings& arguments, Console& console);

}  // namespace capplan
