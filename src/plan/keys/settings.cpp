#include "capplan/plan/keys/settings.h"

#include <algorithm>

namespace capplan {
namespace {

/// Returns the key's value if it has one of this type, and otherwise null.
template <typename T>
const T* find_value(const Settings& settings, const std::string& key) {
  const Setting* setting = find_setting(settings, key);
  if (setting == nullptr) return nullptr;
  return std::get_if<T>(&setting->value);
}

}  // namespace

const Setting* find_setting(const Settings& settings, const std::string& key) {
  const auto found = settings.find(key);
  return found == settings.end() ? nullptr : &found->second;
}

bool is_stated(const Settings& settings, const std::string& key) {
  const Setting* setting = find_setting(settings, key);
  return setting != nullptr && !setting->is_default();
}

bool is_from_evidence(const Settings& settings, const std::string& key) {
  const Setting* setting = find_setting(settings, key);
  return setting != nullptr && setting->from_evidence();
}

bool is_same_value(const Setting* a, const Setting* b) {
  if (a == nullptr || b == nullptr) return a == b;
  const auto* first = std::get_if<Strings>(&a->value);
  const auto* second = std::get_if<Strings>(&b->value);
  if (first != nullptr && second != nullptr) return std::ranges::is_permutation(*first, *second);
  return a->value == b->value;
}

Maybe number_of(const Settings& settings, const std::string& key) {
  if (const auto* number = find_value<double>(settings, key)) return *number;
  return std::nullopt;
}

std::string text_of(const Settings& settings, const std::string& key) {
  if (const auto* text = find_value<std::string>(settings, key)) return *text;
  return "";
}

Strings list_of(const Settings& settings, const std::string& key) {
  if (const auto* list = find_value<Strings>(settings, key)) return *list;
  return {};
}

std::string reason_of(const Settings& settings, const std::string& key) {
  if (const Setting* setting = find_setting(settings, key)) return setting->reason;
  return "";
}

std::map<std::string, Strings> map_of(const Settings& settings, const std::string& key) {
  std::map<std::string, Strings> entries;
  for (auto entry = settings.lower_bound(key + "."); entry != settings.end() && is_under(entry->first, key); ++entry) {
    entries[entry->first.substr(key.size() + 1)] = list_of(settings, entry->first);
  }
  return entries;
}

bool is_under(std::string_view key, std::string_view section) {
  return key.starts_with(section) && (key.size() == section.size() || key[section.size()] == '.');
}

}  // namespace capplan
