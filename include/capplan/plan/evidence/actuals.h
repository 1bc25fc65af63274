#pragma once

#include "capplan/plan/load_plan.h"
#include "capplan/prometheus/observe.h"

namespace capplan {

constexpr const char* kPrometheusOrigin = "Prometheus";

/// What a check has to know about the log that some actuals were read from.
struct ActualsLog {
  double seconds = 0;         ///< that it covers
  double rejected_share = 0;  ///< of its requests, those that were turned away
  RelativeWindows windows;
  Strings paths;  ///< none unless the plan could read the same files through `traffic.from`
};

/// What was observed about one pool.
struct PoolActuals {
  Layer layer;
  bool coarse = false;  ///< the peak is the busiest step of a coarse rollup
  std::optional<ActualsLog> log;
  std::optional<Observed> metrics;
  Findings findings;
  ServiceRecord service;
};

/// One period, usually a month.
struct Observation {
  MaybeDate date;
  Strings sources;
  std::map<std::string, PoolActuals> pools;
  Maybe total_spend;   ///< of a plan with several pools
  Strings files_read;  ///< that an actuals file pointed at
};

/// Reads actuals files, saved profiles and logs. Logs of over five weeks are cut into calendar months.
std::vector<Observation> read_actuals(const InputFiles& files, const ResolvedPlan& plan, const Machine& machine = {});
/// `labels` select every pool's metrics, beside its own `monitoring.labels`.
Observation read_prometheus(const PrometheusServer& server, Date from, Date to, const Where& labels,
                            const ResolvedPlan& plan);
/// In the order of their dates, with those that describe one period joined. Typed values win.
std::vector<Observation> by_period(std::vector<Observation> observations);

}  // namespace capplan
