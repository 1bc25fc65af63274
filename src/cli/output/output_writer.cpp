#include "cli/output/output_writer.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cerrno>
#include <cstring>
#include <ostream>

#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"
#include "cli/output/report_text.h"

namespace capplan::cli {
namespace {

DocumentKind choose_report_kind(const std::string& path, const OutputOptions& options) {
  DocumentKind kind{options.report_kind, choose_file_format(path, options)};
  if (kind.format.empty()) kind.format = "markdown";
  // Only the JSON of a measurement holds its runs. In the other formats it is a capacity report.
  if (kind.name == "measurement" && kind.format != "json") kind.name = "capacity";
  return kind;
}

}  // namespace

OutputWriter::OutputWriter(const Console& console, const Redactor& redactor, ProgressLine& progress,
                           const Strings& paths_read, Strings arguments, OutputOptions options)
    : console_(console),
      redactor_(redactor),
      progress_(progress),
      paths_read_(paths_read),
      arguments_(std::move(arguments)),
      options_(std::move(options)) {
  if (options_.verify && options_.files.empty()) {
    refuse("", "--verify checks the files that -o names, but the command has no -o",
           "add -o FILE for each saved report that you want to check");
  }
  std::ranges::replace(options_.files, std::string("/dev/stdout"), std::string("-"));
  if (!options_.report_kind.empty()) check_file_kinds();
}

/// Returns the -o files without standard output.
Strings OutputWriter::list_files() const {
  Strings paths = options_.files;
  std::erase(paths, "-");
  return paths;
}

bool OutputWriter::writes_to_stdout() const {
  return options_.files.empty() || list_files().size() < options_.files.size();
}

std::string OutputWriter::find_json_file() const {
  for (const std::string& path : list_files()) {
    if (!is_stream(path) && choose_file_format(path, options_) == "json") return path;
  }
  return "";
}

bool OutputWriter::wants_format(const std::string& format) const {
  const auto has_format = [&](const std::string& path) { return choose_file_format(path, options_) == format; };
  return options_.format == format || std::ranges::any_of(options_.files, has_format);
}

std::string OutputWriter::redact_document(const std::string& text) const {
  if (text.starts_with('{')) return redactor_.redact_json(text);
  return redactor_.redact(text);
}

OutputFile OutputWriter::prepare_file(const std::string& path, const std::string& text) const {
  DocumentKind kind{text_kind_};
  if (!options_.report_kind.empty()) kind = choose_report_kind(path, options_);
  return {path, redact_document(text), kind};
}

std::vector<OutputFile> OutputWriter::prepare_files(const std::string& text) const {
  std::vector<OutputFile> files;
  for (const std::string& path : list_files()) files.push_back(prepare_file(path, text));
  return files;
}

void OutputWriter::expect_text(std::string kind) {
  assert(options_.report_kind.empty());
  text_kind_ = std::move(kind);
  check_file_kinds();
}

void OutputWriter::check_file_kinds() const {
  const OutputFiles outputs(prepare_files(""), paths_read_);
  if (!options_.verify) outputs.check();
}

void OutputWriter::check_files_are_writable() const {
  OutputFiles outputs(prepare_files(""), paths_read_);
  outputs.check();
  outputs.stage();
}

std::string OutputWriter::save_now(const std::string& path, const std::string& old_text,
                                   const std::string& text) const {
  OutputFile file = prepare_file(path, text);
  file.expected_text = old_text;
  OutputFiles outputs({file}, paths_read_);
  outputs.stage();
  outputs.commit();
  return file.text;
}

void OutputWriter::print(const std::string& text) const {
  const std::string redacted = redact_document(text);
  errno = 0;
  if (console_.out << redacted << std::flush) return;

  // A closed pipe is the reader's choice, and needs no advice.
  const int error = errno;
  refuse("", fmt::format("cannot write to standard output: {}", std::strerror(error)),
         error == EPIPE ? "" : "free some disk space, or send the report elsewhere");
}

void OutputWriter::print_stale_files(const Strings& messages) const {
  Strings refresh_command = {"capplan"};
  for (const std::string& argument : arguments_) {
    if (argument != "--verify") refresh_command.push_back(shell_quote(redactor_.redact(argument)));
  }
  for (const std::string& message : messages) console_.err << printable(message) << "\n";
  console_.err << "  fix: refresh with: " << join(refresh_command, " ") << "\n";
}

/// Returns false if the files were to be verified, and one is stale.
bool OutputWriter::write_or_verify(std::vector<OutputFile> files, const std::string& stdout_text) {
  progress_.clear();
  files.insert(files.end(), updates_.begin(), updates_.end());
  OutputFiles outputs(std::move(files), paths_read_);

  if (options_.verify) {
    const Strings stale = outputs.describe_stale_files();
    print(stdout_text);
    if (!stale.empty()) print_stale_files(stale);
    return stale.empty();
  }

  // In this order, nothing is printed if a file cannot be written, and no file changes if the printing fails.
  outputs.stage();
  print(stdout_text);
  outputs.commit();
  return true;
}

void OutputWriter::print_verdict(const Report& report, bool is_current) const {
  const bool findings_are_shown = writes_to_stdout() && shows_findings_on_screen(report, options_, console_);
  for (const Finding& finding : report.findings) {
    if (findings_are_shown || finding.severity == Severity::kNote) continue;
    console_.err << format_finding_line(finding) << "\n";
  }

  console_.err << printable(report.verdict);
  const bool has_only_warnings = has_finding_at_least(report.findings, Severity::kWarning) &&
                                 !has_finding_at_least(report.findings, Severity::kError);
  if (options_.strict && has_only_warnings) console_.err << "; --strict fails on any warning";
  if (options_.verify) console_.err << (is_current ? "; the output files are current" : "; an output file is stale");
  console_.err << "\n";
}

int OutputWriter::deliver_report(const Report& report, bool answer_is_no) {
  assert(!options_.report_kind.empty());
  std::vector<OutputFile> files;
  for (const std::string& path : list_files()) {
    files.push_back(prepare_file(path, render_for_file(report, choose_file_format(path, options_), options_)));
  }

  std::string stdout_text;
  if (writes_to_stdout()) {
    stdout_text = render_for_stdout(report, options_, console_);
  } else if (!options_.verify) {
    stdout_text = render_summary(report, console_);
  }
  const bool is_current = write_or_verify(std::move(files), stdout_text);
  print_verdict(report, is_current);

  const Severity failing_severity = options_.strict ? Severity::kWarning : Severity::kError;
  if (answer_is_no || !is_current || has_finding_at_least(report.findings, failing_severity)) return kAnswerIsNo;
  return kDone;
}

int OutputWriter::deliver_text(const std::string& text) {
  const bool is_current = write_or_verify(prepare_files(text), writes_to_stdout() ? text : "");
  return is_current ? kDone : kAnswerIsNo;
}

}  // namespace capplan::cli
