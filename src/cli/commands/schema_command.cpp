// `capplan schema` prints the JSON Schema of a kind of file, or a page of the reference.
#include "capplan/export/exports.h"
#include "capplan/report/reports.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

struct SchemaFlags {
  std::string what = "plan";
};

void declare_schema_flags(FlagParser& parser, SchemaFlags& flags) {
  parser
      .add_argument("WHAT", flags.what,
                    "plan (the default), artifact (a saved plan) or profile prints a JSON Schema.\n"
                    "keys, models or writers prints a reference page on plan keys, model configs or log formats")
      .one_of({"plan", "artifact", "profile", "keys", "models", "writers"});
  add_text_output_flag(parser);
  add_verify_flag(parser);
}

std::string make_schema_text(const std::string& what) {
  if (what == "artifact") return artifact_schema();
  if (what == "profile") return profile_schema();
  if (what == "keys") return key_reference();
  if (what == "models") return model_reference();
  if (what == "writers") return writer_reference();
  return plan_schema();
}

int run_schema_command(Session& session, const SchemaFlags& flags) {
  session.output.expect_text(flags.what + " schema");
  return session.output.deliver_text(make_schema_text(flags.what));
}

}  // namespace

Action define_schema_command(FlagParser& parser) {
  return make_action(parser, declare_schema_flags, run_schema_command);
}

}  // namespace capplan::cli
