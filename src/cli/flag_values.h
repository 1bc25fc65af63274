#pragma once

#include "cli/commands/commands.h"

namespace capplan::cli {

/// The flag of a key: --max-bad-rows for traffic.max_bad_rows.
std::string flag_of(const std::string& key);
/// The flags that were given, as a layer. Refuses wrong values under the flag's name.
Layer layer_of(const KeyFlags& flags);
/// In seconds. Refuses one that is not above 0.
double duration_flag(const std::string& flag, const std::string& text);
/// Each is NAME=VALUE. A name that repeats has all its values.
Where pairs_of(const Strings& pairs, const std::string& flag);
/// Adds them as the entries of a map such as `traffic.where`.
void add_pairs(Layer& layer, const std::string& key, const Strings& pairs, const std::string& flag);

/// The pool that --pool names, or the only one.
const ResolvedPool& chosen_pool(const ResolvedPlan& plan, const std::string& name);

}  // namespace capplan::cli
