// Finds where the keys, values and comments of a YAML text lie, so that they can be changed in place.
#pragma once

#include <map>
#include <string>
#include <vector>

namespace capplan {

/// The bytes of a text from `begin` up to `end`.
struct TextSpan {
  size_t begin = 0;
  size_t end = 0;
};

/// One key of a map with its value. The first entry of a layout is the document itself, which has no key.
struct YamlEntry {
  enum class Kind { kEmpty, kScalar, kAlias, kList, kMap };
  std::string path;   ///< The keys that lead here, joined with dots.
  size_t parent = 0;  ///< An index into the entries of the layout, as each child is.
  std::vector<size_t> children;
  Kind kind = Kind::kEmpty;
  bool is_flow = false;  ///< The value is written in braces or brackets.
  TextSpan key;
  size_t after_colon = 0;
  TextSpan value;  ///< It starts behind any anchor or tag.
};

/// The entries and comments of one document, each in the order of the text. Lists and aliases are not looked into.
struct YamlLayout {
  std::vector<YamlEntry> entries;
  std::map<std::string, size_t> by_path;
  std::vector<TextSpan> comments;  ///< Each runs from its # to the end of its line.

  /// Returns the entry with this dotted path, or null if no key is written that way.
  [[nodiscard]] const YamlEntry* find(const std::string& path) const;
};

/// Finds the entries and comments of the first document. Throws `YAML::Exception` if the text is not valid YAML.
YamlLayout scan_yaml(const std::string& text);

/// Returns the first offset from `at` that is neither white space nor part of a comment.
size_t skip_yaml_space(const std::string& text, size_t at);

}  // namespace capplan
