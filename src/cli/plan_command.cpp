#include "capplan/report/reports.h"
#include "cli/commands.h"

namespace capplan::cli {

int plan_command(Session& session, const PlanOptions& options) {
  return session.deliver(plan_report(analyze(session.plan(session.file(options.plan), options.assignments))));
}

}  // namespace capplan::cli
