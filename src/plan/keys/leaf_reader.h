// Reads the value of one key from the YAML tree, in its short form `3` or its long form `{value: 3, reason: why}`.
#pragma once

#include <optional>
#include <string>

#include "capplan/plan/keys/fields.h"
#include "plan/yaml/yaml_tree.h"

namespace capplan {

/// Reads the node `value` as a setting of `field`. The long form may have `value`, `reason`, `low` and `high`. If
/// anything is wrong, this returns nothing and adds to `errors`, which call the key `name`. A missing value is reported
/// at the node `key`.
std::optional<Setting> read_leaf(const KeySpec& field, const std::string& name, const YamlNode& key,
                                 const YamlNode& value, Diagnostics& errors);

/// Returns true if the entry at `index` is really the rest of the value before it. YAML reads `{a: 3,000}` as the two
/// keys `a` and `000`. One error is added for each value that is cut up in this way.
bool report_comma_split(const YamlNode& map, size_t index, Diagnostics& errors);

}  // namespace capplan
