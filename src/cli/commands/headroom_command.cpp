// `capplan headroom` says what a fleet, a number of GPUs or a budget carries, and until when.
#include "capplan/plan/keys/fields.h"
#include "capplan/report/reports.h"
#include "capplan/util/units.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

struct HeadroomFlags {
  std::string plan;
  Strings assignments;
  std::optional<std::string> gpus;
  std::optional<std::string> budget;
  std::string pool;
};

void declare_headroom_flags(FlagParser& parser, HeadroomFlags& flags) {
  parser.add_argument("PLAN", flags.plan, "A YAML plan, which needs no peak load").required();
  const Flag gpus = parser.add_option("--gpus", flags.gpus, "NUMBER",
                                      "Show what this many GPUs can serve, instead of the fleet in service");
  parser
      .add_option("--budget", flags.budget, "AMOUNT",
                  "Show what this monthly budget can serve, instead of the fleet in service")
      .excludes(gpus);
  parser.add_option("--pool", flags.pool, "NAME", "The pool to report on, if the plan has several");
  add_set_flag(parser, flags.assignments);
  add_report_flags(parser, "headroom");
  add_verify_flag(parser);
}

Count parse_gpus_flag(const std::string& text) {
  return to_count(std::get<double>(parse_flag_like_key("--gpus", text, "fleet.in_service"_key).value));
}

double parse_budget_flag(const std::string& text, const std::string& currency) {
  const Setting budget = parse_flag_like_key("--budget", text, "cost.max_per_month"_key);
  if (!is_sign_for_currency(budget.sign, currency)) {
    refuse(locate_flag("--budget", text), "the budget must be in the plan's currency, which is " + currency,
           "convert the amount");
  }
  return std::get<double>(budget.value);
}

int run_headroom_command(Session& session, const HeadroomFlags& flags) {
  HeadroomLimit limit;
  if (flags.gpus) limit.gpus = parse_gpus_flag(*flags.gpus);
  const ResolvedPlan plan = session.inputs.read_plan(flags.plan, flags.assignments, LoadPurpose::kHeadroom);
  if (flags.budget) limit.budget = parse_budget_flag(*flags.budget, plan.currency);
  return session.output.deliver_report(headroom_report(compute_headroom(plan, choose_pool(plan, flags.pool), limit)));
}

}  // namespace

Action define_headroom_command(FlagParser& parser) {
  return make_action(parser, declare_headroom_flags, run_headroom_command);
}

}  // namespace capplan::cli
