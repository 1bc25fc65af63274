// The merge gates of `capplan diff`, which are --max-increase and --max-commitment-increase.
#include <fmt/format.h>

#include "capplan/diff/diff.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// An amount that a gate judges, and the words for it.
struct GatedAmount {
  std::string_view name;
  ComparedTotal amount;
  std::string_view suffix;  ///< follows the rise, as in " per month"
};

/// Returns why the first amount that rises too much is not allowed, or "" if all of them are.
std::string find_first_breach(const Diff& diff, const std::vector<GatedAmount>& amounts,
                              const IncreaseLimit& allowance) {
  if (!diff.changed()) return "";
  if (diff.cost_is_unproven) return "the deployment changed without a new measurement, so its cost is unknown";
  if (diff.currency_changed) return "the two plans use different currencies, so capplan cannot rule out an increase";

  for (const auto& [name, amount, suffix] : amounts) {
    const Maybe rise = minus(amount.new_value, amount.old_value);
    if (!rise) return fmt::format("{} is unknown in one of the plans, so capplan cannot rule out an increase", name);

    const double limit = allowance.is_share ? allowance.amount * *amount.old_value : allowance.amount;
    if (exceeds(*rise, limit)) {
      return fmt::format("{} rises by {}{}, which is more than the {} allowed", name, show::money(rise, diff.currency),
                         suffix, show::money(limit, diff.currency));
    }
  }
  return "";
}

}  // namespace

std::string Diff::find_cost_breach(const IncreaseLimit& allowance) const {
  GatedAmount planned_month{"the monthly cost", cost_per_month, ""};
  if (cost_at_measured_mix) {
    planned_month.amount.new_value = cost_at_measured_mix;
    planned_month.suffix = " once the capacity is lowered for the new request lengths";
  }

  std::vector<GatedAmount> amounts = {planned_month, {"today's bill", expected_bill, " per month"}};
  // A plan without a date has no spend, which is no reason to block it.
  if (spend_per_month.change()) amounts.push_back({"the period's spend", spend_per_month, " per month"});
  return find_first_breach(*this, amounts, allowance);
}

std::string Diff::find_commitment_breach(const IncreaseLimit& allowance) const {
  if (changed() && gpus_at_measured_mix > gpus.new_value) {
    return "the request lengths or the cache hit rate changed without a new measurement, so the real commitment may be "
           "higher than shown";
  }
  const std::vector<GatedAmount> amounts = {{"the commitment", commitment, ""},
                                            {"the commitment of the next forecast order", next_commitment, ""}};
  return find_first_breach(*this, amounts, allowance);
}

}  // namespace capplan
