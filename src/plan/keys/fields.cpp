#include "capplan/plan/keys/fields.h"

#include <unordered_map>

#include <tuple>
#include "capplan/plan/plan_file.h"

namespace capplan {
namespace {

constexpr size_t kLongestName = 64;

Overlap overlap_with(const Field& field, std::string_view path) {
  return overlap_of(field.key, path, is_name, [](std::string_view /*name*/) {});
}

/// `pattern` with each `*` replaced by the next of `names`.
std::string with_names(std::string_view pattern, const Strings& names) {
  Strings parts = split(pattern, '.');
  auto name = names.begin();
  for (std::string& part : parts) {
    if (part == "*") part = *name++;
  }
  return join(parts, ".");
}

/// Every key and section, with each NAME taken from `path`.
Strings candidates_for(const Strings& path, unsigned scope) {
  Strings candidates = {kPools, kScenarios, kOptions};
  for (const Field& field : fields()) {
    if ((field.rules.scope & scope) == 0) continue;
    Strings parts;
    for (const std::string& part : split(field.key, '.')) {
      if (part == "**" || (part == "*" && parts.size() + 1 >= path.size())) break;
      parts.push_back(part == "*" ? path[parts.size()] : part);
      if (const std::string key = join(parts, "."); std::ranges::count(candidates, key) == 0) candidates.push_back(key);
    }
  }
  return candidates;
}

}  // namespace

bool is_name(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName &&
         std::ranges::all_of(name, [](char c) { return is_alnum(c) || c == '_' || c == '-'; });
}

const Field* find_field(std::string_view key, Strings* names) {
  static const auto by_key = [] {
    std::unordered_map<std::string_view, const Field*> plain;
    for (const Field& field : fields()) {
      if (!has(field.key, "*")) plain[field.key] = &field;
    }
    return plain;
  }();
  if (const auto plain = by_key.find(key); plain != by_key.end()) return plain->second;
  for (const Field& field : fields()) {
    if (!key.starts_with(field.key[0]) || (!field.key.ends_with('*') && !key.ends_with(field.key.back()))) continue;
    if (overlap_with(field, key) != Overlap::kWhole) continue;
    if (names != nullptr)
      overlap_of(field.key, key, is_name, [&](std::string_view name) { names->emplace_back(name); });
    return &field;
  }
  return nullptr;
}

bool is_section(std::string_view path) {
  return std::ranges::any_of(fields(),
                             [&](const Field& field) { return overlap_with(field, path) == Overlap::kSection; });
}

std::string suggest_key(std::string_view path, unsigned scope) {
  const Strings parts = split(path, '.');
  const std::string parent = parts.size() > 1 ? std::string(path.substr(0, path.rfind('.') + 1)) : "";
  const std::string word = folded(parts.back());
  std::string best;
  size_t least = 100;
  for (const std::string& key : candidates_for(parts, scope)) {
    const std::string leaf = folded(key.substr(key.rfind('.') + 1));
    const bool sibling = key.starts_with(parent) && !has(key.substr(parent.size()), ".");
    const size_t distance = edit_distance(word, leaf);
    const bool near = distance <= std::max<size_t>(2, word.size() / 4) && 2 * distance <= word.size();
    const bool inside = std::min(word.size(), leaf.size()) >= 3 && (has(leaf, word) || has(word, leaf));
    size_t cost = 100;
    if (sibling && near) {
      cost = distance;  // a slip in the right section
    } else if (sibling && inside) {
      cost = 10 + distance;  // part of a name there
    } else if (near) {
      cost = 50 + distance;  // the right name in the wrong section
    } else if (edit_distance(folded(path), folded(key)) <= 2) {
      cost = 60;
    }
    if (cost < least && key != path) {
      least = cost;
      best = key;
    }
  }
  return best;
}

Strings ordered_keys(const Settings& settings) {
  // The keys of one NAME stay together.
  std::vector<std::tuple<const Field*, Strings, const Field*, std::string>> order;
  for (const auto& [key, setting] : settings) {
    Strings names;
    const Field* field = find_field(key, &names);
    const Field* first = field;
    const std::string_view group = std::string_view(field->key).substr(0, field->key.find('*'));
    while (has(field->key, "*") && first != fields().data() && (first - 1)->key.starts_with(group)) --first;
    order.emplace_back(first, names, field, key);
  }
  std::ranges::sort(order);
  Strings keys;
  for (auto& entry : order) keys.push_back(std::move(std::get<3>(entry)));
  return keys;
}

HeldKey held_key(const std::string& key) {
  constexpr std::string_view kHoldings = "fleet.holdings."_key;
  const size_t dot = key.starts_with(kHoldings) ? key.find('.', kHoldings.size()) : std::string::npos;
  if (dot == std::string::npos || key.find('.', dot + 1) == std::string::npos) return {"", key};
  return {key.substr(0, dot + 1), key.substr(dot + 1)};
}

Strings rivals_of(const std::string& key, const Settings& among) {
  const auto [prefix, inner] = held_key(key);
  Strings names;
  const Field* own = find_field(inner, &names);
  Strings rivals;
  if (own == nullptr) return rivals;
  for (const Field& other : own->rules.states.empty() ? std::span<const Field>() : fields()) {
    if (&other != own && other.rules.states == own->rules.states) rivals.push_back(with_names(other.key, names));
  }
  if (!own->rules.rival.empty()) rivals.emplace_back(own->rules.rival);
  for (std::string& rival : rivals) rival.insert(0, prefix);
  std::erase_if(rivals, [&](const std::string& rival) { return !among.contains(rival); });
  return rivals;
}

std::string evidence_key_for(const std::string& key) {
  const auto [prefix, inner] = held_key(key);
  const bool other_mix = inner.starts_with("capacity.other_mixes."_key);
  return prefix + inner.substr(0, other_mix ? inner.rfind('.') : inner.find('.')) + ".from";
}

std::string evidence_key_for(const std::string& key, const Settings& settings) {
  if (key == "as_of"_key) return "traffic.from"_key;
  const auto [prefix, inner] = held_key(key);
  const bool is_of_the_benchmark = is_one_of(inner, {"replica.gpus"_key, "replica.gpu"_key}) &&
                                   (inner == "replica.gpu"_key || !settings.contains(prefix + "replica.from"_key));
  return is_of_the_benchmark ? prefix + "capacity.from"_key : evidence_key_for(key);
}

bool has_trait(std::string_view key, unsigned traits) {
  const Field* field = find_field(key);
  return field != nullptr && (field->rules.traits & traits) != 0;
}

bool states_the_rate(std::string_view key) {
  const Field* field = find_field(key);
  return field != nullptr && field->rules.states == kTheRate;
}

}  // namespace capplan
