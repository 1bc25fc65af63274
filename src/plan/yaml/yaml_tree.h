#pragma once

#include <memory>
#include <vector>

#include "capplan/util/diagnostic.h"

namespace capplan {

struct YamlNode;
using YamlPtr = std::shared_ptr<const YamlNode>;

/// A YAML value as it was written. Scalars stay text, and duplicate keys are kept, for the plan's reader to judge.
struct YamlNode {
  enum class Kind { kEmpty, kNull, kScalar, kList, kMap };
  Kind kind = Kind::kEmpty;
  std::string text;
  Place place;
  bool flow = false;  ///< written in braces or brackets
  std::vector<YamlPtr> items;
  std::vector<std::pair<YamlPtr, YamlPtr>> entries;  ///< with `<<` merged in
  size_t size = 1;                                   ///< nodes, counting each alias in full
  size_t depth = 1;
};

/// Reads one document. Refuses bad syntax, and size, nesting or aliases past the limits.
YamlPtr parse_yaml(std::string_view bytes, const std::string& file);

}  // namespace capplan
