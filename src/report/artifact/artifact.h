#pragma once

#include "capplan/analysis/plan_result.h"
#include "capplan/report/artifact/finding_record.h"

/// The JSON of a plan report. Its description says which fields are read back into these structs, whose pointers lead
/// into the JSON itself.
namespace capplan::artifact {

struct SavedEvidence {
  std::string series;
  bool coarse = false;
  Maybe mean_output_times_context;
  Maybe dispersion;
  std::string sweep;
  const Json* model = nullptr;
  const Json* joint_loads = nullptr;
  const Json* windows = nullptr;
  const Json* replayed_windows = nullptr;
};

struct SavedVariant {
  std::string name;
  const Json* changes = nullptr;
  std::optional<SavedEvidence> evidence;  ///< none where it is the pool's
};

struct SavedReplay {
  std::string id;
  Maybe minutes_over;
};

struct SavedPool {
  std::string name;
  const Json* inputs = nullptr;
  std::optional<SavedEvidence> evidence;
  std::vector<SavedVariant> scenarios;
  std::vector<SavedVariant> options;
  bool from_closed_loops = false;
  Maybe replicas;
  Maybe gpus;
  Maybe cost_per_month;
  Maybe bill_per_month;
  Maybe spend;
  Maybe commitment;
  Maybe next_commitment;
  MaybeDate runs_out;
  MaybeDate order_by;
  std::vector<SavedReplay> replay;
};

struct SavedPlan {
  std::string version;
  std::string name;
  MaybeDate as_of;
  MaybeDate review;
  std::string currency;
  Maybe max_per_month;
  Maybe gpus;
  std::vector<SavedPool> pools;
  std::vector<SavedFinding> findings;
};

const record::Record<PlanResult, SavedPlan>& description();

}  // namespace capplan::artifact
