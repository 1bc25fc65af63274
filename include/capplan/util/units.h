#pragma once

#include <string>
#include <string_view>

#include "capplan/util/numbers.h"

namespace capplan {

/// A typed quantity in base units, or why it is none and what was probably meant.
struct Parsed {
  Maybe value;
  std::string problem;
  std::string fix;
};

/// 3000000, 3_000_000, 3,000,000, 3e6, 3M, 32k, 1.3x.
Parsed parse_number(std::string_view text);
/// 15% or 0.15. `may_exceed_one` makes a bare 1 ambiguous, since it could be 1% or 100%.
Parsed parse_share(std::string_view text, bool may_exceed_one = false);
/// 99, p99 or 99%, as 99.
Parsed parse_percentile(std::string_view text);
/// 500ms, 10m, 12 weeks; in seconds.
Parsed parse_duration(std::string_view text);
/// 80GB or 80GiB; in bytes.
Parsed parse_size(std::string_view text);
/// Removes a leading or trailing $, € or £ from `text` and returns it.
std::string take_currency_sign(std::string& text);
/// The currency that such a sign usually stands for.
std::string currency_of(std::string_view sign);
/// Whether an amount with this sign, or with none, can be in that currency.
bool is_sign_of(std::string_view sign, std::string_view currency);

}  // namespace capplan
