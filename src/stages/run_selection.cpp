#include "capplan/stages/run_selection.h"

#include <fmt/format.h>

#include <set>

#include "capplan/core/diagnostic.h"
#include "capplan/core/show.h"

namespace capplan {
namespace {

constexpr std::array kIdentity = {"model",
                                  "label",
                                  "dataset_name",
                                  "tag",
                                  "gpu",
                                  "gpus",
                                  "tp",
                                  "tensor_parallel_size",
                                  "pipeline_parallel_size",
                                  "data_parallel_size",
                                  "quantization",
                                  "dtype",
                                  "kv_cache_dtype",
                                  "max_num_seqs",
                                  "max_num_batched_tokens"};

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

bool lengths_agree(Maybe a, Maybe b) { return !a || !b || std::max(*a, *b) <= 1.25 * std::min(*a, *b); }

bool same_experiment(const Run& a, const Run& b) {
  return std::ranges::all_of(kIdentity, [&](const char* key) { return label_of(a, key) == label_of(b, key); }) &&
         lengths_agree(a.mean_prompt_tokens, b.mean_prompt_tokens) &&
         lengths_agree(a.mean_output_tokens, b.mean_output_tokens);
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

[[noreturn]] void refuse_groups(const Sweep& sweep, const std::vector<std::vector<const Run*>>& groups) {
  Strings described;
  for (const auto& group : groups) {
    const Run& first = *group[0];
    Strings marks;
    Strings keys(kIdentity.begin(), kIdentity.end());
    keys.insert(keys.end(), {"random_input_len", "random_output_len", "folder"});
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
  std::vector<std::vector<const Run*>> groups;
  for (const Run& run : sweep.runs) {
    if (!selected(run, where)) continue;
    const auto group = std::ranges::find_if(groups, [&](const auto& runs) {
      return std::ranges::all_of(runs, [&](const Run* other) { return same_experiment(*other, run); });
    });
    if (group == groups.end()) {
      groups.push_back({&run});
    } else {
      group->push_back(&run);
    }
  }
  if (groups.empty()) refuse_empty(sweep, where);
  if (groups.size() > 1) refuse_groups(sweep, groups);
  return groups[0];
}

}  // namespace capplan
