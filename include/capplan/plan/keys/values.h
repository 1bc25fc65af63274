// Converts the values of plan keys from text and back, checks them against their bounds, and copies them into `Inputs`.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "capplan/plan/keys/fields.h"

namespace capplan {

/// The result of parsing a value: either the value, or what is wrong with the text and how to fix it.
struct ParsedValue {
  std::optional<Value> value;
  std::string problem;
  std::string fix;
  std::string sign;  ///< The currency sign that an amount was written with.
};

/// Parses text such as "300ms" or "15%" as a value of the key. Bad text gives a result without a value.
ParsedValue parse_value(const KeySpec& field, std::string_view text);

/// Describes the values that the key takes, such as "a share above 0 and up to 100%".
std::string describe_allowed_values(const KeySpec& field);

/// Returns the number nearest to `value` that the key allows.
double clamp_to(const KeySpec& field, double value);

/// Multiplies the value of a numeric key, within its bounds. A key without a value stays without one.
void multiply_setting(Settings& settings, const std::string& key, double factor);

/// Returns true if `parse_value` could have given this value for the key.
bool is_valid(const KeySpec& field, const Value& value);

/// Formats a value for a reader, such as 11%, 12 weeks or 141GB. The text can be entered in a plan again.
std::string show_value(const KeySpec& field, const Value& value);
/// Formats a value of `key`, which has to be in the key table.
std::string show_value(const std::string& key, const Value& value);

/// Copies a valid value into the key's member of `inputs`, if it has one. The key has to be in the key table.
void assign(Inputs& inputs, const std::string& key, const Value& value);
/// Copies a valid value into a member that was looked up before.
void assign(const InputsMember& target, const KeySpec& field, const Value& value);

}  // namespace capplan
