// Everything that a command works with beside its own flags.
#pragma once

#include <utility>

#include "cli/input_reader.h"
#include "cli/output/output_writer.h"
#include "cli/progress_line.h"

namespace capplan::cli {

/// One run of a command. It reads through `inputs`, reports through `progress`, and answers through `output`.
struct Session {
  /// `arguments` are the whole command line. Throws InputError if the output flags cannot be obeyed.
  Session(const Console& streams, const Redactor& secrets, Strings arguments, OutputOptions options)
      : console(streams),
        redactor(secrets),
        progress(streams),
        inputs(streams, progress),
        output(streams, secrets, progress, inputs.paths_read(), std::move(arguments), std::move(options)) {}
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  const Console& console;
  const Redactor& redactor;
  ProgressLine progress;
  InputReader inputs;
  OutputWriter output;
};

}  // namespace capplan::cli
