#pragma once

#include "capplan/prometheus/observe.h"
#include "cli/commands/commands.h"

namespace capplan::cli {

/// The server and the period that the flags name, checked.
std::pair<PrometheusServer, MetricsRequest> prometheus_query(const Session& session, const PrometheusOptions& options);

}  // namespace capplan::cli
