// Delivers a command's answer: to standard output and the -o files, with secrets removed, and with its exit code. With
// --verify it compares the files instead of writing them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "capplan/render/document.h"
#include "cli/output/output_files.h"
#include "cli/output/output_options.h"
#include "cli/progress_line.h"
#include "cli/secrets/redactor.h"

namespace capplan::cli {

/// The output of one run of a command. Every method that writes throws InputError if it cannot, or if it would replace
/// an input or a document of another kind. No file has changed then.
class OutputWriter {
 public:
  /// `paths_read` may still grow, and has to outlive this. `arguments` are the whole command line. So that no long work
  /// is wasted, it throws InputError at once if a report's file has no known format or holds another kind of document.
  OutputWriter(const Console& console, const Redactor& redactor, ProgressLine& progress, const Strings& paths_read,
               Strings arguments, OutputOptions options);

  [[nodiscard]] const OutputOptions& options() const { return options_; }

  /// Returns the first regular -o file that gets JSON, or an empty string.
  [[nodiscard]] std::string find_json_file() const;

  /// Says whether --format or any -o file asks for this format.
  [[nodiscard]] bool wants_format(const std::string& format) const;

  /// Names the text that the command will write, such as "load-test", and checks the -o files as for a report.
  void expect_text(std::string kind);

  /// Throws InputError now if writing the -o files later would. It tries a temporary file in each folder.
  void check_files_are_writable() const;

  /// Adds a file as if -o had named it.
  void add_file(std::string path) { options_.files.push_back(std::move(path)); }

  /// Forgets the -o files, so that the report goes to standard output.
  void drop_files() { options_.files.clear(); }

  /// Adds a change to a file that was read. It is made together with the -o files, so that all of them change or none.
  void add_update(OutputFile update) { updates_.push_back(std::move(update)); }

  /// Replaces one file at once, provided that it still holds `old_text`. Returns what it holds now, which is `text`
  /// without its secrets.
  [[nodiscard]] std::string save_now(const std::string& path, const std::string& old_text,
                                     const std::string& text) const;

  /// Writes or verifies a report, lists its warnings and errors on standard error, and returns the exit code.
  /// `answer_is_no` makes that kAnswerIsNo even if no finding does.
  int deliver_report(const Report& report, bool answer_is_no = false);

  /// Writes or verifies a text that has only one form, and returns the exit code.
  int deliver_text(const std::string& text);

 private:
  [[nodiscard]] Strings list_files() const;
  [[nodiscard]] bool writes_to_stdout() const;
  [[nodiscard]] std::string redact_document(const std::string& text) const;
  [[nodiscard]] OutputFile prepare_file(const std::string& path, const std::string& text) const;
  [[nodiscard]] std::vector<OutputFile> prepare_files(const std::string& text) const;
  void check_file_kinds() const;
  bool write_or_verify(std::vector<OutputFile> files, const std::string& stdout_text);
  void print(const std::string& text) const;
  void print_stale_files(const Strings& messages) const;
  void print_verdict(const Report& report, bool is_current) const;

  const Console& console_;
  const Redactor& redactor_;
  ProgressLine& progress_;
  const Strings& paths_read_;
  Strings arguments_;
  OutputOptions options_;
  std::string text_kind_;
  std::vector<OutputFile> updates_;
};

}  // namespace capplan::cli
