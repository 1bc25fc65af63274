#include <sstream>

#include "capplan/benchmarks/curve.h"
#include "capplan/benchmarks/read_sweep.h"
#include "capplan/export/exports.h"
#include "capplan/model/config/read_model.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

using Kind = Strings StarterEvidence::*;

Kind kind_of(const InputFile& file) {
  try {
    if (is_saved_profile(file)) return &StarterEvidence::logs;
    if (looks_like_model_config(file)) return &StarterEvidence::configs;
    if (looks_like_benchmark(file)) return &StarterEvidence::benchmarks;
    if (looks_like_log(file)) return &StarterEvidence::logs;
    return looks_like_engine_log(file) ? &StarterEvidence::engine_logs : nullptr;
  } catch (const InputError&) {
    if (file.in_folder) return nullptr;
    throw;
  }
}

/// A folder of one kind is named whole, so that files added later are read too.
void sort_evidence(const std::string& argument, const InputFiles& files, StarterEvidence& evidence) {
  std::map<std::string, Kind> kinds;
  for (const InputFile& file : files) {
    if (file.spool) refuse(file.path, "a plan cannot point at a pipe", "give the file itself");
    if (const Kind kind = kind_of(file)) kinds[file.path] = kind;
  }
  if (kinds.empty())
    refuse(argument,
           "this is not a request log, a benchmark result, a model config or an engine's log that capplan recognises",
           "leave it out; for a log, `capplan profile` says what it lacks");
  const Kind first = kinds.begin()->second;
  const bool alike = std::ranges::all_of(kinds, [&](const auto& entry) { return entry.second == first; });
  if (alike && (kinds.size() == files.size() || first == &StarterEvidence::benchmarks))
    return (evidence.*first).push_back(argument);
  for (const auto& [path, kind] : kinds) (evidence.*kind).push_back(path);
}

void look_into_logs(Session& session, StarterEvidence& evidence) {
  try {
    const InputFiles files = session.files(evidence.logs);
    const auto profile = files.size() == 1 && is_saved_profile(files[0])
                             ? read_saved_profile(files[0])
                             : read_logs(files, {}, {{}}, session.machine()).profiles[0];
    evidence.last_day = profile ? profile->last_day() : std::nullopt;
    evidence.coarse = profile && profile->coarse();
  } catch (const InputError& error) {
    evidence.log_advice = {error.diagnostics()[0].message, error.diagnostics()[0].fix};
  }
}

void look_into_benchmarks(Session& session, StarterEvidence& evidence) {
  try {
    const Curve curve = curve_of(read_sweep(session.files(evidence.benchmarks), evidence.benchmarks[0]), {}, {});
    evidence.gpus = curve.gpus;
    evidence.gpu = curve.gpu;
  } catch (const InputError& error) {
    evidence.benchmark_advice = {error.diagnostics()[0].message, error.diagnostics()[0].fix};
  }
}

/// A --set can be sound by itself, and still clash with what the starter has.
void check_starter(const std::string& text) {
  try {
    std::istringstream stream(text);
    refuse_if_any(read_plan_file(InputFile::of_stream(stream)).errors);
  } catch (const InputError& error) {
    refuse("", "--set would make a plan that cannot be read: " + error.diagnostics()[0].message,
           "set one key at a time, such as slo.ttft=1s, or edit the plan afterwards");
  }
}

}  // namespace

int init_command(Session& session, const InitOptions& options) {
  namespace fs = std::filesystem;
  const Strings& outputs = session.output().files;
  if (outputs.size() > 1) refuse("", "init writes one plan", "give -o once");
  if (std::error_code error; !outputs.empty() && fs::exists(outputs[0], error))
    refuse(outputs[0], "it exists, and a starter plan would replace it", "remove it first, or give another name");
  refuse_if_any(read_assignments(options.assignments).errors);
  StarterEvidence found;
  for (const std::string& argument : options.evidence) sort_evidence(argument, session.files({argument}), found);
  if (found.configs.size() > 1)
    refuse(found.configs[1], "this is a second model config", "give one; add pools for other models afterwards");
  if (!found.logs.empty()) look_into_logs(session, found);
  if (!found.benchmarks.empty()) look_into_benchmarks(session, found);
  for (Strings* paths : {&found.logs, &found.benchmarks, &found.configs, &found.engine_logs}) {
    for (std::string& path : *paths) path = path_for_plan(path, outputs.empty() ? "plan.yaml" : outputs[0]);
  }

  const std::string text = starter_plan(found, options.assignments);
  check_starter(text);
  return session.deliver_text(text);
}

}  // namespace capplan::cli
