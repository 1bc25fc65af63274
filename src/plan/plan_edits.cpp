#include "capplan/plan/plan_edits.h"

#include <fmt/format.h>
#include <yaml-cpp/exceptions.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>

#include "capplan/io/text_stream.h"
#include "capplan/plan/keys/values.h"
#include "capplan/util/encoding.h"
#include "plan/yaml/yaml_editor.h"

namespace capplan {
namespace {

constexpr size_t kLongestWrittenReason = 1990;  // A plan allows 2,000 bytes, and clipping adds a mark.

/// The edits of one pool, by key.
using PoolEdits = std::map<std::string, const PlanEdit*>;

/// Collects what a block and those in it state, by full path. A key that is set to null has the origin "null".
// NOLINTNEXTLINE(misc-no-recursion): a plan has three levels
void flatten_block(const PlanBlock& block, const std::string& prefix, Settings& stated) {
  for (const Layer* layer : {&block.layer, &block.shared}) {
    for (const auto& [key, setting] : layer->settings) stated[prefix + key] = setting;
    for (const std::string& key : layer->removed) stated.try_emplace(prefix + key, Setting{.from = {"null"}});
  }

  for (const auto& [section, nested] : {std::pair(kPools, &block.pools), std::pair(kScenarios, &block.scenarios),
                                        std::pair(kOptions, &block.options)}) {
    for (const PlanBlock& inner : *nested) {
      flatten_block(inner, fmt::format("{}{}.{}.", prefix, section, inner.name), stated);
    }
  }
}

Settings flatten_plan(const PlanFile& plan) {
  Settings stated;
  flatten_block(plan.top, "", stated);
  return stated;
}

/// Reads `text` as if the file at `path` held it.
PlanFile read_plan_text(const std::string& text, const std::string& path) {
  std::istringstream stream(text);
  PlanFile plan = read_plan_file(InputFile::from_stream(stream));
  plan.path = path;
  plan.folder = std::filesystem::path(path).parent_path();
  return plan;
}

/// Returns the text as a plan's reader will see it.
std::string normalize_text(std::string_view text) {
  return std::string(trim(replace_all(to_valid_utf8(text), kNoBreakSpace, " ")));
}

/// Formats a number with its unit, and without the commas that YAML would split at.
std::string spell_number(const KeySpec& field, double number) {
  if (field.type == ValueType::kNumber) return fmt::format("{:.7g}", number);
  return replace_all(show_value(field, number), ",", "");
}

/// Returns the value that a plan has once `value` is written into it, which rounds a number.
Value round_trip(const KeySpec& field, Value value) {
  if (const auto* number = std::get_if<double>(&value)) {
    return parse_value(field, spell_number(field, *number)).value.value_or(value);
  }
  if (const auto* text = std::get_if<std::string>(&value)) {
    return parse_value(field, normalize_text(*text)).value.value_or(value);
  }
  if (auto* list = std::get_if<Strings>(&value)) std::ranges::transform(*list, list->begin(), normalize_text);
  return value;
}

/// Turns edits of keys into edits of the text, and keeps track of what the text should state afterwards.
class PlanEditor {
 public:
  PlanEditor(const std::string& text, const std::string& path, const ResolvedPlan& plan,
             const std::vector<PlanEdit>& edits)
      : yaml_(text), plan_(plan), stated_(flatten_plan(read_plan_text(text, path))), wanted_(stated_) {
    for (const PlanEdit& edit : edits) edits_[edit.pool][edit.key] = &edit;
    for (const ResolvedPool& pool : plan.pools) note_shared_keys_in_use(pool);
    for (const ResolvedPool& pool : plan.pools) {
      for (const auto& [key, edit] : edits_[pool.name]) make_edit(pool, *edit);
    }

    for (const auto& [key, edit] : edits_[""]) {
      if (edit->value) {
        set_key(key, *edit);
      } else {
        remove_key(key, key);
      }
    }
  }

  /// Returns the edited text.
  [[nodiscard]] std::string apply() const { return yaml_.apply(); }

  /// Refuses a text that states anything but what the edits asked for, in any pool, scenario or option.
  void verify_text(const PlanFile& edited) const {
    const Settings found = flatten_plan(edited);
    for (const Settings* side : {&wanted_, &found}) {
      for (const auto& [path, setting] : *side) {
        if (is_same_setting(find_setting(wanted_, path), find_setting(found, path))) continue;
        refuse("", fmt::format("{} shares its value with another key, through a YAML anchor or alias", path), "");
      }
    }
  }

  /// Refuses a plan in which an edit has no effect on its pool, or has an effect on another key.
  void verify_pools(const ResolvedPlan& edited) const {
    if (!std::ranges::equal(plan_.pools, edited.pools, {}, &ResolvedPool::name, &ResolvedPool::name)) {
      refuse("", "a pool would be left without any key", "");
    }

    for (size_t i = 0; i < plan_.pools.size(); ++i) {
      const ResolvedPool& pool = plan_.pools[i];
      const Settings& after = edited.pools[i].base.settings;
      for (const Settings* side : {&pool.base.settings, &after}) {
        for (const auto& [key, setting] : *side) {
          if (!setting.is_typed() || is_as_intended(pool, key, find_setting(after, key))) continue;
          refuse(
              "",
              fmt::format("the pool {} takes {} from the top level of the plan, so it cannot be changed for this pool "
                          "alone",
                          pool.name, key),
              "");
        }
      }
    }
  }

 private:
  static bool is_same_setting(const Setting* a, const Setting* b) {
    if (a == nullptr || b == nullptr || !is_same_value(a, b)) return false;
    return a->reason == b->reason && a->low == b->low && a->high == b->high && a->from.origin == b->from.origin;
  }

  /// Returns true if the key, which has the setting `after` in the edited plan, changed exactly if it was edited.
  [[nodiscard]] bool is_as_intended(const ResolvedPool& pool, const std::string& key, const Setting* after) const {
    const PoolEdits& edits = edits_.at(pool.name);
    const bool is_typed = after != nullptr && after->is_typed();
    if (const auto edit = edits.find(key); edit != edits.end()) return is_typed == edit->second->value.has_value();
    if (is_top_only(key)) return true;
    // A pool's own evidence is meant to replace the figures that it took from the top level.
    if (!is_typed && edits.contains(split(key, '.')[0] + ".from")) return true;
    return is_same_value(find_setting(pool.base.settings, key), after);
  }

  static bool is_top_only(const std::string& key) { return (find_key_spec(key)->rules.scope & kTopOnly) != 0; }

  void note_shared_keys_in_use(const ResolvedPool& pool) {
    const PoolEdits& edits = edits_[pool.name];
    for (const auto& [key, setting] : pool.base.settings) {
      if (setting.is_typed() && setting.from.tier == kPlanTier && !edits.contains(key)) shared_in_use_.insert(key);
    }
  }

  void make_edit(const ResolvedPool& pool, const PlanEdit& edit) {
    // A new value goes into the pool, so that it cannot reach the other pools.
    std::string pool_prefix;
    if (plan_.has_pools && !is_top_only(edit.key)) pool_prefix = fmt::format("{}.{}.", kPools, pool.name);
    if (edit.value) return set_key(pool_prefix + edit.key, edit);

    remove_key(pool_prefix + edit.key, edit.key);
    if (!shared_in_use_.contains(edit.key)) remove_key(edit.key, edit.key);
    if (!is_under(edit.key, "events"_key)) return;

    // A scenario cannot vary an event that has passed.
    for (const Variant& scenario : pool.scenarios) {
      const std::string path = fmt::format("{}.{}.{}", kScenarios, scenario.name, edit.key);
      remove_key(path, edit.key);
      remove_key(pool_prefix + path, edit.key);
    }
  }

  void keep_reason_as_comment(const std::string& path, const std::string& key, const Setting& old) {
    if (old.reason.empty()) return;
    yaml_.add_comment(path, fmt::format("{} was {}: {}", key, show_value(key, old.value), old.reason));
  }

  void remove_key(const std::string& path, const std::string& key) {
    const Setting* old = find_setting(stated_, path);
    if (old == nullptr || !old->is_typed()) return;
    keep_reason_as_comment(path, key, *old);
    yaml_.remove(path);
    wanted_.erase(path);
  }

  void set_key(const std::string& path, const PlanEdit& edit) {
    const KeySpec& field = *find_key_spec(edit.key);
    Setting updated{.value = round_trip(field, *edit.value),
                    .reason = normalize_text(truncate_text(to_valid_utf8(edit.reason), kLongestWrittenReason))};
    if (const Setting* old = find_setting(stated_, path)) {
      const bool is_unchanged = is_same_value(old, &updated);
      if (is_unchanged && updated.reason.empty()) updated.reason = old->reason;
      if (updated.reason != old->reason) keep_reason_as_comment(path, edit.key, *old);

      // A bound that the new value has crossed was the old value's.
      if (const auto* number = std::get_if<double>(&updated.value)) {
        if (old->low <= *number) updated.low = old->low;
        if (old->high >= *number) updated.high = old->high;
      }
    }
    write_setting(path, field, updated);
    wanted_[path] = std::move(updated);
  }

  /// Changes the parts of `{value: ..., reason: ...}` one by one, which keeps its layout.
  void update_long_form(const std::string& path, const std::string& value, const Setting& setting) {
    yaml_.set(path + ".value", value);
    if (!setting.low) yaml_.remove(path + ".low");
    if (!setting.high) yaml_.remove(path + ".high");
    if (setting.reason.empty()) {
      yaml_.remove(path + ".reason");
    } else {
      yaml_.set(path + ".reason", double_quoted(setting.reason));
    }
  }

  void write_setting(const std::string& path, const KeySpec& field, const Setting& setting) {
    const std::string value = spell_value(field, setting.value);
    const bool has_long_form = yaml_.contains(path + ".value");
    if (has_long_form) return update_long_form(path, value, setting);

    Strings parts = {spell_text("value") + ": " + value};
    if (setting.low) parts.push_back(spell_text("low") + ": " + spell_value(field, *setting.low));
    if (setting.high) parts.push_back(spell_text("high") + ": " + spell_value(field, *setting.high));
    if (!setting.reason.empty()) parts.push_back(spell_text("reason") + ": " + double_quoted(setting.reason));
    yaml_.set(path, parts.size() == 1 ? value : "{" + join(parts, ", ") + "}");
  }

  /// Leaves out the quotes only where YAML cannot misread the text.
  [[nodiscard]] std::string spell_text(const std::string& text) const {
    const auto is_safe = [](char c) { return is_alnum(c) || has("_-./%+ ", {&c, 1}); };
    const bool is_plain =
        !text.empty() && is_alnum(text[0]) && lower(text) != "null" && std::ranges::all_of(text, is_safe);
    if (is_plain && !yaml_.is_json()) return text;
    return double_quoted(text);
  }

  [[nodiscard]] std::string spell_value(const KeySpec& field, const Value& value) const {
    if (const auto* number = std::get_if<double>(&value)) {
      std::string text = spell_number(field, *number);
      if (field.type == ValueType::kNumber || is_all_digits(text)) return text;
      return spell_text(text);
    }

    if (const auto* list = std::get_if<Strings>(&value)) {
      Strings items;
      for (const std::string& item : *list) items.push_back(spell_text(item));
      if (items.size() == 1) return items[0];
      return "[" + join(items, ", ") + "]";
    }

    const std::string text = show_value(field, value);
    if (field.type == ValueType::kText) return double_quoted(text);
    return spell_text(text);
  }

  YamlEditor yaml_;
  const ResolvedPlan& plan_;
  std::map<std::string, PoolEdits> edits_;
  std::set<std::string> shared_in_use_;  ///< Keys of the top level that some pool still needs after the edits.
  Settings stated_;                      ///< What the text states, by full path.
  Settings wanted_;                      ///< What it should state after the edits.
};

/// A key that the editor adds is a duplicate only if the plan already has it through an alias.
[[noreturn]] void refuse_unreadable(const Diagnostic& error) {
  const bool is_duplicate = error.message.starts_with("given twice");
  refuse("", fmt::format("{}: {}", error.key, is_duplicate ? "its value comes from a YAML alias" : error.message), "");
}

}  // namespace

std::string apply_plan_edits(const InputFile& file, const ResolvedPlan& before, const std::vector<PlanEdit>& edits,
                             const LogReadTuning& machine) {
  constexpr const char* kByHand =
      "run the check without --write, and make the edits that it lists by hand; the plan is "
      "unchanged";
  const std::string text = read_text(file, kMaxPlanBytes, "a plan");

  // Reading decodes and decompresses. The text can replace the file only if that has changed nothing.
  std::string raw(text.size() + kByteOrderMark.size() + 1, '\0');
  raw.resize(open_bytes(file)->read(raw.data(), raw.size()));
  const std::string mark(raw.starts_with(kByteOrderMark) ? kByteOrderMark : "");
  if (raw != mark + text) refuse(file.path, "--write can edit only an uncompressed UTF-8 file", kByHand);

  try {
    const PlanEditor editor(text, file.path, before, edits);
    const std::string edited = editor.apply();
    const PlanFile reread = read_plan_text(edited, file.path);
    if (!reread.errors.empty()) refuse_unreadable(reread.errors[0]);
    editor.verify_text(reread);
    editor.verify_pools(load_plan(reread, read_assignments({}), machine, LoadPurpose::kSizing));
    return mark + edited;
  } catch (const InputError& error) {
    refuse(file.path, "--write cannot make the edits: " + error.diagnostics()[0].message, kByHand);
  } catch (const YAML::Exception& error) {
    refuse(file.path, "--write cannot make the edits in this layout: " + error.msg, kByHand);
  }
}

}  // namespace capplan
