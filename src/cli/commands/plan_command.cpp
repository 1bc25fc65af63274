#include "capplan/report/reports.h"
#include "cli/commands/commands.h"

namespace capplan::cli {

int plan_command(Session& session, const PlanOptions& options) {
  const PlanResult plan = analyze(session.plan(session.file(options.plan), options.assignments));
  Report report = plan_report(plan);
  if (session.writes("csv")) {
    if (!plan.plan.as_of) refuse(options.plan, "spend by month needs the plan's own date", "add as_of: YYYY-MM-DD");
    report.csv = spend_csv(plan);
  }
  return session.deliver(report);
}

}  // namespace capplan::cli
