#include "plan/yaml/yaml_outline.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <sstream>

#include "capplan/util/encoding.h"
#include "capplan/util/text.h"

namespace capplan {
namespace {

class OutlineBuilder : public YAML::EventHandler {
 public:
  explicit OutlineBuilder(YamlOutline& outline) : outline_(outline) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override { finish_node(); }
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override { finish_node(); }

  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& value) override {
    if (!outline_.first_scalar) outline_.first_scalar = value;
    if (depth_ == 1 && is_map_ && expects_key_) outline_.keys.push_back(value);
    finish_node();
  }

  void OnSequenceStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {
    ++depth_;
  }
  void OnSequenceEnd() override { close(); }

  void OnMapStart(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value style) override {
    if (depth_ == 0) {
      is_map_ = true;
      outline_.is_block_map = style != YAML::EmitterStyle::Flow;
    }
    ++depth_;
  }
  void OnMapEnd() override { close(); }

 private:
  void close() {
    --depth_;
    finish_node();
  }

  /// The nodes of a map are keys and values in turn.
  void finish_node() {
    if (depth_ == 1) expects_key_ = !expects_key_;
  }

  YamlOutline& outline_;
  int depth_ = 0;
  bool is_map_ = false;
  bool expects_key_ = true;
};

}  // namespace

YamlOutline outline_yaml(const std::string& text) {
  // Tabs and no-break spaces are for the real reader to accept or explain.
  std::istringstream stream(replace_all(replace_all(text, "\t", " "), kNoBreakSpace, " "));
  YamlOutline outline;
  OutlineBuilder builder(outline);
  try {
    YAML::Parser(stream).HandleNextDocument(builder);
  } catch (const YAML::Exception&) {
    outline.is_valid = false;
  }
  return outline;
}

}  // namespace capplan
