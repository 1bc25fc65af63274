#pragma once

#include <span>

#include "capplan/plan/settings.h"
#include "capplan/stages/inputs.h"

namespace capplan {

enum class Type {
  kNumber,
  kWhole,
  kShare,
  kPercentile,
  kDuration,
  kSize,
  kMoney,
  kFlag,
  kText,
  kDate,
  kWord,
  kDtype,
  kRedundancy,
  kCurrency,
  kList
};

struct Bounds {
  double least = 0;
  double most = 1e15;
  bool above_least = false;
  bool below_most = false;
};

/// Where a key may stand.
enum Scope : unsigned { kInPlan = 1, kInActuals = 2, kTopOnly = 4 };

/// The member of Inputs that a key fills.
using Target = std::variant<double*, Maybe*, Count*, bool*, std::string*, MaybeDate*, Dtype*, std::optional<Dtype>*,
                            Basis*, Phase*, Rounding*, Signal*, Redundancy*>;

/// One row of the table that drives parsing, --set, suggestions, the schema, the reference page and diffs.
struct Field {
  std::string key;  ///< `*` stands for a NAME, and a final `**` for any key of a map
  Type type = Type::kNumber;
  Bounds bounds;
  std::string_view fallback;                                     ///< the default, as it would be typed
  Target (*target)(Inputs&, const std::string& name) = nullptr;  ///< null for keys that the stages do not use
  std::string help;
  unsigned scope = kInPlan;
  std::string_view words;  ///< for kWord, in the order of its enum

  [[nodiscard]] bool is_numeric() const { return type <= Type::kMoney; }
  [[nodiscard]] bool is_map() const { return key.ends_with("**"); }
};

/// In the order of the stages.
std::span<const Field> fields();
/// Null for an unknown key. `name` gets what the wildcard stood for.
const Field* find_field(std::string_view key, std::string* name = nullptr);
/// Whether some key lies below `path`.
bool is_section(std::string_view path);
bool is_name(std::string_view name);
/// The key, or section, that `path` was probably meant to be, or "".
std::string suggest_key(std::string_view path, unsigned scope);
/// In the order of the table.
Strings ordered_keys(const Settings& settings);

/// The keys that say the same thing as `key` in another way.
Strings rivals_of(const std::string& key, const Settings& among);
/// The `from` key whose files give `key` its value.
std::string evidence_key_for(const std::string& key);
/// Whether a benchmark's result belongs to this key's value: the model, GPU, GPU count, dtype or SLO.
bool conditions_measurement(std::string_view key);

}  // namespace capplan
