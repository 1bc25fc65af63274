// The flags with which `capplan profile` and `capplan check` read from Prometheus.
#pragma once

#include <string>

#include "capplan/prometheus/observe.h"
#include "cli/flag_parser.h"

namespace capplan::cli {

/// The flags as they were typed. `url` is empty if --prometheus was not given.
struct PrometheusFlags {
  std::string url;
  std::string from;
  std::string to;
  Strings labels;
  Strings headers;
  std::string timeout = "60s";
};

/// The server to ask, and what to ask it for.
struct PrometheusSource {
  PrometheusServer server;
  MetricsRequest request;
};

/// Adds --prometheus, and the flags that need it.
void add_prometheus_flags(FlagParser& parser, PrometheusFlags& flags);

/// Checks the flags without contacting the server. `token` may be empty. Throws InputError for a missing or wrong date,
/// a period of over 400 days, or a wrong timeout, label or header.
PrometheusSource parse_prometheus_flags(const PrometheusFlags& flags, const std::string& token);

}  // namespace capplan::cli
