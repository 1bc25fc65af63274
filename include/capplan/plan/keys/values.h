#pragma once

#include "capplan/plan/keys/fields.h"

namespace capplan {

/// A typed text as a field's value, or what is wrong with it.
struct ParsedValue {
  std::optional<Value> value;
  std::string problem;
  std::string fix;
  std::string sign;
};

ParsedValue parse_value(const Field& field, std::string_view text);
/// What the field takes, in words: "a share, above 0% and at most 100%".
std::string describe(const Field& field);
/// The nearest value that the field allows.
double clamp_to(const Field& field, double value);
/// Multiplies the value of a numeric key, within its bounds. A key without a value stays without one.
void multiply_setting(Settings& settings, const std::string& key, double factor);
bool is_valid(const Field& field, const Value& value);
/// As a reader would like it: 11%, 12 weeks, 141GB. What it gives can be typed back.
std::string show_value(const Field& field, const Value& value);
std::string show_value(const std::string& key, const Value& value);
/// Fills the key's member of `inputs`, if it has one.
void assign(Inputs& inputs, const std::string& key, const Value& value);
void assign(const Target& target, const Field& field, const Value& value);

}  // namespace capplan
