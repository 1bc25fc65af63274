#include "logs/columns/columns.h"

#include "logs/columns/column_names.h"

namespace capplan {
namespace logs {
namespace {

const std::vector<std::pair<std::string, Binding>>& roles() {
  static const std::vector<std::pair<std::string, Binding>> all = {
      {"time", {kTime}},
      {"prompt_tokens", {kPrompt}},
      {"output_tokens", {kOutput}},
      {"cached_tokens", {kCached}},
      {"requests", {kRequests}},
      {"rps", {kRps}},
      {"counter", {.slot = kRequests, .is_counter = true}},
      {"mean_prompt_tokens", {.slot = kPrompt, .is_mean = true}},
      {"mean_output_tokens", {.slot = kOutput, .is_mean = true}},
      {"end_time", {kEnd}},
      {"first_token_time", {kFirstToken}},
      {"ttft", {kTtftColumn}},
      {"e2e", {kE2eColumn}},
      {"replicas", {kReplicas}},
      {"request_id", {kRequestId}},
      {"status", {kStatus}},
      {"model", {kModel}},
      {"tenant", {kTenant}},
      {"priority", {kPriority}}};
  return all;
}

bool same_name(std::string_view given, std::string_view path) {
  return given == path || (!folded(given).empty() && folded(given) == folded(path));
}

}  // namespace

std::string role_of(const Binding& binding) {
  const std::map<size_t, size_t> alike = {
      {kDate, kTime}, {kInput, kPrompt}, {kCacheRead, kCached}, {kSpanId, kRequestId}};
  const size_t slot = alike.contains(binding.slot) ? alike.at(binding.slot) : binding.slot;
  for (const auto& [name, role] : roles()) {
    if (role.slot == slot && role.is_counter == binding.is_counter &&
        (role.is_mean == binding.is_mean || slot == kCached))
      return name;
  }
  return "";
}

Columns::Columns(const LogOptions& options, const std::vector<LogFilter>& filters) {
  for (const auto& [role, binding] : roles()) {
    const auto found = options.columns.find(role);
    if (found == options.columns.end()) continue;
    settled_.insert(binding.slot);
    if (binding.slot == kRequests || binding.slot == kRps) settled_.insert({kRequests, kRps, kValue});
    if (binding.slot == kRequestId) settled_.insert(kSpanId);
    if (found->second == "none") continue;
    given_[binding.slot] = found->second;
    given_as_[binding.slot] = binding;
  }
  const auto add = [&](const std::string& name) {
    if (slot_of(name) == slots()) named_.push_back(name);
  };
  for (const std::string& name : options.by) add(name);
  for (const LogFilter& filter : filters) {
    for (const auto& [name, globs] : filter.where) add(name);
  }
  if (slots() > kMaxSlots) refuse("", "`by` and `where` name more than 40 columns", "name fewer");
}

size_t Columns::slot_of(const std::string& name) const {
  const std::string role = folded(name);
  if (role == "model") return kModel;
  if (role == "tenant") return kTenant;
  if (role == "priority") return kPriority;
  return kFirstNamed + (std::ranges::find(named_, name) - named_.begin());
}

std::optional<Binding> Columns::known_binding(std::string_view path) const {
  std::optional<Binding> binding;
  if (lessons_ && lessons_->bindings.contains(path)) {
    binding = lessons_->bindings.find(path)->second;
  } else {
    binding = binding_by_name(path);
  }
  return binding && !is_settled(binding->slot) ? binding : std::nullopt;
}

std::vector<Binding> Columns::bindings_of(std::string_view path) const {
  std::vector<Binding> bindings;
  for (const auto& [slot, name] : given_) {
    const bool summed = (slot == kRequests || slot == kRps) && has(name, "*") && glob_match(name, path);
    if (!same_name(name, path) && !summed) continue;
    const std::optional<Binding> known = known_binding(path);
    if (summed && known && known->slot <= kDate) continue;
    Binding binding = given_as_.at(slot);
    if (const auto named = binding_by_name(path); named && named->slot == slot)
      binding.seconds_per_unit = named->seconds_per_unit;
    if ((slot == kTtftColumn || slot == kE2eColumn) && binding.seconds_per_unit == 0)
      binding.seconds_per_unit = unit_among(words_of(path));
    binding.is_mean = binding.is_mean || (is_token_slot(slot) && names_a_mean(words_of(path)));
    bindings.push_back(binding);
  }
  if (const auto known = known_binding(path);
      known && (bindings.empty() || known->is_end || (known->slot >= kModel && known->slot <= kPriority)))
    bindings.push_back(*known);
  for (size_t i = 0; i < named_.size(); ++i) {
    if (same_name(named_[i], path)) {
      bindings.push_back({kFirstNamed + i, named_[i] == path ? 0 : 1});
    } else if (const size_t dot = path.find('.'); dot != std::string_view::npos && is_wrapper(path.substr(0, dot)) &&
                                                  same_name(named_[i], path.substr(dot + 1))) {
      bindings.push_back({kFirstNamed + i, 2});
    }
  }
  return bindings;
}

bool Columns::leads_to_columns(std::string_view path) const {
  const std::string prefix = folded(path);
  const auto below = [&](const std::string& name) { return folded(name).starts_with(prefix); };
  if (std::ranges::any_of(named_, below) ||
      std::ranges::any_of(given_, [&](const auto& role) { return below(role.second); }))
    return true;
  if (lessons_) {
    const auto next = lessons_->bindings.lower_bound(std::string(path) + ".");
    if (next != lessons_->bindings.end() && next->first.starts_with(std::string(path) + ".")) return true;
  }
  return std::ranges::all_of(split(path, '.'), may_hold_columns);
}

}  // namespace logs

const Strings& column_roles() {
  static const Strings names = [] {
    Strings all;
    for (const auto& [name, binding] : logs::roles()) all.push_back(name);
    return all;
  }();
  return names;
}

}  // namespace capplan
