#include "cli/flag_values.h"

#include <fmt/format.h>

#include <cassert>

#include "capplan/plan/keys/values.h"
#include "capplan/util/units.h"

namespace capplan::cli {

std::string format_flag_name(const std::string& key) {
  return "--" + replace_all(key.substr(key.rfind('.') + 1), "_", "-");
}

Place locate_flag(const std::string& flag, const std::string& text) { return Place::in_line(flag, 0, text, 0); }

Layer parse_key_flags(const KeyFlags& flags) {
  Layer layer;
  Diagnostics errors;
  for (const auto& [key, text] : flags) {
    if (text.empty()) continue;
    const ParsedValue parsed = parse_value(*find_key_spec(key), text);
    const Place place = locate_flag(format_flag_name(key), text);
    if (parsed.value) {
      layer.settings[key] = {.value = *parsed.value, .from = {.place = place}};
    } else {
      errors.push_back({place, "", parsed.problem, parsed.fix});
    }
  }

  for (const auto& [key, setting] : layer.settings) {
    for (const std::string& rival : find_rivals(key, layer.settings)) {
      if (rival <= key) continue;  // Each pair is reported once.
      errors.push_back({setting.from.place, "",
                        fmt::format("this flag and {} are two ways to set the same thing", format_flag_name(rival)),
                        "keep one of them"});
    }
  }
  refuse_if_any(errors);
  return layer;
}

Setting parse_flag_like_key(const std::string& flag, const std::string& text, const std::string& key) {
  assert(find_key_spec(key) != nullptr);
  const ParsedValue parsed = parse_value(*find_key_spec(key), text);
  if (!parsed.value) refuse(locate_flag(flag, text), parsed.problem, parsed.fix);
  return {.value = *parsed.value, .sign = parsed.sign};
}

double parse_duration_flag(const std::string& flag, const std::string& text) {
  const ParsedQuantity parsed = parse_duration(text);
  if (parsed.value > 0.0) return *parsed.value;
  refuse(locate_flag(flag, text), parsed.value ? "the duration must be above 0" : parsed.problem, "write it like 60s");
}

LabelFilter parse_pair_flags(const std::string& flag, const Strings& pairs) {
  LabelFilter values_by_name;
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos || equals == 0) {
      refuse(Place::in_line(flag, 0, pair, pair.size()), "expected NAME=VALUE", "put = between the name and its value");
    }
    values_by_name[pair.substr(0, equals)].push_back(pair.substr(equals + 1));
  }
  return values_by_name;
}

void add_pair_flags(Layer& layer, const std::string& key, const std::string& flag, const Strings& pairs) {
  for (const auto& [name, values] : parse_pair_flags(flag, pairs)) {
    const Place place = locate_flag(flag, fmt::format("{}={}", name, values[0]));
    layer.settings[fmt::format("{}.{}", key, name)] = {.value = values, .from = {.place = place}};
  }
}

const ResolvedPool& choose_pool(const ResolvedPlan& plan, const std::string& name) {
  if (name.empty() && plan.pools.size() == 1) return plan.pools[0];

  Strings names;
  for (const ResolvedPool& pool : plan.pools) {
    if (pool.name == name) return pool;
    names.push_back(pool.name);
  }

  const std::string fix = "choose a pool with --pool, which can be " + format_list(names, "or");
  if (name.empty()) refuse("", "the plan has several pools, and this command works on one deployment at a time", fix);
  refuse("", "the plan has no pool " + name, fix);
}

}  // namespace capplan::cli
