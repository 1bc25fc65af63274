#include "cli/output/report_text.h"

#include <fmt/format.h>

#include <filesystem>

#include "capplan/plan/plan_file.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"
#include "cli/output/output_files.h"

namespace capplan::cli {
namespace {

Markup choose_markup(const Console& console) { return console.colour ? Markup::kTerminal : Markup::kMarkdown; }

/// HTML on a terminal is on its way to somewhere else, so it counts as not being read there.
bool is_read_on_terminal(const OutputOptions& options, const Console& console) {
  return console.out_is_terminal && options.format != "html";
}

bool is_cut_to_page_one(const Report& report, const OutputOptions& options, bool is_on_terminal) {
  const bool has_page_one = report.document.page_one > 0;
  return has_page_one && (options.brief || (is_on_terminal && !options.full));
}

Document cut_to_page_one(Document document, bool is_on_terminal) {
  document.blocks.resize(document.page_one);
  if (is_on_terminal) {
    document.paragraph(say("This is page one. To see the calculations behind it, add `--full` or `-o plan.html`."));
  }
  document.page_one = document.blocks.size();
  return document;
}

std::string render_in_format(const Report& report, const std::string& format, const OutputOptions& options,
                             bool is_on_terminal, Markup markup) {
  if (format == "json") return report.json;
  if (format == "csv") return report.csv;

  const auto write_document = [&](const Document& document) {
    return format == "html" ? render_html(document) : render_markdown(document, markup);
  };
  if (!is_cut_to_page_one(report, options, is_on_terminal)) return write_document(report.document);
  return write_document(cut_to_page_one(report.document, is_on_terminal));
}

}  // namespace

std::string choose_file_format(const std::string& path, const OutputOptions& options) {
  const std::string extension = lower(std::filesystem::path(path).extension().string());
  if (is_one_of(extension, {".md", ".markdown"})) return "markdown";
  if (is_one_of(extension, {".html", ".htm"})) return "html";
  if (extension == ".json") return "json";
  if (extension == ".csv" && !options.csv_content.empty()) return "csv";

  if (is_one_of(extension, {".yaml", ".yml"})) {
    refuse(path, "this name looks like a plan or another input file, so capplan will not write a report to it",
           "end the name in .md, .json or .html");
  }
  if (options.format.empty() && path != "-" && !is_stream(path)) {
    refuse(path, "capplan cannot tell the output format from this file's extension",
           "end the name in .md, .json or .html, or give --format");
  }
  return options.format;
}

std::string render_for_file(const Report& report, const std::string& format, const OutputOptions& options) {
  return render_in_format(report, format, options, false, Markup::kMarkdown);
}

std::string render_for_stdout(const Report& report, const OutputOptions& options, const Console& console) {
  return render_in_format(report, options.format, options, is_read_on_terminal(options, console),
                          choose_markup(console));
}

std::string render_summary(const Report& report, const Console& console) {
  return render_markdown({.summary = report.document.summary}, choose_markup(console));
}

bool shows_findings_on_screen(const Report& report, const OutputOptions& options, const Console& console) {
  if (!console.out_is_terminal || !console.err_is_terminal) return false;
  if (is_one_of(options.format, {"json", "csv"})) return false;
  return !is_cut_to_page_one(report, options, is_read_on_terminal(options, console));
}

std::string format_finding_line(const Finding& finding) {
  std::string scope;
  if (!finding.pool.empty() && finding.pool != kDefaultPool) scope += finding.pool + ": ";
  if (!finding.variant.empty()) scope += "with " + finding.variant + ": ";
  return printable(fmt::format("{}: {}{} [{}]", name_of(finding.severity), scope, finding.message, finding.code));
}

}  // namespace capplan::cli
