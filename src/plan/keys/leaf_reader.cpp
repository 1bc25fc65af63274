#include "plan/keys/leaf_reader.h"

#include <fmt/format.h>

#include "capplan/plan/keys/values.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

class LeafReader {
 public:
  LeafReader(const Field& field, const std::string& name, const YamlNode& key, Diagnostics& errors)
      : field_(field), name_(name), key_(key), errors_(errors) {}

  std::optional<Setting> read(const YamlNode& node) {
    const size_t before = errors_.size();
    if (node.kind == YamlNode::Kind::kMap) {
      read_long_form(node);
    } else {
      read_value(node);
    }
    return errors_.size() == before ? std::optional(setting_) : std::nullopt;
  }

 private:
  void fail(const Place& place, std::string message, std::string fix) {
    errors_.push_back({place, name_, std::move(message), std::move(fix)});
  }

  std::optional<Value> scalar(const YamlNode& node) {
    if (node.kind != YamlNode::Kind::kScalar) {
      const bool empty = node.kind == YamlNode::Kind::kEmpty || node.kind == YamlNode::Kind::kNull;
      fail(empty ? key_.place : node.place, empty ? "it has no value" : "expected one value",
           fmt::format("give it {}, or remove the key", describe(field_)));
      return std::nullopt;
    }
    ParsedValue parsed = parse_value(field_, node.text);
    if (!parsed.value) fail(node.place, parsed.problem, parsed.fix);
    if (!parsed.sign.empty()) setting_.sign = parsed.sign;
    return parsed.value;
  }

  void read_value(const YamlNode& node) {
    setting_.from.place = node.place;
    if (field_.type != Type::kList || node.kind != YamlNode::Kind::kList) {
      if (auto value = scalar(node)) setting_.value = std::move(*value);
      return;
    }
    Strings all;
    for (const YamlPtr& item : node.items) {
      if (const auto one = scalar(*item)) all.push_back(std::get<Strings>(*one)[0]);
    }
    if (node.items.empty()) fail(node.place, "the list is empty", "fill it, or remove the key");
    setting_.value = all;
  }

  void read_part(const YamlNode& key, const YamlNode& node) {
    if (key.text == "value") return read_value(node);
    if (key.text == "reason") {
      if (node.kind != YamlNode::Kind::kScalar || node.text.size() > 2000)
        return fail(key.place, "a reason is text of up to 2,000 characters", "write it in quotes");
      setting_.reason = valid_utf8(trim(node.text));
    } else if (key.text != "low" && key.text != "high") {
      const std::string meant = closest(key.text, {"value", "reason", "low", "high"});
      fail(key.place, fmt::format("\"{}\" is not value, reason, low or high", clipped(key.text, 40)),
           meant.empty() ? "check its indentation" : fmt::format("did you mean {}?", meant));
    } else if (!field_.takes_range()) {
      fail(key.place, "only numbers that the plan computes with have a range", "remove low and high");
    } else if (const auto bound = scalar(node)) {
      Maybe& side = key.text == "low" ? setting_.low : setting_.high;
      side = std::get<double>(*bound);
    }
  }

  void read_long_form(const YamlNode& map) {
    const size_t before = errors_.size();
    std::set<std::string> seen;
    for (size_t i = 0; i < map.entries.size() && errors_.size() < before + 10; ++i) {
      const auto& [key, node] = map.entries[i];
      if (split_by_comma(map, i, errors_)) continue;
      if (seen.insert(key->text).second) {
        read_part(*key, *node);
      } else {
        fail(key->place, key->text + " is given twice", "keep one of them");
      }
    }
    if (errors_.size() > before) return;
    if (!seen.contains("value")) return fail(map.place, "it has no value", "write it like {value: 3, reason: why}");
    if (!setting_.has_range()) return;
    const double value = std::get<double>(setting_.value);
    if (setting_.low.value_or(value) > value || setting_.high.value_or(value) < value) {
      fail(map.place, "the value is outside its own range", "keep low ≤ value ≤ high");
    }
  }

  const Field& field_;
  const std::string& name_;
  const YamlNode& key_;
  Diagnostics& errors_;
  Setting setting_;
};

bool is_bare_word(const YamlNode& map, size_t index) {
  const auto& [key, value] = map.entries[index];
  return map.flow && index > 0 && key->kind == YamlNode::Kind::kScalar && value->kind == YamlNode::Kind::kEmpty &&
         !has(key->text, ":") && !has(key->place.source, key->text + ":");
}

}  // namespace

std::optional<Setting> read_leaf(const Field& field, const std::string& name, const YamlNode& key,
                                 const YamlNode& value, Diagnostics& errors) {
  return LeafReader(field, name, key, errors).read(value);
}

bool split_by_comma(const YamlNode& map, size_t index, Diagnostics& errors) {
  if (!is_bare_word(map, index)) return false;
  if (is_bare_word(map, index - 1)) return true;
  const YamlNode& rest = *map.entries[index].first;
  const bool number = !rest.text.empty() && is_digit(rest.text[0]);
  errors.push_back({rest.place, map.entries[index - 1].first->text,
                    "inside { }, YAML takes a comma for the end of the value",
                    number ? "write thousands as 3_000_000 or 3M and decimals with a point, or put the number in quotes"
                           : "put the whole value in quotes"});
  return true;
}

}  // namespace capplan
