#pragma once

#include "capplan/analysis/snapshot.h"

/// Files for other programs.
namespace capplan {

/// The plan's triggers and watermarks as Prometheus recording and alerting rules.
std::string prometheus_rules(const Snapshot& plan);
/// A shell script of the benchmarks at the mean lengths that could refute the plan's capacity.
std::string load_test_script(const Snapshot& plan);

/// JSON Schemas.
std::string plan_schema();
std::string profile_schema();
/// Every key, as a Markdown page.
std::string key_reference();
std::string model_reference();

/// The evidence that a starter plan points at. Any of it may be missing.
struct StarterEvidence {
  Strings logs;
  Strings benchmarks;
  Strings configs;
  Strings engine_logs;
  MaybeDate last_day;
  Strings log_advice;  ///< what has to be settled before the logs can be read
  Strings benchmark_advice;
  bool coarse = false;
  // What the benchmark results say about the replica that they were made on.
  Maybe gpus;
  std::string gpu;
};

/// Each of `assignments` is a sound KEY=VALUE, and takes the place of the starter's own line for that key.
std::string starter_plan(const StarterEvidence& evidence, const Strings& assignments);

}  // namespace capplan
