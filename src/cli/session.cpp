#include "cli/session.h"

#include <fmt/format.h>

#include <cerrno>
#include <cstring>
#include <ostream>

#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/report/reports.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan::cli {

Session::Session(Console& console, const Redactor& redactor, Strings arguments, OutputOptions output)
    : console_(console), redactor_(redactor), arguments_(std::move(arguments)), output_(std::move(output)) {
  if (output_.verify && output_.files.empty())
    refuse("", "--verify compares the files that -o names, and there are none",
           "add -o FILE for each committed artifact");
  std::ranges::replace(output_.files, std::string("/dev/stdout"), std::string("-"));
}

InputFile Session::file(const std::string& argument) {
  if (argument != "-") {
    read_.push_back(argument);
    return InputFile::at(argument);
  }
  if (std::exchange(stdin_taken_, true))
    refuse("", "standard input can be read only once", "give a file in place of one -");
  read_.push_back(console_.in_path);
  return InputFile::of_stream(console_.in);
}

InputFiles Session::files(const Strings& arguments) {
  InputFiles all = distinct_files(arguments, [&](const std::string& argument) {
    return argument == "-" ? InputFiles{file(argument)} : find_files("", argument);
  });
  for (const InputFile& one : all) read_.push_back(one.path);
  return all;
}

ResolvedPlan Session::plan(const InputFile& file, const Strings& assignments, Purpose purpose) {
  ResolvedPlan plan = load_plan(read_plan_file(file), read_assignments(assignments), machine(), purpose);
  did_read(plan.files_read);
  return plan;
}

Snapshot Session::snapshot(const std::string& argument, const Strings& assignments, Purpose purpose) {
  const InputFile source = file(argument);
  const std::string head = read_head(source);
  const bool saved =
      trim(head).starts_with('{') && (has(head, "\"format_version\"") ||
                                      trim(trim(head).substr(1)).starts_with("\"kind\"") || has(head, "\"origin\""));
  if (!saved) return snapshot_of(analyze(plan(source, assignments, purpose)));
  if (!assignments.empty()) refuse(source.path, "--set cannot change a saved artifact", "give the plan itself");
  return read_artifact(source);
}

Machine Session::machine() {
  if (!console_.err_is_terminal) return {};
  return {.progress = [this](const std::string& path, double bytes) {
    show_progress([&] { return fmt::format("reading {}: {} MiB", clipped(path, 50), show::count(bytes / kMiB)); });
  }};
}

void Session::show_progress(const std::function<std::string()>& line) {
  const auto now = std::chrono::steady_clock::now();
  if (!console_.err_is_terminal || now < next_progress_) return;
  next_progress_ = now + std::chrono::milliseconds(200);
  progress_shown_ = true;
  // Wrapping is off meanwhile, since a line that wraps cannot be written over.
  console_.err << "\r\x1b[?7l" << printable(line()) << "\x1b[K\x1b[?7h" << std::flush;
}

void Session::tell(const std::string& line) {
  clear_progress();
  console_.err << printable(line) << "\n" << std::flush;
}

void Session::clear_progress() {
  if (std::exchange(progress_shown_, false)) console_.err << "\r\x1b[K" << std::flush;
}

std::string Session::format_of(const std::string& path) const {
  const std::string extension = lower(std::filesystem::path(path).extension().string());
  if (is_one_of(extension, {".md", ".markdown"})) return "markdown";
  if (is_one_of(extension, {".html", ".htm"})) return "html";
  if (extension == ".json") return "json";
  if (extension == ".csv" && output_.has_csv) return "csv";
  if (is_one_of(extension, {".yaml", ".yml"}))
    refuse(path, "a report would overwrite what looks like a plan or another input",
           "end the name in .md, .json or .html");
  if (path != "-" && output_.format.empty() && !is_stream(path))
    refuse(path, "the extension does not tell the format", "end the name in .md, .json or .html, or give --format");
  return output_.format;
}

std::string Session::json_file() const {
  for (const std::string& path : output_.files) {
    if (path != "-" && !is_stream(path) && format_of(path) == "json") return path;
  }
  return "";
}

bool Session::writes(const std::string& format) const {
  const auto gets_it = [&](const std::string& path) { return format_of(path) == format; };
  return output_.format == format || std::ranges::any_of(output_.files, gets_it);
}

std::string Session::redact_document(const std::string& text) const {
  return text.starts_with('{') ? redactor_.redact_json(text) : redactor_.redact(text);
}

OutputFile Session::prepare_file(const std::string& path, const std::string& text) const {
  DocumentKind kind{kind_, writes_report_ ? format_of(path) : ""};
  if (writes_report_ && kind.format.empty()) kind.format = "markdown";
  // Only the JSON of a measurement holds its runs. In the other formats it is a capacity report.
  if (kind.name == "measurement" && kind.format != "json") kind.name = "capacity";
  return {path, redact_document(text), kind};
}

std::vector<OutputFile> Session::prepare_blank_files() const {
  std::vector<OutputFile> files;
  for (const std::string& path : output_.files) {
    if (path != "-") files.push_back(prepare_file(path, ""));
  }
  return files;
}

void Session::expect_report(std::string kind) {
  writes_report_ = true;
  kind_ = std::move(kind);
  check_kinds();
}

void Session::expect_text(std::string kind) {
  kind_ = std::move(kind);
  check_kinds();
}

void Session::check_kinds() const {
  const OutputFiles outputs(prepare_blank_files(), read_);
  if (!output_.verify) outputs.check();
}

void Session::check_outputs() const {
  OutputFiles outputs(prepare_blank_files(), read_);
  outputs.check();
  outputs.stage();
}

std::string Session::save(const std::string& path, const std::string& old_text, const std::string& text) const {
  OutputFile file = prepare_file(path, text);
  file.updates = old_text;
  OutputFiles outputs({file}, read_);
  outputs.stage();
  outputs.commit();
  return file.text;
}

std::string Session::rendered(const Report& report, const std::string& format, bool for_stdout) const {
  if (format == "json") return report.json;
  if (format == "csv") return report.csv;
  const bool is_shown = for_stdout && console_.out_is_terminal && format != "html";
  const auto text_of = [&](const Document& document) {
    if (format == "html") return html_of(document);
    return markdown_of(document, for_stdout && console_.colour ? Markup::kTerminal : Markup::kMarkdown);
  };
  if (!is_brief(report, is_shown)) return text_of(report.document);
  Document page = report.document;
  page.blocks.resize(page.page_one);
  if (is_shown) page.paragraph(say("This is page one. For the workings too, add `--full` or `-o plan.html`."));
  page.page_one = page.blocks.size();
  return text_of(page);
}

bool Session::is_brief(const Report& report, bool on_terminal) const {
  return report.document.page_one > 0 && (output_.brief || (on_terminal && !output_.full));
}

bool Session::write(std::vector<OutputFile> files, const std::string& text) {
  clear_progress();
  files.insert(files.end(), updates_.begin(), updates_.end());
  OutputFiles outputs(std::move(files), read_);
  const Strings stale = output_.verify ? outputs.stale() : Strings();
  if (!output_.verify) outputs.stage();
  const std::string shown = redact_document(text);
  errno = 0;
  if (!(console_.out << shown << std::flush)) {
    refuse("", fmt::format("cannot write to standard output: {}", std::strerror(errno)),
           errno == EPIPE ? "" : "free some space, or send the report elsewhere");
  }
  if (!output_.verify) outputs.commit();
  if (stale.empty()) return true;
  Strings refresh = {"capplan"};
  for (const std::string& argument : arguments_) {
    if (argument != "--verify") refresh.push_back(shell_word(redactor_.redact(argument)));
  }
  for (const std::string& one : stale) console_.err << printable(one) << "\n";
  console_.err << "  fix: refresh with: " << join(refresh, " ") << "\n";
  return false;
}

int Session::deliver(const Report& report, bool refused) {
  std::vector<OutputFile> files;
  for (const std::string& path : output_.files) {
    if (path != "-") files.push_back(prepare_file(path, rendered(report, format_of(path), false)));
  }
  const bool whole = output_.files.empty() || files.size() < output_.files.size();
  const bool fresh =
      write(std::move(files), whole            ? rendered(report, output_.format, true)
                              : output_.verify ? ""
                                               : rendered({{.summary = report.document.summary}}, "", true));
  // On a terminal, a whole report has just shown its findings.
  const bool shown = whole && console_.out_is_terminal && console_.err_is_terminal &&
                     !is_one_of(output_.format, {"json", "csv"}) && !is_brief(report, output_.format != "html");
  for (const Finding& one : report.findings) {
    if (shown || one.severity == Severity::kNote) continue;
    const std::string where = (one.pool.empty() || one.pool == kDefaultPool ? "" : one.pool + ": ") +
                              (one.variant.empty() ? "" : "with " + one.variant + ": ");
    console_.err << printable(fmt::format("{}: {}{} [{}]", name_of(one.severity), where, one.message, one.code))
                 << "\n";
  }
  console_.err << printable(report.verdict)
               << (!output_.verify ? ""
                   : fresh         ? "; the artifacts are current"
                                   : "; an artifact is stale")
               << "\n";
  return refused || !fresh || any_at_least(report.findings, output_.strict ? Severity::kWarning : Severity::kError)
             ? kAnswerIsNo
             : kDone;
}

int Session::deliver_text(const std::string& text) {
  std::vector<OutputFile> files;
  for (const std::string& path : output_.files) {
    if (path != "-") files.push_back(prepare_file(path, text));
  }
  return write(files, output_.files.empty() || files.size() < output_.files.size() ? text : "") ? kDone : kAnswerIsNo;
}

}  // namespace capplan::cli
