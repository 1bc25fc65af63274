#include "capplan/report/exports.h"
#include "cli/commands.h"

namespace capplan::cli {

int schema_command(Session& session, const std::string& what) {
  return session.deliver_text(what == "artifact" ? artifact_schema()
                              : what == "keys"   ? key_reference()
                                                 : plan_schema());
}

}  // namespace capplan::cli
