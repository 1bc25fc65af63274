// Sentences, tables and charts about a plan's evidence: its log, its benchmark and its model. A plan's report shares
// them with those of `capplan profile`, `capacity`, `measure` and `fit`, beside which they are defined.
#pragma once

#include <string>

#include "capplan/logs/profile/profile.h"
#include "capplan/operations/load_test.h"
#include "capplan/render/document.h"

namespace capplan {

/// Says what a log holds: its files, its requests and dates, the columns that were used, and what was left out.
Text describe_log(const Profile& profile);

/// Adds a small text chart of the mean rate in each hour of the day. `scale` is what a plan multiplies the log by. It
/// adds nothing for a log that is under six hours long, or has steps of over an hour.
void add_daily_shape(Document& document, const Profile& profile, double scale = 1);

/// Adds the growth that was fitted to the log, if any, with the lines to paste into a plan. `stated` has the plan's own
/// figures to show beside it, and may be null.
void add_growth(Document& document, const Profile& profile, const Factors* stated);

/// Returns an empty chart of requests a second over the time of the log.
LineChart make_log_chart(const Profile& profile, std::string title);

/// Returns where a moment of the log, in epoch seconds, lies on the x axis of that chart.
double log_chart_x(const Profile& profile, double seconds);

/// Spells out the abbreviations that the SLO uses, such as TTFT.
Text spell_out_slo_terms(const Slo& slo);

/// Adds a table and a chart of the latencies at each rate, against the SLO.
void add_curve(Document& document, const Curve& curve);

/// Adds the benchmark to run next, if there is one. `gpus_saved` is what a plan would save if that run passed, and is
/// unknown where there is no plan.
void add_next_run(Document& document, const Curve& curve, Maybe gpus_saved);

/// Returns one `vllm bench serve` command, for the test's run of that index. It reads the server from $BASE_URL and the
/// model from $MODEL, and saves its result in `folder`.
std::string format_bench_command(const LoadTest& test, size_t run, const std::string& folder);

/// Returns the command that measures a pool, with PLAN and URL for the reader to fill in. `pool` may be "".
std::string format_measure_command(const std::string& pool);

/// Says what `capplan measure` sent, and what share of it met the SLO at the capacity. The curve must have a record.
Text describe_measured_proof(const Curve& curve);

/// Says which router the measured rate assumes. It is empty if the team's own router was measured.
Text describe_assumed_router(const MeasurementRecord& record);

/// Adds a note on runs that were stopped, and a table of why requests failed. The curve must have a record.
void add_measured_runs(Document& document, const Curve& curve);

/// Says how large the KV pool is and how that follows from the GPU's memory. It is empty if the pool is unknown.
Text describe_kv_pool(const Model& model, const KvPool& pool);

}  // namespace capplan
