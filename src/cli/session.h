#pragma once

#include <chrono>

#include "capplan/analysis/snapshot.h"
#include "capplan/cli/run.h"
#include "capplan/plan/load_plan.h"
#include "capplan/report/document.h"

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
  Session(Console& console, Strings arguments, OutputOptions output);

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
  [[nodiscard]] const OutputOptions& output() const { return output_; }

  /// The first -o file that gets JSON, or "".
  [[nodiscard]] std::string json_file() const;
  [[nodiscard]] bool writes(const std::string& format) const;
  /// Refuses an output whose format is unknown, before any long work.
  void check_report_formats() const;
  /// Refuses an output that could not be written, before any long work.
  void check_outputs() const;
  /// Replaces one file, ahead of the report.
  void save(const std::string& path, const std::string& text) const;
  void write_too(std::string path) { output_.files.push_back(std::move(path)); }
  void write_no_files() { output_.files.clear(); }
  /// Writes or verifies the report and returns the exit code. `refused` is a "no" that no finding carries.
  int deliver(const Report& report, bool refused = false);
  /// For a text that has one form.
  int deliver_text(const std::string& text);

 private:
  using Contents = std::vector<std::pair<std::string, std::string>>;
  [[nodiscard]] std::string format_of(const std::string& path) const;
  [[nodiscard]] std::string rendered(const Report& report, const std::string& format, bool for_stdout) const;
  [[nodiscard]] bool is_brief(const Report& report, bool on_terminal) const;
  /// Prints `text` and writes the files, or neither. False if it was to verify them and one is stale.
  bool write(const Contents& files, const std::string& text);

  Console& console_;
  Strings arguments_;
  OutputOptions output_;
  Strings read_;
  bool stdin_taken_ = false;
  bool progress_shown_ = false;
  std::chrono::steady_clock::time_point next_progress_ =
      std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
};

}  // namespace capplan::cli
