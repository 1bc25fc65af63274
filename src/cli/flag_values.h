// Reads the values of flags. They are written as in a plan and read by the same code, and an error names the flag.
#pragma once

#include <map>
#include <string>

#include "capplan/plan/load_plan.h"
#include "capplan/util/where.h"

namespace capplan::cli {

/// The flags that stand for keys of a plan, by key. The value is empty for a flag that was not given.
using KeyFlags = std::map<std::string, std::string>;

/// Returns the flag of a key, such as --max-bad-rows for traffic.max_bad_rows.
std::string format_flag_name(const std::string& key);

/// Returns the place of a flag's value, which an error shows with a caret under its start.
Place locate_flag(const std::string& flag, const std::string& text);

/// Returns the flags that were given as a layer of a plan. Throws InputError with every wrong value, and with every
/// pair of flags that state the same thing.
Layer parse_key_flags(const KeyFlags& flags);

/// Reads a flag's value as that of `key` would be read in a plan. Throws InputError if the key would not take it.
Setting parse_flag_like_key(const std::string& flag, const std::string& text, const std::string& key);

/// Returns a duration such as 60s or 2h in seconds. Throws InputError unless it is a duration above 0.
double parse_duration_flag(const std::string& flag, const std::string& text);

/// Reads the values of a repeated flag of the form NAME=VALUE. A name that repeats gets all of its values. Throws
/// InputError if one has no name or no equals sign.
LabelFilter parse_pair_flags(const std::string& flag, const Strings& pairs);

/// Reads them likewise, and adds them to `layer` as the entries of a map such as `traffic.where`.
void add_pair_flags(Layer& layer, const std::string& key, const std::string& flag, const Strings& pairs);

/// Returns the pool that --pool names, or the only one if `name` is empty. Throws InputError if there is no such pool.
const ResolvedPool& choose_pool(const ResolvedPlan& plan, const std::string& name);

}  // namespace capplan::cli
