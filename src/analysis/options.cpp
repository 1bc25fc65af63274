#include "capplan/analysis/options.h"

#include <tuple>
#include "capplan/analysis/findings.h"
#include "capplan/analysis/remeasure.h"

namespace capplan {
namespace {

Maybe ranked_cost(const Result& result, bool by_good_request) {
  return by_good_request ? result.cost.loaded.per_1k_good_requests : result.cost.loaded.per_hour;
}

std::string why_ruled_out(const Result& result, const Findings& findings) {
  const auto found = [&](FindingCode code) { return find_finding(findings, code) != nullptr; };
  if (!result.sizing) return result.obstacle();
  if (found(FindingCode::kCapacityNotRemeasured)) return "capacity not measured";
  if (found(FindingCode::kCapacityRefuted)) return "capacity refuted by its benchmark";
  if (found(FindingCode::kNoCapacity)) return "no capacity at the SLO";
  if (found(FindingCode::kOverBudget)) return "over budget";
  return result.cost.loaded.per_hour ? "" : "no GPU price";
}

/// Cost is linear in the price, so two evaluations give the crossing.
Maybe break_even(const Candidate& winner, const Candidate& runner_up, bool by_good_request) {
  const auto cost_at = [&](double price) {
    Inputs inputs = runner_up.inputs;
    inputs.cost.gpu_hour = price;
    return ranked_cost(evaluate(inputs), by_good_request);
  };
  const Maybe price =
      over(minus(ranked_cost(winner.result, by_good_request), cost_at(0)), minus(cost_at(1), cost_at(0)));
  return price >= 0.0 ? price : std::nullopt;
}

}  // namespace

const Candidate* Ranking::ranked(double rank) const {
  const auto found = std::ranges::find(candidates, Maybe(rank), &Candidate::rank);
  return found == candidates.end() ? nullptr : &*found;
}

Ranking rank_options(const ResolvedPool& pool, const Result& base) {
  Ranking ranking;
  if (pool.options.empty()) return ranking;
  for (const auto& [name, resolved] : pool.options) {
    const Result result = evaluate(resolved.inputs);
    Findings findings = blocking_findings(resolved, result);
    if (const Unmeasured changes = unmeasured_in_variant(pool.base, resolved); changes.any()) {
      findings.push_back(remeasure_finding(changes, " The option is shown and not ranked."));
    }
    ranking.candidates.push_back({name, false, resolved.inputs, result, std::nullopt, why_ruled_out(result, findings)});
    for (Finding& one : findings) one.variant = name;
    append(ranking.findings, findings);
  }
  ranking.candidates.push_back({"(as planned)", true, pool.base.inputs, base, std::nullopt,
                                why_ruled_out(base, blocking_findings(pool.base, base))});

  std::vector<Candidate*> eligible;
  for (Candidate& candidate : ranking.candidates) {
    if (candidate.ruled_out.empty()) eligible.push_back(&candidate);
  }
  ranking.by_good_request = !eligible.empty() && std::ranges::all_of(eligible, [](const Candidate* one) {
    return ranked_cost(one->result, true).has_value();
  });
  // A tie is no reason to change.
  std::ranges::sort(eligible, {}, [&](const Candidate* one) {
    return std::tuple(*ranked_cost(one->result, ranking.by_good_request), !one->own, one->name);
  });
  for (size_t i = 0; i < eligible.size(); ++i) eligible[i]->rank = i + 1;
  if (eligible.size() > 1)
    ranking.break_even_gpu_hour = break_even(*eligible[0], *eligible[1], ranking.by_good_request);
  return ranking;
}

}  // namespace capplan
