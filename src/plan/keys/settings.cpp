#include "capplan/plan/keys/settings.h"

namespace capplan {
namespace {

template <typename T>
const T* value_of(const Settings& settings, const std::string& key) {
  const Setting* setting = find_setting(settings, key);
  return setting == nullptr ? nullptr : std::get_if<T>(&setting->value);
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

bool same_value(const Setting* a, const Setting* b) {
  if (a == nullptr || b == nullptr) return a == b;
  const auto* first = std::get_if<Strings>(&a->value);
  const auto* second = std::get_if<Strings>(&b->value);
  return first != nullptr && second != nullptr ? std::ranges::is_permutation(*first, *second) : a->value == b->value;
}

Maybe number_of(const Settings& settings, const std::string& key) {
  const auto* number = value_of<double>(settings, key);
  return number == nullptr ? std::nullopt : Maybe(*number);
}

std::string text_of(const Settings& settings, const std::string& key) {
  const auto* text = value_of<std::string>(settings, key);
  return text == nullptr ? "" : *text;
}

Strings list_of(const Settings& settings, const std::string& key) {
  const auto* list = value_of<Strings>(settings, key);
  return list == nullptr ? Strings() : *list;
}

std::string reason_of(const Settings& settings, const std::string& key) {
  const Setting* setting = find_setting(settings, key);
  return setting == nullptr ? "" : setting->reason;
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
