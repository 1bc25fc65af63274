// `capplan export` writes alert rules, autoscalers or a load test for a plan.
#include "capplan/export/exports.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

struct ExportFlags {
  std::string plan;
  Strings assignments;
  std::string what;
};

void declare_export_flags(FlagParser& parser, ExportFlags& flags) {
  parser.add_argument("PLAN", flags.plan, "A YAML plan, or a plan that was saved as JSON").required();
  parser.add_argument("WHAT", flags.what, "What to write: prometheus-rules, keda or load-test")
      .required()
      .one_of({"prometheus-rules", "keda", "load-test"});
  add_set_flag(parser, flags.assignments);
  add_text_output_flag(parser);
  add_verify_flag(parser);
}

int run_export_command(Session& session, const ExportFlags& flags) {
  session.output.expect_text(flags.what);
  if (flags.what == "load-test") {
    const Snapshot snapshot = session.inputs.read_plan_or_artifact(flags.plan, flags.assignments, LoadPurpose::kTrial);
    return session.output.deliver_text(load_test_script(snapshot));
  }
  const Snapshot snapshot = session.inputs.read_plan_or_artifact(flags.plan, flags.assignments);
  return session.output.deliver_text(flags.what == "keda" ? keda_objects(snapshot) : prometheus_rules(snapshot));
}

}  // namespace

Action define_export_command(FlagParser& parser) {
  return make_action(parser, declare_export_flags, run_export_command);
}

}  // namespace capplan::cli
