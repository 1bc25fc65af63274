#include "capplan/plan/fields.h"

#include <unordered_map>

#include <tuple>
#include "capplan/plan/plan_file.h"

namespace capplan {
namespace {

constexpr size_t kLongestName = 64;

/// How `path` lies against a field's key.
enum class Overlap { kNone, kSection, kWhole };

Overlap overlap_of(std::string_view pattern, std::string_view path, std::string* name) {
  for (;;) {
    const std::string_view wanted = pattern.substr(0, pattern.find('.'));
    const std::string_view part = wanted == "**" ? path : path.substr(0, path.find('.'));
    if (wanted == "*" ? !is_name(part) : wanted == "**" ? part.empty() : wanted != part) return Overlap::kNone;
    if (wanted.starts_with('*') && name != nullptr) *name = part;
    if (part.size() == path.size()) return wanted.size() == pattern.size() ? Overlap::kWhole : Overlap::kSection;
    if (wanted.size() == pattern.size()) return Overlap::kNone;
    pattern.remove_prefix(wanted.size() + 1);
    path.remove_prefix(part.size() + 1);
  }
}

/// Every key and section, with each NAME taken from `path`.
Strings candidates_for(const Strings& path, unsigned scope) {
  Strings candidates = {kPools, kScenarios, kOptions};
  for (const Field& field : fields()) {
    if ((field.scope & scope) == 0) continue;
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

const Field* find_field(std::string_view key, std::string* name) {
  static const auto index = [] {
    std::pair<std::unordered_map<std::string_view, const Field*>, std::vector<const Field*>> plain_and_wild;
    for (const Field& field : fields()) {
      has(field.key, "*") ? plain_and_wild.second.push_back(&field) : void(plain_and_wild.first[field.key] = &field);
    }
    return plain_and_wild;
  }();
  if (const auto plain = index.first.find(key); plain != index.first.end()) return plain->second;
  const auto wild = std::ranges::find_if(
      index.second, [&](const Field* f) { return overlap_of(f->key, key, name) == Overlap::kWhole; });
  return wild == index.second.end() ? nullptr : *wild;
}

bool is_section(std::string_view path) {
  return std::ranges::any_of(
      fields(), [&](const Field& field) { return overlap_of(field.key, path, nullptr) == Overlap::kSection; });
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
    // A slip in the right section, then part of a name there, then the right name in the wrong section.
    const size_t cost = sibling && near                                 ? distance
                        : sibling && inside                             ? 10 + distance
                        : near                                          ? 50 + distance
                        : edit_distance(folded(path), folded(key)) <= 2 ? 60
                                                                        : 100;
    if (cost < least && key != path) {
      least = cost;
      best = key;
    }
  }
  return best;
}

Strings ordered_keys(const Settings& settings) {
  // The keys of one NAME stay together.
  std::vector<std::tuple<const Field*, std::string, const Field*, std::string>> order;
  for (const auto& [key, setting] : settings) {
    std::string name;
    const Field* field = find_field(key, &name);
    const Field* first = field;
    const std::string_view group = std::string_view(field->key).substr(0, field->key.find('*'));
    while (has(field->key, "*") && first != fields().data() && (first - 1)->key.starts_with(group)) --first;
    order.emplace_back(first, has(field->key, "*") ? name : "", field, key);
  }
  std::ranges::sort(order);
  Strings keys;
  for (auto& entry : order) keys.push_back(std::move(std::get<3>(entry)));
  return keys;
}

Strings rivals_of(const std::string& key, const Settings& among) {
  static const std::vector<Strings> ways = {{"traffic.peak_rps", "traffic.peak_ratio", "traffic.peak_hour_share"},
                                            {"traffic.mean_rps", "traffic.requests_per_day"},
                                            {"capacity.rps", "capacity.output_tps", "capacity.prompt_tps"},
                                            {"model.weights", "model.parameters"},
                                            {"replica.kv_tokens", "replica.kv_memory"},
                                            {"slo.attainment", "slo.percentile"}};
  Strings rivals;
  for (const Strings& group : ways) {
    if (std::ranges::count(group, key) > 0) rivals = group;
  }
  const size_t dot = key.rfind('.');
  if (key.starts_with("cost.extras.")) {
    for (const char* way : {".per_month", ".per_gpu_hour", ".share"}) rivals.push_back(key.substr(0, dot) + way);
  }
  if (key.starts_with("traffic.classes.") && key.ends_with("_tokens")) rivals.push_back("traffic" + key.substr(dot));
  std::erase_if(rivals, [&](const std::string& rival) { return rival == key || !among.contains(rival); });
  return rivals;
}

std::string evidence_key_for(const std::string& key) {
  return (key.starts_with("capacity.other_mixes.") ? key.substr(0, key.rfind('.')) : split(key, '.')[0]) + ".from";
}

bool conditions_measurement(std::string_view key) {
  return is_under(key, "slo") || (is_under(key, "model") && key != "model.max_context" && key != "model.from") ||
         is_one_of(key, {"replica.gpus", "replica.gpu", "replica.gpu_memory", "replica.pipeline_parallel"});
}

}  // namespace capplan
