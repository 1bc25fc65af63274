#pragma once

#include "capplan/analysis/check.h"
#include "capplan/analysis/diff.h"
#include "capplan/analysis/fit.h"
#include "capplan/analysis/plan_result.h"
#include "capplan/report/document.h"

namespace capplan {

Report plan_report(const PlanResult& plan);
/// `breach` is why --max-increase fails, or "".
Report diff_report(const Diff& diff, const std::string& breach = "");
Report check_report(const Check& check);
Report profile_report(const Profile& profile);
Report capacity_report(const Curve& curve);
Report fit_report(const Fit& fit);

/// Reads the JSON of a plan report back. Refuses a damaged, foreign or newer one.
Snapshot read_artifact(const InputFile& file);

}  // namespace capplan
