#include "plan/yaml/yaml_tree.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <map>
#include <set>
#include <sstream>

#include "plan/yaml/yaml_source.h"

namespace capplan {
namespace {

constexpr size_t kMaxNodes = 100'000;

/// Builds the tree from parser events, because yaml-cpp's own nodes hide duplicate keys and convert scalars loosely.
class TreeBuilder : public YAML::EventHandler {
 public:
  explicit TreeBuilder(const YamlSource& source) : source_(source) {}

  [[nodiscard]] const YamlPtr& root() const { return root_; }

  void OnDocumentStart(const YAML::Mark& mark) override {
    if (!root_ || source_.only_markers_from(mark.pos)) return;
    refuse(source_.place(mark.pos), "a second YAML document, or stray text, starts here",
           "a plan is one document; remove this, or the --- above it");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    // The mark of an empty value is that of the next token.
    const bool same_line = open_.empty() || !open_.back().key || open_.back().key->place.line == mark.line + 1;
    const bool written = same_line && source_.starts_null(mark.pos);
    add(std::make_shared<YamlNode>(
            YamlNode{written ? YamlNode::Kind::kNull : YamlNode::Kind::kEmpty, "", source_.place(mark.pos)}),
        anchor);
  }

  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    if (tag == "!") source_.check_quote(mark.pos);
    if (tag.size() > 1 && tag[0] == '!')
      refuse(source_.place(mark.pos), "YAML tags are not read",
             "write the value itself, in quotes if it starts with !");
    add(std::make_shared<YamlNode>(
            YamlNode{YamlNode::Kind::kScalar, value, source_.place(mark.pos), false, {}, {}, 1 + value.size() / 100}),
        anchor);
  }

  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    if (!anchors_.contains(anchor))
      refuse(source_.place(mark.pos), "this alias is inside the value that it refers to", "remove it");
    alias_place_ = source_.place(mark.pos);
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
  struct Open {
    std::shared_ptr<YamlNode> node;
    YAML::anchor_t anchor;
    YamlPtr key;
    std::vector<YamlPtr> merges;
  };

  void open(YamlNode::Kind kind, const YAML::Mark& mark, YAML::anchor_t anchor, YAML::EmitterStyle::value style) {
    if (open_.size() == kMaxYamlDepth) refuse_depth(source_.place(mark.pos));
    open_.push_back(
        {std::make_shared<YamlNode>(YamlNode{kind, "", source_.place(mark.pos), style == YAML::EmitterStyle::Flow}),
         anchor});
  }

  void close() {
    const Open done = std::move(open_.back());
    open_.pop_back();
    std::set<std::string> keys;
    if (!done.merges.empty()) {
      for (const auto& [key, value] : done.node->entries) keys.insert(key->text);
    }
    for (const YamlPtr& merged : done.merges) {
      if (merged->kind != YamlNode::Kind::kMap)
        refuse(merged->place, "<< merges only mappings", "give it the alias of a mapping, like <<: *shared");
      for (const auto& entry : merged->entries) {
        if (keys.insert(entry.first->text).second) done.node->entries.push_back(entry);
      }
    }
    add(done.node, done.anchor);
  }

  void add(const YamlPtr& node, YAML::anchor_t anchor) {
    if (anchor != YAML::NullAnchor) anchors_[anchor] = node;
    if (open_.empty()) {
      if (!root_) root_ = node;
      return;
    }
    Open& parent = open_.back();
    parent.node->size += node->size;
    parent.node->depth = std::max(parent.node->depth, node->depth + 1);
    if (parent.node->depth > kMaxYamlDepth) refuse_depth(node->place);
    if (parent.node->size > kMaxNodes) {
      refuse(alias_place_.line > 0 ? alias_place_ : node->place,
             "the plan has more than 100,000 values, counting each alias in full",
             "use fewer aliases, or split the plan");
    }
    if (parent.node->kind == YamlNode::Kind::kList) {
      parent.node->items.push_back(node);
    } else if (!parent.key) {
      parent.key = node;
    } else if (const YamlPtr key = std::move(parent.key); key->text != "<<") {
      parent.node->entries.emplace_back(key, node);
    } else if (node->kind == YamlNode::Kind::kList) {
      parent.merges.insert(parent.merges.end(), node->items.begin(), node->items.end());
    } else {
      parent.merges.push_back(node);
    }
  }

  const YamlSource& source_;
  std::vector<Open> open_;
  std::map<YAML::anchor_t, YamlPtr> anchors_;
  Place alias_place_;
  YamlPtr root_;
};

}  // namespace

YamlPtr parse_yaml(std::string_view bytes, const std::string& file) {
  const YamlSource source(bytes, file);
  std::istringstream stream(source.text());
  TreeBuilder builder(source);
  try {
    YAML::Parser parser(stream);
    // Twice, and never in a loop: on `{a: 1},` yaml-cpp 0.7 reports documents without end.
    if (parser.HandleNextDocument(builder)) parser.HandleNextDocument(builder);
  } catch (const YAML::Exception& error) {
    source.refuse_syntax(error.mark.pos, error.msg);
  }
  return builder.root() ? builder.root() : std::make_shared<YamlNode>(YamlNode{.place = {file}});
}

}  // namespace capplan
