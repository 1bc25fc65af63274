#pragma once

#include <array>
#include <stdexcept>
#include <string_view>

namespace capplan {

/// How a dotted path lies against a key of the table.
enum class Overlap { kNone, kSection, kWhole };

/// In `pattern`, `*` stands for one part that `is_name` takes, and a final `**` for all the rest.
/// `on_wild` is called with what each of them stands for.
template <typename IsName, typename OnWild>
constexpr Overlap overlap_of(std::string_view pattern, std::string_view path, IsName is_name, OnWild on_wild) {
  for (;;) {
    const std::string_view wanted = pattern.substr(0, pattern.find('.'));
    const std::string_view part = wanted == "**" ? path : path.substr(0, path.find('.'));
    if (wanted == "*" && !is_name(part)) return Overlap::kNone;
    if (part.empty() || (!wanted.starts_with('*') && wanted != part)) return Overlap::kNone;
    if (wanted.starts_with('*')) on_wild(part);
    if (part.size() == path.size()) return wanted.size() == pattern.size() ? Overlap::kWhole : Overlap::kSection;
    if (wanted.size() == pattern.size()) return Overlap::kNone;
    pattern.remove_prefix(wanted.size() + 1);
    path.remove_prefix(part.size() + 1);
  }
}

inline constexpr auto kKeyPatterns = std::to_array<std::string_view>({
#define KEY(key, ...) key,
#include "capplan/catalog/plan_keys.def"
#undef KEY
});

/// A key of a plan, or a section with or without its last dot. Anything else does not compile:
/// "traffic.peak_rps"_key, "fleet.on_order."_key.
consteval const char* operator""_key(const char* text, size_t size) {
  std::string_view path(text, size);
  if (path.ends_with('.')) path.remove_suffix(1);
  const auto any = [](std::string_view /*name*/) { return true; };
  for (const std::string_view pattern : kKeyPatterns) {
    if (pattern[0] != path[0]) continue;
    if (overlap_of(pattern, path, any, any) != Overlap::kNone) return text;
  }
  throw std::logic_error("no such key in plan_keys.def");
}

}  // namespace capplan
