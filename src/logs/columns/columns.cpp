#include "logs/columns/columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "capplan/util/encoding.h"
#include "logs/columns/column_names.h"

namespace capplan {
namespace logs {
namespace {

/// Returns the roles that `--column` can give, and the binding that each stands for.
const std::vector<std::pair<std::string, Binding>>& role_bindings() {
  static const std::vector<std::pair<std::string, Binding>> all = {
      {"time", {kTime}},
      {"prompt_tokens", {kPrompt}},
      {"output_tokens", {kOutput}},
      {"cached_tokens", {kCached}},
      {"total_tokens", {kTotal}},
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
      {"session", {kSession}},
      {"prefix_hashes", {kHashIds}},
      {"status", {kStatus}},
      {"model", {kModel}},
      {"tenant", {kTenant}},
      {"priority", {kPriority}}};
  return all;
}

/// Returns whether a name that the user typed means the column at `path`.
bool matches_typed_name(std::string_view typed, std::string_view path) {
  return typed == path || (!normalize_name(typed).empty() && normalize_name(typed) == normalize_name(path));
}

/// Returns how well a name in `by` or `where` fits the column at `path`, as a rank, or nothing if it does not.
std::optional<int> rank_named_column(const std::string& name, std::string_view path) {
  if (name == path) return 0;
  if (matches_typed_name(name, path)) return 1;

  // "team" also finds "metadata.team".
  const size_t dot = path.find('.');
  if (dot == std::string_view::npos || !is_wrapper(path.substr(0, dot))) return std::nullopt;
  if (matches_typed_name(name, path.substr(dot + 1))) return 2;
  return std::nullopt;
}

/// Adds to a role that the user gave what the column's name says about its unit, and about whether it holds means.
Binding complete_from_name(Binding role, std::string_view path) {
  const std::optional<Binding> guess = guess_binding(path);
  if (guess && guess->slot == role.slot) role.seconds_per_unit = guess->seconds_per_unit;
  if ((is_latency_slot(role.slot) || role.slot == kTime) && role.seconds_per_unit == 0) {
    role.seconds_per_unit = find_time_unit(split_words(path));
  }
  if (is_token_slot(role.slot) && names_a_mean(split_words(path))) role.is_mean = true;
  return role;
}

/// Splits "a+b" into its terms. A plus between brackets is a part of a name.
Strings split_sum(const std::string& names) {
  Strings terms(1);
  int depth = 0;
  for (const char c : names) {
    if (c == '(' || c == '[') ++depth;
    if (c == ')' || c == ']') --depth;
    if (c == '+' && depth <= 0) {
      terms.emplace_back();
    } else {
      terms.back() += c;
    }
  }
  for (std::string& term : terms) term = std::string(trim(term));
  return std::ranges::count(terms, "") == 0 ? terms : Strings{names};
}

/// Some slots are variants of another, and have no role of their own. Returns the slot whose role stands for `slot`.
size_t slot_with_role(size_t slot) {
  switch (slot) {
    case kDate:
      return kTime;
    case kInput:
      return kPrompt;
    case kCacheRead:
      return kCached;
    case kSpanId:
      return kRequestId;
    default:
      return slot;
  }
}

}  // namespace

const Writer& InferredSchema::writer_entry() const {
  static const Writer unknown;
  return writer ? writer->writer() : unknown;
}

std::string format_column_flag(std::string_view role, std::string_view name) {
  return "--column " + shell_quote(printable(to_valid_utf8(fmt::format("{}={}", role, name))));
}

std::string find_role_name(const Binding& binding) {
  const size_t slot = slot_with_role(binding.slot);
  for (const auto& [name, role] : role_bindings()) {
    if (role.slot != slot || role.is_counter != binding.is_counter) continue;
    // Cached tokens have one role for sums and for means.
    if (role.is_mean == binding.is_mean || slot == kCached) return name;
  }
  return "";
}

Columns::Columns(const LogOptions& options, const std::vector<LogFilter>& filters) {
  for (const auto& [role, binding] : role_bindings()) {
    const auto found = options.columns.find(role);
    if (found != options.columns.end()) give_role(binding, found->second);
  }

  for (const std::string& name : options.by) add_named_column(name);
  for (const LogFilter& filter : filters) {
    for (const auto& [name, globs] : filter.where) add_named_column(name);
  }
  if (slots() > kMaxSlots)
    refuse("", "`by` and `where` name more than 40 columns, which is the limit", "name 40 columns or fewer");
}

void Columns::give_role(const Binding& role, const std::string& name) {
  // A role also settles the slots that would compete with it.
  settled_.insert(role.slot);
  if (role.slot == kRequests || role.slot == kRps) settled_.insert({kRequests, kRps, kValue});
  if (role.slot == kRequestId) settled_.insert(kSpanId);
  if (role.slot == kPrompt) settled_.insert(kInput);
  if (role.slot == kOutput) settled_.insert(kReasoning);
  if (name == "none") return;

  const bool is_amount = is_token_slot(role.slot) || is_request_count_slot(role.slot);
  const Strings terms = is_amount ? split_sum(name) : Strings{name};
  for (size_t term = 0; term < terms.size(); ++term) {
    Binding binding = role;
    if (term > 0) {
      if (next_given_part_ == kFirstWriterPart)
        refuse("", "--column adds more than 8 extra columns with +, which is the limit",
               "join fewer columns with +, or add them up when you export the log");
      binding = {.slot = next_given_part_++, .adds_to = role.slot, .is_mean = role.is_mean};
    }
    given_names_[binding.slot] = terms[term];
    given_roles_[binding.slot] = binding;
  }
}

void Columns::add_named_column(const std::string& name) {
  if (slot_of(name) == slots()) named_.push_back(name);
}

size_t Columns::slot_of(const std::string& name) const {
  const std::string role = normalize_name(name);
  if (role == "model") return kModel;
  if (role == "tenant") return kTenant;
  if (role == "priority") return kPriority;
  return kFirstNamed + (std::ranges::find(named_, name) - named_.begin());
}

/// Returns the binding that the inferred schema or else the name gives.
std::optional<Binding> Columns::find_guessed_binding(std::string_view path) const {
  if (schema_ && schema_->bindings.contains(path)) return schema_->bindings.find(path)->second;
  return guess_binding(path);
}

/// Returns the bindings that the user has not given, without those whose slot the user has settled.
std::vector<Binding> Columns::find_automatic_bindings(std::string_view path) const {
  const WriterColumns* writer = schema_ ? schema_->writer.get() : nullptr;
  std::vector<Binding> bindings;
  if (writer != nullptr) bindings = writer->find_bindings(path);

  const std::optional<Binding> guess = find_guessed_binding(path);
  const bool is_overruled = schema_ && schema_->bindings.contains(path) && !guess;
  if (is_overruled) std::erase_if(bindings, [](const Binding& binding) { return binding.slot == kTotal; });
  if (guess && (bindings.empty() || bindings[0].rule != nullptr)) {
    const bool is_number = guess->slot <= kE2eColumn;
    if (writer == nullptr || !is_number || !writer->ignores(path)) bindings.insert(bindings.begin(), *guess);
  }
  std::erase_if(bindings, [&](const Binding& binding) { return is_settled(binding.whole_slot()); });
  return bindings;
}

/// Returns the roles that the user gave to this column.
std::vector<Binding> Columns::find_given_bindings(std::string_view path) const {
  std::vector<Binding> bindings;
  for (const auto& [slot, name] : given_names_) {
    // A glob for the count or the rate adds up all the columns that it matches, except for the time.
    const bool is_summed = (slot == kRequests || slot == kRps) && has(name, "*") && glob_match(name, path);
    if (is_summed) {
      const std::vector<Binding> automatic = find_automatic_bindings(path);
      if (!automatic.empty() && is_time_slot(automatic[0].slot)) continue;
    } else if (!matches_typed_name(name, path)) {
      continue;
    }
    bindings.push_back(complete_from_name(given_roles_.at(slot), path));
  }
  return bindings;
}

std::vector<Binding> Columns::find_bindings(std::string_view path) const {
  std::vector<Binding> bindings = find_given_bindings(path);

  // A role from the user replaces the column's own, unless that is a label, a part of the prompt or the log's only
  // time.
  const bool has_given_role = !bindings.empty();
  const bool is_in_prompt = has_given_role && bindings[0].whole_slot() == kPrompt;
  for (const Binding& automatic : find_automatic_bindings(path)) {
    const bool is_label = automatic.slot >= kFirstRule && automatic.slot <= kPriority;
    const bool is_cache = automatic.slot == kCached || automatic.slot == kCacheRead;
    if (!has_given_role || is_label || automatic.is_end || (is_in_prompt && is_cache)) bindings.push_back(automatic);
  }

  for (size_t i = 0; i < named_.size(); ++i) {
    if (const std::optional<int> rank = rank_named_column(named_[i], path))
      bindings.push_back({kFirstNamed + i, *rank});
  }
  return bindings;
}

bool Columns::has_parts() const {
  const auto is_sum = [](const WriterColumn& column) { return has(column.paths, "+"); };
  return next_given_part_ > kFirstPart || (schema_ && std::ranges::any_of(schema_->writer_entry().columns, is_sum));
}

bool Columns::leads_to_listed_columns(std::string_view path) const {
  return schema_ && schema_->writer && schema_->writer->leads_to_columns(path);
}

bool Columns::leads_to_columns(std::string_view path) const {
  if (leads_to_listed_columns(path)) return true;
  const std::string folded_path = normalize_name(path);
  const auto is_below = [&](const std::string& name) { return normalize_name(name).starts_with(folded_path); };
  if (std::ranges::any_of(named_, is_below)) return true;
  for (const auto& [slot, name] : given_names_) {
    if (is_below(name)) return true;
  }

  if (schema_) {
    const std::string prefix = std::string(path) + ".";
    const auto next = schema_->bindings.lower_bound(prefix);
    if (next != schema_->bindings.end() && next->first.starts_with(prefix)) return true;
  }
  return std::ranges::all_of(split(path, '.'), may_hold_columns);
}

}  // namespace logs

const Strings& column_roles() {
  static const Strings names = [] {
    Strings all;
    for (const auto& [name, binding] : logs::role_bindings()) all.push_back(name);
    return all;
  }();
  return names;
}

}  // namespace capplan
