#pragma once

#include <chrono>

#include "capplan/analysis/snapshot.h"
#include "capplan/cli/run.h"
#include "capplan/plan/load_plan.h"
#include "capplan/render/document.h"
#include "cli/output/output_files.h"
#include "cli/secrets/redactor.h"

namespace capplan::cli {

struct OutputOptions {
  std::string format;  ///< "" is Markdown
  Strings files;
  bool verify = false;
  bool strict = false;
  bool brief = false;    ///< page one alone
  bool full = false;     ///< everything, on a terminal too
  bool has_csv = false;  ///< the command can write one
};

/// One run of a command: what it reads, and how it answers.
class Session {
 public:
  Session(Console& console, const Redactor& redactor, Strings arguments, OutputOptions output);

  /// One file, or standard input for "-".
  InputFile file(const std::string& argument);
  /// Folders and globs too.
  InputFiles files(const Strings& arguments);
  ResolvedPlan plan(const InputFile& file, const Strings& assignments, Purpose purpose = Purpose::kSizing);
  /// A plan or its artifact.
  Snapshot snapshot(const std::string& argument, const Strings& assignments = {}, Purpose purpose = Purpose::kSizing);
  void did_read(const Strings& paths) { read_.insert(read_.end(), paths.begin(), paths.end()); }
  /// Shows the progress of long reads on a terminal.
  Machine machine();
  /// Replaces the progress line on a terminal, a few times a second. Only then is `line` called.
  void show_progress(const std::function<std::string()>& line);
  void clear_progress();
  /// A line on standard error that stays.
  void tell(const std::string& line);
  [[nodiscard]] const Console& console() const { return console_; }
  [[nodiscard]] const Redactor& redactor() const { return redactor_; }
  [[nodiscard]] const OutputOptions& output() const { return output_; }

  /// The first -o file that gets JSON, or "".
  [[nodiscard]] std::string json_file() const;
  [[nodiscard]] bool writes(const std::string& format) const;
  /// Says which report the -o files get. Before any long work, it refuses a file whose format is unknown or that holds
  /// another kind of document.
  void expect_report(std::string kind);
  /// Does the same for a text that has one form.
  void expect_text(std::string kind);
  /// Refuses an output that is an input, is of another kind or could not be written, before any long work.
  void check_outputs() const;
  /// Replaces one file that still holds `old_text`, ahead of the report. Returns what it now holds.
  [[nodiscard]] std::string save(const std::string& path, const std::string& old_text, const std::string& text) const;
  /// Updates this file together with the -o files, so that all of them change or none.
  void update_too(OutputFile file) { updates_.push_back(std::move(file)); }
  void write_too(std::string path) { output_.files.push_back(std::move(path)); }
  void write_no_files() { output_.files.clear(); }
  /// Writes or verifies the report and returns the exit code. `refused` is a "no" that no finding carries.
  int deliver(const Report& report, bool refused = false);
  /// For a text that has one form.
  int deliver_text(const std::string& text);

 private:
  [[nodiscard]] OutputFile prepare_file(const std::string& path, const std::string& text) const;
  [[nodiscard]] std::vector<OutputFile> prepare_blank_files() const;
  [[nodiscard]] std::string redact_document(const std::string& text) const;
  void check_kinds() const;
  [[nodiscard]] std::string format_of(const std::string& path) const;
  [[nodiscard]] std::string rendered(const Report& report, const std::string& format, bool for_stdout) const;
  [[nodiscard]] bool is_brief(const Report& report, bool on_terminal) const;
  /// Prints `text` and writes the files, or neither. False if it was to verify them and one is stale.
  bool write(std::vector<OutputFile> files, const std::string& text);

  Console& console_;
  const Redactor& redactor_;
  Strings arguments_;
  OutputOptions output_;
  std::string kind_;
  bool writes_report_ = false;
  std::vector<OutputFile> updates_;
  Strings read_;
  bool stdin_taken_ = false;
  bool progress_shown_ = false;
  std::chrono::steady_clock::time_point next_progress_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
};

}  // namespace capplan::cli
