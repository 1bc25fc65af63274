// Parses the quantities that people write in plans and flags: numbers, shares, durations, sizes and currency signs.
// Text that could mean two things is rejected with a suggestion, and never guessed.
#pragma once

#include <string>
#include <string_view>

#include "capplan/util/numbers.h"

namespace capplan {

/// The result of parsing a quantity: its value in base units, or else what is wrong and how to fix it.
struct ParsedQuantity {
  Maybe value;
  std::string problem;  ///< empty if there is a value
  std::string fix;
};

/// Parses a plain number, such as 3000000, 3_000_000, 3,000,000, 3e6, 3M, 32k or 1.3x.
ParsedQuantity parse_number(std::string_view text);

/// Parses a share, such as 15% or 0.15. A bare number above 1 is rejected. If the share `may_exceed_one`, so is a bare
/// 1, which could then mean 1% or 100%.
ParsedQuantity parse_share(std::string_view text, bool may_exceed_one = false);

/// Parses a percentile. Each of 99, p99, 99%, 99th and 0.99 gives 99.
ParsedQuantity parse_percentile(std::string_view text);

/// Parses a duration, such as 500ms, 10m or 12 weeks, into seconds. Only 0 may be written without a unit.
ParsedQuantity parse_duration(std::string_view text);

/// Parses a size, such as 80GB or 80GiB, into bytes. Only 0 may be written without a unit.
ParsedQuantity parse_size(std::string_view text);

/// Removes a leading or trailing $, € or £ from `text` and returns it. Returns "" if there is none.
std::string take_currency_sign(std::string& text);

/// Returns the code of the currency that such a sign usually stands for: USD, EUR or GBP.
std::string currency_for_sign(std::string_view sign);

/// Returns whether an amount with this sign can be in that currency. An amount without a sign can be in any, and $
/// suits every code that ends in D, such as CAD.
bool is_sign_for_currency(std::string_view sign, std::string_view currency);

}  // namespace capplan
