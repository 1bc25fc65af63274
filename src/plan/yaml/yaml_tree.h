// Parses YAML into a tree whose nodes know their line and column, so that an error can point at the value at fault.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "capplan/util/diagnostic.h"

namespace capplan {

struct YamlNode;
/// Nodes are shared, because an alias refers to the same node as its anchor.
using YamlPtr = std::shared_ptr<const YamlNode>;

/// A YAML value as it was written. Scalars stay text and duplicate keys are kept, for the plan's reader to judge.
struct YamlNode {
  /// `kEmpty` is a key with nothing after its colon, and `kNull` is a written `null` or `~`.
  enum class Kind { kEmpty, kNull, kScalar, kList, kMap };

  Kind kind = Kind::kEmpty;
  std::string text;  ///< The text of a scalar.
  Place place;
  bool is_flow = false;                              ///< Written in braces or brackets.
  std::vector<YamlPtr> items;                        ///< The items of a list.
  std::vector<std::pair<YamlPtr, YamlPtr>> entries;  ///< The keys and values of a map, with `<<` merged in.
  size_t size = 1;                                   ///< Nodes in this subtree, counting each alias in full.
  size_t depth = 1;                                  ///< Levels in this subtree.

  /// Returns true if the node is empty or null.
  [[nodiscard]] bool is_blank() const { return kind == Kind::kEmpty || kind == Kind::kNull; }
};

/// Parses one document, and names `file` in the places of its nodes. Throws InputError for bad syntax, a second
/// document or a tag, and for more than 100,000 values or 32 levels.
YamlPtr parse_yaml(std::string_view bytes, const std::string& file);

}  // namespace capplan
