#include "capplan/report/exports.h"
#include "cli/commands.h"

namespace capplan::cli {

int export_command(Session& session, const ExportOptions& options) {
  const Snapshot plan = session.snapshot(options.plan, options.assignments);
  return session.deliver_text(options.what == "load-test" ? load_test_script(plan) : prometheus_rules(plan));
}

}  // namespace capplan::cli
