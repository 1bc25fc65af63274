#include "capplan/render/document.h"

#include <cassert>

#include "capplan/util/encoding.h"

namespace capplan {
namespace {

bool has_known_cell(const Table& table, size_t column) {
  return std::ranges::any_of(table.rows, [&](const std::vector<Text>& row) {
    if (column >= row.size() || row[column].empty()) return false;
    return !table.is_right(column) || row[column].plain() != "unknown";
  });
}

}  // namespace

Text::Text(std::string_view plain) : marked_(plain) {
  // Nearly all text is printable ASCII, and a large plan makes hundreds of thousands of cells.
  const bool is_printable_ascii = std::ranges::all_of(plain, [](char c) { return c >= ' ' && c <= '~'; });
  if (!is_printable_ascii) marked_ = printable(plain);
}

Text Text::format(std::string_view pattern, const std::vector<Text>& arguments) {
  Text text;
  size_t next_argument = 0;
  while (!pattern.empty()) {
    size_t length = 1;
    if (pattern.starts_with("{}")) {
      text.marked_ += arguments.at(next_argument++).marked_;
      length = 2;
    } else if (pattern.starts_with("**")) {
      text.marked_ += kBold;
      length = 2;
    } else if (pattern.starts_with('`')) {
      text.marked_ += kCode;
    } else {
      text.marked_ += pattern.front();
    }
    pattern.remove_prefix(length);
  }
  return text;
}

Text& Text::operator+=(const Text& more) {
  if (!empty() && !more.empty()) marked_ += ' ';
  marked_ += more.marked_;
  return *this;
}

std::string Text::plain() const {
  std::string text = marked_;
  std::erase_if(text, [](char c) { return c == kBold || c == kCode; });
  return text;
}

Table Table::trimmed() const {
  assert(std::ranges::all_of(rows, [&](const auto& row) { return row.size() <= headers.size(); }));
  Table kept{.rows = std::vector<std::vector<Text>>(rows.size())};
  for (size_t column = 0; column < headers.size(); ++column) {
    if (!has_known_cell(*this, column)) continue;

    kept.headers.push_back(headers[column]);
    for (size_t row = 0; row < rows.size(); ++row) {
      kept.rows[row].push_back(column < rows[row].size() ? rows[row][column] : Text());
    }
  }
  return kept;
}

void Document::paragraph(Text text) {
  if (!text.empty()) blocks.emplace_back(Paragraph{std::move(text)});
}

void Document::table(const Table& table) {
  Table kept = table.trimmed();
  if (!kept.headers.empty()) blocks.emplace_back(std::move(kept));
}

}  // namespace capplan
