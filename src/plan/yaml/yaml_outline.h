// Looks at the outline of a text that may or may not be YAML, in order to tell what kind of file it is.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace capplan {

/// What the parser saw of the first document before its end, or before its first syntax error.
struct YamlOutline {
  bool is_valid = true;
  bool is_block_map = false;                ///< The document is a map that is written without braces.
  std::vector<std::string> keys;            ///< Those of its top level, if it is a map.
  std::optional<std::string> first_scalar;  ///< The first key or value, at any depth.
};

/// Parses as much of the text as is valid YAML. It does not throw for bad syntax, and does not follow aliases.
YamlOutline outline_yaml(const std::string& text);

}  // namespace capplan
