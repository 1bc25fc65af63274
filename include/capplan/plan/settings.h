#pragma once

#include <map>
#include <set>
#include <variant>

#include "capplan/core/diagnostic.h"
#include "capplan/core/keys.h"
#include "capplan/core/numbers.h"
#include "capplan/core/text.h"

namespace capplan {

/// A number in base units, a flag, a text, word or date in its one spelling, or a list of texts.
using Value = std::variant<double, bool, std::string, Strings>;

constexpr const char* kDefaultOrigin = "default";
constexpr const char* kTypedOrigin = "typed";

/// One key's value, with where it came from and why.
struct Setting {
  Value value;
  std::string origin = kTypedOrigin;  ///< default, typed, or the evidence's path
  std::string reason;
  Maybe low;
  Maybe high;
  Place place;
  std::string sign;       ///< the currency sign that it was written with
  int layer = -1;         ///< the stronger, the higher
  int since = -1;         ///< the layer that gave it this value, which stronger ones may have restated
  bool replaces = false;  ///< a weaker layer stated something else

  [[nodiscard]] bool is_default() const { return origin == kDefaultOrigin; }
  [[nodiscard]] bool from_evidence() const { return !is_default() && origin != kTypedOrigin; }
  [[nodiscard]] bool has_range() const { return low || high; }
};

/// By full dotted key.
using Settings = std::map<std::string, Setting>;

const Setting* find_setting(const Settings& settings, const std::string& key);
/// Whether the key has a value that is not a default.
bool is_stated(const Settings& settings, const std::string& key);
bool is_from_evidence(const Settings& settings, const std::string& key);
/// Whether two values say the same, with lists in any order. Either may be null.
bool same_value(const Setting* a, const Setting* b);
Maybe number_of(const Settings& settings, const std::string& key);
std::string text_of(const Settings& settings, const std::string& key);
Strings list_of(const Settings& settings, const std::string& key);
std::string reason_of(const Settings& settings, const std::string& key);
/// The entries of a map such as `traffic.where`.
std::map<std::string, Strings> map_of(const Settings& settings, const std::string& key);
/// Whether `key` is `section` or inside it.
bool is_under(std::string_view key, std::string_view section);

/// One level of a plan: its values, and the keys or sections that it removes from weaker levels.
struct Layer {
  Settings settings;
  Strings removed;
};

}  // namespace capplan
