#pragma once

#include <span>

#include "capplan/inputs/inputs.h"
#include "capplan/plan/keys/settings.h"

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

/// What a key is, where the code has to treat a kind of keys alike.
enum Trait : unsigned {
  kOfTheDeployment = 1,  ///< a measured capacity belongs to its value: the model, the GPUs, a dtype
  kOfTheSlo = 2,         ///< a typed capacity belongs to its value, while results can be judged again
  kSizesTheKvPool = 4,   ///< a KV pool that an engine reported belongs to its value
  kMeasuredKvPool = 8,
  kOwnAmount = 16,       ///< each pool that has it counts it in full
  kAboutThePlan = 32,    ///< it is no input of any pool
  kOfThePrice = 64,      ///< it says what a GPU costs
  kSteersReading = 128,  ///< with another value, the same files in its section's `from` give other figures
};

/// What the keys that state the measured rate have as `Rules::states`.
constexpr std::string_view kTheRate = "the rate";

/// The ways to state the mean.
inline constexpr std::array kMeanKeys = {"traffic.mean_rps"_key, "traffic.requests_per_day"_key,
                                         "traffic.daily_users"_key};

/// The keys that grow with demand.
inline constexpr std::array kRateKeys = {"traffic.peak_rps"_key, "traffic.mean_rps"_key, "traffic.requests_per_day"_key,
                                         "traffic.daily_users"_key};

/// How a key stands to the others.
struct Rules {
  unsigned scope = kInPlan;
  std::string_view words;     ///< for kWord, in the order of its enum
  std::string_view states;    ///< keys that state the same thing, under one NAME, are rivals: only one may be given
  std::string_view rival;     ///< one more rival, which does not count this key as its own
  std::string_view outdates;  ///< keys of weaker layers that are no longer true once this one changes
  unsigned traits = 0;
};

/// The member of Inputs that a key fills.
using Target = std::variant<double*, Maybe*, Count*, bool*, std::string*, MaybeDate*, Dtype*, std::optional<Dtype>*,
                            Basis*, Engine*, Phase*, Rounding*, Signal*, Redundancy*>;

/// One row of the table that drives parsing, --set, suggestions, the schema, the reference page and diffs.
struct Field {
  std::string key;  ///< each `*` stands for a NAME, and a final `**` for any key of a map
  Type type = Type::kNumber;
  Bounds bounds;
  std::string_view fallback;                                  ///< the default, as it would be typed
  Target (*target)(Inputs&, const Strings& names) = nullptr;  ///< null for keys that the stages do not use
  std::string help;
  Rules rules;

  const Field* restates = nullptr;  ///< for a holding's key: the pool's, whose target it has in the holding's overlay

  [[nodiscard]] bool takes_range() const {
    return is_numeric() && (restates != nullptr ? restates : this)->target != nullptr;
  }
  [[nodiscard]] bool is_numeric() const { return type <= Type::kMoney; }
  [[nodiscard]] bool is_map() const { return key.ends_with("**"); }
};

/// In the order of the stages.
std::span<const Field> fields();
/// Null for an unknown key. `names` gets what each wildcard stood for.
const Field* find_field(std::string_view key, Strings* names = nullptr);
/// Whether some key lies below `path`.
bool is_section(std::string_view path);
bool is_name(std::string_view name);

/// A key in two parts. `prefix` is "fleet.holdings.NAME." where a holding restates the pool's key `inner`, else "".
struct HeldKey {
  std::string prefix;
  std::string inner;

  /// The key of the holding itself. `prefix` is not empty.
  [[nodiscard]] std::string holding() const { return prefix.substr(0, prefix.size() - 1); }
};
HeldKey held_key(const std::string& key);
/// The key, or section, that `path` was probably meant to be, or "".
std::string suggest_key(std::string_view path, unsigned scope);
/// In the order of the table.
Strings ordered_keys(const Settings& settings);

/// The keys that say the same thing as `key` in another way.
Strings rivals_of(const std::string& key, const Settings& among);
/// The `from` key whose files give `key` its value.
std::string evidence_key_for(const std::string& key);
/// The same, where it depends on the files that the plan names: without an engine's log, the benchmark gives the GPUs.
std::string evidence_key_for(const std::string& key, const Settings& settings);
/// Whether the key has any of these traits. An unknown key has none.
bool has_trait(std::string_view key, unsigned traits);
/// Whether a benchmark's result belongs to this key's value.
inline bool conditions_measurement(std::string_view key) { return has_trait(key, kOfTheDeployment | kOfTheSlo); }
/// Whether the key is one of the ways to state the measured rate.
bool states_the_rate(std::string_view key);

}  // namespace capplan
