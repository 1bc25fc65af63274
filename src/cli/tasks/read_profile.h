// Makes the traffic profile that `capplan profile` reports, from files or from Prometheus.
#pragma once

#include "capplan/prometheus/observe.h"
#include "cli/session.h"

namespace capplan::cli {

/// Reads request logs, or one saved profile. `settings` are keys under `traffic`, as in a plan. Throws InputError if
/// the logs cannot be read, if no row matches `traffic.where`, or if a saved profile was made with other settings.
Profile profile_log_files(Session& session, const Strings& arguments, const Settings& settings);

/// Fetches the engines' metrics, and reads them as a rollup. Of the `settings`, only `traffic.window` counts. Throws
/// InputError if the server cannot be reached or has no such metrics.
Profile profile_prometheus_metrics(const PrometheusServer& server, MetricsRequest request, const Settings& settings);

}  // namespace capplan::cli
