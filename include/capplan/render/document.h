#pragma once

#include <string>
#include <variant>
#include <vector>

#include "capplan/catalog/finding.h"
#include "capplan/util/text.h"

namespace capplan {

/// A line of text with bold and code spans. Only a template given to `say` can make a span: any other string is
/// plain text, whatever it holds, so nothing that a user wrote becomes markup.
class Text {
 public:
  static constexpr char kBold = '\x01';  ///< each of these starts or ends its span
  static constexpr char kCode = '\x02';

  Text() = default;
  Text(std::string_view plain);
  Text(const std::string& plain) : Text(std::string_view(plain)) {}
  Text(const char* plain) : Text(std::string_view(plain)) {}
  /// `pattern` has **bold**, `code`, and a {} for each argument.
  static Text format(std::string_view pattern, const std::vector<Text>& arguments);

  /// Adds a sentence.
  Text& operator+=(const Text& more);
  [[nodiscard]] bool empty() const { return marked_.empty(); }
  [[nodiscard]] const std::string& marked() const { return marked_; }
  [[nodiscard]] std::string plain() const;

 private:
  std::string marked_;
};

template <typename... Args>
Text say(std::string_view pattern, const Args&... arguments) {
  return Text::format(pattern, {Text(arguments)...});
}

struct Heading {
  int level = 2;
  Text text;
  bool is_half = false;  ///< on page one of the HTML, its section stands beside another
};

struct Paragraph {
  Text text;
};

struct List {
  std::vector<Text> items;
};

struct Table {
  Strings headers;  ///< one that starts with > is aligned right
  std::vector<std::vector<Text>> rows;

  void add(std::vector<Text> row) { rows.push_back(std::move(row)); }
  [[nodiscard]] bool is_right(size_t column) const { return headers[column].starts_with('>'); }
  [[nodiscard]] std::string header(size_t column) const { return headers[column].substr(is_right(column) ? 1 : 0); }
  /// Without the empty columns, and those of figures that are all unknown. In others, "unknown" may be a name.
  [[nodiscard]] Table trimmed() const;
};

struct Code {
  std::string language;
  std::string text;
};

/// Horizontal bars from one value to another: a waterfall or a tornado. Only HTML draws charts.
struct BarChart {
  struct Bar {
    std::string label;
    double from = 0;
    double to = 0;
    std::string value;
    bool total = false;
    bool around_zero = false;  ///< one input moved both ways: a saving below 0, and a cost above
  };
  std::string title;
  std::string axis;
  std::vector<Bar> bars;
};

struct LineChart {
  enum class Style { kSolid, kDashed, kDots };
  struct Line {
    std::string name;
    std::vector<std::pair<double, double>> points;
    Style style = Style::kSolid;
  };
  struct Marker {
    std::string label;
    double x = 0;
  };
  std::string title;
  std::string x_axis;
  std::string y_axis;
  bool x_is_time = false;  ///< in epoch seconds
  std::vector<Line> lines;
  std::vector<Marker> markers;
};

/// A few amounts that are read before any text.
struct Figures {
  std::vector<std::pair<std::string, std::string>> named;
};

/// Small charts with the same lines, and what stands for them outside HTML.
struct Panels {
  std::vector<LineChart> charts;
  Code as_text;
};

/// Starts detail that a reader may leave closed. It runs to the next such block, or to the end.
struct Fold {
  std::string summary;
};

using Block = std::variant<Heading, Paragraph, List, Table, Code, BarChart, LineChart, Figures, Panels, Fold>;

/// A report, whatever its format.
struct Document {
  std::string title;
  std::string marker;         ///< a hidden comment by which a script finds the report again
  std::vector<Text> summary;  ///< the verdict first
  bool alarm = false;         ///< the verdict is a no
  std::vector<Block> blocks;
  int level = 2;        ///< of the next heading
  size_t page_one = 0;  ///< so many blocks make a sheet with the summary; a table of contents leads to the others

  void heading(Text text) { blocks.emplace_back(Heading{level, std::move(text)}); }
  void paragraph(Text text);
  /// Leaves out an empty table, and columns with nothing known.
  void table(const Table& table);
  void add(Block block) { blocks.push_back(std::move(block)); }
};

/// A heading after page one.
struct ContentsEntry {
  const Heading* heading;
  std::string anchor;  ///< as GitHub would name it
};

constexpr const char* kContentsTitle = "Contents";
/// Every such heading, in order; none for a document without a page one.
std::vector<ContentsEntry> contents_of(const Document& document);
/// A line for each part: its entry, and those of its sections unless the parts are very many.
std::vector<std::vector<ContentsEntry>> contents_lines(const Document& document);

/// What a command has to say, in every form.
struct Report {
  Document document;
  std::string json;
  std::string verdict;  ///< one line
  Findings findings;
  std::string csv;  ///< of a plan, where it was asked for
};

enum class Markup { kMarkdown, kTerminal };
/// Wrapped at 100 columns. For a terminal, bold is shown and not spelt, and nothing is escaped.
std::string markdown_of(const Document& document, Markup markup = Markup::kMarkdown);
/// One file that needs no network and no script.
std::string html_of(const Document& document);

}  // namespace capplan
