// Looks up the time zones that a log or the user names, and reads the UTC offsets that follow a time.
#pragma once

#include <cctz/time_zone.h>

#include <optional>
#include <string>
#include <string_view>

namespace capplan::logs {

/// Loads a zone such as "America/New_York" from the system's database. Returns nothing if it has no such zone.
std::optional<cctz::time_zone> load_time_zone(const std::string& name);

/// Returns the minutes east of UTC for an abbreviation such as "PDT", in either case. Returns nothing if it is unknown,
/// or if it means several zones, as CST, IST and BST do.
std::optional<int> find_abbreviation_offset(std::string_view letters);

/// Reads an offset such as "+02:00", "-0700" or "+2" as minutes east of UTC. A name may follow it, as in "-0700 PDT",
/// and is ignored. Returns nothing for any other text, and for an offset of 15 hours or more.
std::optional<int> parse_utc_offset(std::string_view text);

}  // namespace capplan::logs
