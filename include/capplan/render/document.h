// The model of a report that does not depend on its format. Reports are built as a Document, and the writers in this
// folder turn one into Markdown, text for a terminal, or HTML. Only the writers escape anything.
#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "capplan/catalog/finding.h"
#include "capplan/util/text.h"

namespace capplan {

/// A line of text with bold and code spans. Only a pattern that is given to `say` can make a span. Any other string
/// is plain text, whatever it holds, so nothing that a user wrote can become markup.
class Text {
 public:
  // Each of these control characters starts or ends its span. Plain text never has them.
  static constexpr char kBold = '\x01';
  static constexpr char kCode = '\x02';

  Text() = default;
  /// Makes plain text, in which control characters become spaces.
  Text(std::string_view plain);
  Text(const std::string& plain) : Text(std::string_view(plain)) {}
  Text(const char* plain) : Text(std::string_view(plain)) {}

  /// Fills in a pattern, which may have **bold** and `code` spans, and which has a {} for each argument.
  static Text format(std::string_view pattern, const std::vector<Text>& arguments);

  /// Appends a sentence, with a space before it if both sides have text.
  Text& operator+=(const Text& more);

  [[nodiscard]] bool empty() const { return marked_.empty(); }
  /// Returns the text with kBold and kCode around its spans.
  [[nodiscard]] const std::string& marked() const { return marked_; }
  /// Returns the text without its spans.
  [[nodiscard]] std::string plain() const;

 private:
  std::string marked_;
};

/// Makes a Text from a pattern, as in say("Order **{}**.", name). The arguments stay plain text.
template <typename... Args>
Text say(std::string_view pattern, const Args&... arguments) {
  return Text::format(pattern, {Text(arguments)...});
}

/// The title of a section. Level 1 is the document's own title.
struct Heading {
  int level = 2;
  Text text;
  bool is_half = false;  ///< on page one of the HTML, its section stands beside another
};

/// Running text, which the writers wrap.
struct Paragraph {
  Text text;
};

/// A list with a bullet for each item.
struct List {
  std::vector<Text> items;
};

/// A table with a row of headers. A row may have fewer cells than there are headers.
struct Table {
  Strings headers;  ///< one that starts with ">" heads a column of figures, which is aligned right
  std::vector<std::vector<Text>> rows;

  /// Appends a row.
  void add(std::vector<Text> row) { rows.push_back(std::move(row)); }
  /// Returns whether a column is aligned right.
  [[nodiscard]] bool is_right(size_t column) const { return headers[column].starts_with('>'); }
  /// Returns a column's header without its mark.
  [[nodiscard]] std::string header(size_t column) const { return headers[column].substr(is_right(column) ? 1 : 0); }
  /// Returns the table without its empty columns, and without the columns of figures that are all unknown. In a
  /// column of text, "unknown" may be somebody's name.
  [[nodiscard]] Table trimmed() const;
};

/// Text that is shown as it is, such as a command.
struct Code {
  std::string language;
  std::string text;
};

/// Horizontal bars that run from one value to another, as in a waterfall or a tornado chart. Only HTML draws charts.
struct BarChart {
  struct Bar {
    std::string label;
    double from = 0;
    double to = 0;
    std::string value;
    bool total = false;        ///< it is a sum, and not a step
    bool around_zero = false;  ///< one input moved both ways, with the saving below 0 and the cost above
  };

  std::string title;
  std::string axis;
  std::vector<Bar> bars;
};

/// Lines over a common horizontal axis. The vertical axis starts at 0.
struct LineChart {
  enum class Style { kSolid, kDashed, kDots };

  struct Line {
    std::string name;
    std::vector<std::pair<double, double>> points;
    Style style = Style::kSolid;
    std::optional<size_t> colour;  ///< without it, the line's place in the chart
  };

  /// A labelled vertical line.
  struct Marker {
    std::string label;
    double x = 0;
  };

  std::string title;
  std::string x_axis;
  std::string y_axis;
  bool x_is_time = false;         ///< x is in seconds since 1970
  bool x_is_logarithmic = false;  ///< every x is at least 1
  std::vector<Line> lines;
  std::vector<Marker> markers;
};

/// A few named amounts that a reader should see before any text.
struct Figures {
  std::vector<std::pair<std::string, std::string>> named;
};

/// One or more small charts under the legend of the first, and the text that stands for them outside HTML.
struct Panels {
  std::vector<LineChart> charts;
  std::string note;  ///< explains the charts' markers, at the end of the legend
  Code as_text;
};

/// The start of details that a reader may leave closed. They run to the next Fold, or to the end of the document.
struct Fold {
  std::string summary;
};

using Block = std::variant<Heading, Paragraph, List, Table, Code, BarChart, LineChart, Figures, Panels, Fold>;

/// A whole report: a title, a summary and the blocks that follow.
struct Document {
  std::string title;
  std::string marker;         ///< a hidden comment by which a script finds the report again
  std::vector<Text> summary;  ///< the verdict comes first
  bool alarm = false;         ///< the verdict is bad news
  std::vector<Block> blocks;
  int level = 2;        ///< of the next heading
  size_t page_one = 0;  ///< how many blocks share the first sheet with the summary; a table of contents follows them

  /// Appends a heading at the current level.
  void heading(Text text) { blocks.emplace_back(Heading{level, std::move(text)}); }
  /// Appends a paragraph, unless it is empty.
  void paragraph(Text text);
  /// Appends the trimmed table, unless nothing is left of it.
  void table(const Table& table);
  /// Appends any block as it is.
  void add(Block block) { blocks.push_back(std::move(block)); }
};

/// What a command has to say, in every form.
struct Report {
  Document document;
  std::string json;
  std::string verdict;  ///< one line, for a terminal
  Findings findings;
  std::string csv;  ///< where the command has one, and it was asked for
};

/// Whether text goes into a Markdown file or straight to a terminal.
enum class Markup { kMarkdown, kTerminal };

/// Writes the document, wrapped at 100 columns. For a terminal, bold text is shown as bold, and nothing is escaped.
std::string render_markdown(const Document& document, Markup markup = Markup::kMarkdown);

/// Writes the document as one HTML file that needs no network and no script.
std::string render_html(const Document& document);

}  // namespace capplan
