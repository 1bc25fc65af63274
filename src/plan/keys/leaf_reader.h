#pragma once

#include "capplan/plan/keys/fields.h"
#include "plan/yaml/yaml_tree.h"

namespace capplan {

/// A field's value, alone or as {value, reason, low, high}. Nothing, and an entry in `errors`, if it is wrong.
std::optional<Setting> read_leaf(const Field& field, const std::string& name, const YamlNode& key,
                                 const YamlNode& value, Diagnostics& errors);
/// Whether entry `index` is really the rest of the value before it, cut off by a comma inside braces. Reports it once.
bool split_by_comma(const YamlNode& map, size_t index, Diagnostics& errors);

}  // namespace capplan
