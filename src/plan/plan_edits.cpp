#include "capplan/plan/plan_edits.h"

#include <fmt/format.h>
#include <yaml-cpp/exceptions.h>

#include <sstream>

#include "capplan/core/encoding.h"
#include "capplan/evidence/text_stream.h"
#include "capplan/plan/values.h"
#include "plan/yaml_editor.h"

namespace capplan {
namespace {

std::string scalar_of(const PlanEdit& edit) {
  const Field& field = *find_field(edit.key);
  if (field.type == Type::kNumber) return fmt::format("{:.7g}", std::get<double>(*edit.value));
  return replaced(show_value(field, *edit.value), ",", "");
}

void make_edit(YamlEditor& editor, const ResolvedPlan& plan, const PlanEdit& edit) {
  const ResolvedPool& pool = *std::ranges::find(plan.pools, edit.pool, &ResolvedPool::name);
  const bool is_pools_own = plan.has_pools && (find_field(edit.key)->rules.scope & kTopOnly) == 0;
  const std::string path = is_pools_own ? fmt::format("pools.{}.{}", edit.pool, edit.key) : edit.key;
  if (!edit.value) {
    if (!editor.remove(path)) editor.remove(edit.key);
    // A scenario cannot vary an event that has passed.
    for (const auto& [name, scenario] : pool.scenarios) {
      if (is_under(edit.key, "events")) editor.remove(fmt::format("scenarios.{}.{}", name, edit.key));
    }
    return;
  }
  editor.set(path, scalar_of(edit));
  // A range that the new value has left was the old value's.
  const Setting* old = find_setting(pool.base.settings, edit.key);
  const double* number = std::get_if<double>(&*edit.value);
  if (old == nullptr || number == nullptr) return;
  if (old->low > *number) editor.remove(path + ".low");
  if (old->high && old->high < *number) editor.remove(path + ".high");
}

/// The first key that is not what the edits should have left it as, or "".
std::string first_mistake(const ResolvedPool& before, const ResolvedPool& after, const std::vector<PlanEdit>& edits) {
  Settings wanted = before.base.settings;
  std::erase_if(wanted, [](const auto& entry) { return !entry.second.is_typed(); });
  for (const PlanEdit& edit : edits) {
    if (edit.pool != before.name) continue;
    wanted.erase(edit.key);
    if (edit.value)
      wanted[edit.key].value = parse_value(*find_field(edit.key), scalar_of(edit)).value.value_or(*edit.value);
  }
  for (const auto& [key, setting] : wanted) {
    if (!same_value(&setting, find_setting(after.base.settings, key))) return key;
  }
  for (const auto& [key, setting] : after.base.settings) {
    if (setting.is_typed() && !wanted.contains(key)) return key;
  }
  return "";
}

}  // namespace

std::string edited_plan(const InputFile& file, const ResolvedPlan& before, const std::vector<PlanEdit>& edits,
                        const Machine& machine) {
  constexpr const char* kByHand = "make the edits that the check lists by hand; the plan is unchanged";
  std::string text = read_text(file, kMiB, "a plan");
  std::string raw(text.size() + kByteOrderMark.size() + 1, '\0');
  raw.resize(open_bytes(file)->read(raw.data(), raw.size()));
  const std::string mark(raw.starts_with(kByteOrderMark) ? kByteOrderMark : "");
  if (raw != mark + text) refuse(file.path, "--write changes only plain UTF-8", kByHand);
  YamlEditor editor(std::move(text));
  try {
    for (const PlanEdit& edit : edits) make_edit(editor, before, edit);
    std::istringstream stream(editor.text());
    InputFile changed = InputFile::of_stream(stream);
    PlanFile reread = read_plan_file(changed);
    reread.path = file.path;
    reread.folder = std::filesystem::path(file.path).parent_path();
    const ResolvedPlan after = load_plan(reread, read_assignments({}), machine, Purpose::kSizing);
    for (size_t i = 0; i < before.pools.size(); ++i) {
      if (const std::string key = first_mistake(before.pools[i], after.pools.at(i), edits); !key.empty())
        refuse(file.path, fmt::format("{} is written in a way that it cannot change by itself, such as an alias", key),
               "");
    }
  } catch (const InputError& error) {
    refuse(file.path, "--write cannot make the edits: " + error.diagnostics()[0].message, kByHand);
  } catch (const YAML::Exception&) {
    refuse(file.path, "--write cannot make the edits in this layout", kByHand);
  }
  return mark + editor.text();
}

}  // namespace capplan
