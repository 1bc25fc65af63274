#pragma once

#include "capplan/core/profile.h"
#include "capplan/plan/settings.h"
#include "capplan/stages/curve.h"

namespace capplan {

/// What an artifact keeps of the evidence. With the settings, it is enough to evaluate again.
struct EvidenceDigest {
  std::string series;  ///< a fingerprint, or ""
  bool coarse = false;
  Maybe mean_output_times_context;
  Maybe dispersion;
  std::string sweep;  ///< a fingerprint, or ""
  std::shared_ptr<const ModelShape> shape;
};

/// One pool, scenario or option with all its layers applied.
struct Resolved {
  Settings settings;
  EvidenceDigest digest;
  Inputs inputs;
  // The evidence itself, which a plan has and its artifact does not.
  std::shared_ptr<const Profile> profile;
  std::shared_ptr<const Curve> curve;
  std::map<std::string, std::shared_ptr<const Curve>> other_curves;
  Maybe logged_gpus;  ///< of the replica in the engine's log
};

struct Variant {
  std::string name;
  Resolved resolved;
};

struct ResolvedPool {
  std::string name;
  Resolved base;
  std::vector<Variant> scenarios;
  std::vector<Variant> options;
};

struct ResolvedPlan {
  std::string name;
  bool name_is_default = true;
  MaybeDate as_of;
  MaybeDate review;
  std::string currency;
  bool has_pools = false;
  std::vector<ResolvedPool> pools;
  Findings findings;  ///< about the plan as a whole
  Strings files_read;
};

/// The typed struct for these settings. Check `problems_of` before evaluating it.
Inputs inputs_of(const Settings& settings, const EvidenceDigest& digest);

/// What is wrong with the keys together. Keys missing from an `unsure` section are not reported.
Diagnostics problems_of(const Settings& settings, const Inputs& inputs, const Place& whole,
                        const std::set<std::string>& unsure = {});

/// Of those, only what would keep the settings from being evaluated. A signed artifact has to pass no more than this,
/// so that a rule which comes later cannot shut it out.
Diagnostics obstacles_of(const Settings& settings, const Inputs& inputs);

/// Lays `layer` over `settings`: its removals, then its values, each of which replaces its rivals.
void apply_layer(Settings& settings, const Layer& layer, int tier);
/// Gives each key that has a default and no value that default.
void add_defaults(Settings& settings);

}  // namespace capplan
