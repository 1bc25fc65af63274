#include "benchmarks/run_selection.h"

#include <fmt/format.h>

#include <set>
#include <span>

#include "benchmarks/tested_replica.h"
#include "capplan/util/diagnostic.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

using Group = std::vector<const Run*>;

/// Two values of one of these are two deployments, however few runs each has.
bool names_the_deployment(const std::string& key) {
  return describes_replica(key) ||
         is_one_of(key, {"dataset_name", "framework", "kv_cache_dtype", "max_num_seqs", "max_num_batched_tokens"});
}

/// Labels that follow from the load, count repeats or are results, and so tell no experiments apart.
bool is_incidental(const std::string& key) {
  return is_one_of(key, {"file", "folder", "strategy", "request_rate", "num_prompts", "conc", "accept_length", "n"}) ||
         has_word(words_of(key),
                  "date time timestamp duration seed run repeat repetition rep trial iteration round attempt completed "
                  "failed concurrency "
                  "concurrent goodput per tput intvty mean median std p50 p90 p95 p99 ttft tpot itl e2el rtfx port pid "
                  "status result verdict pass passed slo saturated note notes comment util utilization usage peak");
}

std::string label_of(const Run& run, const std::string& key) {
  const auto found = run.labels.find(key);
  return found == run.labels.end() ? "" : found->second;
}

bool selected(const Run& run, const Where& where) {
  return std::ranges::all_of(where, [&](const auto& condition) {
    const std::string value = label_of(run, condition.first);
    return std::ranges::any_of(condition.second, [&](const std::string& glob) { return glob_match(glob, value); });
  });
}

/// Whether the values of a label cut the runs into sweeps. One that differs in every run is only a name.
bool splits(const Group& runs, const std::string& key) {
  std::map<std::string, std::set<std::pair<Maybe, Maybe>>> loads;
  for (const Run* run : runs) loads[label_of(*run, key)].emplace(run->offered_rps, run->concurrency);
  if (loads.size() < 2) return false;
  if (names_the_deployment(key)) return true;
  if (is_incidental(key)) return false;
  std::set<std::pair<Maybe, Maybe>> all;
  size_t each = 0;
  size_t sweeps = 0;
  for (const auto& [value, own] : loads) {
    all.insert(own.begin(), own.end());
    each += own.size();
    sweeps += own.size() > 1 ? 1 : 0;
  }
  // A measured number may be the same in two runs by chance.
  const bool is_mostly_names = loads.size() > 2 * sweeps + 1;
  return !is_mostly_names && (sweeps > 1 || (sweeps == 1 && each > all.size()));
}

Strings splitting_labels(const Group& runs) {
  std::set<std::string> keys;
  for (const Run* run : runs) {
    for (const auto& [key, value] : run->labels) keys.insert(key);
  }
  Strings splitting;
  std::ranges::copy_if(keys, std::back_inserter(splitting), [&](const std::string& key) { return splits(runs, key); });
  return splitting;
}

/// Cuts runs where a mean length is over a quarter above the shortest of its group.
void split_by_length(std::vector<Group>& groups, Maybe Run::* length) {
  std::vector<Group> finer;
  for (Group& group : groups) {
    Group sorted = group;
    std::ranges::stable_sort(sorted, {}, [&](const Run* run) { return run->*length; });
    const size_t first = finer.size();
    Maybe shortest;
    for (const Run* run : sorted) {
      if (finer.size() == first || (shortest && run->*length > 1.25 * *shortest)) {
        finer.emplace_back();
        shortest.reset();
      }
      shortest = either(shortest, run->*length);
      finer.back().push_back(run);
    }
    if (finer.size() == first + 1) finer.back() = std::move(group);
  }
  groups = std::move(finer);
}

[[noreturn]] void refuse_empty(const Sweep& sweep, const Where& where) {
  std::set<std::string> keys;
  Strings seen;
  for (const Run& run : sweep.runs) {
    for (const auto& [key, value] : run.labels) keys.insert(key);
  }
  for (const auto& [key, globs] : where) {
    std::set<std::string> values;
    for (const Run& run : sweep.runs) values.insert(label_of(run, key));
    seen.push_back(keys.contains(key)
                       ? fmt::format("{} is {}", key, listed_first({values.begin(), values.end()}, 8))
                       : fmt::format("no run has {}; they have {}", key, listed({keys.begin(), keys.end()})));
  }
  refuse(sweep.name, "`where` matches no run", join(seen, "; "));
}

[[noreturn]] void refuse_groups(const Sweep& sweep, const std::vector<Group>& groups, Strings keys) {
  constexpr size_t kMostShown = 8;
  std::ranges::stable_partition(keys, names_the_deployment);
  keys.resize(std::min<size_t>(keys.size(), 5));
  if (keys.empty()) keys = {"random_input_len", "random_output_len", "folder"};
  Strings described;
  for (const Group& group : std::span(groups).first(std::min(groups.size(), kMostShown))) {
    const Run& first = *group[0];
    Strings marks;
    for (const std::string& key : keys) {
      const auto differs = [&](const auto& other) { return label_of(*other[0], key) != label_of(first, key); };
      if (std::ranges::any_of(groups, differs)) marks.push_back(fmt::format("{}={}", key, label_of(first, key)));
    }
    if (marks.empty()) marks.push_back("file=" + label_of(first, "file"));
    described.push_back(fmt::format("{} of {} prompt and {} output tokens ({})", show::plural(group.size(), "run"),
                                    show::count(first.mean_prompt_tokens), show::count(first.mean_output_tokens),
                                    join(marks, ", ")));
  }
  refuse(sweep.name, fmt::format("these are {} different benchmarks: {}", groups.size(), join(described, "; ")),
         "give fewer files, or choose with --where KEY=VALUE (capacity.where in a plan)");
}

}  // namespace

std::vector<const Run*> select_runs(const Sweep& sweep, const Where& where) {
  Group runs;
  for (const Run& run : sweep.runs) {
    if (selected(run, where)) runs.push_back(&run);
  }
  if (runs.empty()) refuse_empty(sweep, where);
  const Strings keys = splitting_labels(runs);
  std::map<Strings, Group> by_labels;
  for (const Run* run : runs) {
    Strings values;
    for (const std::string& key : keys) values.push_back(label_of(*run, key));
    by_labels[values].push_back(run);
  }
  std::vector<Group> groups;
  groups.reserve(by_labels.size());
  for (auto& [values, group] : by_labels) groups.push_back(std::move(group));
  split_by_length(groups, &Run::mean_prompt_tokens);
  split_by_length(groups, &Run::mean_output_tokens);
  if (groups.size() > 1) refuse_groups(sweep, groups, keys);
  return groups[0];
}

}  // namespace capplan
