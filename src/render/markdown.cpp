// Writes a Document as Markdown, or as nearly the same text for a terminal.
#include <fmt/format.h>

#include "capplan/render/document.h"
#include "capplan/util/encoding.h"
#include "render/contents.h"
#include "render/escape.h"

namespace capplan {
namespace {

constexpr size_t kLineWidth = 100;
/// A longer cell does not widen its column for the other rows.
constexpr size_t kWidestColumn = 56;
constexpr size_t kNarrowestColumn = 3;
/// Stands for a space at which no line may break, until the document is finished.
constexpr char kUnbreakableSpace = '\x03';

/// Returns the columns that some text takes on a screen.
size_t measure_width(std::string_view text) { return display_width(text) - std::ranges::count(text, Text::kBold); }

/// Returns a run of backticks, at least `shortest` long, that does not occur in the code.
std::string choose_fence(const std::string& code, size_t shortest) {
  std::string fence(shortest, '`');
  while (has(code, fence)) fence += '`';
  return fence;
}

std::string format_code_span(const std::string& code, bool is_in_table) {
  const std::string fence = choose_fence(code, 1);
  const std::string padding = fence.size() > 1 ? " " : "";
  const std::string content = is_in_table ? replace_all(code, "|", "\\|") : code;
  return replace_all(fence + padding + content + padding + fence, " ", {&kUnbreakableSpace, 1});
}

/// Replaces the marks of bold spans with a terminal's escape sequences.
std::string apply_terminal_bold(const std::string& text) {
  std::string result;
  bool is_bold = false;
  for (const char c : text) {
    if (c != Text::kBold) {
      result += c;
      continue;
    }
    is_bold = !is_bold;
    result += is_bold ? "\x1b[1m" : "\x1b[0m";
  }
  return result;
}

/// Puts as many pieces on each line as fit. The first line starts with the bullet, and the others are indented to it.
std::string fill_lines(const Strings& pieces, const std::string& bullet) {
  std::string lines = bullet;
  size_t line_width = bullet.size();
  for (size_t i = 0; i < pieces.size(); ++i) {
    const size_t piece_width = measure_width(pieces[i]);
    if (i > 0 && line_width + 1 + piece_width > kLineWidth) {
      lines += "\n" + std::string(bullet.size(), ' ');
      line_width = bullet.size();
    } else if (i > 0) {
      lines += ' ';
      ++line_width;
    }
    lines += pieces[i];
    line_width += piece_width;
  }
  return lines + "\n";
}

/// Splits a line where it may be wrapped. A number stays with its unit, and no piece after the first starts with a
/// word that Markdown would read as the start of a block.
Strings split_at_line_breaks(const std::string& line) {
  Strings pieces;
  for (const std::string& word : split(line, ' ')) {
    if (word.empty()) continue;
    if (!pieces.empty() && (starts_markdown_block(word) || is_digit(pieces.back().back()))) {
      pieces.back() += " " + word;
    } else {
      pieces.push_back(word);
    }
  }
  return pieces;
}

std::vector<size_t> measure_columns(const std::vector<Strings>& rows, size_t columns) {
  std::vector<size_t> widths(columns, kNarrowestColumn);
  for (const Strings& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], std::min(measure_width(row[i]), kWidestColumn));
    }
  }
  return widths;
}

std::string format_table_row(const Table& table, const Strings& cells, const std::vector<size_t>& widths) {
  std::string row;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string padding(widths[i] - std::min(widths[i], measure_width(cells[i])), ' ');
    row += "| " + (table.is_right(i) ? padding + cells[i] : cells[i] + padding) + " ";
  }
  return row + "|\n";
}

std::string format_table_rule(const Table& table, const std::vector<size_t>& widths) {
  std::string rule;
  for (size_t i = 0; i < widths.size(); ++i) {
    rule += "|" + std::string(widths[i] + 1, '-') + (table.is_right(i) ? ":" : "-");
  }
  return rule + "|\n";
}

/// Visits the blocks of a document. Each block ends with an empty line.
class MarkdownWriter {
 public:
  explicit MarkdownWriter(Markup markup) : is_terminal_(markup == Markup::kTerminal) {}

  std::string write(const Document& document) {
    write_opening(document);
    for (size_t i = 0; i < document.blocks.size(); ++i) {
      if (i > 0 && i == document.page_one) write_contents(document);
      std::visit([&](const auto& block) { write_block(block); }, document.blocks[i]);
    }
    close_fold();

    if (!output_.empty()) output_.pop_back();
    std::ranges::replace(output_, kUnbreakableSpace, ' ');
    return is_terminal_ ? apply_terminal_bold(output_) : output_;
  }

 private:
  void write_opening(const Document& document) {
    // A document with a marker is posted as a comment on a pull request, where a large title would be out of place.
    const bool is_comment = !document.marker.empty();
    if (is_comment && !is_terminal_) output_ += fmt::format("<!-- {} -->\n", document.marker);
    if (!document.title.empty()) write_block(Heading{is_comment ? 3 : 1, document.title});
    for (const Text& text : document.summary) write_block(Paragraph{text});
  }

  void write_contents(const Document& document) {
    output_ += "---\n\n";
    write_block(Heading{2, kContentsTitle});
    for (const std::vector<ContentsEntry>& line : arrange_contents(document)) {
      Strings links;
      for (const auto& [heading, anchor] : line) {
        if (!links.empty()) links.back() += links.size() == 1 ? ":" : ",";
        const std::string name = format_inline(heading->text);
        links.push_back(is_terminal_ ? name : fmt::format("[{}](#{})", name, anchor));
      }
      output_ += fill_lines(links, "- ");
    }
    output_ += "\n";
  }

  void write_block(const Heading& heading) {
    std::string text = format_inline(heading.text);
    if (is_terminal_) {
      text = Text::kBold + text + Text::kBold;
    } else if (text.ends_with('#')) {
      // Markdown would drop a closing "#".
      text.insert(text.size() - 1, "\\");
    }
    output_ += fmt::format("{} {}\n\n", std::string(heading.level, '#'), text);
  }

  void write_block(const Paragraph& paragraph) { output_ += wrap(paragraph.text, "") + "\n"; }

  void write_block(const List& list) {
    for (const Text& item : list.items) output_ += wrap(item, "- ");
    output_ += "\n";
  }

  void write_block(const Code& code) {
    const std::string fence = choose_fence(code.text, 3);
    if (!is_terminal_) output_ += fence + code.language + "\n";
    for (const std::string& line : split(trim(code.text), '\n')) output_ += printable(line) + "\n";
    if (!is_terminal_) output_ += fence + "\n";
    output_ += "\n";
  }

  // Markdown has no charts. Each one repeats a table that stands next to it.
  void write_block(const BarChart& /*chart*/) {}
  void write_block(const LineChart& /*chart*/) {}
  void write_block(const Panels& panels) { write_block(panels.as_text); }

  void write_block(const Figures& figures) {
    List list;
    for (const auto& [name, value] : figures.named) list.items.push_back(say("{}: **{}**", name, value));
    write_block(list);
  }

  void write_block(const Fold& fold) {
    close_fold();
    if (is_terminal_) {
      write_block(Heading{3, fold.summary});
      return;
    }
    output_ += fmt::format("<details><summary>{}</summary>\n\n", escape_html(printable(fold.summary)));
    is_in_fold_ = true;
  }

  void write_block(const Table& table) {
    std::vector<Strings> rows(1);
    for (size_t i = 0; i < table.headers.size(); ++i) rows[0].push_back(format_inline(table.header(i), true));
    for (const std::vector<Text>& cells : table.rows) {
      Strings& row = rows.emplace_back();
      for (const Text& cell : cells) row.push_back(format_inline(cell, true));
    }

    const std::vector<size_t> widths = measure_columns(rows, table.headers.size());
    output_ += format_table_row(table, rows[0], widths) + format_table_rule(table, widths);
    for (size_t i = 1; i < rows.size(); ++i) output_ += format_table_row(table, rows[i], widths);
    output_ += "\n";
  }

  void close_fold() {
    if (is_in_fold_) output_ += "</details>\n\n";
    is_in_fold_ = false;
  }

  /// Writes the spans of a text. For a terminal, the marks of bold spans stay until the document is finished.
  [[nodiscard]] std::string format_inline(const Text& text, bool is_in_table = false) const {
    std::string line;
    bool is_code = false;
    for (const std::string& part : split(text.marked(), Text::kCode)) {
      if (is_terminal_) {
        line += part;
      } else if (is_code) {
        line += format_code_span(part, is_in_table);
      } else {
        line += replace_all(escape_markdown(part), {&Text::kBold, 1}, "**");
      }
      is_code = !is_code;
    }
    return line;
  }

  [[nodiscard]] std::string wrap(const Text& text, const std::string& bullet) const {
    Strings pieces = split_at_line_breaks(format_inline(text));
    if (!pieces.empty() && !is_terminal_) {
      // The first word has no piece before it to join, so it is escaped, as in "\#" or "1\.".
      std::string& first = pieces.front();
      if (starts_markdown_block(split(first, ' ')[0]) && !first.starts_with('`')) {
        first.insert(first.find_first_not_of("0123456789"), "\\");
      }
    }
    return fill_lines(pieces, bullet);
  }

  bool is_terminal_;
  bool is_in_fold_ = false;
  std::string output_;
};

}  // namespace

std::string render_markdown(const Document& document, Markup markup) { return MarkdownWriter(markup).write(document); }

}  // namespace capplan
