#include <fmt/format.h>

#include "report/style_sheet.h"
#include "report/svg.h"

namespace capplan {
namespace {

std::string inline_html(const Text& text) {
  std::string out;
  bool bold = false;
  bool code = false;
  for (const char c : escape_html(text.marked())) {
    if (c == Text::kBold) {
      out += std::exchange(bold, !bold) ? "</strong>" : "<strong>";
    } else if (c == Text::kCode) {
      out += std::exchange(code, !code) ? "</code>" : "<code>";
    } else {
      out += c;
    }
  }
  return out;
}

/// Whether the table, wrapped as far as it can be, is too wide for a phone.
bool is_wide(const Table& table) {
  constexpr size_t kPhoneColumns = 46;
  const auto longest_word = [](const std::string& text) {
    size_t longest = 0;
    for (const std::string& word : split(text, ' ')) longest = std::max(longest, word.size());
    return longest;
  };
  size_t total = 0;
  for (size_t i = 0; i < table.headers.size(); ++i) {
    size_t width = longest_word(table.headers[i]);
    for (const auto& row : table.rows) {
      const std::string cell = i < row.size() ? row[i].plain() : "";
      width = std::max(width, table.is_right(i) ? cell.size() : longest_word(cell));
    }
    total += width + 1;
  }
  return total > kPhoneColumns;
}

struct HtmlWriter {
  std::string out;
  bool folded = false;

  void operator()(const Heading& heading) {
    out += fmt::format("<h{0}>{1}</h{0}>\n", heading.level, inline_html(heading.text));
  }
  void operator()(const Paragraph& paragraph) { out += fmt::format("<p>{}</p>\n", inline_html(paragraph.text)); }
  void operator()(const Code& code) { out += fmt::format("<pre>{}</pre>\n", escape_html(trim(code.text))); }
  void operator()(const BarChart& chart) { out += figure_of(chart); }
  void operator()(const LineChart& chart) { out += figure_of(chart); }
  void operator()(const List& list) {
    out += "<ul>\n";
    for (const Text& item : list.items) out += fmt::format("<li>{}</li>\n", inline_html(item));
    out += "</ul>\n";
  }
  // Open, because a closed one would not be printed.
  void operator()(const Fold& fold) {
    out += fmt::format("{}<details open><summary>{}</summary>\n", std::exchange(folded, true) ? "</details>\n" : "",
                       inline_html(fold.summary));
  }
  void operator()(const Table& table) {
    const bool wide = is_wide(table);
    out += fmt::format("<div class=\"table{}\"><table>\n<thead><tr>", wide ? " wide" : "");
    for (size_t i = 0; i < table.headers.size(); ++i) {
      out += fmt::format("<th scope=\"col\"{}>{}</th>", table.is_right(i) ? " class=\"n\"" : "",
                         inline_html(table.header(i)));
    }
    out += "</tr></thead>\n<tbody>\n";
    for (const auto& row : table.rows) {
      out += "<tr>";
      for (size_t i = 0; i < row.size(); ++i) {
        out +=
            fmt::format("<td{}{}>{}</td>",
                        table.is_right(i)              ? " class=\"n\""
                        : Date::parse(row[i].plain())  ? " class=\"d\""
                        : row[i].marked().size() <= 22 ? " class=\"w\""
                                                       : "",
                        wide ? fmt::format(" data-h=\"{}\"", inline_html(table.header(i))) : "", inline_html(row[i]));
      }
      out += "</tr>\n";
    }
    out += "</tbody></table></div>\n";
  }
};

}  // namespace

std::string html_of(const Document& document) {
  HtmlWriter writer;
  writer.out = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>{0}</title>\n<style>{1}</style>\n</head>\n<body>\n<main>\n<h1>{0}</h1>\n<div class=\"verdict{2}\">\n",
      inline_html(document.title), kStyleSheet, document.alarm ? " alarm" : "");
  for (const Text& text : document.summary) writer(Paragraph{text});
  writer.out += "</div>\n";
  for (const Block& block : document.blocks) std::visit(writer, block);
  return writer.out + (writer.folded ? "</details>\n" : "") + "</main>\n</body>\n</html>\n";
}

}  // namespace capplan
