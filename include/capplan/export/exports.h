// The files that capplan writes for other programs, or for a user to edit: alert rules, autoscalers, a load test, JSON
// Schemas, the manual's reference pages and a starter plan. Each function returns the whole text of its file.
#pragma once

#include <string>

#include "capplan/analysis/snapshot.h"

namespace capplan {

/// Returns the plan's triggers and autoscaling watermarks as Prometheus recording and alerting rules. Throws InputError
/// if a pool has no size, or if the pools' metrics cannot be told apart by their labels.
std::string prometheus_rules(const Snapshot& plan);

/// Returns a KEDA ScaledObject for each pool, as YAML documents. Throws InputError as `prometheus_rules` does, and if
/// the plan lacks a log or `monitoring.prometheus`.
std::string keda_objects(const Snapshot& snapshot);

/// Returns a shell script of benchmarks, at the traffic's mean lengths, that could refute the plan's capacity. Throws
/// InputError if a pool lacks its lengths or its SLO, or if its model does not fit.
std::string load_test_script(const Snapshot& plan);

/// Returns the JSON Schema of a plan file, with which an editor can complete and check its keys.
std::string plan_schema();

/// Returns the JSON Schema of a saved profile.
std::string profile_schema();

/// Returns the manual's Markdown page on every plan key.
std::string key_reference();

/// Returns the manual's Markdown page on the model configs that capplan can read.
std::string model_reference();

/// Returns the manual's page on the programs whose logs are recognised, as Markdown.
std::string writer_reference();

/// The evidence that a starter plan points at. Any of it may be missing.
struct StarterEvidence {
  Strings logs;
  Strings benchmarks;
  Strings configs;
  Strings engine_logs;
  MaybeDate last_day;         ///< of the logs
  Strings log_advice;         ///< what has to be settled before the logs can be read
  Strings benchmark_advice;   ///< the same for the benchmarks
  bool coarse = false;        ///< the logs' steps are too long to show the peak
  bool lacks_tokens = false;  ///< no column of the logs was recognised as a count of tokens

  // Where the logs have several models, each gets a pool.
  std::string model_column;
  Strings models;  ///< the one with the most requests first

  // What the benchmark results say about the replica that they were made on.
  Maybe gpus;
  std::string gpu;
};

/// Returns the plan that `capplan init` writes. Each of `assignments` has to be a valid KEY=VALUE, and takes the place
/// of the starter's own line for that key.
std::string starter_plan(const StarterEvidence& evidence, const Strings& assignments);

}  // namespace capplan
