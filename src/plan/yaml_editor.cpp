#include "plan/yaml_editor.h"

#include <yaml-cpp/yaml.h>

#include <optional>

#include "capplan/core/text.h"

namespace capplan {
namespace {

/// One key of a map, as offsets into the text.
struct YamlEntry {
  std::string path;
  size_t key = 0;
  size_t value = 0;
  std::string scalar;
  bool is_map = false;
  bool is_flow = false;  ///< the map that it is in
  std::string parent;    ///< that map's path, with its dot
};

// NOLINTNEXTLINE(misc-no-recursion): a plan that has loaded is at most 32 deep
void add_entries(const YAML::Node& map, const std::string& parent, bool is_flow, std::vector<YamlEntry>& entries) {
  is_flow = is_flow || map.Style() == YAML::EmitterStyle::Flow;
  for (const auto& entry : map) {
    const YAML::Node value = entry.second;
    const auto key_at = static_cast<size_t>(entry.first.Mark().pos);
    const auto value_at = static_cast<size_t>(value.Mark().pos);
    const bool is_alias = value_at < key_at;  // its mark is its anchor's
    entries.push_back({parent + entry.first.Scalar(), key_at, value_at,
                       value.IsScalar() && !is_alias ? value.Scalar() : "", value.IsMap(), is_flow, parent});
    if (value.IsMap() && !is_alias) add_entries(value, parent + entry.first.Scalar() + ".", is_flow, entries);
  }
}

std::vector<YamlEntry> entries_in(const std::string& text) {
  std::vector<YamlEntry> entries;
  add_entries(YAML::Load(text), "", false, entries);
  return entries;
}

std::optional<YamlEntry> entry_at(const std::vector<YamlEntry>& entries, const std::string& path) {
  const auto found = std::ranges::find(entries, path, &YamlEntry::path);
  return found == entries.end() ? std::nullopt : std::optional(*found);
}

size_t line_start(const std::string& text, size_t at) { return at == 0 ? 0 : text.rfind('\n', at - 1) + 1; }
size_t next_line(const std::string& text, size_t at) { return std::min(text.find('\n', at), text.size() - 1) + 1; }

/// After the last line that belongs to a key of a block map.
size_t block_end(const std::string& text, size_t key) {
  const size_t indent = key - line_start(text, key);
  size_t end = next_line(text, key);
  for (size_t line = end; line < text.size(); line = next_line(text, line)) {
    const size_t first = text.find_first_not_of(" \r", line);
    if (first == std::string::npos || text[first] == '\n' || text[first] == '#') continue;
    if (first - line < indent || (first - line == indent && text.compare(first, 2, "- ") != 0 && text[first] != '}'))
      break;
    end = next_line(text, line);
  }
  return end;
}

/// The comma or brace that ends a key of a flow map.
size_t flow_end(const std::string& text, size_t at) {
  for (int depth = 0; at < text.size(); ++at) {
    const char c = text[at];
    const bool starts_a_word = has(" \n{[,:", text.substr(at - 1, 1));
    if ((c == '"' || c == '\'') && starts_a_word) at = std::min(text.find(c, at + 1), text.size() - 1);
    if (c == '#' && starts_a_word) at = next_line(text, at) - 1;
    if ((c == ',' || c == '}') && depth == 0) break;
    depth += c == '{' || c == '[' ? 1 : c == '}' || c == ']' ? -1 : 0;
  }
  return at;
}

}  // namespace

void YamlEditor::set(const std::string& path, const std::string& scalar) {
  const std::vector<YamlEntry> entries = entries_in(text_);
  auto entry = entry_at(entries, path + ".value");
  if (!entry) entry = entry_at(entries, path);
  if (entry) {
    const size_t at = text_.find(entry->scalar, entry->value);  // behind any quote, tag or anchor
    if (!entry->scalar.empty() && at < next_line(text_, entry->value)) text_.replace(at, entry->scalar.size(), scalar);
    return;
  }
  // It follows the last key of the deepest map that it belongs in.
  const YamlEntry* last = &entries.front();
  for (const YamlEntry& one : entries) {
    if (path.starts_with(one.parent) && one.parent.size() >= last->parent.size()) last = &one;
  }
  const std::string rest = path.substr(last->parent.size());
  if (last->is_flow) {
    const size_t end = text_.find_last_not_of(" \r\n", flow_end(text_, last->key) - 1) + 1;
    text_.insert(end, text_[last->key] == '"' ? ", \"" + rest + "\": \"" + scalar + "\"" : ", " + rest + ": " + scalar);
    return;
  }
  const std::string newline = has(text_, "\r\n") ? "\r\n" : "\n";
  if (!text_.ends_with('\n')) text_ += newline;
  std::string indent(last->key - line_start(text_, last->key), ' ');
  std::string lines;
  const Strings names = split(rest, '.');
  // A section that is written with dots goes on that way.
  const bool is_dotted = std::ranges::any_of(entries, [&](const YamlEntry& one) {
    return one.parent == last->parent && one.path.starts_with(one.parent + names[0] + ".");
  });
  for (size_t i = 0; !is_dotted && i + 1 < names.size(); ++i, indent += "  ")
    lines += indent + names[i] + ":" + newline;
  text_.insert(block_end(text_, last->key),
               lines + indent + (is_dotted ? rest : names.back()) + ": " + scalar + newline);
}

bool YamlEditor::remove(const std::string& path) {
  const std::vector<YamlEntry> entries = entries_in(text_);
  auto entry = entry_at(entries, path);
  if (!entry) return false;
  while (!entry->parent.empty() && std::ranges::count(entries, entry->parent, &YamlEntry::parent) == 1)
    entry = entry_at(entries, entry->parent.substr(0, entry->parent.size() - 1));
  size_t first = line_start(text_, entry->key);
  size_t end = block_end(text_, entry->key);
  if (entry->is_flow) {
    end = flow_end(text_, entry->key);
    const bool is_last = text_[end] != ',';
    first = is_last ? std::min(entry->key, text_.rfind(',', entry->key)) : entry->key;
    if (!is_last) end = text_.find_first_not_of(' ', end + 1);
  }
  text_.erase(first, end - first);
  return true;
}

}  // namespace capplan
