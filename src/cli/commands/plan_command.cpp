// `capplan PLAN` sizes the fleet, costs it, and says what to order by when.
#include "capplan/report/reports.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

struct PlanFlags {
  std::string plan;
  Strings assignments;
};

void declare_plan_flags(FlagParser& parser, PlanFlags& flags) {
  OutputOptions& output = parser.output();
  output.csv_content = "the spend by month";
  parser.add_argument("PLAN", flags.plan, "A YAML plan, or - for standard input").required();
  add_set_flag(parser, flags.assignments);
  const Flag brief = parser.add_switch(
      "--brief", output.brief, "Write only page one, the summary (the default on a terminal). JSON is always complete");
  parser
      .add_switch("--full", output.full,
                  "Write the workings too, which show each calculation (the default for a file or a pipe)")
      .excludes(brief);
  add_report_flags(parser, "plan");
  add_verify_flag(parser);
}

int run_plan_command(Session& session, const PlanFlags& flags) {
  const PlanResult result = session.inputs.analyze_plan(session.inputs.read_plan(flags.plan, flags.assignments));
  Report report = plan_report(result);
  if (session.output.wants_format("csv")) {
    if (!result.plan.as_of)
      refuse(flags.plan, "the spend by month can only be calculated if the plan has a date", "add as_of: YYYY-MM-DD");
    report.csv = spend_csv(result);
  }
  return session.output.deliver_report(report);
}

}  // namespace

Action define_plan_command(FlagParser& parser) { return make_action(parser, declare_plan_flags, run_plan_command); }

}  // namespace capplan::cli
