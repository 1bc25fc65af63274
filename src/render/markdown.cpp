#include <fmt/format.h>

#include "capplan/render/document.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

constexpr size_t kLineWidth = 100;
constexpr size_t kWidestPadding = 56;
constexpr char kGlue = '\x03';  // a space at which no line breaks

std::string escape_markdown(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool after_word = i > 0 && is_alnum(text[i - 1]);
    const bool before_word = i + 1 < text.size() && is_alnum(text[i + 1]);
    const bool entity = c == '&' && i + 1 < text.size() && text[i + 1] != ' ';
    const bool address = (c == ':' && text.substr(i).starts_with("://")) ||
                         (c == '.' && i >= 3 && lower(text.substr(i - 3, 3)) == "www");
    if (has("\\`*[]<|~", {&c, 1}) || entity || address || (c == '_' && !(after_word && before_word))) out += '\\';
    out += c;
    if ((c == '@' || c == '#') && before_word && !after_word)
      out += "&#8203;";  // or a pull request would notify someone
  }
  return out;
}

std::string code_span(const std::string& code, bool in_table) {
  std::string fence = "`";
  while (has(code, fence)) fence += '`';
  const std::string pad = fence.size() > 1 ? " " : "";
  return replaced(fence + pad + (in_table ? replaced(code, "|", "\\|") : code) + pad + fence, " ", {&kGlue, 1});
}

/// Whether a line that starts with this word would become a list, a heading, a rule or a quotation.
bool starts_block(std::string_view word) {
  const size_t digits = word.find_first_not_of("0123456789");
  return word.starts_with('>') || word.starts_with("```") ||
         word.find_first_not_of("-+=#:") == std::string_view::npos ||
         (digits > 0 && digits == word.size() - 1 && has(".)", word.substr(digits)));
}

class MarkdownWriter {
 public:
  explicit MarkdownWriter(Markup markup) : terminal_(markup == Markup::kTerminal) {}

  std::string write(const Document& document) {
    if (!document.marker.empty() && !terminal_) out_ += fmt::format("<!-- {} -->\n", document.marker);
    if (!document.title.empty()) (*this)(Heading{document.marker.empty() ? 1 : 3, document.title});
    for (const Text& text : document.summary) (*this)(Paragraph{text});
    for (size_t i = 0; i < document.blocks.size(); ++i) {
      if (i > 0 && i == document.page_one) add_contents(document);
      std::visit(*this, document.blocks[i]);
    }
    close_fold();
    if (!out_.empty()) out_.pop_back();
    std::ranges::replace(out_, kGlue, ' ');
    return terminal_ ? with_bold(out_) : out_;
  }

  void operator()(const Heading& heading) {
    std::string text = inline_text(heading.text);
    if (text.ends_with('#') && !terminal_) text.insert(text.size() - 1, "\\");
    out_ +=
        fmt::format("{} {}\n\n", std::string(heading.level, '#'), terminal_ ? Text::kBold + text + Text::kBold : text);
  }
  void operator()(const Paragraph& paragraph) { out_ += wrapped(paragraph.text, "") + "\n"; }
  void operator()(const List& list) {
    for (const Text& item : list.items) out_ += wrapped(item, "- ");
    out_ += "\n";
  }
  void operator()(const Code& code) {
    std::string fence = "```";
    while (has(code.text, fence)) fence += '`';
    if (!terminal_) out_ += fence + code.language + "\n";
    for (const std::string& line : split(trim(code.text), '\n')) out_ += printable(line) + "\n";
    out_ += terminal_ ? "\n" : fence + "\n\n";
  }
  void operator()(const BarChart& /*chart*/) {}
  void operator()(const LineChart& /*chart*/) {}
  void operator()(const Panels& panels) { (*this)(panels.as_text); }
  void operator()(const Figures& figures) {
    List list;
    for (const auto& [name, value] : figures.named) list.items.push_back(say("{}: **{}**", name, value));
    (*this)(list);
  }
  void operator()(const Fold& fold) {
    close_fold();
    if (terminal_) return (*this)(Heading{3, fold.summary});
    out_ += fmt::format("<details><summary>{}</summary>\n\n",
                        replaced(replaced(printable(fold.summary), "&", "&amp;"), "<", "&lt;"));
    folded_ = true;
  }

  void operator()(const Table& table) {
    std::vector<Strings> cells(1);
    for (size_t i = 0; i < table.headers.size(); ++i) cells[0].push_back(inline_text(table.header(i), true));
    for (const auto& row : table.rows) {
      Strings& line = cells.emplace_back();
      for (const Text& cell : row) line.push_back(inline_text(cell, true));
    }
    std::vector<size_t> widths(table.headers.size(), 3);
    for (const Strings& line : cells) {
      for (size_t i = 0; i < line.size(); ++i)
        widths[i] = std::max(widths[i], std::min(width_of(line[i]), kWidestPadding));
    }
    for (const Strings& line : cells) {
      std::string rule;
      for (size_t i = 0; i < line.size(); ++i) {
        const bool right = table.is_right(i);
        const std::string pad(widths[i] - std::min(widths[i], width_of(line[i])), ' ');
        out_ += "| " + (right ? pad + line[i] : line[i] + pad) + " ";
        rule += "|" + std::string(widths[i] + 1, '-') + (right ? ":" : "-");
      }
      out_ += &line == cells.data() ? "|\n" + rule + "|\n" : "|\n";
    }
    out_ += "\n";
  }

 private:
  static size_t width_of(std::string_view text) { return display_width(text) - std::ranges::count(text, Text::kBold); }

  static std::string with_bold(const std::string& text) {
    std::string out;
    bool bold = false;
    for (const char c : text)
      out += c != Text::kBold ? std::string(1, c) : std::exchange(bold, !bold) ? "\x1b[0m" : "\x1b[1m";
    return out;
  }

  void add_contents(const Document& document) {
    out_ += "---\n\n";
    (*this)(Heading{2, kContentsTitle});
    for (const auto& line : contents_lines(document)) {
      Strings words;
      for (const auto& [heading, anchor] : line) {
        const std::string name = inline_text(heading->text);
        if (!words.empty()) words.back() += words.size() == 1 ? ":" : ",";
        words.push_back(terminal_ ? name : fmt::format("[{}](#{})", name, anchor));
      }
      out_ += filled(words, "- ");
    }
    out_ += "\n";
  }

  void close_fold() {
    if (std::exchange(folded_, false)) out_ += "</details>\n\n";
  }

  [[nodiscard]] std::string inline_text(const Text& text, bool in_table = false) const {
    std::string out;
    bool code = false;
    for (const std::string& part : split(text.marked(), Text::kCode)) {
      out += terminal_ ? part
             : code    ? code_span(part, in_table)
                       : replaced(escape_markdown(part), {&Text::kBold, 1}, "**");
      code = !code;
    }
    return out;
  }

  [[nodiscard]] std::string wrapped(const Text& text, const std::string& bullet) const {
    Strings pieces;  // a number stays with its unit
    for (const std::string& word : split(inline_text(text), ' ')) {
      if (word.empty()) continue;
      if (pieces.empty() || !(starts_block(word) || is_digit(pieces.back().back()))) {
        pieces.push_back(word);
      } else {
        pieces.back() += " " + word;
      }
    }
    if (!pieces.empty() && !terminal_ && starts_block(split(pieces[0], ' ')[0]) && !pieces[0].starts_with('`')) {
      pieces[0].insert(pieces[0].find_first_not_of("0123456789"), "\\");
    }
    return filled(pieces, bullet);
  }

  /// As many pieces on each line as fit.
  static std::string filled(const Strings& pieces, const std::string& bullet) {
    std::string out = bullet;
    size_t width = bullet.size();
    for (const std::string& piece : pieces) {
      const bool first = &piece == pieces.data();
      const bool breaks = !first && width + 1 + width_of(piece) > kLineWidth;
      out += (breaks ? "\n" + std::string(bullet.size(), ' ') : first ? "" : " ") + piece;
      width = (breaks ? bullet.size() : width + (first ? 0 : 1)) + width_of(piece);
    }
    return out + "\n";
  }

  bool terminal_;
  bool folded_ = false;
  std::string out_;
};

}  // namespace

std::string markdown_of(const Document& document, Markup markup) { return MarkdownWriter(markup).write(document); }

}  // namespace capplan
