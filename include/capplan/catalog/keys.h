// Checks at compile time that each plan key that the code names is in plan_keys.def, so that a key cannot be misspelt
// or left behind by a rename.
#pragma once

#include <array>
#include <stdexcept>
#include <string_view>

namespace capplan {

/// How much of a key in the table a dotted path names.
enum class KeyMatch {
  kNone,
  kSection,  ///< its first parts, as "traffic" does of "traffic.peak_rps"
  kWhole,
};

/// Compares a dotted path with a key of the table, part by part.
///
/// In `pattern`, `*` stands for one part for which `is_name` returns true, and a final `**` stands for all the rest of
/// the path. `on_wildcard` is called with the text that each of them stands for.
template <typename IsName, typename OnWildcard>
constexpr KeyMatch match_key_pattern(std::string_view pattern, std::string_view path, IsName is_name,
                                     OnWildcard on_wildcard) {
  while (true) {
    const std::string_view expected = pattern.substr(0, pattern.find('.'));
    const std::string_view part = expected == "**" ? path : path.substr(0, path.find('.'));
    if (expected == "*" && !is_name(part)) return KeyMatch::kNone;
    if (part.empty()) return KeyMatch::kNone;

    if (expected.starts_with('*')) {
      on_wildcard(part);
    } else if (part != expected) {
      return KeyMatch::kNone;
    }

    const bool is_end_of_pattern = expected.size() == pattern.size();
    const bool is_end_of_path = part.size() == path.size();
    if (is_end_of_path) return is_end_of_pattern ? KeyMatch::kWhole : KeyMatch::kSection;
    if (is_end_of_pattern) return KeyMatch::kNone;

    pattern.remove_prefix(expected.size() + 1);
    path.remove_prefix(part.size() + 1);
  }
}

/// Every key of a plan, with wildcards where the user chooses a name.
inline constexpr auto kKeyPatterns = std::to_array<std::string_view>({
#define KEY(key, ...) key,
#include "capplan/catalog/plan_keys.def"
#undef KEY
});

/// Returns the literal unchanged if it is a key of a plan, or a section with or without its last dot. Anything else
/// does not compile. Examples are "traffic.peak_rps"_key and "fleet.on_order."_key.
consteval const char* operator""_key(const char* text, size_t size) {
  std::string_view path(text, size);
  if (path.ends_with('.')) path.remove_suffix(1);

  const auto accept_any = [](std::string_view /*name*/) { return true; };
  for (const std::string_view pattern : kKeyPatterns) {
    if (pattern[0] != path[0]) continue;  // This only saves the compiler time.
    if (match_key_pattern(pattern, path, accept_any, accept_any) != KeyMatch::kNone) return text;
  }
  throw std::logic_error("no such key in plan_keys.def");
}

}  // namespace capplan
