#include "plan/keys/leaf_reader.h"

#include <fmt/format.h>

#include <cassert>
#include <set>

#include "capplan/plan/keys/values.h"
#include "capplan/util/encoding.h"

namespace capplan {
namespace {

constexpr size_t kLongestReason = 2000;
constexpr size_t kLongestQuotedPart = 40;
constexpr size_t kMaxErrorsPerLeaf = 10;

/// Builds one setting, and goes on after an error so that all of them are reported.
class LeafReader {
 public:
  LeafReader(const KeySpec& field, const std::string& name, const YamlNode& key, Diagnostics& errors)
      : field_(field), name_(name), key_(key), errors_(errors), earlier_errors_(errors.size()) {}

  std::optional<Setting> read(const YamlNode& node) {
    if (node.kind == YamlNode::Kind::kMap) {
      read_long_form(node);
    } else {
      read_value(node);
    }
    if (count_errors() > 0) return std::nullopt;
    return setting_;
  }

 private:
  [[nodiscard]] size_t count_errors() const { return errors_.size() - earlier_errors_; }

  void fail(const Place& place, std::string message, std::string fix) {
    errors_.push_back({place, name_, std::move(message), std::move(fix)});
  }

  std::optional<Value> read_scalar(const YamlNode& node) {
    if (node.kind != YamlNode::Kind::kScalar) {
      const std::string fix = fmt::format("give it {}, or remove the key", describe_allowed_values(field_));
      if (node.is_blank()) {
        fail(key_.place, "this key has no value", fix);
      } else {
        fail(node.place, "expected a single value", fix);
      }
      return std::nullopt;
    }

    const ParsedValue parsed = parse_value(field_, node.text);
    if (!parsed.value) fail(node.place, parsed.problem, parsed.fix);
    if (!parsed.sign.empty()) setting_.sign = parsed.sign;
    return parsed.value;
  }

  void read_list(const YamlNode& list) {
    if (list.items.empty()) fail(list.place, "the list is empty", "add an item to the list, or remove the key");
    Strings texts;
    for (const YamlPtr& item : list.items) {
      if (const auto value = read_scalar(*item)) texts.push_back(std::get<Strings>(*value)[0]);
    }
    setting_.value = texts;
  }

  void read_value(const YamlNode& node) {
    setting_.from.place = node.place;
    if (field_.type == ValueType::kList && node.kind == YamlNode::Kind::kList) {
      read_list(node);
    } else if (auto value = read_scalar(node)) {
      setting_.value = std::move(*value);
    }
  }

  void read_reason(const YamlNode& key, const YamlNode& node) {
    if (node.kind != YamlNode::Kind::kScalar || node.text.size() > kLongestReason) {
      fail(key.place, "a reason must be text of at most 2,000 characters",
           "write the reason in quotes, and shorten it if it is too long");
      return;
    }
    setting_.reason = to_valid_utf8(trim(node.text));
  }

  void read_bound(const YamlNode& key, const YamlNode& node, Maybe& bound) {
    if (!field_.takes_range()) {
      fail(key.place, "this key cannot have a range, because only numbers that go into the calculation can have one",
           "remove low and high");
    } else if (const auto value = read_scalar(node)) {
      bound = std::get<double>(*value);
    }
  }

  void read_part(const YamlNode& key, const YamlNode& node) {
    if (key.text == "value") return read_value(node);
    if (key.text == "reason") return read_reason(key, node);
    if (key.text == "low") return read_bound(key, node, setting_.low);
    if (key.text == "high") return read_bound(key, node, setting_.high);

    const std::string meant = find_closest_name(key.text, {"value", "reason", "low", "high"});
    fail(key.place,
         fmt::format("expected value, reason, low or high here, found \"{}\"",
                     truncate_text(key.text, kLongestQuotedPart)),
         meant.empty() ? "check its indentation" : fmt::format("did you mean {}?", meant));
  }

  void read_long_form(const YamlNode& map) {
    std::set<std::string> parts;
    for (size_t i = 0; i < map.entries.size() && count_errors() < kMaxErrorsPerLeaf; ++i) {
      const auto& [key, node] = map.entries[i];
      if (report_comma_split(map, i, errors_)) continue;
      if (parts.insert(key->text).second) {
        read_part(*key, *node);
      } else {
        fail(key->place, key->text + " is given twice", "keep one of them");
      }
    }
    if (count_errors() > 0) return;

    if (!parts.contains("value")) {
      fail(map.place, "this key has no value", "write it like {value: 3, reason: why}");
    } else if (setting_.has_range() && !is_value_in_range()) {
      fail(map.place, "the value is not between its low and its high", "change the numbers so that low ≤ value ≤ high");
    }
  }

  [[nodiscard]] bool is_value_in_range() const {
    const double value = std::get<double>(setting_.value);
    return setting_.low.value_or(value) <= value && value <= setting_.high.value_or(value);
  }

  const KeySpec& field_;
  const std::string& name_;
  const YamlNode& key_;
  Diagnostics& errors_;
  size_t earlier_errors_;
  Setting setting_;
};

/// Returns true if an entry in braces, other than the first, is written without any colon.
bool is_bare_word(const YamlNode& map, size_t index) {
  if (!map.is_flow || index == 0) return false;
  const auto& [key, value] = map.entries[index];
  if (key->kind != YamlNode::Kind::kScalar || value->kind != YamlNode::Kind::kEmpty) return false;
  return !has(key->text, ":") && !has(key->place.source, key->text + ":");
}

}  // namespace

std::optional<Setting> read_leaf(const KeySpec& field, const std::string& name, const YamlNode& key,
                                 const YamlNode& value, Diagnostics& errors) {
  return LeafReader(field, name, key, errors).read(value);
}

bool report_comma_split(const YamlNode& map, size_t index, Diagnostics& errors) {
  assert(index < map.entries.size());
  if (!is_bare_word(map, index)) return false;
  if (is_bare_word(map, index - 1)) return true;  // The piece before this one has been reported.

  const YamlNode& rest = *map.entries[index].first;
  std::string fix = "put the whole value in quotes";
  if (!rest.text.empty() && is_digit(rest.text[0])) {
    fix = "write thousands as 3_000_000 or 3M and decimals with a point, or put the number in quotes";
  }
  const std::string& key = map.entries[index - 1].first->text;
  errors.push_back({rest.place, key, "inside { }, YAML treats a comma as the end of the value", fix});
  return true;
}

}  // namespace capplan
