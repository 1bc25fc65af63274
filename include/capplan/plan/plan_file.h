#pragma once

#include <filesystem>

#include "capplan/io/files.h"
#include "capplan/plan/keys/fields.h"

namespace capplan {

constexpr const char* kPools = "pools";
constexpr const char* kScenarios = "scenarios";
constexpr const char* kOptions = "options";
constexpr const char* kDefaultPool = "default";
constexpr size_t kMaxPlanBytes = kMiB;

/// A layer with the layers below it, in the order of the file: the plan with its pools, or a pool with its variants.
struct Level {
  std::string name;
  Place place;
  Layer layer;
  std::vector<Level> pools;
  std::vector<Level> scenarios;
  std::vector<Level> options;
};

const Level* find_level(const std::vector<Level>& levels, const std::string& name);

/// A plan, an actuals file or the --set flags: read, and not yet checked as a whole.
struct PlanFile {
  std::string path;
  std::filesystem::path folder;  ///< where its relative paths start
  Level top;
  Diagnostics errors;
  std::set<std::string> unsure;  ///< sections with an error, in which a key may only seem to be missing
};

/// Bad syntax is refused at once. Every other error is collected in the result.
PlanFile read_plan_file(const InputFile& file, Scope scope = kInPlan);
/// Each is KEY=VALUE. `flag` names them in errors.
PlanFile read_assignments(const Strings& assignments, const std::string& flag = "--set");

}  // namespace capplan
