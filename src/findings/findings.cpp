#include "capplan/findings/findings.h"

#include <cassert>

#include "capplan/model/fit.h"
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {

std::string describe_extra_gpus(const Inputs& inputs, const Result& result,
                                const std::function<void(Inputs&)>& change) {
  assert(result.sizing);
  Inputs changed = inputs;
  change(changed);

  const Maybe extra_gpus = minus(result.gpus(), evaluate_size(changed).gpus());
  if (extra_gpus > 0.0) return fmt::format(" This adds {} to the plan.", show::plural(extra_gpus, "GPU"));
  return "";
}

Findings find_blocking_findings(const ResolvedConfig& resolved, const Result& result) {
  const Inputs& inputs = resolved.inputs;
  Findings findings;
  if (result.kv.fits == false) {
    const Maybe context = coalesce(result.kv.context, result.demand.mix.prompt);
    findings.push_back(make_does_not_fit_finding(inputs.model, inputs.replica, result.kv.pool, context));
  }
  review_capacity_source(findings, resolved, result);

  const MonthlyCosts costs{.planned = result.cost.loaded.per_month};
  if (const auto over_budget = check_budget(costs, inputs.cost.max_per_month, inputs.cost.currency)) {
    findings.push_back(*over_budget);
  }
  review_unit_cost(findings, inputs, result);
  return findings;
}

Findings review_pool(const ResolvedConfig& resolved, const Result& result) {
  Findings findings = find_blocking_findings(resolved, result);
  append(findings, review_demand(resolved, result));
  review_arrivals(findings, resolved);
  if (result.sizing) {
    review_traffic_settings(findings, resolved);
    review_request_lengths(findings, resolved.inputs, result);
    review_memory(findings, resolved, result);
    review_factors(findings, resolved, result);
    review_unused_keys(findings, resolved, result);
  }
  append(findings, review_evidence(resolved, result));
  review_model_identity(findings, resolved, result.kv.pool);
  return findings;
}

void apply_acceptances(Findings& findings, const Settings& settings) {
  for (Finding& item : findings) {
    const std::string key = "accept."_key + item.code;
    if (!settings.contains(key) || item.severity == Severity::kNote) continue;

    item.severity = Severity::kNote;
    item.withholds_order = false;
    item.message += " The plan accepts this: " + text_of(settings, key);
  }
}

}  // namespace capplan
