#pragma once

#include <string>

namespace capplan {

/// Changes single values in YAML text and leaves every other byte. A path is dotted, and may be written nested, dotted
/// or mixed. What it cannot do it leaves undone, so read the result back.
class YamlEditor {
 public:
  explicit YamlEditor(std::string text) : text_(std::move(text)) {}

  /// Of a map with a `value`, sets that.
  void set(const std::string& path, const std::string& scalar);
  /// Also removes a map that this leaves empty. False if there is no such key.
  bool remove(const std::string& path);
  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace capplan
