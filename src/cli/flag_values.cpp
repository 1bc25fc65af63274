#include "cli/flag_values.h"

#include <fmt/format.h>

#include "capplan/plan/keys/values.h"
#include "capplan/util/units.h"

namespace capplan::cli {

std::string flag_of(const std::string& key) { return "--" + replaced(key.substr(key.rfind('.') + 1), "_", "-"); }

Layer layer_of(const KeyFlags& flags) {
  Layer layer;
  Diagnostics errors;
  for (const auto& [key, text] : flags) {
    if (text.empty()) continue;
    const ParsedValue parsed = parse_value(*find_field(key), text);
    const Place place = Place::in_line(flag_of(key), 0, text, 0);
    if (parsed.value) {
      layer.settings[key] = {.value = *parsed.value, .from = {.place = place}};
    } else {
      errors.push_back({place, "", parsed.problem, parsed.fix});
    }
  }
  for (const auto& [key, setting] : layer.settings) {
    for (const std::string& rival : rivals_of(key, layer.settings)) {
      if (key < rival)
        errors.push_back({setting.from.place, "",
                          fmt::format("this and {} are two ways to say one thing", flag_of(rival)),
                          "keep one of them"});
    }
  }
  refuse_if_any(errors);
  return layer;
}

double duration_flag(const std::string& flag, const std::string& text) {
  const Parsed parsed = parse_duration(text);
  if (!(parsed.value > 0.0))
    refuse(Place::in_line(flag, 0, text, 0), parsed.value ? "it has to be above 0" : parsed.problem,
           "write it like 60s");
  return *parsed.value;
}

const ResolvedPool& chosen_pool(const ResolvedPlan& plan, const std::string& name) {
  Strings names;
  for (const ResolvedPool& pool : plan.pools) {
    if (pool.name == name || (name.empty() && plan.pools.size() == 1)) return pool;
    names.push_back(pool.name);
  }
  refuse("",
         name.empty() ? "the plan has several pools, and each is another deployment" : "the plan has no pool " + name,
         fmt::format("give --pool with {}", listed(names, "or")));
}

Where pairs_of(const Strings& pairs, const std::string& flag) {
  Where all;
  for (const std::string& pair : pairs) {
    const size_t equals = pair.find('=');
    if (equals == std::string::npos || equals == 0)
      refuse(Place::in_line(flag, 0, pair, pair.size()), "expected NAME=VALUE", "put = between the name and its value");
    all[pair.substr(0, equals)].push_back(pair.substr(equals + 1));
  }
  return all;
}

void add_pairs(Layer& layer, const std::string& key, const Strings& pairs, const std::string& flag) {
  for (const auto& [name, values] : pairs_of(pairs, flag)) {
    layer.settings[fmt::format("{}.{}", key, name)] = {
        .value = values, .from = {.place = Place::in_line(flag, 0, fmt::format("{}={}", name, values[0]), 0)}};
  }
}

}  // namespace capplan::cli
