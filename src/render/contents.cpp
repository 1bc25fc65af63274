#include "render/contents.h"

#include <map>

namespace capplan {
namespace {

/// Turns "Pool eu.west" into "pool-euwest".
std::string make_anchor(const Heading& heading) {
  std::string anchor = replace_all(lower(heading.text.plain()), " ", "-");
  std::erase_if(anchor, [](char c) { return !is_alnum(c) && c != '-' && c != '_'; });
  return anchor;
}

}  // namespace

std::vector<ContentsEntry> list_contents(const Document& document) {
  if (document.page_one == 0) return {};

  std::vector<ContentsEntry> entries;
  std::map<std::string, int> uses;
  for (size_t i = 0; i < document.blocks.size(); ++i) {
    const auto* heading = std::get_if<Heading>(&document.blocks[i]);
    if (heading == nullptr) continue;

    // GitHub numbers the repeats of a heading, and counts those on page one too.
    std::string anchor = make_anchor(*heading);
    const int earlier_uses = uses[anchor]++;
    if (earlier_uses > 0) anchor += "-" + std::to_string(earlier_uses);
    if (i >= document.page_one) entries.push_back({heading, anchor});
  }
  return entries;
}

std::vector<std::vector<ContentsEntry>> arrange_contents(const Document& document) {
  constexpr size_t kMostLinesInDetail = 8;
  std::vector<std::vector<ContentsEntry>> lines;
  for (ContentsEntry& entry : list_contents(document)) {
    if (entry.heading->level == 2 || lines.empty()) lines.emplace_back();
    lines.back().push_back(std::move(entry));
  }
  if (lines.size() > kMostLinesInDetail) {
    for (std::vector<ContentsEntry>& line : lines) line.resize(1);
  }
  return lines;
}

}  // namespace capplan
