#include "capplan/report/reports.h"
#include "capplan/util/units.h"
#include "cli/commands/commands.h"

namespace capplan::cli {
namespace {

std::optional<Allowance> allowance_of(const std::string& flag, const std::optional<std::string>& given) {
  if (!given) return std::nullopt;
  const std::string& written = *given;
  std::string text(trim(written));
  const bool is_share = text.ends_with('%');
  take_currency_sign(text);
  const Parsed parsed = is_share ? parse_share(text) : parse_number(text);
  if (!(parsed.value >= 0.0)) {
    refuse(Place::in_line(flag, 0, written, 0), parsed.value ? "it cannot be negative" : parsed.problem,
           "give a share such as 10%, or an amount such as 5000");
  }
  return Allowance{*parsed.value, is_share};
}

/// Git names the missing side of a new or deleted file /dev/null.
Snapshot side_of(Session& session, const std::string& argument, const std::string& other) {
  return argument == "/dev/null" && other != argument ? Snapshot() : session.snapshot(argument);
}

}  // namespace

int diff_command(Session& session, const DiffOptions& options) {
  const auto allowance = allowance_of("--max-increase", options.max_increase);
  const auto commitment = allowance_of("--max-commitment-increase", options.max_commitment_increase);
  Snapshot old_plan = side_of(session, options.old_plan, options.new_plan);
  Snapshot new_plan = side_of(session, options.new_plan, options.old_plan);
  for (auto [empty, other] : {std::pair(&old_plan.plan, &new_plan.plan), std::pair(&new_plan.plan, &old_plan.plan)}) {
    if (empty->pools.empty()) *empty = {.name = other->name, .review = other->review, .currency = other->currency};
  }
  const Diff diff = diff_of(old_plan, new_plan);
  std::string breach = allowance ? diff.breach_of(*allowance) : "";
  if (const std::string more = commitment ? diff.commitment_breach_of(*commitment) : "";
      !more.empty() && more != breach)
    breach += (breach.empty() ? "" : "; ") + more;
  return session.deliver(diff_report(diff, breach), !breach.empty() || (options.exit_code && diff.changed()));
}

}  // namespace capplan::cli
