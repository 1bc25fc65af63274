#include "cli/tasks/starter_evidence.h"

#include <algorithm>
#include <map>

#include "capplan/benchmarks/curve.h"
#include "capplan/benchmarks/read_sweep.h"
#include "capplan/model/config/read_model.h"

namespace capplan::cli {
namespace {

/// One of the lists of paths in StarterEvidence.
using EvidenceList = Strings StarterEvidence::*;

/// Returns null for a file of no known kind. An unreadable file is an error only if the user named it.
EvidenceList choose_evidence_list(const InputFile& file) {
  try {
    if (is_saved_profile(file)) return &StarterEvidence::logs;
    if (looks_like_model_config(file)) return &StarterEvidence::configs;
    if (looks_like_benchmark(file)) return &StarterEvidence::benchmarks;
    if (looks_like_log(file)) return &StarterEvidence::logs;
    if (looks_like_engine_log(file)) return &StarterEvidence::engine_logs;
  } catch (const InputError&) {
    if (!file.in_folder) throw;
  }
  return nullptr;
}

void add_argument_to_evidence(const std::string& argument, const InputFiles& files, StarterEvidence& evidence) {
  std::map<std::string, EvidenceList> list_by_path;
  for (const InputFile& file : files) {
    if (file.spool)
      refuse(file.path, "a plan cannot refer to a pipe", "save the data to a file, and give the path of that file");
    if (const EvidenceList list = choose_evidence_list(file)) list_by_path[file.path] = list;
  }
  if (list_by_path.empty()) {
    refuse(argument,
           "this is not a request log, a benchmark result, a model config or an engine's log that capplan recognises",
           "leave the file out. If it is a log, run `capplan profile` on it to see what it lacks");
  }

  // A folder of one kind is named whole, so that files which are added later are read too. Unknown files beside
  // benchmark results do not prevent that.
  const EvidenceList first = list_by_path.begin()->second;
  const bool is_one_kind = std::ranges::all_of(list_by_path, [&](const auto& entry) { return entry.second == first; });
  const bool has_unknown_files = list_by_path.size() != files.size();
  if (is_one_kind && (!has_unknown_files || first == &StarterEvidence::benchmarks)) {
    (evidence.*first).push_back(argument);
    return;
  }
  for (const auto& [path, list] : list_by_path) (evidence.*list).push_back(path);
}

Strings turn_into_advice(const InputError& error) {
  return {error.diagnostics()[0].message, error.diagnostics()[0].fix};
}

/// Finds the models of a log. Rows without one, and models that are too small to be counted apart, get no pool.
void find_starter_models(const Profile& profile, StarterEvidence& evidence) {
  const auto role = std::ranges::find(profile.columns, "model", &ColumnRole::role);
  if (role == profile.columns.end()) return;
  const auto slicing = std::ranges::find(profile.slicings, role->column, &Slicing::column);
  if (slicing == profile.slicings.end()) return;

  evidence.model_column = role->column;
  for (const Slice& slice : slicing->slices) {
    const bool is_the_rest = slice.name == "other" && slicing->folded > 0;
    if (!is_the_rest && slice.name != "(none)") evidence.models.push_back(slice.name);
  }
  if (evidence.models.size() < 2) evidence.models.clear();
}

void inspect_starter_logs(InputReader& inputs, StarterEvidence& evidence) {
  try {
    const InputFiles files = inputs.open_files(evidence.logs);
    std::optional<Profile> profile;
    if (files.size() == 1 && is_saved_profile(files[0])) {
      profile = read_saved_profile(files[0]);
    } else {
      profile = read_logs(files, {}, {{}}, inputs.make_machine()).profiles[0];
      // A saved profile cannot be filtered, so only a log is split into pools.
      if (profile) find_starter_models(*profile, evidence);
    }
    if (!profile) return;
    evidence.last_day = profile->last_day();
    evidence.coarse = profile->coarse();
    evidence.lacks_tokens = !profile->prompt.mean && !profile->output.mean;
  } catch (const InputError& error) {
    evidence.log_advice = turn_into_advice(error);
  }
}

void inspect_starter_benchmarks(InputReader& inputs, StarterEvidence& evidence) {
  try {
    const Curve curve = build_curve(read_sweep(inputs.open_files(evidence.benchmarks), evidence.benchmarks[0]), {}, {});
    evidence.gpus = curve.gpus;
    evidence.gpu = curve.gpu;
  } catch (const InputError& error) {
    evidence.benchmark_advice = turn_into_advice(error);
  }
}

}  // namespace

StarterEvidence gather_starter_evidence(InputReader& inputs, const Strings& arguments, const std::string& plan_path) {
  StarterEvidence evidence;
  for (const std::string& argument : arguments) {
    add_argument_to_evidence(argument, inputs.open_files({argument}), evidence);
  }
  if (evidence.configs.size() > 1) {
    refuse(evidence.configs[1], "this is a second model config",
           "give only one config. You can add pools for other models to the plan afterwards");
  }

  if (!evidence.logs.empty()) inspect_starter_logs(inputs, evidence);
  if (!evidence.benchmarks.empty()) inspect_starter_benchmarks(inputs, evidence);
  for (Strings* paths : {&evidence.logs, &evidence.benchmarks, &evidence.configs, &evidence.engine_logs}) {
    for (std::string& path : *paths) path = path_for_plan(path, plan_path);
  }
  return evidence;
}

}  // namespace capplan::cli
