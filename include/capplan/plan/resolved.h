#pragma once

#include "capplan/benchmarks/curve.h"
#include "capplan/inputs/inputs.h"
#include "capplan/logs/profile/profile.h"
#include "capplan/plan/keys/settings.h"

namespace capplan {

/// What an artifact keeps of the evidence. With the settings, it is enough to evaluate again.
struct EvidenceDigest {
  std::string series;  ///< a fingerprint, or ""
  bool coarse = false;
  Maybe mean_output_times_context;
  Maybe dispersion;
  std::string sweep;  ///< a fingerprint, or ""
  std::shared_ptr<const ModelShape> shape;
  Named<std::vector<JointLoad>> joint_loads;  ///< with each pool that fails over to this one, where both have logs
  RelativeWindows windows;                    ///< of the log
  RelativeWindows replayed_windows;           ///< of the measurement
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
  Named<Settings> sender_ranges;  ///< of each pool that fails over to this one: its keys of demand that have a range
  Named<std::shared_ptr<const Profile>> sender_profiles;  ///< of those among them that have a log
  std::optional<EngineLog> engine_log;
  // How `bring_up_to_date` has changed the settings.
  double grown_by = 1;         ///< the peak and the mean from the log, between its end and `as_of`
  MaybeDate recent_peak_date;  ///< of the entry of `recent_peaks` that the log's peak was raised to
  MaybeDate stated_as_of;      ///< where a newer log has moved `as_of`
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
  Maybe max_per_month;  ///< the budget of all pools together, where there are several
  bool has_pools = false;
  std::vector<ResolvedPool> pools;
  Findings findings;  ///< about the plan as a whole
  Strings files_read;
};

/// The typed struct for these settings. Check `problems_of` before evaluating it.
Inputs inputs_of(const Settings& settings, const EvidenceDigest& digest);

/// Makes the inputs again after a change of the settings. The mix that the benchmark is assumed to have had stays.
void refresh_inputs(Resolved& resolved);
/// For each holding that restates keys of its pool, by its key: those keys, as the pool would spell them.
Named<Layer> holding_layers(const Settings& settings);
/// The pool's model, replica, capacity and cost with one of those laid over them.
Settings holding_settings(const Settings& pool, const Layer& own);
/// `pool` with the replicas in service, on order and in holdings that `option` has.
Settings with_fleet_of(Settings pool, const Settings& option);

// Among the `unsure` sections, these leave out a check: of the peak, and of the keys that holdings restate.
constexpr const char* kThePeak = "the peak";
constexpr const char* kTheOverlays = "the overlays";
/// For a plan that has a mean and no peak. docs/measurements.md has the method.
constexpr const char* kUsualPeakShares =
    "In public traces the busiest hour was 9.7% of an average day (ServeGen, by Alibaba: 14 days of a large service, "
    "with a burst of 1.3 on top) and 142% (BurstGPT, by Wang et al.: 61 erratic days of a small one). The median day's "
    "was 6.2% and 20%";

/// What is wrong with the keys together. Keys missing from an `unsure` section are not reported.
Diagnostics problems_of(const Settings& settings, const Inputs& inputs, const Place& whole,
                        const std::set<std::string>& unsure = {});

/// Of those, only what would keep the settings from being evaluated. A signed artifact has to pass no more than this,
/// so that a rule which comes later cannot shut it out.
Diagnostics obstacles_of(const Settings& settings, const Inputs& inputs);

/// Lays `layer` over `settings`: its removals, then its values, each of which replaces its rivals.
void apply_layer(Settings& settings, const Layer& layer, int tier);
/// A KV pool that an engine reported belongs to the deployment that it was `measured_on`, and another gets the
/// estimate. A key that had no value there only describes that deployment.
void drop_foreign_kv_pool(Settings& settings, Settings measured_on);
/// Gives each key that has a default and no value that default.
void add_defaults(Settings& settings);

}  // namespace capplan
