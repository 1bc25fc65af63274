#include "capplan/render/document.h"

#include <map>

#include "capplan/util/encoding.h"

namespace capplan {

Text::Text(std::string_view plain) : marked_(plain) {
  if (std::ranges::any_of(plain, [](char c) { return c < ' ' || c > '~'; })) marked_ = printable(plain);
}

Text Text::format(std::string_view pattern, const std::vector<Text>& arguments) {
  Text text;
  size_t next = 0;
  while (!pattern.empty()) {
    const bool pair = pattern.starts_with("{}") || pattern.starts_with("**");
    if (pattern.starts_with("{}")) {
      text.marked_ += arguments.at(next++).marked_;
    } else {
      text.marked_ += pair ? kBold : pattern[0] == '`' ? kCode : pattern[0];
    }
    pattern.remove_prefix(pair ? 2 : 1);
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
  Table kept{.rows = std::vector<std::vector<Text>>(rows.size())};
  for (size_t column = 0; column < headers.size(); ++column) {
    const auto known = [&](const auto& row) {
      return column < row.size() && !row[column].empty() && !(is_right(column) && row[column].plain() == "unknown");
    };
    if (std::ranges::none_of(rows, known)) continue;
    kept.headers.push_back(headers[column]);
    for (size_t row = 0; row < rows.size(); ++row)
      kept.rows[row].push_back(column < rows[row].size() ? rows[row][column] : Text());
  }
  return kept;
}

void Document::paragraph(Text text) {
  if (!text.empty()) blocks.emplace_back(Paragraph{std::move(text)});
}

void Document::table(const Table& table) {
  if (Table kept = table.trimmed(); !kept.headers.empty()) blocks.emplace_back(std::move(kept));
}

std::vector<ContentsEntry> contents_of(const Document& document) {
  std::vector<ContentsEntry> entries;
  std::map<std::string, int> uses;
  for (size_t i = 0; i < document.blocks.size() && document.page_one > 0; ++i) {
    const auto* heading = std::get_if<Heading>(&document.blocks[i]);
    if (heading == nullptr) continue;
    std::string anchor = replaced(lower(heading->text.plain()), " ", "-");
    std::erase_if(anchor, [](char c) { return !is_alnum(c) && c != '-' && c != '_'; });
    if (const int earlier = uses[anchor]++; earlier > 0) anchor += "-" + std::to_string(earlier);
    if (i >= document.page_one) entries.push_back({heading, anchor});
  }
  return entries;
}

std::vector<std::vector<ContentsEntry>> contents_lines(const Document& document) {
  constexpr size_t kMostPartsInDetail = 8;
  std::vector<std::vector<ContentsEntry>> lines;
  for (ContentsEntry& entry : contents_of(document)) {
    if (entry.heading->level == 2 || lines.empty()) lines.emplace_back();
    lines.back().push_back(std::move(entry));
  }
  for (auto& line : lines) line.resize(lines.size() > kMostPartsInDetail ? 1 : line.size());
  return lines;
}

}  // namespace capplan
