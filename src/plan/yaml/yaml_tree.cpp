#include "plan/yaml/yaml_tree.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <cassert>
#include <map>
#include <optional>
#include <set>
#include <sstream>

#include "plan/yaml/yaml_source.h"

namespace capplan {
namespace {

constexpr size_t kMaxNodes = 100'000;
/// A long text counts as several nodes, so that aliases of it cannot fill the memory either.
constexpr size_t kBytesPerNode = 100;

/// Builds the tree from parser events, because yaml-cpp's own nodes hide duplicate keys and convert scalars loosely.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const YamlSource& source) : source_(source) {}

  [[nodiscard]] const YamlPtr& root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (!root_ || source_.has_only_markers_from(mark.pos)) return;
    refuse(source_.place(mark.pos), "a second YAML document, or stray text, starts here",
           "a plan must be one document. Remove this text, or the --- above it");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The mark of an empty value is that of the next token.
    const bool follows_key = !open_.empty() && open_.back().key;
    const bool is_on_later_line = follows_key && open_.back().key->place.line != mark.line + 1;
    const bool is_written = !is_on_later_line && source_.has_null_at(mark.pos);
    add(make_node(is_written ? YamlNode::Kind::kNull : YamlNode::Kind::kEmpty, mark), anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    // yaml-cpp gives a quoted scalar the tag "!".
    if (tag == "!") {
      source_.check_quote(mark.pos);
    } else if (tag.starts_with('!')) {
      refuse(source_.place(mark.pos), "capplan does not support YAML tags",
             "write the value itself, in quotes if it starts with !");
    }

    const auto node = make_node(YamlNode::Kind::kScalar, mark);
    node->text = value;
    node->size += value.size() / kBytesPerNode;
    add(node, anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!anchors_.contains(anchor)) {
      refuse(source_.place(mark.pos), "this alias is inside the value that it refers to", "remove it");
    }
    last_alias_ = source_.place(mark.pos);
    add(anchors_.at(anchor), YAML::NullAnchor);
  }

  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value style) override {
    open(YamlNode::Kind::kList, mark, anchor, style);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value style) override {
    open(YamlNode::Kind::kMap, mark, anchor, style);
  }
  void OnMapEnd() override { close(); }

 private:
  /// A list or map whose end has not been read yet.
  struct OpenCollection {
    std::shared_ptr<YamlNode> node;
    YAML::anchor_t anchor;
    YamlPtr key;                  ///< The key whose value comes next.
    std::vector<YamlPtr> merges;  ///< The values of `<<`.
  };

  [[nodiscard]] std::shared_ptr<YamlNode> make_node(YamlNode::Kind kind, const YAML::Mark& mark) const {
    return std::make_shared<YamlNode>(YamlNode{.kind = kind, .place = source_.place(mark.pos)});
  }

  void open(YamlNode::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor, YAML::EmitterStyle::value style) {
    if (open_.size() == kMaxYamlDepth) refuse_depth(source_.place(mark.pos));
    open_.push_back({make_node(kind, mark), anchor});
    open_.back().node->is_flow = style == YAML::EmitterStyle::Flow;
  }

  void close() {
    assert(!open_.empty());
    const OpenCollection closed = std::move(open_.back());
    open_.pop_back();
    if (!closed.merges.empty()) merge_maps(*closed.node, closed.merges);
    add(closed.node, closed.anchor);
  }

  /// Adds the entries whose keys `map` lacks. Among the merged maps, the first to have a key wins.
  static void merge_maps(YamlNode& map, const std::vector<YamlPtr>& merges) {
    std::set<std::string> keys;
    for (const auto& [key, value] : map.entries) keys.insert(key->text);

    for (const YamlPtr& merged : merges) {
      if (merged->kind != YamlNode::Kind::kMap) {
        refuse(merged->place, "<< can merge only mappings", "give it the alias of a mapping, like <<: *shared");
      }
      for (const auto& entry : merged->entries) {
        if (keys.insert(entry.first->text).second) map.entries.push_back(entry);
      }
    }
  }

  /// Adds a finished node to the innermost open collection, or makes it the root.
  void add(const YamlPtr& node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      if (!root_) root_ = node;
      return;
    }

    OpenCollection& parent = open_.back();
    count_toward_limits(*parent.node, *node);
    if (parent.node->kind == YamlNode::Kind::kList) {
      parent.node->items.push_back(node);
    } else if (!parent.key) {
      parent.key = node;
    } else {
      add_value(parent, node);
    }
  }

  /// Aliases can make a small file stand for a huge tree, so the limits apply to the tree as its reader will walk it.
  void count_toward_limits(YamlNode& parent, const YamlNode& child) const {
    parent.size += child.size;
    parent.depth = std::max(parent.depth, child.depth + 1);
    if (parent.depth > kMaxYamlDepth) refuse_depth(child.place);
    if (parent.size > kMaxNodes) {
      refuse(last_alias_.value_or(child.place), "the plan has more than 100,000 values, counting each alias in full",
             "use fewer aliases, or split the plan");
    }
  }

  static void add_value(OpenCollection& map, const YamlPtr& value) {
    const YamlPtr key = std::exchange(map.key, nullptr);
    if (key->text != "<<") {
      map.node->entries.emplace_back(key, value);
    } else if (value->kind == YamlNode::Kind::kList) {
      map.merges.insert(map.merges.end(), value->items.begin(), value->items.end());
    } else {
      map.merges.push_back(value);
    }
  }

  const YamlSource& source_;
  std::vector<OpenCollection> open_;
  std::map<YAML::anchor_t, YamlPtr> anchors_;
  std::optional<Place> last_alias_;
  YamlPtr root_;
};

}  // namespace

YamlPtr parse_yaml(std::string_view bytes, const std::string& file) {
  const YamlSource source(bytes, file);
  std::istringstream stream(source.text());
  TreeBuilder builder(source);
  try {
    YAML::Parser parser(stream);
    // The second call finds a second document. This must not be a loop: on `{a: 1},` yaml-cpp 0.7 reports documents
    // without end.
    if (parser.HandleNextDocument(builder)) parser.HandleNextDocument(builder);
  } catch (const YAML::Exception& error) {
    source.refuse_syntax(error.mark.pos, error.msg);
  }
  if (builder.root()) return builder.root();
  return std::make_shared<YamlNode>(YamlNode{.place = {file}});
}

}  // namespace capplan
