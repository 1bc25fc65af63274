#pragma once

#include "capplan/logs/profile/profile.h"
#include "capplan/operations/load_test.h"
#include "capplan/render/document.h"

/// What a plan's report shares with those of `profile`, `capacity` and `fit`.
namespace capplan {

Text log_text(const Profile& profile);
/// `scale` is what a plan multiplies the log by.
void add_daily_shape(Document& document, const Profile& profile, double scale = 1);
/// `stated` may be null.
void add_growth(Document& document, const Profile& profile, const Factors* stated);
/// An empty chart of requests a second over the log, and where a moment lies on it.
LineChart time_chart(const Profile& profile, std::string title);
double time_chart_x(const Profile& profile, double seconds);

/// Spells out the abbreviations that the SLO uses.
Text glossary_text(const Slo& slo);
void add_curve(Document& document, const Curve& curve);
void add_next_run(Document& document, const Curve& curve, Maybe gpus_saved);
/// With PLAN and URL for the reader to fill in. `pool` may be "".
std::string measure_command_text(const std::string& pool);
// For a curve that `capplan measure` made:
Text proof_text(const Curve& curve);
Text router_text(const MeasurementRecord& record);
void add_measured_runs(Document& document, const Curve& curve);
/// One `vllm bench serve` command. It reads the server from $BASE_URL and the model from $MODEL.
std::string bench_command(const LoadTest& test, size_t run, const std::string& folder);

Text pool_text(const Model& model, const KvPool& pool);

}  // namespace capplan
