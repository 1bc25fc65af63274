#include "plan/yaml/yaml_editor.h"

#include <fmt/format.h>
#include <yaml-cpp/exceptions.h>

#include <algorithm>
#include <cassert>
#include <functional>

#include "capplan/util/encoding.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

/// Keys to add to one map, by their path within it.
using NewKeys = std::map<std::string, std::string>;

constexpr size_t kRootEntry = 0;
constexpr size_t kIndentWidth = 2;

std::string detect_newline(const std::string& text) { return has(text, "\r\n") ? "\r\n" : "\n"; }

/// One pass over a text that ends with a line end. Every offset refers to the text as it was scanned.
class YamlRewriter {
 public:
  YamlRewriter(const std::string& text, const YamlLayout& layout, bool is_json)
      : text_(text), layout_(layout), newline_(detect_newline(text)), is_json_(is_json) {
    assert(text.ends_with('\n'));
  }

  /// Replaces the values of the keys that the text has, and adds the other keys.
  void set_values(const std::map<std::string, std::string>& values) {
    // Where several maps end on one line, the innermost has to get its keys first.
    std::map<size_t, NewKeys, std::greater<>> additions;
    for (const auto& [path, value] : values) {
      if (const YamlEntry* entry = layout_.find(path)) {
        replace_value(*entry, value);
        continue;
      }
      const size_t map = find_deepest_map(path);
      additions[map][path.substr(path_prefix(layout_.entries[map]).size())] = value;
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

  /// Removes these keys, and each map that loses all of its keys.
  void remove_keys(const std::set<std::string>& paths) {
    std::vector<bool> removed = mark_removed(paths);
    for (size_t index = 0; index < layout_.entries.size(); ++index) {
      const YamlEntry& entry = layout_.entries[index];
      // What lies inside a removed entry goes with it, and needs no splice of its own.
      if (removed[entry.parent]) removed[index] = true;
      if (!removed[index]) remove_children(entry, removed);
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

  /// Returns the text with all the changes made.
  std::string finish() {
    splices_.insert(splices_.end(), comment_lines_.begin(), comment_lines_.end());
    std::ranges::stable_sort(splices_, {},
                             [](const Splice& splice) { return std::pair(splice.span.begin, splice.span.end); });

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
  /// A span of the old text and what replaces it. An empty span is an insertion.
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

  /// Returns what the paths of the map's keys start with, such as "traffic.".
  [[nodiscard]] std::string path_prefix(const YamlEntry& map) const { return is_root(map) ? "" : map.path + "."; }

  /// Returns, for each entry, whether it is one of `paths` or holds nothing else.
  [[nodiscard]] std::vector<bool> mark_removed(const std::set<std::string>& paths) const {
    std::vector<bool> removed(layout_.entries.size());
    const auto is_removed = [&](size_t index) -> bool { return removed[index]; };
    // Children come after their parents, so going backwards settles them first.
    for (size_t index = layout_.entries.size() - 1; index > kRootEntry; --index) {
      const YamlEntry& entry = layout_.entries[index];
      const bool is_emptied = !entry.children.empty() && std::ranges::all_of(entry.children, is_removed);
      removed[index] = is_emptied || paths.contains(entry.path);
    }
    return removed;
  }

  void remove_children(const YamlEntry& map, const std::vector<bool>& removed) {
    bool is_last = true;  // No key that stays follows this child.
    for (size_t i = map.children.size(); i-- > 0;) {
      const YamlEntry& child = layout_.entries[map.children[i]];
      if (!removed[map.children[i]]) {
        const bool has_become_last = is_last && i + 1 < map.children.size();
        if (map.is_flow && has_become_last) remove_comma_after(child);
        is_last = false;
      } else if (map.is_flow) {
        remove_flow_entry(child, is_last);
      } else {
        remove_block_entry(child);
      }
    }
  }

  void insert(size_t at, std::string text) { splices_.push_back({{at, at}, std::move(text)}); }

  /// Returns the index of the innermost map, or key without a value, that a new key belongs in.
  [[nodiscard]] size_t find_deepest_map(std::string path) const {
    while (has(path, ".")) {
      path.resize(path.rfind('.'));
      const YamlEntry* entry = layout_.find(path);
      if (entry == nullptr) continue;
      if (entry->kind == YamlEntry::Kind::kMap || entry->kind == YamlEntry::Kind::kEmpty) {
        return layout_.by_path.at(path);
      }
    }
    return kRootEntry;
  }

  /// Replaces part of an entry. The comments in that part move above the entry.
  void replace(const YamlEntry& entry, TextSpan span, std::string text) {
    auto comment = std::ranges::lower_bound(layout_.comments, span.begin, {}, &TextSpan::begin);
    for (; comment != layout_.comments.end() && comment->begin < span.end; ++comment) {
      add_comment_above(entry, std::string_view(text_).substr(comment->begin, comment->end - comment->begin));
    }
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
    for (const auto& [path, value] : keys) {
      pairs.push_back(fmt::format("{}: {}", is_json_ ? double_quoted(path) : path, value));
    }
    const std::string text = join(pairs, ", ");

    if (map.kind == YamlEntry::Kind::kEmpty) {
      replace_value(map, "{" + text + "}");
    } else if (map.children.empty()) {
      insert(map.value.begin + 1, text);
    } else {
      insert(layout_.entries[map.children.back()].value.end, ", " + text);
    }
  }

  /// A section that is written with dots goes on that way. Dots also keep a new key from hiding a merged section.
  [[nodiscard]] bool needs_dots(const YamlEntry& map, const std::string& section) const {
    const std::string prefix = path_prefix(map);
    if (layout_.find(prefix + "<<") != nullptr || layout_.find(prefix + section) != nullptr) return true;

    const std::string dotted = prefix + section + ".";
    const auto next = layout_.by_path.lower_bound(dotted);
    return next != layout_.by_path.end() && next->first.starts_with(dotted);
  }

  [[nodiscard]] std::string indent_for_children(const YamlEntry& map) const {
    if (map.children.empty()) return indent_like(map) + std::string(kIndentWidth, ' ');
    return indent_like(layout_.entries[map.children[0]]);
  }

  void add_block_keys(const YamlEntry& map, const NewKeys& keys) {
    const std::string indent = indent_for_children(map);
    std::string lines;
    Strings previous;
    for (const auto& [path, value] : keys) {
      Strings names = split(path, '.');
      if (needs_dots(map, names[0])) names = {path};

      // The sections that this key shares with the one before it have their lines already.
      const size_t shared = std::ranges::mismatch(names, previous).in1 - names.begin();
      for (size_t depth = shared; depth < names.size(); ++depth) {
        lines += indent + std::string(kIndentWidth * depth, ' ') + names[depth] + ":";
        if (depth + 1 == names.size()) lines += " " + value;
        lines += newline_;
      }
      previous = std::move(names);
    }
    insert(find_next_line(map.value.end), lines);
  }

  void remove_block_entry(const YamlEntry& entry) {
    replace(entry, {find_line_start(entry.key.begin), find_next_line(entry.value.end)}, "");
  }

  /// Returns where the entry now ends: behind its comma, unless a comment or a line end comes before that.
  size_t remove_comma_after(const YamlEntry& entry) {
    const size_t comma = skip_yaml_space(text_, entry.value.end);
    if (text_[comma] != ',') return entry.value.end;

    splices_.push_back({{comma, comma + 1}, space_before_comment(comma + 1)});
    const bool is_adjacent = text_.find_first_not_of(' ', entry.value.end) == comma;
    return is_adjacent ? comma + 1 : entry.value.end;
  }

  /// Returns the space that a # at this offset needs in order to remain a comment, or "" if there is no #.
  [[nodiscard]] std::string space_before_comment(size_t at) const { return text_[at] == '#' ? " " : ""; }

  /// Removes an entry in braces together with the white space on one side of it, or with its line if it is alone there.
  void remove_flow_entry(const YamlEntry& entry, bool is_last) {
    const size_t end = remove_comma_after(entry);
    const size_t before = text_.find_last_not_of(" \t", entry.key.begin - 1);
    const size_t after = text_.find_first_not_of(" \t", end);
    const bool starts_line = text_[before] == '\n';
    const bool ends_line = text_[after] == '\r' || text_[after] == '\n';

    if (starts_line && ends_line) {
      replace(entry, {before + 1, find_next_line(after)}, "");
    } else if (!starts_line && (is_last || ends_line || text_[after] == '#')) {
      replace(entry, {before + 1, end}, "");
    } else {
      replace(entry, {entry.key.begin, after}, space_before_comment(after));
    }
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
  if (!text_.ends_with('\n')) text_ += detect_newline(text_);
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

  if (!std::ranges::includes(list_comments(result, scan_yaml(result)), list_comments(text_, layout_))) {
    throw YAML::Exception(YAML::Mark::null_mark(), "a comment would be lost");
  }
  return result;
}

}  // namespace capplan
