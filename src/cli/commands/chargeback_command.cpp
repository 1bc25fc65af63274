// `capplan chargeback` divides a month's bill among the tenants in a log.
#include "capplan/report/reports.h"
#include "cli/commands/commands.h"
#include "cli/tasks/read_chargeback.h"

namespace capplan::cli {
namespace {

struct ChargebackFlags {
  std::string plan;
  Strings logs;
  Strings assignments;
  std::string column = "tenant";
};

void declare_chargeback_flags(FlagParser& parser, ChargebackFlags& flags) {
  parser.output().csv_content = "a table of the tenants";
  parser.add_argument("PLAN", flags.plan, "A YAML plan, or a plan that was saved as JSON").required();
  parser.add_argument("LOG", flags.logs, "The month's request logs (default: the logs that the plan names)");
  parser.add_option("--by", flags.column, "COLUMN", "Divide the bill by this log column instead of by tenant");
  add_set_flag(parser, flags.assignments);
  add_report_flags(parser, "chargeback");
  add_verify_flag(parser);
}

int run_chargeback_command(Session& session, const ChargebackFlags& flags) {
  InputReader& inputs = session.inputs;
  const Snapshot snapshot = inputs.read_plan_or_artifact(flags.plan, flags.assignments, LoadPurpose::kChargeback);
  return session.output.deliver_report(
      chargeback_report(read_chargeback(snapshot, inputs.open_files(flags.logs), flags.column, inputs.make_machine())));
}

}  // namespace

Action define_chargeback_command(FlagParser& parser) {
  return make_action(parser, declare_chargeback_flags, run_chargeback_command);
}

}  // namespace capplan::cli
