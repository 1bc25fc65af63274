#pragma once

#include "cli/session.h"

/// Each command takes its options as they were typed, and returns the exit code.
namespace capplan::cli {

/// Flags that stand for keys of a plan, so that both are read by the field table: key → value, "" if not given.
using KeyFlags = std::map<std::string, std::string>;

struct PlanOptions {
  std::string plan;
  Strings assignments;
};
int plan_command(Session& session, const PlanOptions& options);

struct HeadroomOptions : PlanOptions {
  std::optional<std::string> gpus;
  std::optional<std::string> budget;
  std::string pool;
};
int headroom_command(Session& session, const HeadroomOptions& options);

struct DiffOptions {
  std::string old_plan;
  std::string new_plan;
  bool exit_code = false;
  std::optional<std::string> max_increase;
  std::optional<std::string> max_commitment_increase;
};
int diff_command(Session& session, const DiffOptions& options);

struct PrometheusOptions {
  std::string url;
  std::string from;
  std::string to;
  Strings labels;
  Strings headers;
  std::string timeout = "60s";
};

struct CheckOptions : PlanOptions {
  Strings actuals;
  PrometheusOptions prometheus;
  bool write = false;
};
int check_command(Session& session, const CheckOptions& options);

struct ProfileOptions {
  Strings logs;
  PrometheusOptions prometheus;
  Strings by;
  Strings where;
  Strings columns;
  KeyFlags keys;
};
int profile_command(Session& session, const ProfileOptions& options);

struct CapacityOptions {
  Strings results;
  Strings columns;
  Strings where;
  KeyFlags keys;
};
int capacity_command(Session& session, const CapacityOptions& options);

struct MeasureOptions : PlanOptions {
  Strings urls;
  std::string time;
  std::string pool;
  std::string model;
  std::optional<Count> replicas;
  Strings headers;
  bool dry_run = false;
};
int measure_command(Session& session, const MeasureOptions& options);

struct FitOptions {
  std::string config;
  KeyFlags keys;
  Strings assignments;
};
int fit_command(Session& session, const FitOptions& options);

struct ExportOptions : PlanOptions {
  std::string what;
};
int export_command(Session& session, const ExportOptions& options);

struct InitOptions {
  Strings evidence;
  Strings assignments;
};
int init_command(Session& session, const InitOptions& options);
int schema_command(Session& session, const std::string& what);

}  // namespace capplan::cli
