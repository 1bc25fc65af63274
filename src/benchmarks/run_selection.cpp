#include "benchmarks/run_selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "benchmarks/tested_replica.h"
#include "capplan/util/diagnostic.h"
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

bool matches_where(const Run& run, const LabelFilter& where) {
  for (const auto& [key, globs] : where) {
    const std::string value = label_of(run, key);
    if (std::ranges::none_of(globs, [&](const std::string& glob) { return glob_match(glob, value); })) return false;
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
std::vector<RunList> split_by_length(const RunList& runs, Maybe Run::* length) {
  constexpr double kWidestRatio = 1.25;
  RunList sorted = runs;
  std::ranges::stable_sort(sorted, {}, length);

  std::vector<RunList> parts(1);
  Maybe shortest;
  for (const Run* run : sorted) {
    if (shortest && run->*length > kWidestRatio * *shortest) {
      parts.emplace_back();
      shortest.reset();
    }
    shortest = coalesce(shortest, run->*length);
    parts.back().push_back(run);
  }

  if (parts.size() == 1) return {runs};  // Runs that stay together keep their order.
  return parts;
}

[[noreturn]] void refuse_empty_selection(const Sweep& sweep, const RunList& all_runs, const LabelFilter& where) {
  constexpr size_t kMostValuesShown = 8;
  const std::set<std::string> keys = collect_label_keys(all_runs);

  Strings hints;
  for (const auto& [key, globs] : where) {
    if (!keys.contains(key)) {
      hints.push_back(fmt::format("no run has {}; they have {}", key, format_list({keys.begin(), keys.end()})));
      continue;
    }
    std::set<std::string> values;
    for (const Run* run : all_runs) values.insert(label_of(*run, key));
    hints.push_back(fmt::format("{} is {}", key, format_short_list({values.begin(), values.end()}, kMostValuesShown)));
  }
  refuse(sweep.name, "`where` matches no run", join(hints, "; "));
}

/// Describes a group by its size, its lengths, and those of the labels `keys` in which it differs from another group.
std::string describe_run_group(const RunList& group, const std::vector<RunList>& groups, const Strings& keys) {
  const Run& first = *group[0];
  Strings labels;
  for (const std::string& key : keys) {
    const std::string value = label_of(first, key);
    const auto differs = [&](const RunList& other) { return label_of(*other[0], key) != value; };
    if (std::ranges::any_of(groups, differs)) labels.push_back(fmt::format("{}={}", key, value));
  }
  if (labels.empty()) labels.push_back("file=" + label_of(first, "file"));

  return fmt::format("{} of {} prompt and {} output tokens ({})", show::plural(group.size(), "run"),
                     show::count(first.mean_prompt_tokens), show::count(first.mean_output_tokens), join(labels, ", "));
}

[[noreturn]] void refuse_mixed_experiments(const Sweep& sweep, const std::vector<RunList>& groups, Strings keys) {
  constexpr size_t kMostGroupsShown = 8;
  constexpr size_t kMostKeysShown = 5;
  std::ranges::stable_partition(keys, is_deployment_label);
  keys.resize(std::min(keys.size(), kMostKeysShown));
  // If only the lengths differ, these are the labels that --where can probably select on.
  if (keys.empty()) keys = {"random_input_len", "random_output_len", "folder"};

  Strings descriptions;
  for (size_t i = 0; i < std::min(groups.size(), kMostGroupsShown); ++i) {
    descriptions.push_back(describe_run_group(groups[i], groups, keys));
  }
  refuse(sweep.name, fmt::format("these are {} different benchmarks: {}", groups.size(), join(descriptions, "; ")),
         "give fewer files, or choose with --where KEY=VALUE (capacity.where in a plan)");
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
    for (const RunList& same_prompts : split_by_length(same_labels, &Run::mean_prompt_tokens)) {
      std::ranges::move(split_by_length(same_prompts, &Run::mean_output_tokens), std::back_inserter(groups));
    }
  }
  if (groups.size() > 1) refuse_mixed_experiments(sweep, groups, separating_keys);
  return groups[0];
}

}  // namespace capplan
