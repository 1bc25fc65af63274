#include "capplan/export/exports.h"
#include "cli/commands/commands.h"

namespace capplan::cli {

int export_command(Session& session, const ExportOptions& options) {
  session.expect_text(options.what);
  const bool load_test = options.what == "load-test";
  const Snapshot plan =
      session.snapshot(options.plan, options.assignments, load_test ? Purpose::kLoadTest : Purpose::kSizing);
  return session.deliver_text(load_test ? load_test_script(plan) : prometheus_rules(plan));
}

}  // namespace capplan::cli
