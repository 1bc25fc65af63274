#include "benchmarks/run_selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "benchmarks/tested_replica.h"
#include "capplan/io/cell_numbers.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Two values of such a label are two deployments, however few runs each has.
bool is_deployment_label(const std::string& key) {
  return is_replica_label(key) ||
         is_one_of(key, {"dataset_name", "framework", "kv_cache_dtype", "max_num_seqs", "max_num_batched_tokens"});
}

/// Labels that follow from the load, count repeats or are results tell no experiments apart.
bool is_incidental_label(const std::string& key) {
  return is_one_of(key, {"file", "folder", "strategy", "request_rate", "num_prompts", "conc", "accept_length", "n"}) ||
         has_word(split_words(key),
                  "date time timestamp duration seed run repeat repetition rep trial iteration round attempt completed "
                  "failed concurrency concurrent goodput per tput intvty mean median std p50 p90 p95 p99 ttft tpot itl "
                  "e2el rtfx port pid status result verdict pass passed slo saturated note notes comment util "
                  "utilization usage peak");
}

/// Returns the value of a label, or "" if the run does not have it.
std::string label_of(const Run& run, const std::string& key) {
  const auto found = run.labels.find(key);
  return found == run.labels.end() ? "" : found->second;
}

std::set<std::string> collect_label_keys(const RunList& runs) {
  std::set<std::string> keys;
  for (const Run* run : runs) {
    for (const auto& [key, value] : run->labels) keys.insert(key);
  }
  return keys;
}

/// Runs whose mean lengths differ by more than this factor are different experiments.
constexpr double kWidestLengthRatio = 1.25;

/// A mean length of a run, which `where` can select on like a label.
struct LengthLabel {
  const char* name;
  Maybe (*of)(const Run* run);
};

constexpr std::array kLengthLabels = {
    LengthLabel{"prompt_tokens", [](const Run* run) { return run->mean_prompt_tokens; }},
    LengthLabel{"output_tokens",
                [](const Run* run) { return coalesce(run->asked_output_tokens, run->mean_output_tokens); }}};

/// The runs of one experiment differ a little in their lengths, so a length matches any that is near it.
bool matches_value(const Run& run, const std::string& key, const std::string& glob) {
  const auto length = std::ranges::find(kLengthLabels, key, &LengthLabel::name);
  if (length == kLengthLabels.end() || run.labels.contains(key)) return glob_match(glob, label_of(run, key));

  const CellNumber wanted = read_cell_number(glob, {});
  if (wanted.state != CellNumber::State::kNumber) return false;
  const double ratio = safe_divide(plus(length->of(&run), 1.0), wanted.value + 1).value_or(HUGE_VAL);
  return std::max(ratio, 1 / ratio) <= std::sqrt(kWidestLengthRatio);
}

bool matches_where(const Run& run, const LabelFilter& where) {
  for (const auto& [key, globs] : where) {
    if (std::ranges::none_of(globs, [&](const std::string& glob) { return matches_value(run, key, glob); }))
      return false;
  }
  return true;
}

/// Whether the values of a label divide the runs into different experiments. For a label of unknown meaning they do if
/// two values each have a sweep of several loads, or if one has a sweep and another repeats one of the loads.
bool separates_experiments(const RunList& runs, const std::string& key) {
  using Loads = std::set<std::pair<Maybe, Maybe>>;
  std::map<std::string, Loads> loads_by_value;
  for (const Run* run : runs) loads_by_value[label_of(*run, key)].emplace(run->offered_rps, run->concurrency);
  if (loads_by_value.size() < 2) return false;
  if (is_deployment_label(key)) return true;
  if (is_incidental_label(key)) return false;

  Loads distinct_loads;
  size_t load_count = 0;
  size_t sweep_count = 0;
  for (const auto& [value, loads] : loads_by_value) {
    distinct_loads.insert(loads.begin(), loads.end());
    load_count += loads.size();
    if (loads.size() > 1) ++sweep_count;
  }

  // A label that differs in nearly every run is a name or a result, which may be the same in two runs by chance.
  if (loads_by_value.size() > 2 * sweep_count + 1) return false;
  const bool repeats_a_load = load_count > distinct_loads.size();
  return sweep_count > 1 || (sweep_count == 1 && repeats_a_load);
}

std::vector<RunList> group_by_labels(const RunList& runs, const Strings& keys) {
  std::map<Strings, RunList> by_values;
  for (const Run* run : runs) {
    Strings values;
    for (const std::string& key : keys) values.push_back(label_of(*run, key));
    by_values[values].push_back(run);
  }

  std::vector<RunList> groups;
  groups.reserve(by_values.size());
  for (auto& [values, group] : by_values) groups.push_back(std::move(group));
  return groups;
}

/// Divides the runs wherever a mean length is over a quarter above the shortest of its part. Runs without a length join
/// the first part.
std::vector<RunList> split_by_length(const RunList& runs, const LengthLabel& length) {
  RunList sorted = runs;
  std::ranges::stable_sort(sorted, {}, length.of);

  std::vector<RunList> parts(1);
  Maybe shortest;
  for (const Run* run : sorted) {
    if (shortest && length.of(run) > kWidestLengthRatio * *shortest) {
      parts.emplace_back();
      shortest.reset();
    }
    shortest = coalesce(shortest, length.of(run));
    parts.back().push_back(run);
  }

  if (parts.size() == 1) return {runs};  // Runs that stay together keep their order.
  return parts;
}

/// Returns the length that matches all of these runs, or "" if they have none.
std::string format_middle_length(const RunList& runs, const LengthLabel& length) {
  Maybe least;
  Maybe most;
  for (const Run* run : runs) {
    if (!least || (length.of(run) && length.of(run) < least)) least = length.of(run);
    most = std::max(most, length.of(run));
  }
  return least ? fmt::format("{:.0f}", std::sqrt(*least * *most)) : "";
}

[[noreturn]] void refuse_empty_selection(const Sweep& sweep, const RunList& all_runs, const LabelFilter& where) {
  constexpr size_t kMostValuesShown = 8;
  const std::set<std::string> keys = collect_label_keys(all_runs);

  Strings hints;
  for (const auto& [key, globs] : where) {
    const auto length = std::ranges::find(kLengthLabels, key, &LengthLabel::name);
    if (length != kLengthLabels.end() && !keys.contains(key)) {
      Strings lengths;
      for (const RunList& part : split_by_length(all_runs, *length))
        lengths.push_back(format_middle_length(part, *length));
      hints.push_back(fmt::format("{} is about {}", key, format_short_list(lengths, kMostValuesShown)));
      continue;
    }
    if (!keys.contains(key)) {
      hints.push_back(fmt::format("no run has {}, and the runs have {}", key, format_list({keys.begin(), keys.end()})));
      continue;
    }
    std::set<std::string> values;
    for (const Run* run : all_runs) values.insert(label_of(*run, key));
    hints.push_back(fmt::format("{} is {}", key, format_short_list({values.begin(), values.end()}, kMostValuesShown)));
  }
  refuse(sweep.name, "`where` matches no run", join(hints, "; "));
}

/// Returns flags that select a group, with as few of the labels `keys` and of its lengths as set it apart.
std::string format_selecting_flags(const RunList& group, const std::vector<RunList>& groups, const Strings& keys) {
  std::vector<std::pair<std::string, std::string>> conditions;
  for (const std::string& key : keys) conditions.emplace_back(key, label_of(*group[0], key));
  for (const LengthLabel& length : kLengthLabels)
    conditions.emplace_back(length.name, format_middle_length(group, length));

  RunList others;
  for (const RunList& other : groups) {
    if (&other != &group) others.insert(others.end(), other.begin(), other.end());
  }
  Strings flags;
  for (const auto& condition : conditions) {
    const auto differs = [&](const Run* run) { return !matches_value(*run, condition.first, condition.second); };
    if (std::ranges::all_of(group, differs) || std::erase_if(others, differs) == 0) continue;
    flags.push_back("--where " + shell_quote(condition.first + "=" + condition.second));
  }
  return join(flags, " ");
}

[[noreturn]] void refuse_mixed_experiments(const Sweep& sweep, const std::vector<RunList>& groups, Strings keys) {
  constexpr size_t kMostGroupsShown = 8;
  std::ranges::stable_partition(keys, is_deployment_label);

  Strings descriptions;
  for (const RunList& group : std::span(groups).first(std::min(groups.size(), kMostGroupsShown))) {
    descriptions.push_back(fmt::format("{} of {} prompt and {} output tokens ({})", show::plural(group.size(), "run"),
                                       show::count(group[0]->mean_prompt_tokens),
                                       show::count(group[0]->mean_output_tokens),
                                       format_selecting_flags(group, groups, keys)));
  }
  refuse(sweep.name, fmt::format("these are {} different benchmarks: {}", groups.size(), join(descriptions, "; ")),
         fmt::format("give fewer files, or choose one benchmark, for example with {} (capacity.where in a plan)",
                     format_selecting_flags(*std::ranges::max_element(groups, {}, &RunList::size), groups, keys)));
}

}  // namespace

RunList select_runs(const Sweep& sweep, const LabelFilter& where) {
  RunList all_runs;
  RunList runs;
  for (const Run& run : sweep.runs) {
    all_runs.push_back(&run);
    if (matches_where(run, where)) runs.push_back(&run);
  }
  if (runs.empty()) refuse_empty_selection(sweep, all_runs, where);

  Strings separating_keys;
  for (const std::string& key : collect_label_keys(runs)) {
    if (separates_experiments(runs, key)) separating_keys.push_back(key);
  }

  std::vector<RunList> groups;
  for (const RunList& same_labels : group_by_labels(runs, separating_keys)) {
    for (const RunList& same_prompts : split_by_length(same_labels, kLengthLabels[0])) {
      std::ranges::move(split_by_length(same_prompts, kLengthLabels[1]), std::back_inserter(groups));
    }
  }
  if (groups.size() > 1) refuse_mixed_experiments(sweep, groups, separating_keys);
  return groups[0];
}

}  // namespace capplan
