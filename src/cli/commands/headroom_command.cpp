#include "capplan/plan/keys/values.h"
#include "capplan/report/reports.h"
#include "capplan/util/units.h"
#include "cli/commands/commands.h"
#include "cli/flag_values.h"

namespace capplan::cli {
namespace {

/// Reads a flag as the key `like` is read in a plan.
Setting flag_like(const std::string& flag, const std::string& text, const char* like) {
  const ParsedValue parsed = parse_value(*find_field(like), text);
  if (!parsed.value) refuse(Place::in_line(flag, 0, text, 0), parsed.problem, parsed.fix);
  return {.value = *parsed.value, .sign = parsed.sign};
}

}  // namespace

int headroom_command(Session& session, const HeadroomOptions& options) {
  HeadroomLimit limit;
  if (options.gpus)
    limit.gpus = to_count(std::get<double>(flag_like("--gpus", *options.gpus, "fleet.in_service"_key).value));
  const ResolvedPlan plan = session.plan(session.file(options.plan), options.assignments, Purpose::kHeadroom);
  if (options.budget) {
    const Setting budget = flag_like("--budget", *options.budget, "cost.max_per_month"_key);
    if (!is_sign_of(budget.sign, plan.currency))
      refuse(Place::in_line("--budget", 0, *options.budget, 0), "the plan's currency is " + plan.currency,
             "convert the amount");
    limit.budget = std::get<double>(budget.value);
  }
  return session.deliver(headroom_report(headroom_of(plan, chosen_pool(plan, options.pool), limit)));
}

}  // namespace capplan::cli
