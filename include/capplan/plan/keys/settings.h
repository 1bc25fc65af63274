#pragma once

#include <map>
#include <set>
#include <variant>

#include "capplan/catalog/keys.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/numbers.h"
#include "capplan/util/text.h"

namespace capplan {

/// A number in base units, a flag, a text, word or date in its one spelling, or a list of texts.
using Value = std::variant<double, bool, std::string, Strings>;

constexpr const char* kDefaultOrigin = "default";
constexpr const char* kTypedOrigin = "typed";

/// The layers of a plan, the weakest first. Every pool and variant has them all, though most are empty. A --set is
/// stronger than the file, but a scenario or an option keeps its own keys unless the --set names it.
enum Tier : int {
  kNoTier = -1,  ///< a default, or a value that was read back from an artifact
  kPlanTier,
  kPoolTier,
  kSetPlanTier,
  kSetPoolTier,
  kVariantTier,
  kPoolVariantTier,
  kSetVariantTier,
  kSetPoolVariantTier,
};

/// Where a value came from.
struct Provenance {
  std::string origin = kTypedOrigin;  ///< default, typed, or the evidence's path
  Place place;
  int tier = kNoTier;     ///< that last stated it. Evidence has the tier of the key that names it
  int since = kNoTier;    ///< that gave it this value, which stronger ones may have restated
  bool replaces = false;  ///< a weaker tier stated something else
};

/// One key's value, with why it was chosen and where it came from.
struct Setting {
  Value value;
  std::string reason;
  Maybe low;
  Maybe high;
  std::string sign;  ///< the currency sign that it was written with
  Provenance from;

  [[nodiscard]] bool is_default() const { return from.origin == kDefaultOrigin; }
  [[nodiscard]] bool is_typed() const { return from.origin == kTypedOrigin; }
  [[nodiscard]] bool from_evidence() const { return !is_default() && !is_typed(); }
  /// Whether it stands at the top level, where every pool inherits it.
  [[nodiscard]] bool is_for_all_pools() const { return from.tier == kPlanTier || from.tier == kSetPlanTier; }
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
