#include "capplan/plan/plan_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "capplan/io/text_stream.h"
#include "capplan/plan/keys/values.h"
#include "capplan/util/encoding.h"
#include "plan/file_kind.h"
#include "plan/keys/leaf_reader.h"

namespace capplan {
namespace {

constexpr size_t kMaxPools = 1000;
constexpr size_t kMaxVariants = 100;
constexpr size_t kMaxReadErrors = 200;
constexpr double kPlanFormat = 1;
constexpr const char* kNameRule = "a name may have at most 64 characters, which must be letters, digits, _ or -";

/// Where in the plan the reader is. For `pools.chat.traffic.peak_rps`, the block is the pool chat, the prefix is
/// "pools.chat." and the path is "traffic.peak_rps".
struct Cursor {
  PlanBlock* block = nullptr;
  std::string prefix;
  std::string path;
  bool in_pool = false;
  bool in_variant = false;

  /// Returns the layer that the current key belongs to.
  [[nodiscard]] Layer& layer() const { return is_across_pools(path) ? block->shared : block->layer; }

  /// Returns the cursor for a key inside the current one.
  [[nodiscard]] Cursor below(const std::string& key) const {
    Cursor inner = *this;
    if (!inner.path.empty()) inner.path += '.';
    inner.path += key;
    return inner;
  }
};

bool holds_blocks(std::string_view section) { return is_one_of(section, {kPools, kScenarios, kOptions}); }

std::vector<PlanBlock>& blocks_in(PlanBlock& parent, std::string_view section) {
  if (section == kPools) return parent.pools;
  if (section == kScenarios) return parent.scenarios;
  return parent.options;
}

/// `fails_over_to` is either one pool, which may be in the long form with a reason, or a map of shares.
bool holds_failover_shares(const std::string& path, const YamlNode& map) {
  return path == "fails_over_to"_key &&
         std::ranges::none_of(map.entries, [](const auto& entry) { return entry.first->text == "value"; });
}

/// Returns the fix for an unknown key. `meant` is the key that it was probably meant to be, or "".
std::string suggest_fix_for_key(const std::string& path, const std::string& meant, const YamlNode& value) {
  if (path == "triggers.traffic") return "leave out traffic, as in triggers.peak_rps";
  if (meant.empty()) {
    const size_t dot = path.rfind('.');
    const bool needs_name = is_section(path.substr(0, dot) + ".x");
    if (needs_name && !is_name(path.substr(dot + 1))) return kNameRule;
    return "run `capplan schema keys` to list all the keys";
  }

  // If the value is wrong for that key too, saying so now saves the user a run.
  std::string fix = fmt::format("did you mean {}?", meant);
  const KeySpec* field = find_key_spec(meant);
  if (field != nullptr && value.kind == YamlNode::Kind::kScalar) {
    const ParsedValue parsed = parse_value(*field, value.text);
    if (!parsed.value) fix += fmt::format(" The value also needs a change ({}): {}", parsed.problem, parsed.fix);
  }
  return fix;
}

/// Walks the YAML tree and puts each value in its block. Keys may be nested, dotted or both.
class PlanReader {
 public:
  /// With `allows_repeats`, the last of two values for a key wins.
  PlanReader(PlanFile& plan, KeyScope scope, bool allows_repeats)
      : plan_(plan), scope_(scope), allows_repeats_(allows_repeats) {}

  void read_map(const Cursor& at, const YamlNode& map) {
    std::map<std::string, const YamlNode*> keys;
    for (size_t i = 0; i < map.entries.size() && plan_.errors.size() < kMaxReadErrors; ++i) {
      const auto& [key, value] = map.entries[i];
      if (report_comma_split(map, i, plan_.errors)) {
        mark_section(at.path.empty() ? map.entries[i - 1].first->text : at.path);
      } else if (key->kind != YamlNode::Kind::kScalar) {
        fail(at, key->place, "expected a key here", "write it like peak_rps: 30");
      } else if (const auto [first, is_new] = keys.try_emplace(key->text, key.get()); !is_new) {
        fail_duplicate(at.below(key->text), key->place, first->second->place);
      } else {
        read_entry(at, *key, *value);
      }
    }
  }

  void read_entry(const Cursor& parent, const YamlNode& key, const YamlNode& value) {
    Cursor at = parent.below(key.text);
    if (!enter_blocks(at, key)) return;

    if (const KeySpec* field = find_key_spec(at.path)) {
      read_key(at, *field, key, value);
    } else if (at.path.empty() || holds_blocks(at.path) || is_section(at.path)) {
      read_section(at, value);
    } else {
      fail_unknown(at, key, value);
    }
  }

 private:
  /// Moves from "pools.chat.traffic" at the top level to "traffic" in that pool, and adds the blocks that are new.
  /// Returns false after an error.
  bool enter_blocks(Cursor& at, const YamlNode& key) {
    for (Strings parts = split(at.path, '.'); holds_blocks(parts[0]); parts = split(at.path, '.')) {
      const std::string& section = parts[0];
      if (!may_hold(at, section)) {
        fail(at, key.place, fmt::format("{} is not allowed here", section),
             "put pools at the top level of the plan. Put scenarios and options at the top level or inside "
             "a pool");
        return false;
      }
      if (parts.size() == 1) break;

      const std::string& name = parts[1];
      if (!is_name(name)) {
        fail(at, key.place, kNameRule, "rename it");
        return false;
      }
      at.block = &find_or_add_block(*at.block, section, name, key.place);
      at.prefix += fmt::format("{}.{}.", section, name);
      at.path = join({parts.begin() + 2, parts.end()}, ".");
      if (section == kPools) {
        at.in_pool = true;
      } else {
        at.in_variant = true;
      }
    }
    return true;
  }

  [[nodiscard]] bool may_hold(const Cursor& at, const std::string& section) const {
    if (at.in_variant) return false;
    if (section == kPools) return !at.in_pool;
    return scope_ != kInActuals;
  }

  static PlanBlock& find_or_add_block(PlanBlock& parent, const std::string& section, const std::string& name,
                                      const Place& place) {
    std::vector<PlanBlock>& blocks = blocks_in(parent, section);
    const auto found = std::ranges::find(blocks, name, &PlanBlock::name);
    if (found != blocks.end()) return *found;

    const size_t limit = section == kPools ? kMaxPools : kMaxVariants;
    if (blocks.size() == limit)
      refuse(place, fmt::format("there are more than {} {}", limit, section), "split the plan into several plans");
    return blocks.emplace_back(PlanBlock{name, place});
  }

  /// Reads a value that should hold further keys: a block, or a section such as `traffic`.
  void read_section(const Cursor& at, const YamlNode& value) {
    if (value.kind == YamlNode::Kind::kMap) return read_map(at, value);
    if (value.kind == YamlNode::Kind::kNull) return remove_section(at);
    if (value.kind == YamlNode::Kind::kEmpty) return;

    const char* fix = "indent its keys under it, without dashes";
    if (value.kind == YamlNode::Kind::kList)
      return fail(at, value.place, "expected keys with values, found a list", fix);
    if (has(value.text, ":")) fix = "put a space after each colon";
    fail(at, value.place, "expected keys with values below this", fix);
  }

  /// The removal of whole blocks is kept at the top level, by their full path.
  void remove_section(const Cursor& at) {
    if (at.path.empty()) {
      plan_.top.layer.removed.push_back(at.prefix.substr(0, at.prefix.size() - 1));
    } else if (holds_blocks(at.path)) {
      plan_.top.layer.removed.push_back(at.prefix + at.path);
    } else {
      at.layer().removed.push_back(at.path);
    }
  }

  void read_key(const Cursor& at, const KeySpec& field, const YamlNode& key, const YamlNode& value) {
    if (!check_scope(at, field, key)) return;

    if (value.kind == YamlNode::Kind::kNull) {
      at.layer().removed.push_back(at.path);
    } else if (value.kind == YamlNode::Kind::kMap && (field.is_map() || holds_failover_shares(at.path, value))) {
      read_map(at, value);
    } else {
      read_setting(at, field, key, value);
    }
  }

  /// Returns false after an error if the key may not be written here.
  bool check_scope(const Cursor& at, const KeySpec& field, const YamlNode& key) {
    const bool is_in_scope = (field.rules.scope & scope_) != 0;
    const bool is_too_deep = ((field.rules.scope & kTopOnly) != 0 && !at.prefix.empty()) ||
                             ((field.rules.scope & kAcrossPools) != 0 && at.in_pool);
    if (is_in_scope && !is_too_deep) return true;

    if (is_in_scope) {
      fail(at, key.place, "this key can only be set for the whole plan", "move it to the top level");
    } else if (scope_ == kInPlan) {
      fail(at, key.place, "this key belongs in an actuals file",
           "move it to the actuals file that you give to `capplan check`");
    } else {
      fail(at, key.place, "this key is not an observed value, so it cannot be in an actuals file",
           "move the key to the plan. An actuals file may have as_of, traffic, counts of replicas and "
           "nodes, cost.good_rps and actual");
    }
    return false;
  }

  void read_setting(const Cursor& at, const KeySpec& field, const YamlNode& key, const YamlNode& value) {
    std::optional<Setting> setting = read_leaf(field, at.prefix + at.path, key, value, plan_.errors);
    if (!setting) return mark_section(at.path);

    // In another format, the remaining keys may mean something else, so reading stops here.
    if (at.path == "capplan"_key && setting->value != Value(kPlanFormat)) {
      refuse(value.place,
             fmt::format("this plan uses format {}, but this version of capplan reads only format 1", value.text),
             "upgrade to a newer capplan");
    }

    Settings& settings = at.layer().settings;
    const Setting* first = find_setting(settings, at.path);
    if (first != nullptr && !allows_repeats_) return fail_duplicate(at, key.place, first->from.place);
    settings[at.path] = std::move(*setting);
  }

  void fail_unknown(const Cursor& at, const YamlNode& key, const YamlNode& value) {
    const std::string meant = suggest_key(at.path, scope_);
    if (has(key.text, ":")) {
      fail(at, key.place, "unknown key", "put a space after the colon");
    } else {
      fail(at, key.place, "unknown key", suggest_fix_for_key(at.path, meant, value));
    }
    mark_section(meant);
  }

  void fail_duplicate(const Cursor& at, const Place& second, const Place& first) {
    fail(at, second, fmt::format("given twice, first on line {}", first.line), "keep one of them");
  }

  void fail(const Cursor& at, const Place& place, std::string message, std::string fix) {
    plan_.errors.push_back({place, at.prefix + at.path, std::move(message), std::move(fix)});
    mark_section(at.path);
  }

  /// Records that the section of `path` has an error, so that validation does not also report its keys as missing.
  void mark_section(const std::string& path) { plan_.sections_with_errors.insert(split(path, '.')[0]); }

  PlanFile& plan_;
  KeyScope scope_;
  bool allows_repeats_;
};

void check_all_rivals(const PlanBlock& block, Diagnostics& errors) {
  check_rivals(block.layer.settings, errors);
  for (const auto* nested : {&block.pools, &block.scenarios, &block.options}) {
    for (const PlanBlock& inner : *nested) check_all_rivals(inner, errors);
  }
}

/// Only a value in braces, brackets or double quotes is parsed as YAML, so that others need no quotes for : or #.
YamlPtr parse_assigned_value(const std::string& text, const Place& place) {
  if (text.starts_with('{') || text.starts_with('[') || text.starts_with('"')) return parse_yaml(text, place.file);

  YamlNode node{YamlNode::Kind::kScalar, text, place};
  if (text.empty()) node.kind = YamlNode::Kind::kEmpty;
  if (text == "null" || text == "~") node.kind = YamlNode::Kind::kNull;
  return std::make_shared<YamlNode>(std::move(node));
}

}  // namespace

const PlanBlock* find_block(const std::vector<PlanBlock>& blocks, const std::string& name) {
  const auto found = std::ranges::find(blocks, name, &PlanBlock::name);
  return found == blocks.end() ? nullptr : &*found;
}

void check_rivals(const Settings& settings, Diagnostics& errors) {
  for (const auto& [key, setting] : settings) {
    for (const std::string& rival : find_rivals(key, settings)) {
      const Strings reverse = find_rivals(rival, settings);
      const bool is_reported = rival < key && std::ranges::find(reverse, key) != reverse.end();
      if (is_reported) continue;
      errors.push_back({setting.from.place, key,
                        fmt::format("this key and {} are two ways to set the same thing", rival), "keep one of them"});
    }
  }
}

PlanFile read_plan_file(const InputFile& file, KeyScope scope) {
  const char* kind = scope == kInPlan ? "a plan" : "an actuals file";
  refuse_other_kinds(file, kind);

  const YamlPtr root = parse_yaml(read_text(file, kMaxPlanBytes, kind), file.path);
  if (root->is_blank()) {
    if (scope == kInPlan) refuse(file.path, "the plan is empty", "run `capplan init` to get a plan to start from");
    refuse(file.path, "this file is empty, so there is nothing to check",
           "add what was observed, such as traffic.peak_rps");
  }
  if (root->kind != YamlNode::Kind::kMap) {
    refuse(Place{file.path, root->place.line},
           fmt::format("expected {}, which consists of keys with values, such as traffic:", kind),
           "put a space after each colon. If this file is a log, a benchmark result or a model config, "
           "run `capplan init FILE...` to write a plan that uses it");
  }

  PlanFile plan{.path = file.path, .top = {.place = {file.path}}};
  // The paths of a plan that comes through a pipe start at the working folder.
  if (!file.spool) plan.folder = std::filesystem::path(file.path).parent_path();
  PlanReader(plan, scope, /*allows_repeats=*/false).read_map({&plan.top}, *root);
  check_all_rivals(plan.top, plan.errors);
  return plan;
}

PlanFile read_assignments(const Strings& assignments, const std::string& flag) {
  PlanFile plan{flag};
  PlanReader reader(plan, kInPlan, /*allows_repeats=*/true);
  for (const std::string& assignment : assignments) {
    const auto place = [&](size_t offset) { return Place::in_line(flag, 0, assignment, offset); };
    const size_t equals = assignment.find('=');
    if (equals == std::string::npos) {
      plan.errors.push_back({place(assignment.size()), "", "expected KEY=VALUE", "write it like traffic.peak_rps=40"});
      continue;
    }

    const YamlNode key{YamlNode::Kind::kScalar, to_valid_utf8(trim(assignment.substr(0, equals))), place(0)};
    const YamlPtr value = parse_assigned_value(std::string(trim(assignment.substr(equals + 1))), place(equals + 1));
    reader.read_entry({&plan.top}, key, *value);
  }
  check_all_rivals(plan.top, plan.errors);
  return plan;
}

}  // namespace capplan
