// `capplan simulate` shows how a fleet of any size does on the plan's peak.
#include "capplan/report/reports.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

struct SimulateFlags {
  std::string plan;
  Strings assignments;
  std::optional<Count> replicas;
  std::string pool;
};

void declare_simulate_flags(FlagParser& parser, SimulateFlags& flags) {
  parser.add_argument("PLAN", flags.plan, "A YAML plan whose capacity comes from capplan measure").required();
  parser
      .add_option("--replicas", flags.replicas, "NUMBER",
                  "The number of replicas to simulate (default: the fleet in service, or else the planned "
                  "fleet)")
      .between(1, kMaxReplicas);
  parser.add_option("--pool", flags.pool, "NAME", "The pool to simulate, if the plan has several");
  add_set_flag(parser, flags.assignments, "Override a plan key, such as fleet.router=sticky or traffic.scale=2");
  add_report_flags(parser, "simulation", "Exit with 1 if the fleet misses the SLO, or if the figures are only rough");
  add_verify_flag(parser);
}

int run_simulate_command(Session& session, const SimulateFlags& flags) {
  const ResolvedPlan plan = session.inputs.read_plan(flags.plan, flags.assignments, LoadPurpose::kTrial);
  return session.output.deliver_report(trial_report(try_fleet(plan, choose_pool(plan, flags.pool), flags.replicas)));
}

}  // namespace

Action define_simulate_command(FlagParser& parser) {
  return make_action(parser, declare_simulate_flags, run_simulate_command);
}

}  // namespace capplan::cli
