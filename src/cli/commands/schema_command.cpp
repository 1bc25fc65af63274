#include "capplan/export/exports.h"
#include "capplan/report/reports.h"
#include "cli/commands/commands.h"

namespace capplan::cli {

int schema_command(Session& session, const std::string& what) {
  session.expect_text(what + " schema");
  if (what == "artifact") return session.deliver_text(artifact_schema());
  if (what == "profile") return session.deliver_text(profile_schema());
  if (what == "keys") return session.deliver_text(key_reference());
  if (what == "models") return session.deliver_text(model_reference());
  return session.deliver_text(plan_schema());
}

}  // namespace capplan::cli
