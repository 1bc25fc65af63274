// Guesses what a column holds from its name alone. The schema inference then checks the guess against the values.
#pragma once

#include <optional>
#include <string_view>

#include "logs/columns/columns.h"

namespace capplan::logs {

// The ranks of a Binding, from the most trusted to the least.
constexpr int kInferredRank = -1;     ///< the values showed that this column is the right one
constexpr int kGivenRank = 0;         ///< the user named it
constexpr int kKnownNameRank = 1;     ///< a known format has the name; less usual names follow
constexpr int kByWordsRank = 30;      ///< the words of the name describe it
constexpr int kQueryRank = 50;        ///< the name is a PromQL query, or the values have a unit such as req/s
constexpr int kLengthNameRank = 60;   ///< a name such as "input_length", which does not say that it counts tokens
constexpr int kNestingPenalty = 100;  ///< added for a column inside an object

/// Returns the slot that a name stands for in a known format, or that its words describe. Returns nothing for a name
/// that says neither.
std::optional<Binding> guess_binding(std::string_view path);

// Each bad row of a table is put to the next two, so they turn most texts down without copying them.

/// Returns whether two names differ only in their case and punctuation.
bool is_same_name(std::string_view a, std::string_view b);
/// Returns whether `name` is a known name of a time or a date.
bool names_a_time(std::string_view name);

/// Returns whether the words of a name are those of a count of tokens, and not of a limit, a price or a part.
bool names_tokens(const Strings& words);
/// Returns the seconds in the unit of time that one of the words names, or 0 if none does.
double find_time_unit(const Strings& words);
/// Returns whether one of the words says that the column holds means.
bool names_a_mean(const Strings& words);
/// Returns whether a series with this label is the sum of others.
bool names_a_total(std::string_view label);

/// Returns whether a JSON key, such as "usage", is that of an object that holds fields without changing their meaning.
bool is_wrapper(std::string_view segment);
/// Returns whether a JSON key is that of a wrapper, or a part of the path of a known field.
bool may_hold_columns(std::string_view segment);

}  // namespace capplan::logs
