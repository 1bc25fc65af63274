#pragma once

#include <string>
#include <string_view>

#include "capplan/util/date.h"
#include "capplan/util/numbers.h"

/// Figures as a reader sees them, whatever the locale. An unknown one reads "unknown".
namespace capplan::show {

/// Rounded to a whole number, with thousands commas.
std::string count(Maybe value);
/// Whole from 1,000 up, and to `digits` significant digits below.
std::string number(Maybe value, int digits = 4);
/// The shortest text that reads back as the same double.
std::string exact(double value);
/// "1 replica", "33 replicas".
std::string plural(Maybe value, std::string_view noun);
std::string percent(Maybe share, int digits = 3);
std::string money(Maybe amount, std::string_view currency);
std::string duration(Maybe seconds);
std::string gib(Maybe bytes);
std::string date(MaybeDate day);

// Changes: always with a sign, unless 0.
std::string signed_count(Maybe change);
std::string signed_percent(Maybe change);
/// With cents where there are any, so that a column of changes adds up.
std::string signed_money(Maybe change, std::string_view currency);

}  // namespace capplan::show
