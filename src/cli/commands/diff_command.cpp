// `capplan diff` says what changed between two plans, and can fail a review if the cost rises too far.
#include "capplan/report/reports.h"
#include "capplan/util/units.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

struct DiffFlags {
  std::string old_plan;
  std::string new_plan;
  bool exit_code = false;
  std::optional<std::string> max_increase;
  std::optional<std::string> max_commitment_increase;
};

void declare_diff_flags(FlagParser& parser, DiffFlags& flags) {
  parser.add_argument("OLD", flags.old_plan, "The old plan: a YAML plan, a plan saved as JSON, or - for standard input")
      .required();
  parser.add_argument("NEW", flags.new_plan, "The new plan, in any of the same forms").required();
  parser.add_switch("--exit-code", flags.exit_code, "Exit with 1 if anything changed");
  parser.add_option("--max-increase", flags.max_increase, "10%|5000",
                    "Exit with 1 if the monthly cost rises by more than this, or cannot be compared");
  parser.add_option("--max-commitment-increase", flags.max_commitment_increase, "10%|500k",
                    "Exit with 1 if the order's total commitment rises by more than this, or cannot be compared");
  add_report_flags(parser, "diff", "Exit with 1 if there is a new warning");
  add_verify_flag(parser);
}

/// Reads a share such as 10%, or an amount such as $5k. Returns nothing for a flag that was not given.
std::optional<IncreaseLimit> parse_allowance_flag(const std::string& flag, const std::optional<std::string>& given) {
  if (!given) return std::nullopt;
  std::string text(trim(*given));
  const bool is_share = text.ends_with('%');
  take_currency_sign(text);

  const ParsedQuantity parsed = is_share ? parse_share(text) : parse_number(text);
  if (parsed.value >= 0.0) return IncreaseLimit{*parsed.value, is_share};
  refuse(locate_flag(flag, *given), parsed.value ? "the limit cannot be negative" : parsed.problem,
         "give a percentage such as 10%, or an amount such as 5000");
}

/// Git names the missing side of a new or deleted file /dev/null. That side is a plan without pools.
Snapshot read_diff_side(Session& session, const std::string& argument, const std::string& other_argument) {
  if (argument == "/dev/null" && other_argument != argument) return {};
  return session.inputs.read_plan_or_artifact(argument);
}

/// Gives a missing side the other's name and settings, so that only the pools count as changed.
void fill_missing_side(ResolvedPlan& side, const ResolvedPlan& other) {
  if (side.pools.empty()) side = {.name = other.name, .review = other.review, .currency = other.currency};
}

/// Returns an empty string if the diff is within both limits.
std::string describe_broken_limits(const Diff& diff, const std::optional<IncreaseLimit>& cost_limit,
                                   const std::optional<IncreaseLimit>& commitment_limit) {
  Strings breaches;
  if (cost_limit) breaches.push_back(diff.find_cost_breach(*cost_limit));
  if (commitment_limit) breaches.push_back(diff.find_commitment_breach(*commitment_limit));
  std::erase(breaches, "");
  if (breaches.size() == 2 && breaches[0] == breaches[1]) breaches.pop_back();
  return join(breaches, "; ");
}

int run_diff_command(Session& session, const DiffFlags& flags) {
  const auto cost_limit = parse_allowance_flag("--max-increase", flags.max_increase);
  const auto commitment_limit = parse_allowance_flag("--max-commitment-increase", flags.max_commitment_increase);
  Snapshot old_side = read_diff_side(session, flags.old_plan, flags.new_plan);
  Snapshot new_side = read_diff_side(session, flags.new_plan, flags.old_plan);
  fill_missing_side(old_side.plan, new_side.plan);
  fill_missing_side(new_side.plan, old_side.plan);

  const Diff diff = compare_plans(old_side, new_side);
  const std::string breach = describe_broken_limits(diff, cost_limit, commitment_limit);
  const bool answer_is_no = !breach.empty() || (flags.exit_code && diff.changed());
  return session.output.deliver_report(diff_report(diff, breach), answer_is_no);
}

}  // namespace

Action define_diff_command(FlagParser& parser) { return make_action(parser, declare_diff_flags, run_diff_command); }

}  // namespace capplan::cli
