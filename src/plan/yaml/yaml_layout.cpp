#include "plan/yaml/yaml_layout.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/mark.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cassert>
#include <functional>
#include <optional>
#include <sstream>
#include <utility>

#include "capplan/util/text.h"
#include "plan/yaml/yaml_source.h"

namespace capplan {
namespace {

bool is_yaml_space(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

/// The parser says where each value starts. This class finds where it ends, and takes any # between values for a
/// comment.
class LayoutBuilder : public YAML::EventHandler {
 public:
  explicit LayoutBuilder(const std::string& text) : text_(text) { layout_.entries.emplace_back(); }

  YamlLayout finish() {
    scan_comments_to(text_.size());
    return std::move(layout_);
  }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override {
    // The mark of an empty value is that of the next token, which may be a key that starts with "null".
    const size_t begin = std::min<size_t>(mark.pos, text_.size());
    const size_t end = find_word_end(begin);
    if (is_one_of(lower(text_.substr(begin, end - begin)), {"~", "null"})) {
      add_token(YamlEntry::Kind::kScalar, {begin, end}, "");
    } else {
      const size_t colon_end = find_colon_end(scanned_to_);
      add_token(YamlEntry::Kind::kEmpty, {colon_end, colon_end}, "");
    }
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override {
    const auto begin = static_cast<size_t>(mark.pos);
    add_token(YamlEntry::Kind::kAlias, {begin, find_word_end(begin)}, "");
  }

  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& value) override {
    const size_t begin = skip_properties(mark.pos);
    const bool is_quoted = text_[begin] == '"' || text_[begin] == '\'';
    const size_t end = is_quoted ? find_quoted_end(begin) : scan_unquoted(begin, value);
    add_token(YamlEntry::Kind::kScalar, {begin, end}, value);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value style) override {
    open(YamlEntry::Kind::kList, mark, style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value style) override {
    open(YamlEntry::Kind::kMap, mark, style);
  }
  void OnMapEnd() override { close(); }

 private:
  /// A list or map whose end has not been read yet.
  struct Collection {
    std::optional<size_t> entry;  ///< There is none inside a list.
    bool has_keys = false;
    bool is_flow = false;
    std::optional<size_t> pending_child;  ///< The child whose key has just been read.
  };

  [[nodiscard]] size_t find_word_end(size_t at) const {
    return std::min(text_.find_first_of(" \t\r\n,]}", at), text_.size());
  }

  [[nodiscard]] size_t find_line_end(size_t at) const { return std::min(text_.find('\n', at), text_.size()); }

  [[nodiscard]] size_t find_quoted_end(size_t begin) const {
    const std::string_view rest = std::string_view(text_).substr(begin);
    return begin + std::min(quoted_length(rest), rest.size());
  }

  /// Returns the end of a plain or block scalar, and records a comment behind the `|` or `>` of a block.
  size_t scan_unquoted(size_t begin, const std::string& value) {
    size_t end = begin;
    if (text_[begin] == '|' || text_[begin] == '>') {
      if (trim(value).empty()) return find_word_end(begin);
      end = find_line_end(begin);
      scan_comments_to(end);
    }

    // Without quotes there are no escapes, so the text holds the value's characters with other white space.
    auto remaining = std::ranges::count_if(value, std::not_fn(is_yaml_space));
    for (; remaining > 0 && end < text_.size(); ++end) {
      if (!is_yaml_space(text_[end])) --remaining;
    }
    return end;
  }

  /// Returns the offset behind the colon of a key. In braces a key may have no colon, and then this is its own end.
  [[nodiscard]] size_t find_colon_end(size_t key_end) const {
    const size_t next = skip_yaml_space(text_, key_end);
    return text_[next] == ':' ? next + 1 : key_end;
  }

  /// Moves past the anchor and the tag that a value may start with.
  [[nodiscard]] size_t skip_properties(size_t at) const {
    while (text_[at] == '&' || text_[at] == '!') at = skip_yaml_space(text_, find_word_end(at));
    return at;
  }

  /// Records the comments up to `offset`.
  void scan_comments_to(size_t offset) {
    for (; scanned_to_ < offset; ++scanned_to_) {
      // The name of an anchor may hold a #.
      if (text_[scanned_to_] == '&') scanned_to_ = find_word_end(scanned_to_) - 1;
      if (text_[scanned_to_] != '#') continue;
      const size_t end = std::min(text_.find_first_of("\r\n", scanned_to_), text_.size());
      layout_.comments.push_back({scanned_to_, end});
      scanned_to_ = end - 1;
    }
  }

  /// Returns the entry whose value comes next, if it has one.
  std::optional<size_t> take_entry() {
    if (open_.empty()) return 0;
    return std::exchange(open_.back().pending_child, std::nullopt);
  }

  void add_key(TextSpan span, const std::string& name) {
    assert(!open_.empty() && open_.back().entry);
    const size_t parent = *open_.back().entry;
    const size_t index = layout_.entries.size();
    const std::string path = parent == 0 ? name : layout_.entries[parent].path + "." + name;
    layout_.entries[parent].children.push_back(index);
    layout_.entries.push_back({.path = path, .parent = parent, .key = span, .after_colon = find_colon_end(span.end)});
    layout_.by_path[path] = index;
    open_.back().pending_child = index;
  }

  /// Takes a scalar or an alias as the value of the key before it, or else as the next key.
  void add_token(YamlEntry::Kind kind, TextSpan span, const std::string& text) {
    scan_comments_to(span.begin);
    scanned_to_ = std::max(scanned_to_, span.end);
    if (const auto index = take_entry()) {
      layout_.entries[*index].kind = kind;
      layout_.entries[*index].value = span;
    } else if (open_.back().has_keys) {
      add_key(span, text);
    }
  }

  void open(YamlEntry::Kind kind, const YAML::Mark& mark, YAML::EmitterStyle::value style) {
    const size_t begin = skip_properties(mark.pos);
    const bool is_flow = style == YAML::EmitterStyle::Flow;
    if (is_flow) scan_comments_to(begin + 1);

    const auto index = take_entry();
    if (index) {
      YamlEntry& entry = layout_.entries[*index];
      entry.kind = kind;
      entry.is_flow = is_flow;
      entry.value.begin = begin;
    }
    open_.push_back({.entry = index, .has_keys = index && kind == YamlEntry::Kind::kMap, .is_flow = is_flow});
  }

  void close() {
    const Collection closed = open_.back();
    open_.pop_back();

    if (closed.is_flow) {
      // A comma may follow the last entry.
      size_t bracket = skip_yaml_space(text_, scanned_to_);
      while (text_[bracket] == ',') bracket = skip_yaml_space(text_, bracket + 1);
      scan_comments_to(std::min(bracket + 1, text_.size()));
    }
    if (closed.entry) layout_.entries[*closed.entry].value.end = scanned_to_;
  }

  const std::string& text_;
  YamlLayout layout_;
  std::vector<Collection> open_;
  size_t scanned_to_ = 0;  ///< The end of the last token.
};

}  // namespace

const YamlEntry* YamlLayout::find(const std::string& path) const {
  const auto found = by_path.find(path);
  return found == by_path.end() ? nullptr : &entries[found->second];
}

YamlLayout scan_yaml(const std::string& text) {
  // JSON may be indented with tabs.
  std::istringstream stream(trim(text).starts_with('{') ? replace_all(text, "\t", " ") : text);
  LayoutBuilder builder(text);
  YAML::Parser(stream).HandleNextDocument(builder);
  return builder.finish();
}

size_t skip_yaml_space(const std::string& text, size_t at) {
  while (at < text.size()) {
    if (text[at] == '#') {
      at = std::min(text.find('\n', at), text.size());
    } else if (is_yaml_space(text[at])) {
      ++at;
    } else {
      break;
    }
  }
  return at;
}

}  // namespace capplan
