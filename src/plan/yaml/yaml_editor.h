// Changes single keys in YAML text, and keeps the layout of the rest and every comment.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "plan/yaml/yaml_layout.h"

namespace capplan {

/// Collects edits and makes them all at once, so that the time grows with the text and not with text × edits.
/// A path is dotted, and the text may spell it nested, dotted or mixed. The editor does not follow aliases, and a
/// change to an anchored value reaches each of its aliases, so the caller has to read the result back.
class YamlEditor {
 public:
  /// Throws `YAML::Exception` if the text is not valid YAML.
  explicit YamlEditor(std::string text);

  /// Returns true if the original text has this key.
  [[nodiscard]] bool contains(const std::string& path) const { return layout_.find(path) != nullptr; }
  /// Returns true if the text is written as JSON, with braces and quoted keys.
  [[nodiscard]] bool is_json() const;

  /// Replaces the key's value, or adds the key. `value` is one line of YAML that is valid inside braces too.
  void set(const std::string& path, std::string value) { values_[path] = std::move(value); }
  /// Removes the key if it is there, and any map that this leaves empty. The comments beside and inside it stay.
  void remove(const std::string& path) { removals_.insert(path); }
  /// Adds a line of comment above the key, if it is there.
  void add_comment(const std::string& path, const std::string& words) { comments_[path] = words; }

  /// Returns the edited text. Throws `YAML::Exception` if it would not be valid, or would lack a comment.
  [[nodiscard]] std::string apply() const;

 private:
  std::string text_;
  YamlLayout layout_;
  std::map<std::string, std::string> values_;
  std::set<std::string> removals_;
  std::map<std::string, std::string> comments_;
};

}  // namespace capplan
