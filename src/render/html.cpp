#include <fmt/format.h>

#include <map>

#include "render/style_sheet.h"
#include "render/svg.h"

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

/// A line would otherwise break at a date's hyphens.
std::string prose_html(const Text& text) {
  constexpr size_t kDateBytes = 10;
  std::string html = inline_html(text);
  for (size_t at = 0; at + kDateBytes <= html.size(); ++at) {
    const std::string_view word = std::string_view(html).substr(at, kDateBytes);
    if (word[4] != '-' || word[7] != '-' || !Date::parse(word)) continue;
    const std::string element = fmt::format("<time>{}</time>", word);
    html.replace(at, kDateBytes, element);
    at += element.size() - 1;
  }
  return html;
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

/// About how many printed lines a block takes.
struct LinesOf {
  static size_t of(const Text& text) { return text.marked().size() / 100 + 1; }
  size_t operator()(const Paragraph& paragraph) const { return of(paragraph.text); }
  size_t operator()(const Table& table) const { return (table.rows.size() + 2) * 5 / 4; }
  size_t operator()(const Panels& /*panels*/) const { return 12; }
  size_t operator()(const List& list) const {
    size_t lines = 0;
    for (const Text& item : list.items) lines += of(item);
    return lines;
  }
  size_t operator()(const auto& /*other*/) const { return 2; }
};

/// Whether page one needs smaller print to be sure of fitting its sheet.
bool is_crowded(const Document& document) {
  constexpr size_t kLinesOnASheet = 56;
  size_t lines = document.title.size() / 30;
  for (const Text& text : document.summary) lines += LinesOf::of(text);
  for (const Block& block : std::span(document.blocks).first(document.page_one)) lines += std::visit(LinesOf(), block);
  return lines > kLinesOnASheet;
}

struct HtmlWriter {
  std::string out;
  bool folded = false;
  std::map<const Heading*, std::string> anchors;

  void operator()(const Heading& heading) {
    const auto anchor = anchors.find(&heading);
    out += fmt::format("<h{0}{1}>{2}</h{0}>\n", heading.level,
                       anchor == anchors.end() ? "" : fmt::format(" id=\"{}\"", anchor->second),
                       inline_html(heading.text));
  }
  void operator()(const Panels& panels) { out += figure_of(panels); }
  void operator()(const Figures& figures) {
    out += "<dl>\n";
    for (const auto& [name, value] : figures.named)
      out += fmt::format("<div><dt>{}</dt><dd>{}</dd></div>\n", inline_html(name), inline_html(value));
    out += "</dl>\n";
  }
  void operator()(const Paragraph& paragraph) { out += fmt::format("<p>{}</p>\n", prose_html(paragraph.text)); }
  void operator()(const Code& code) { out += fmt::format("<pre>{}</pre>\n", escape_html(trim(code.text))); }
  void operator()(const BarChart& chart) { out += figure_of(chart); }
  void operator()(const LineChart& chart) { out += figure_of(chart); }
  void operator()(const List& list) {
    out += "<ul>\n";
    for (const Text& item : list.items) out += fmt::format("<li>{}</li>\n", prose_html(item));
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

  /// Each heading starts a section, so that the style sheet can set two side by side.
  void add_sections(std::span<const Block> blocks) {
    out += "<div class=\"sections\"><section>\n";
    for (const Block& block : blocks) {
      if (const auto* heading = std::get_if<Heading>(&block))
        out += heading->is_half ? "</section><section class=\"half\">\n" : "</section><section>\n";
      std::visit(*this, block);
    }
    out += "</section></div>\n";
  }

  void add_contents(const Document& document) {
    for (const auto& [heading, anchor] : contents_of(document)) anchors[heading] = anchor;
    if (anchors.empty()) return;
    out += fmt::format("<nav><h2>{}</h2>\n<ul>\n", kContentsTitle);
    for (const auto& line : contents_lines(document)) {
      out += "<li>";
      for (size_t i = 0; i < line.size(); ++i) {
        if (i > 0) out += i == 1 ? ": " : ", ";
        out += fmt::format("<a href=\"#{}\">{}</a>", line[i].anchor, inline_html(line[i].heading->text));
      }
      out += "</li>\n";
    }
    out += "</ul></nav>\n";
  }
};

}  // namespace

std::string html_of(const Document& document) {
  HtmlWriter writer;
  writer.out = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
      "<title>{}</title>\n<style>{}</style>\n</head>\n<body>\n<main>\n",
      inline_html(document.title), kStyleSheet);
  const std::span blocks(document.blocks);
  if (document.page_one > 0) writer.out += is_crowded(document) ? "<article class=\"crowded\">\n" : "<article>\n";
  writer.out += fmt::format("<h1>{}</h1>\n<div class=\"verdict{}\">\n", inline_html(document.title),
                            document.alarm ? " alarm" : "");
  for (const Text& text : document.summary) writer(Paragraph{text});
  writer.out += "</div>\n";
  if (document.page_one > 0) {
    writer.add_sections(blocks.first(document.page_one));
    writer.out += "</article>\n";
    writer.add_contents(document);
  }
  for (const Block& block : blocks.subspan(document.page_one)) std::visit(writer, block);
  return writer.out + (writer.folded ? "</details>\n" : "") + "</main>\n</body>\n</html>\n";
}

}  // namespace capplan
