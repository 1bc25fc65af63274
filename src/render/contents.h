// The table of contents that follows page one, and leads to the rest of a long report.
#pragma once

#include "capplan/render/document.h"

namespace capplan {

constexpr const char* kContentsTitle = "Contents";

/// A heading after page one, and the anchor that GitHub would give it.
struct ContentsEntry {
  const Heading* heading;
  std::string anchor;
};

/// Lists every heading after page one, in order. A document without a page one has none.
std::vector<ContentsEntry> list_contents(const Document& document);

/// Arranges the entries in one line for each level-2 heading, which is followed by the headings under it. If there are
/// more than eight lines, they keep only their first entries.
std::vector<std::vector<ContentsEntry>> arrange_contents(const Document& document);

}  // namespace capplan
