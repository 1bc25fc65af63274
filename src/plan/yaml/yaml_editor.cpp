#include "plan/yaml/yaml_editor.h"

#include <fmt/format.h>
#include <yaml-cpp/exceptions.h>

#include "capplan/util/encoding.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

/// Keys to add to one map, by their path within it.
using NewKeys = std::map<std::string, std::string>;

/// One pass over a text that ends with a line end. Every offset refers to the text as it was scanned.
class YamlRewriter {
 public:
  YamlRewriter(const std::string& text, const YamlLayout& layout, bool is_json)
      : text_(text), layout_(layout), newline_(has(text, "\r\n") ? "\r\n" : "\n"), is_json_(is_json) {}

  void set_values(const std::map<std::string, std::string>& values) {
    // Where several maps end on one line, the innermost has to get its keys first.
    std::map<size_t, NewKeys, std::greater<>> additions;
    for (const auto& [path, value] : values) {
      if (const YamlEntry* entry = layout_.find(path)) {
        replace_value(*entry, value);
        continue;
      }
      const size_t map = find_deepest_map(path);
      additions[map][map == 0 ? path : path.substr(layout_.entries[map].path.size() + 1)] = value;
    }
    for (const auto& [index, keys] : additions) {
      const YamlEntry& map = layout_.entries[index];
      if (map.is_flow || is_in_flow(map)) {
        add_flow_keys(map, keys);
      } else {
        add_block_keys(map, keys);
      }
    }
  }

  void remove_keys(const std::set<std::string>& paths) {
    const std::vector<YamlEntry>& entries = layout_.entries;
    std::vector<bool> removed(entries.size());
    const auto is_removed = [&](size_t index) -> bool { return removed[index]; };
    for (size_t index = entries.size() - 1; index > 0; --index) {
      const YamlEntry& entry = entries[index];
      removed[index] =
          paths.contains(entry.path) || (!entry.children.empty() && std::ranges::all_of(entry.children, is_removed));
    }
    for (size_t index = 0; index < entries.size(); ++index) {
      const YamlEntry& map = entries[index];
      removed[index] = removed[index] || removed[map.parent];
      if (removed[index]) continue;
      bool is_last = true;  // No key that stays follows this child.
      for (size_t i = map.children.size(); i-- > 0;) {
        const YamlEntry& child = entries[map.children[i]];
        if (!removed[map.children[i]]) {
          if (map.is_flow && is_last && i + 1 < map.children.size()) remove_comma_after(child);
          is_last = false;
        } else if (map.is_flow) {
          remove_flow_entry(child, is_last);
        } else {
          remove_block_entry(child);
        }
      }
    }
  }

  /// Puts a comment on a line of its own, above the entry or above the braces that it is in.
  void add_comment_above(const YamlEntry& entry, std::string_view comment) {
    const YamlEntry* outer = &entry;
    while (is_in_flow(*outer)) outer = &layout_.entries[outer->parent];
    // A document in braces is recognised by its first character, so its comments go below it.
    const size_t at = is_root(*outer) ? text_.size() : find_line_start(outer->key.begin);
    comment_lines_.push_back({{at, at}, fmt::format("{}{}{}", indent_like(*outer), comment, newline_)});
  }

  std::string finish() {
    splices_.insert(splices_.end(), comment_lines_.begin(), comment_lines_.end());
    std::ranges::stable_sort(splices_, {}, [](const Splice& one) { return std::pair(one.span.begin, one.span.end); });
    std::string result;
    size_t copied = 0;
    for (const auto& [span, text] : splices_) {
      if (span.begin > copied) result.append(text_, copied, span.begin - copied);
      result += text;
      copied = std::max(copied, span.end);
    }
    return result.append(text_, copied);
  }

 private:
  struct Splice {
    TextSpan span;
    std::string text;
  };

  [[nodiscard]] bool is_root(const YamlEntry& entry) const { return &entry == layout_.entries.data(); }
  [[nodiscard]] bool is_in_flow(const YamlEntry& entry) const {
    return !is_root(entry) && layout_.entries[entry.parent].is_flow;
  }
  [[nodiscard]] size_t find_line_start(size_t at) const { return at == 0 ? 0 : text_.rfind('\n', at - 1) + 1; }
  [[nodiscard]] size_t find_next_line(size_t at) const { return std::min(text_.find('\n', at), text_.size() - 1) + 1; }
  [[nodiscard]] std::string indent_like(const YamlEntry& entry) const {
    std::string indent(entry.key.begin - find_line_start(entry.key.begin), ' ');
    return indent;
  }

  /// Returns the index of the innermost map, or key without a value, that a new key belongs in.
  [[nodiscard]] size_t find_deepest_map(std::string path) const {
    while (has(path, ".")) {
      path.resize(path.rfind('.'));
      const YamlEntry* entry = layout_.find(path);
      if (entry != nullptr && (entry->kind == YamlEntry::Kind::kMap || entry->kind == YamlEntry::Kind::kEmpty))
        return layout_.by_path.at(path);
    }
    return 0;
  }

  /// Replaces part of an entry. The comments in that part move above the entry.
  void replace(const YamlEntry& entry, TextSpan span, std::string text) {
    auto comment = std::ranges::lower_bound(layout_.comments, span.begin, {}, &TextSpan::begin);
    for (; comment != layout_.comments.end() && comment->begin < span.end; ++comment)
      add_comment_above(entry, std::string_view(text_).substr(comment->begin, comment->end - comment->begin));
    splices_.push_back({span, std::move(text)});
  }

  void replace_value(const YamlEntry& entry, const std::string& value) {
    const bool is_collection = entry.kind == YamlEntry::Kind::kMap || entry.kind == YamlEntry::Kind::kList;
    if (entry.kind == YamlEntry::Kind::kEmpty || (is_collection && !entry.is_flow)) {
      replace(entry, {entry.after_colon, entry.value.end}, " " + value);
    } else {
      replace(entry, entry.value, value);
    }
  }

  void add_flow_keys(const YamlEntry& map, const NewKeys& keys) {
    Strings pairs;
    for (const auto& [path, value] : keys) pairs.push_back((is_json_ ? double_quoted(path) : path) + ": " + value);
    if (map.kind == YamlEntry::Kind::kEmpty) return replace_value(map, "{" + join(pairs, ", ") + "}");
    const size_t at = map.children.empty() ? map.value.begin + 1 : layout_.entries[map.children.back()].value.end;
    splices_.push_back({{at, at}, (map.children.empty() ? "" : ", ") + join(pairs, ", ")});
  }

  /// A section that is written with dots goes on that way. Dots also keep a new key from hiding a merged section.
  [[nodiscard]] bool needs_dots(const YamlEntry& map, const std::string& section) const {
    const std::string prefix = is_root(map) ? "" : map.path + ".";
    const auto next = layout_.by_path.lower_bound(prefix + section + ".");
    return layout_.find(prefix + "<<") != nullptr || layout_.find(prefix + section) != nullptr ||
           (next != layout_.by_path.end() && next->first.starts_with(prefix + section + "."));
  }

  void add_block_keys(const YamlEntry& map, const NewKeys& keys) {
    const std::string indent =
        map.children.empty() ? indent_like(map) + "  " : indent_like(layout_.entries[map.children[0]]);
    std::string lines;
    Strings previous;
    for (const auto& [path, value] : keys) {
      Strings names = split(path, '.');
      if (needs_dots(map, names[0])) names = {path};
      const size_t shared = std::ranges::mismatch(names, previous).in1 - names.begin();
      for (size_t depth = shared; depth < names.size(); ++depth) {
        lines += fmt::format("{}{}{}:{}{}", indent, std::string(2 * depth, ' '), names[depth],
                             depth + 1 == names.size() ? " " + value : "", newline_);
      }
      previous = std::move(names);
    }
    const size_t at = find_next_line(map.value.end);
    splices_.push_back({{at, at}, lines});
  }

  void remove_block_entry(const YamlEntry& entry) {
    replace(entry, {find_line_start(entry.key.begin), find_next_line(entry.value.end)}, "");
  }

  /// Returns where the entry now ends: behind its comma, unless a comment or a line end comes before that.
  size_t remove_comma_after(const YamlEntry& entry) {
    const size_t comma = skip_yaml_space(text_, entry.value.end);
    if (text_[comma] != ',') return entry.value.end;
    splices_.push_back({{comma, comma + 1}, text_[comma + 1] == '#' ? " " : ""});
    return text_.find_first_not_of(' ', entry.value.end) == comma ? comma + 1 : entry.value.end;
  }

  void remove_flow_entry(const YamlEntry& entry, bool is_last) {
    const size_t end = remove_comma_after(entry);
    const size_t before = text_.find_last_not_of(" \t", entry.key.begin - 1);
    const size_t after = text_.find_first_not_of(" \t", end);
    const bool starts_line = text_[before] == '\n';
    const bool ends_line = text_[after] == '\r' || text_[after] == '\n';
    if (starts_line && ends_line) return replace(entry, {before + 1, find_next_line(after)}, "");
    if (!starts_line && (is_last || ends_line || text_[after] == '#')) return replace(entry, {before + 1, end}, "");
    replace(entry, {entry.key.begin, after}, text_[after] == '#' ? " " : "");
  }

  const std::string& text_;
  const YamlLayout& layout_;
  std::string newline_;
  bool is_json_;
  std::vector<Splice> splices_;
  std::vector<Splice> comment_lines_;
};

std::multiset<std::string_view> list_comments(std::string_view text, const YamlLayout& layout) {
  std::multiset<std::string_view> comments;
  for (const auto& [begin, end] : layout.comments) comments.insert(text.substr(begin, end - begin));
  return comments;
}

}  // namespace

YamlEditor::YamlEditor(std::string text) : text_(std::move(text)) {
  if (!text_.ends_with('\n')) text_ += has(text_, "\r\n") ? "\r\n" : "\n";
  layout_ = scan_yaml(text_);
}

bool YamlEditor::is_json() const {
  return layout_.entries.size() > 1 && layout_.entries[0].is_flow && text_[layout_.entries[1].key.begin] == '"';
}

std::string YamlEditor::apply() const {
  // Values come first, so that a map which loses all its keys and gains others stays where it is.
  YamlRewriter setter(text_, layout_, is_json());
  for (const auto& [path, words] : comments_) {
    if (const YamlEntry* entry = layout_.find(path)) setter.add_comment_above(*entry, "# " + printable(words));
  }
  setter.set_values(values_);
  const std::string with_values = setter.finish();

  const YamlLayout layout = scan_yaml(with_values);
  YamlRewriter remover(with_values, layout, is_json());
  remover.remove_keys(removals_);
  std::string result = remover.finish();

  if (!std::ranges::includes(list_comments(result, scan_yaml(result)), list_comments(text_, layout_)))
    throw YAML::Exception(YAML::Mark::null_mark(), "a comment would be lost");
  return result;
}

}  // namespace capplan
