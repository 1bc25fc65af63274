#pragma once

#include "capplan/analysis/plan_result.h"
#include "capplan/check/check.h"
#include "capplan/diff/diff.h"
#include "capplan/findings/grade.h"
#include "capplan/model/fit.h"
#include "capplan/render/document.h"
#include "capplan/whatif/headroom.h"

namespace capplan {

Report plan_report(const PlanResult& plan);
/// A row for each month, pool and holding. An unknown amount is an empty cell.
std::string spend_csv(const PlanResult& plan);
Report headroom_report(const Headroom& headroom);
/// `breach` is why a gate fails, or "".
Report diff_report(const Diff& diff, const std::string& breach = "");
Report check_report(const Check& check);
Report profile_report(const Profile& profile);
Report capacity_report(const Curve& curve);
Report fit_report(const Fit& fit);

/// What `capplan measure` is about to do.
struct MeasurementPreview {
  MeasurementRecord record;  ///< without the server's part
  double seconds = 0;
  bool embeddings = false;
  Strings urls;  ///< without credentials
  Histogram prompts;
  Histogram outputs;
};

Report preview_report(const MeasurementPreview& preview);
/// The same in one line.
std::string preview_line(const MeasurementPreview& preview);
/// A capacity report whose JSON keeps the runs. `curve` has a record.
Report measurement_report(const Curve& curve);

/// The JSON Schema of a plan report.
std::string artifact_schema();
/// Reads the JSON of a plan report back. Refuses a damaged, foreign or newer one.
Snapshot read_artifact(const InputFile& file);

}  // namespace capplan
