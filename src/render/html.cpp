// Writes a Document as one HTML file, which suits a screen, a phone and a printer.
#include <fmt/format.h>

#include <cmath>
#include <map>
#include <span>

#include "capplan/util/date.h"
#include "render/contents.h"
#include "render/escape.h"
#include "render/style_sheet.h"
#include "render/svg.h"

namespace capplan {
namespace {

std::string format_inline_html(const Text& text) {
  std::string html;
  bool is_bold = false;
  bool is_code = false;
  for (const char c : escape_html(text.marked())) {
    if (c == Text::kBold) {
      is_bold = !is_bold;
      html += is_bold ? "<strong>" : "</strong>";
    } else if (c == Text::kCode) {
      is_code = !is_code;
      html += is_code ? "<code>" : "</code>";
    } else {
      html += c;
    }
  }
  return html;
}

/// Writes running text. Each date gets an element of its own, because a line would otherwise break at its hyphens.
std::string format_prose_html(const Text& text) {
  constexpr size_t kDateLength = std::string_view("2026-10-01").size();
  std::string html = format_inline_html(text);
  for (size_t position = 0; position + kDateLength <= html.size(); ++position) {
    const std::string_view candidate = std::string_view(html).substr(position, kDateLength);
    if (candidate[4] != '-' || candidate[7] != '-' || !Date::parse(candidate)) continue;

    const std::string element = fmt::format("<time>{}</time>", candidate);
    html.replace(position, kDateLength, element);
    position += element.size() - 1;
  }
  return html;
}

size_t measure_longest_word(const std::string& text) {
  size_t longest = 0;
  for (const std::string& word : split(text, ' ')) longest = std::max(longest, word.size());
  return longest;
}

/// Returns whether the table is too wide for a phone even when its text is wrapped. Figures are never wrapped.
bool is_too_wide_for_phone(const Table& table) {
  constexpr size_t kPhoneColumns = 47;
  constexpr size_t kCellPadding = 2;
  size_t total_width = 0;
  for (size_t column = 0; column < table.headers.size(); ++column) {
    size_t width = measure_longest_word(table.headers[column]);
    for (const std::vector<Text>& row : table.rows) {
      if (column >= row.size()) continue;
      const std::string cell = row[column].plain();
      width = std::max(width, table.is_right(column) ? cell.size() : measure_longest_word(cell));
    }
    total_width += width + kCellPadding;
  }
  return total_width > kPhoneColumns;
}

/// Returns the class attribute that keeps a number, a date or a few words on one line, or "" for longer text.
std::string_view choose_cell_class(const Text& cell, bool is_number) {
  constexpr size_t kLongestUnwrapped = 22;
  if (is_number) return " class=\"n\"";
  if (Date::parse(cell.plain())) return " class=\"d\"";
  if (cell.marked().size() <= kLongestUnwrapped) return " class=\"w\"";
  return "";
}

// The heights below are in lines of body text, as Chromium prints page one on Letter paper, which is shorter than A4.

double estimate_text_lines(const Text& text, double characters_in_line) {
  constexpr double kMargin = 0.3;
  return std::ceil(text.marked().size() / characters_in_line) + kMargin;
}

double estimate_table_lines(const Table& table, double characters_in_line) {
  constexpr double kRowHeight = 1.25;
  constexpr size_t kCellPadding = 3;
  size_t header_width = 0;
  for (const std::string& header : table.headers) header_width += header.size() + kCellPadding;

  double lines = std::ceil(header_width / characters_in_line) + 1;
  for (const std::vector<Text>& row : table.rows) {
    size_t width = 0;
    for (const Text& cell : row) width += cell.marked().size() + kCellPadding;
    lines += kRowHeight + std::floor(width / characters_in_line);
  }
  return lines;
}

double estimate_block_lines(const Block& block, double characters_in_line) {
  constexpr double kChartLines = 9.5;
  constexpr double kTwoRowsOfChartsLines = 12;
  constexpr double kOtherBlockLines = 2.8;
  if (const auto* paragraph = std::get_if<Paragraph>(&block))
    return estimate_text_lines(paragraph->text, characters_in_line);
  if (const auto* table = std::get_if<Table>(&block)) return estimate_table_lines(*table, characters_in_line);
  if (const auto* panels = std::get_if<Panels>(&block))
    return panels->charts.size() > kMostPanelsInRow ? kTwoRowsOfChartsLines : kChartLines;
  if (const auto* list = std::get_if<List>(&block)) {
    double lines = 0;
    for (const Text& item : list->items) lines += estimate_text_lines(item, characters_in_line);
    return lines;
  }
  return kOtherBlockLines;
}

double estimate_page_one_lines(const Document& document, double characters_in_line) {
  constexpr double kTitleSize = 2;
  constexpr double kHeadlineLines = 3.5;
  double lines = kHeadlineLines + kTitleSize * estimate_text_lines(document.title, characters_in_line / kTitleSize);
  for (const Text& text : document.summary) lines += estimate_text_lines(text, characters_in_line);

  // Sections of half the width stand side by side, so only the tallest of them counts.
  std::vector<double> halves;
  for (const Block& block : std::span(document.blocks).first(document.page_one)) {
    if (const auto* heading = std::get_if<Heading>(&block); heading != nullptr && heading->is_half) halves.push_back(0);
    if (halves.empty()) {
      lines += estimate_block_lines(block, characters_in_line);
    } else {
      halves.back() += estimate_block_lines(block, characters_in_line / 2);
    }
  }
  return halves.empty() ? lines : lines + std::ranges::max(halves);
}

/// Returns the largest size of print, in percent, at which page one is sure to fit on its sheet. Below the smallest
/// size it could not be read, so a page that is longer still takes a second sheet.
int choose_print_percent(const Document& document) {
  constexpr double kLinesOnSheet = 67;
  constexpr double kCharactersInLine = 108;
  constexpr int kSmallestPercent = 70;
  int percent = 100;
  for (; percent > kSmallestPercent; percent -= 2) {
    const double zoom = percent / 100.0;
    if (estimate_page_one_lines(document, kCharactersInLine / zoom) * zoom <= kLinesOnSheet) break;
  }
  return percent;
}

class HtmlWriter {
 public:
  explicit HtmlWriter(const Document& document) : document_(document) {
    for (const auto& [heading, anchor] : list_contents(document)) anchors_[heading] = anchor;
  }

  std::string write() {
    output_ = fmt::format(
        "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
        "<title>{}</title>\n<style>{}</style>\n</head>\n<body>\n<main>\n",
        format_inline_html(document_.title), kStyleSheet);

    if (document_.page_one > 0) {
      write_page_one();
      write_contents();
    } else {
      write_title_and_summary();
    }
    for (const Block& block : std::span(document_.blocks).subspan(document_.page_one)) write_any_block(block);
    close_fold();
    return output_ + "</main>\n</body>\n</html>\n";
  }

 private:
  void write_title_and_summary() {
    output_ += fmt::format("<h1>{}</h1>\n", format_inline_html(document_.title));
    output_ += document_.alarm ? "<div class=\"verdict alarm\">\n" : "<div class=\"verdict\">\n";
    for (const Text& text : document_.summary) write_block(Paragraph{text});
    output_ += "</div>\n";
  }

  /// Each heading of page one starts a section, so that the style sheet can set two of them side by side.
  void write_page_one() {
    output_ += fmt::format("<article style=\"--print-size:{}%\">\n", choose_print_percent(document_));
    write_title_and_summary();

    output_ += "<div class=\"sections\"><section>\n";
    for (const Block& block : std::span(document_.blocks).first(document_.page_one)) {
      if (const auto* heading = std::get_if<Heading>(&block)) {
        output_ += heading->is_half ? "</section><section class=\"half\">\n" : "</section><section>\n";
      }
      write_any_block(block);
    }
    output_ += "</section></div>\n</article>\n";
  }

  void write_contents() {
    if (anchors_.empty()) return;

    output_ += fmt::format("<nav><h2>{}</h2>\n<ul>\n", kContentsTitle);
    for (const std::vector<ContentsEntry>& line : arrange_contents(document_)) {
      output_ += "<li>";
      for (size_t i = 0; i < line.size(); ++i) {
        if (i > 0) output_ += i == 1 ? ": " : ", ";
        output_ += fmt::format("<a href=\"#{}\">{}</a>", line[i].anchor, format_inline_html(line[i].heading->text));
      }
      output_ += "</li>\n";
    }
    output_ += "</ul></nav>\n";
  }

  void write_any_block(const Block& block) {
    std::visit([&](const auto& content) { write_block(content); }, block);
  }

  void write_block(const Heading& heading) {
    std::string id;
    if (anchors_.contains(&heading)) id = fmt::format(" id=\"{}\"", anchors_.at(&heading));
    output_ += fmt::format("<h{0}{1}>{2}</h{0}>\n", heading.level, id, format_inline_html(heading.text));
  }

  void write_block(const Paragraph& paragraph) {
    output_ += fmt::format("<p>{}</p>\n", format_prose_html(paragraph.text));
  }

  void write_block(const List& list) {
    output_ += "<ul>\n";
    for (const Text& item : list.items) output_ += fmt::format("<li>{}</li>\n", format_prose_html(item));
    output_ += "</ul>\n";
  }

  void write_block(const Figures& figures) {
    output_ += "<dl>\n";
    for (const auto& [name, value] : figures.named) {
      output_ +=
          fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", format_inline_html(name), format_inline_html(value));
    }
    output_ += "</dl>\n";
  }

  void write_block(const Code& code) { output_ += fmt::format("<pre>{}</pre>\n", escape_html(trim(code.text))); }
  void write_block(const BarChart& chart) { output_ += draw_bar_chart(chart); }
  void write_block(const LineChart& chart) { output_ += draw_line_chart(chart); }
  void write_block(const Panels& panels) { output_ += draw_panels(panels); }

  /// A fold starts open, because a browser would not print a closed one.
  void write_block(const Fold& fold) {
    close_fold();
    output_ += fmt::format("<details open><summary>{}</summary>\n", format_inline_html(fold.summary));
    is_in_fold_ = true;
  }

  void write_block(const Table& table) {
    const bool is_wide = is_too_wide_for_phone(table);
    output_ += fmt::format("<div class=\"table{}\"><table>\n<thead><tr>", is_wide ? " wide" : "");
    for (size_t column = 0; column < table.headers.size(); ++column) {
      output_ += fmt::format("<th scope=\"col\"{}>{}</th>", table.is_right(column) ? " class=\"n\"" : "",
                             format_inline_html(table.header(column)));
    }
    output_ += "</tr></thead>\n<tbody>\n";
    for (const std::vector<Text>& row : table.rows) write_table_row(table, row, is_wide);
    output_ += "</tbody></table></div>\n";
  }

  /// On a phone, a row of a wide table becomes a card, so each cell carries its header along.
  void write_table_row(const Table& table, const std::vector<Text>& row, bool is_wide) {
    output_ += "<tr>";
    for (size_t column = 0; column < row.size(); ++column) {
      std::string header;
      if (is_wide) header = fmt::format(" data-h=\"{}\"", format_inline_html(table.header(column)));
      output_ += fmt::format("<td{}{}>{}</td>", choose_cell_class(row[column], table.is_right(column)), header,
                             format_inline_html(row[column]));
    }
    output_ += "</tr>\n";
  }

  void close_fold() {
    if (is_in_fold_) output_ += "</details>\n";
    is_in_fold_ = false;
  }

  const Document& document_;
  std::map<const Heading*, std::string> anchors_;
  bool is_in_fold_ = false;
  std::string output_;
};

}  // namespace

std::string render_html(const Document& document) { return HtmlWriter(document).write(); }

}  // namespace capplan
