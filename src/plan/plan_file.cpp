#include "capplan/plan/plan_file.h"

#include <fmt/format.h>

#include "capplan/benchmarks/read_sweep.h"
#include "capplan/io/json.h"
#include "capplan/io/text_stream.h"
#include "capplan/logs/read_logs.h"
#include "capplan/plan/keys/values.h"
#include "capplan/util/encoding.h"
#include "plan/keys/leaf_reader.h"

namespace capplan {
namespace {

using Kind = YamlNode::Kind;

constexpr size_t kMaxPools = 1000;
constexpr size_t kMaxVariants = 100;
constexpr size_t kMaxErrors = 200;

/// Where in the plan the reader stands.
struct Position {
  Level* level = nullptr;
  std::string prefix;  ///< of the level, such as "pools.chat."
  std::string path;    ///< within the level
  bool in_pool = false;
  bool in_variant = false;
};

/// `fails_over_to` is one pool, which may carry a reason, or a map of shares.
bool holds_shares(const std::string& path, const YamlNode& map) {
  return path == "fails_over_to"_key &&
         std::ranges::none_of(map.entries, [](const auto& entry) { return entry.first->text == "value"; });
}

/// Walks the YAML tree and puts each value in its level.
class PlanReader {
 public:
  PlanReader(PlanFile& plan, Scope scope) : plan_(plan), scope_(scope) {}

  void read_map(const Position& at, const YamlNode& map) {
    std::map<std::string, const YamlNode*> seen;
    for (size_t i = 0; i < map.entries.size() && plan_.errors.size() < kMaxErrors; ++i) {
      const auto& [key, value] = map.entries[i];
      if (split_by_comma(map, i, plan_.errors)) {
        doubt(at.path.empty() && i > 0 ? map.entries[i - 1].first->text : at.path);
      } else if (key->kind != Kind::kScalar) {
        fail(at, key->place, "expected a key here", "write it like peak_rps: 30");
      } else if (const auto [first, fresh] = seen.try_emplace(key->text, key.get()); !fresh) {
        fail_duplicate(below(at, key->text), key->place, first->second->place);
      } else {
        read_entry(at, *key, *value);
      }
    }
  }

  void read_entry(Position at, const YamlNode& key, const YamlNode& value) {
    at = below(at, key.text);
    if (!enter_levels(at, key)) return;
    if (value.kind == Kind::kNull && (at.path.empty() || is_one_of(at.path, {kPools, kScenarios, kOptions}))) {
      plan_.top.layer.removed.push_back(at.path.empty() ? at.prefix.substr(0, at.prefix.size() - 1)
                                                        : at.prefix + at.path);
      return;
    }
    if (at.path.starts_with("triggers.traffic.")) at.path.erase(9, 8);  // as the report spells a trigger
    const Field* field = find_field(at.path);
    const bool section = at.path.empty() || is_one_of(at.path, {kPools, kScenarios, kOptions, "triggers.traffic"}) ||
                         (field == nullptr && is_section(at.path));
    if (field == nullptr && !section) return fail_unknown(at, key, value);
    if (field != nullptr && !allowed_here(at, *field, key)) return;
    if (value.kind == Kind::kNull) return at.level->layer.removed.push_back(at.path);
    if (value.kind == Kind::kMap && (section || field->is_map() || holds_shares(at.path, value)))
      return read_map(at, value);
    if (!section) return read_setting(at, *field, key, value);
    if (value.kind == Kind::kEmpty) return;
    const bool no_space = value.kind == Kind::kScalar && has(value.text, ":");
    fail(at, value.place,
         value.kind == Kind::kList ? "expected keys with values, found a list" : "expected keys with values below this",
         no_space ? "put a space after each colon" : "indent its keys under it, without dashes");
  }

  /// With --set, the last of two values wins.
  void allow_repeats() { repeats_ = true; }

 private:
  static Position below(Position at, const std::string& key) {
    at.path += (at.path.empty() ? "" : ".") + key;
    return at;
  }

  /// Moves from "pools.chat.traffic" at the top to "traffic" in that pool.
  bool enter_levels(Position& at, const YamlNode& key) {
    for (;;) {
      const Strings parts = split(at.path, '.');
      if (!is_one_of(parts[0], {kPools, kScenarios, kOptions})) return true;
      const bool pool = parts[0] == kPools;
      if (at.in_variant || (pool && at.in_pool) || (!pool && scope_ == kInActuals)) {
        fail(at, key.place, fmt::format("{} cannot stand here", parts[0]),
             "pools belong at the top; scenarios and options at the top of a plan or in a pool");
        return false;
      }
      if (parts.size() == 1) return true;
      auto& levels = pool ? at.level->pools : parts[0] == kScenarios ? at.level->scenarios : at.level->options;
      auto level = std::ranges::find(levels, parts[1], &Level::name);
      if (!is_name(parts[1])) {
        fail(at, key.place, "a name has up to 64 letters, digits, _ and -", "rename it");
        return false;
      }
      if (const size_t most = pool ? kMaxPools : kMaxVariants; level == levels.end() && levels.size() == most) {
        refuse(key.place, fmt::format("more than {} {}", most, parts[0]), "split the plan");
      }
      at = {level == levels.end() ? &levels.emplace_back(Level{parts[1], key.place}) : &*level,
            fmt::format("{}{}.{}.", at.prefix, parts[0], parts[1]), join({parts.begin() + 2, parts.end()}, "."),
            at.in_pool || pool, !pool};
    }
  }

  bool allowed_here(const Position& at, const Field& field, const YamlNode& key) {
    if ((field.rules.scope & scope_) == 0) {
      fail(
          at, key.place,
          scope_ == kInPlan ? "this key belongs in an actuals file" : "this key is not something that is observed",
          scope_ == kInPlan
              ? "move it to a file for `capplan check`"
              : "actuals hold as_of, traffic, counts of replicas, cost.good_rps and actual; keep the rest in the plan");
      return false;
    }
    if ((field.rules.scope & kTopOnly) == 0 || at.prefix.empty()) return true;
    fail(at, key.place, "this key belongs to the whole plan", "move it to the top level");
    return false;
  }

  void read_setting(const Position& at, const Field& field, const YamlNode& key, const YamlNode& value) {
    Settings& settings = at.level->layer.settings;
    std::optional<Setting> setting = read_leaf(field, at.prefix + at.path, key, value, plan_.errors);
    if (!setting) return doubt(at.path);
    if (at.path == "capplan" && setting->value != Value(1.0)) {
      refuse(value.place, fmt::format("this plan is of format {}, and this capplan reads format 1", value.text),
             "use a newer capplan");
    }
    if (const Setting* first = find_setting(settings, at.path); first != nullptr && !repeats_)
      return fail_duplicate(at, key.place, first->from.place);
    settings[at.path] = std::move(*setting);
  }

  void fail_unknown(const Position& at, const YamlNode& key, const YamlNode& value) {
    const std::string meant = suggest_key(at.path, scope_);
    std::string fix = meant.empty() ? "`capplan schema` lists the keys" : fmt::format("did you mean {}?", meant);
    if (const Field* field = find_field(meant); field != nullptr && value.kind == Kind::kScalar) {
      if (const ParsedValue parsed = parse_value(*field, value.text); !parsed.value)
        fix += fmt::format(" As for its value, {}: {}", parsed.problem, parsed.fix);
    }
    const std::string parent = at.path.substr(0, at.path.rfind('.'));
    if (meant.empty() && is_section(parent + ".x") && !is_name(at.path.substr(at.path.rfind('.') + 1)))
      fix = "a name has up to 64 letters, digits, _ and -";
    if (has(key.text, ":")) fix = "put a space after the colon";
    fail(at, key.place, "unknown key", fix);
    doubt(meant);
  }

  void fail_duplicate(const Position& at, const Place& again, const Place& first) {
    fail(at, again, fmt::format("given twice, first on line {}", first.line), "keep one of them");
  }

  void fail(const Position& at, const Place& place, std::string message, std::string fix) {
    plan_.errors.push_back({place, at.prefix + at.path, std::move(message), std::move(fix)});
    doubt(at.path);
  }

  void doubt(const std::string& path) { plan_.unsure.insert(split(path, '.')[0]); }

  PlanFile& plan_;
  Scope scope_;
  bool repeats_ = false;
};

void check_rivals(const Level& level, Diagnostics& errors) {
  const Settings& settings = level.layer.settings;
  for (const auto& [key, setting] : settings) {
    for (const std::string& rival : rivals_of(key, settings)) {
      if (key < rival || std::ranges::count(rivals_of(rival, settings), key) == 0)
        errors.push_back({setting.from.place, key, fmt::format("this and {} are two ways to say one thing", rival),
                          "keep one of them"});
    }
  }
  for (const auto* below : {&level.pools, &level.scenarios, &level.options}) {
    for (const Level& one : *below) check_rivals(one, errors);
  }
}

/// An error about a log would quote its rows, with their keys and prompts.
void refuse_other_kinds(const InputFile& file, const char* kind) {
  const Strings lines = split(read_head(file), '\n');
  const auto is_a_record = [](const std::string& line) { return line.starts_with("{\"") && trim(line).ends_with('}'); };
  const bool has_records = lines.size() > 1 && is_a_record(lines[0]) && is_a_record(lines[1]);
  const auto has_a_section = [](const std::string& line) {
    return has(line, ":") &&
           has_word(words_of(line.substr(0, 200)), "traffic capacity pools capplan factors fleet actual slo replica");
  };
  if (!has_records &&
      (file.path.ends_with(".yaml") || file.path.ends_with(".yml") || std::ranges::any_of(lines, has_a_section)))
    return;
  if (looks_like_benchmark(file))
    refuse(file.path, fmt::format("these are benchmark results, and {} is needed", kind),
           "read them with `capplan capacity`, or start a plan with `capplan init`");
  if (has_records || looks_like_log(file))
    refuse(file.path, fmt::format("this is a log, and {} is needed", kind),
           "read it with `capplan profile`, or start a plan with `capplan init`");
}

YamlPtr assigned_value(const std::string& text, const Place& place) {
  if (text.starts_with('{') || text.starts_with('[') || text.starts_with('"')) return parse_yaml(text, place.file);
  return std::make_shared<YamlNode>(YamlNode{text.empty()                    ? Kind::kEmpty
                                             : text == "null" || text == "~" ? Kind::kNull
                                                                             : Kind::kScalar,
                                             text, place});
}

}  // namespace

const Level* find_level(const std::vector<Level>& levels, const std::string& name) {
  const auto found = std::ranges::find(levels, name, &Level::name);
  return found == levels.end() ? nullptr : &*found;
}

PlanFile read_plan_file(const InputFile& file, Scope scope) {
  const char* kind = scope == kInPlan ? "a plan" : "an actuals file";
  if (const std::string saved = document_kind(read_head(file)); !saved.empty()) {
    refuse(file.path, fmt::format("this is a saved {} report, and {} is needed", clipped(saved, 40), kind),
           "give the YAML file; saved plans are read by diff, check and export");
  }
  refuse_other_kinds(file, kind);
  PlanFile plan{file.path, file.spool ? "" : std::filesystem::path(file.path).parent_path()};
  const YamlPtr root = parse_yaml(read_text(file, kMaxPlanBytes, kind), file.path);
  if (root->kind == Kind::kEmpty || root->kind == Kind::kNull) {
    refuse(file.path, scope == kInPlan ? "the plan is empty" : "it is empty, so there is nothing to check",
           scope == kInPlan ? "`capplan init` prints one to start from"
                            : "add what was observed, such as traffic.peak_rps");
  }
  if (root->kind != Kind::kMap) {
    refuse(Place{file.path, root->place.line}, fmt::format("expected {}: keys with values, such as traffic:", kind),
           "put a space after each colon; for logs, results and configs, `capplan init FILE...` writes a plan");
  }
  plan.top.place = {file.path};
  PlanReader(plan, scope).read_map({&plan.top}, *root);
  check_rivals(plan.top, plan.errors);
  return plan;
}

PlanFile read_assignments(const Strings& assignments, const std::string& flag) {
  PlanFile plan{flag};
  PlanReader reader(plan, kInPlan);
  reader.allow_repeats();
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    const auto place = [&](size_t offset) { return Place::in_line(flag, 0, assignment, offset); };
    if (equals == std::string::npos) {
      plan.errors.push_back({place(assignment.size()), "", "expected KEY=VALUE", "write it like traffic.peak_rps=40"});
      continue;
    }
    const YamlNode key{Kind::kScalar, valid_utf8(trim(assignment.substr(0, equals))), place(0)};
    reader.read_entry({&plan.top}, key,
                      *assigned_value(std::string(trim(assignment.substr(equals + 1))), place(equals + 1)));
  }
  check_rivals(plan.top, plan.errors);
  return plan;
}

}  // namespace capplan
