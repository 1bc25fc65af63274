#pragma once

#include "logs/columns/columns.h"

namespace capplan::logs {

inline bool is_token_slot(size_t slot) { return slot >= kPrompt && slot <= kCacheWrite; }

/// The slot that a name stands for in some format, or that its words describe.
std::optional<Binding> binding_by_name(std::string_view path);

// Each bad row of a table is put to these two, so they turn most texts down without copying them.
/// Whether the names differ only in their case and marks.
bool is_same_name(std::string_view a, std::string_view b);
/// Whether it is a known name of a time or a date.
bool names_a_time(std::string_view name);

/// Whether the words of a name are those of a count of tokens, and not of a limit, a price or a part.
bool names_tokens(const Strings& words);
/// The seconds in the unit that one of the words names, or 0.
double unit_among(const Strings& words);
bool names_a_mean(const Strings& words);
/// Whether a series with this label is the sum of others.
bool names_a_total(std::string_view label);

/// An object that holds the fields without changing what they mean.
bool is_wrapper(std::string_view segment);
/// That, or a part of the path of a known field.
bool may_hold_columns(std::string_view segment);

}  // namespace capplan::logs
