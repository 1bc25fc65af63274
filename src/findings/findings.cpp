#include "capplan/findings/findings.h"

#include <fmt/format.h>

#include "capplan/findings/grade.h"
#include "capplan/findings/remeasure.h"
#include "capplan/fleet/holdings/fleet_timeline.h"
#include "capplan/model/fit.h"
#include "capplan/sizing/forecast.h"
#include "capplan/util/show.h"
#include "findings/model_findings.h"

namespace capplan {
namespace {

/// Reviews a pool that has a size.
class Reviewer {
 public:
  Reviewer(const Resolved& resolved, const Result& result)
      : resolved_(resolved),
        settings_(resolved.settings),
        in_(resolved.inputs),
        result_(result),
        sizing_(*result.sizing) {}

  Findings review() {
    review_demand();
    review_mix();
    review_fit();
    review_context();
    review_memory();
    review_margins();
    review_rounding();
    review_reasons();
    if (result_.average_utilization && *result_.average_utilization < 0.2) {
      add(FindingCode::kLowUtilization, "traffic.mean_rps"_key,
          "The fleet averages {} of its capacity, because it is sized for the peak{}. Batch work or autoscaling could "
          "use the rest.",
          show::percent(result_.average_utilization, 2), in_.factors.has_failure_case() ? " during a failure" : "");
    }
    return std::move(found_);
  }

 private:
  template <typename... Args>
  void add(FindingCode code, std::string key, fmt::format_string<Args...> message, Args&&... args) {
    found_.push_back(finding(code, std::move(key), fmt::format(message, std::forward<Args>(args)...)));
  }

  /// A sentence on the GPUs that the plan has more than it would after `change`; "" if there are none.
  template <typename Change>
  [[nodiscard]] std::string cost_against(Change change) const {
    Inputs other = in_;
    change(other);
    const Maybe gpus = minus(sizing_.gpus, evaluate_size(other).gpus());
    return gpus > 0.0 ? fmt::format(" That costs {}.", show::plural(gpus, "GPU")) : "";
  }

  void review_demand() {
    const Traffic& traffic = in_.traffic;
    if (!traffic.peak_rps && traffic.peak_hour_share && !is_stated(settings_, "traffic.burst"_key)) {
      add(FindingCode::kNoBurst, "traffic.burst"_key,
          "The busiest hour is taken for the peak, but its busiest {} are higher. Measure traffic.burst with capplan "
          "profile.",
          show::duration(traffic.window));
    }
    if (traffic.burst != 1 && !uses_burst(traffic)) {
      add(FindingCode::kFactorUnused, "traffic.burst"_key,
          "traffic.burst is not applied: this plan's peak is already that of its busiest {}.",
          show::duration(traffic.window));
    }
    for (const char* length : {"prompt", "output"}) {
      const std::string key = fmt::format("traffic.mean_{}_tokens", length);
      const Maybe mean = number_of(settings_, key);
      if (mean > 0.0 && !settings_.at(key).from_evidence() &&
          mean == number_of(settings_, replaced(key, "mean", "median"))) {
        add(FindingCode::kMedianForMean, key,
            "The mean {} length equals its median. Lengths have a long tail and the mean sets the work, so check that "
            "this is the mean.",
            length);
      }
    }
  }

  /// Says why the capacity is an estimate, if it is one.
  void review_estimate() {
    const Capacity& capacity = result_.capacity;
    constexpr const char* kKey = "capacity.measured_with"_key;
    constexpr const char* kFix = "Run capplan measure on this traffic before buying for it.";
    if (exceeds(capacity.work, kMixSlack)) {
      add(FindingCode::kMixMismatch, kKey,
          "The traffic is heavier than the benchmark (prompts × {}, answers × {}), so capacity is an estimate: {} "
          "requests/s in place of {}.{} {}",
          show::number(capacity.prompt_ratio, 3), show::number(capacity.output_ratio, 3),
          show::number(capacity.derated_rps, 3), show::number(capacity.measured_rps), cost_against([&](Inputs& in) {
            in.capacity.rps = capacity.measured_rps;
            in.capacity.measured_with = in.capacity.assumed_mix = {};
          }),
          kFix);
    } else if (capacity.is_far_from_measured()) {
      add(FindingCode::kMixMismatch, kKey,
          "A request's whole context is {} times as long as in the benchmark. Each token of an answer reads all of it, "
          "cached or not, so the measured rate may be far too high. {}",
          show::number(capacity.context_ratio, 3), kFix);
    } else if (is_window_far_from_measured(result_)) {
      add(FindingCode::kMixMismatch, kKey,
          "In the log's heaviest {}, a request is {} times as much work as in the benchmark, so the capacity for it is "
          "an estimate. {}",
          show::duration(in_.traffic.window), show::number(result_.window->capacity.work, 3), kFix);
    }
  }

  void review_mix() {
    const Capacity& capacity = result_.capacity;
    const Mix& stated = in_.capacity.measured_with;
    if ((result_.demand.mix.prompt || result_.demand.mix.output) && !stated.prompt && !stated.output) {
      add(FindingCode::kMixUnstated, "capacity.measured_with"_key,
          "The benchmark's lengths are not stated, so they are assumed to be the traffic's. If they were shorter, this "
          "plan is too small. Add capacity.measured_with.");
    }
    if (!result_.demand.mix.prompt && !result_.demand.mix.output && stated.prompt && stated.output) {
      add(FindingCode::kLengthsUnknown, "traffic.mean_prompt_tokens"_key,
          "The traffic's lengths are unknown, so they are assumed to be the benchmark's: {} prompt and {} output "
          "tokens. If they are longer, this plan is too small.",
          show::number(stated.prompt), show::number(stated.output));
    }
    review_estimate();

    if (capacity.work < 0.9 && !capacity.may_rise) {
      add(FindingCode::kMixLighter, "capacity.measured_with"_key,
          "The traffic is lighter than the benchmark, at most {} of its work, and earns nothing for that until it is "
          "measured. A benchmark of this mix could save GPUs.",
          show::percent(capacity.work, 2));
    }
  }

  void review_fit() {
    for (const auto& [name, other] : in_.capacity.other_mixes) {
      const Mix mix = measured_mix({.measured_with = other.mix}, result_.capacity.measured_with);
      const Maybe fitted =
          over(capacity_of(with_mix_measured_at(in_, in_), mix).derated_rps, 1 - in_.factors.kv_overhead);
      if (!other.rps || !(fitted > 1.1 * *other.rps)) continue;
      add(FindingCode::kMixMismatch, "capacity.other_mixes."_key + name,
          "The mix {} measured {} requests/s, and work that is linear in tokens would give it {}. For traffic like "
          "that, this plan is too small. Plan it as a pool of its own.",
          name, show::number(other.rps), show::number(fitted, 3));
      found_.back().withholds_order = false;
    }
  }

  /// The share of the requests that are longer than `limit`. Without a log, each class counts at its mean lengths.
  [[nodiscard]] double share_longer_than(double limit) const {
    const bool with_answers = in_.capacity.writes_answers();
    if (const Profile* log = resolved_.profile.get(); is_from_evidence(settings_, "traffic.mean_prompt_tokens"_key)) {
      if (const Maybe share = (with_answers ? log->context : log->prompt).histogram.share_above(limit)) return *share;
    }
    const auto is_too_long = [&](const Mix& mix) {
      return plus(mix.prompt, with_answers ? mix.output.value_or(0) : 0) > limit;
    };
    double share = 0;
    for (const auto& [name, one] : in_.traffic.classes) share += is_too_long(one.mix) ? share_of(in_.traffic, one) : 0;
    return share == 0 && is_too_long(result_.demand.mix) ? 1 : share;
  }

  void review_context() {
    for (const auto& [key, most] : {std::pair("replica.max_context"_key, in_.replica.max_context),
                                    {"model.max_context"_key, in_.model.max_context}}) {
      const double share = most ? share_longer_than(*most) : 0;
      if (!exceeds(share, in_.slo.allowance())) continue;
      return add(
          FindingCode::kContextTooShort, key,
          "{} longer than the {} tokens of {} and would be refused, while the SLO lets {} miss. Raise the limit, and "
          "measure again.",
          share == 1 ? "The mean request is" : show::percent(share, 2) + " of the requests are", show::count(most), key,
          show::percent(in_.slo.allowance()));
    }
  }

  void review_kv_limit() {
    const std::string cost = cost_against([](Inputs& in) { in.replica.kv_tokens = 1e15; });
    const std::string limit = result_.kv_bound ? fmt::format("to {} requests/s, below the {} that it could compute",
                                                             show::number(result_.kv.limit_rps, 3),
                                                             show::number(result_.capacity.derated_rps, 3))
                                               : "in the log's heaviest window";
    const bool decodes = in_.capacity.writes_answers() && result_.demand.mix.output != 0.0;
    const bool is_measured = in_.capacity.mean_ttft && (in_.capacity.mean_tpot || !decodes);
    add(FindingCode::kKvBound, is_measured ? "replica.gpus"_key : "capacity.mean_tpot"_key,
        "The KV cache limits a replica {}.{} {}", limit, cost,
        is_measured ? "An fp8 cache or more memory would lift the limit."
                    : "That takes each request to be as slow as the SLO allows. State the measured capacity.mean_ttft "
                      "and capacity.mean_tpot.");
    found_.back().withholds_order = !is_measured;
  }

  void review_memory() {
    const KvCheck& kv = result_.kv;
    if (result_.window ? result_.window->kv_bound : result_.kv_bound) {
      review_kv_limit();

    } else if (kv.share > 0.8) {
      add(FindingCode::kKvTight, "replica.gpus"_key,
          "At capacity the requests in flight fill {} of the KV pool, so a few long ones will cause preemptions. Limit "
          "the context, or add memory.",
          show::percent(kv.share));
    }
    if (const auto small = small_pool_finding(kv.pool); small && (result_.kv_bound || !(kv.share > 0.8)))
      found_.push_back(*small);
    if (may_not_fit(in_.model, kv.pool, either(kv.context, result_.demand.mix.prompt)))
      found_.push_back(may_not_fit_finding(kv.pool));
  }

  void review_margins() {
    const Factors& factors = in_.factors;
    if (factors.target_utilization && *factors.target_utilization < 1 && in_.capacity.basis == Basis::kSlo) {
      add(FindingCode::kQueueingCountedTwice, "factors.target_utilization"_key,
          "A capacity measured at the SLO already allows for queueing, and the target of {} comes on top of it.{}",
          show::percent(factors.target_utilization),
          cost_against([](Inputs& in) { in.factors.target_utilization.reset(); }));
      if (reason_of(settings_, "factors.target_utilization"_key).empty()) {
        found_.back().message += " Remove it, or give its reason.";
      } else {
        found_.back().severity = Severity::kNote;
      }
    }
    if (factors.redundancy.doubled && factors.lost() > 0) {
      add(FindingCode::kFailureCountedTwice, "factors.redundancy"_key,
          "2N on top of a lost zone provides for two failures at once.{} Keep one of them unless that is "
          "meant.",
          cost_against([](Inputs& in) { in.factors.redundancy = {}; }));
    }
    if (!factors.has_failure_case()) {
      add(FindingCode::kNoFailureMargin, "factors.redundancy"_key,
          "Nothing is planned for a failure: losing a replica at the peak may break the SLO. Add factors.zones "
          "or factors.redundancy.");
      return;
    }
    const Count on_a_node = std::min(replicas_per_node(in_), divide_up(sizing_.replicas, factors.zones));
    if (const Count covered = sizing_.replicas - survivors(factors, sizing_.replicas); on_a_node > covered) {
      add(FindingCode::kNodeLossUncovered, "fleet.gpus_per_node"_key,
          "One node holds {} replicas, and the failure case loses only {}. Plan N+{}, or spread over zones.", on_a_node,
          covered, on_a_node);
    }
  }

  void review_rounding() {
    if (in_.factors.rounding == Rounding::kOnce) return;
    if (sizing_.minimum > sizing_.chain) {
      add(FindingCode::kRaisedToSurvive, "factors.rounding"_key,
          "The steps give {}, but in whole replicas it takes {} to carry the peak at the horizon after the failure "
          "case, so the plan has those.",
          show::plural(sizing_.chain, "replica"), sizing_.minimum);
    } else if (sizing_.chain >
               std::max({sizing_.minimum, in_.fleet.min_replicas, result_.failover_replicas().value_or(0)})) {
      review_surplus();
    }
  }

  void review_surplus() {
    constexpr double kLargeSurplus = 0.2;
    Inputs rounded_once = in_;
    rounded_once.factors.rounding = Rounding::kOnce;
    const Result once = evaluate_size(rounded_once);
    const Count surplus = sizing_.replicas - once.sizing->replicas;
    const Count gpus = sizing_.gpus - once.sizing->gpus;
    const Maybe year = times(minus(result_.cost.loaded.per_month, once.cost.loaded.per_month), 12);
    const std::string saving =
        fmt::format(" factors.rounding: once saves {}{}.", show::plural(gpus, "GPU"),
                    year > 0.0 ? fmt::format(", or {} a year", show::money(year, in_.cost.currency)) : "");
    add(FindingCode::kRoundingSurplus, "factors.rounding"_key,
        "The plan has {} where {} would keep the same promise, because {}.{}",
        show::plural(sizing_.replicas, "replica"), show::count(once.replicas()), cause_of_surplus(surplus),
        gpus > 0 ? saving : " Both fill the same nodes.");
    if (gpus > 0 && exceeds(surplus, kLargeSurplus * once.sizing->replicas))
      found_.back().severity = Severity::kWarning;
  }

  [[nodiscard]] std::string cause_of_surplus(Count surplus) const {
    const Factors& factors = in_.factors;
    const double margin = sizing_.margin.total();
    const Count spares = factors.redundancy.doubled ? 0 : factors.redundancy.spares;
    const double multiplied_spares = spares * (margin - 1) * factors.zones / (factors.zones - factors.lost());
    if (2 * multiplied_spares < surplus) return "each step is rounded up before the next multiplies it";
    return fmt::format("the margin of × {} multiplies the {} too", show::number(margin, 3),
                       show::plural(spares, "spare"));
  }

  void review_reasons() {
    const Factors& factors = in_.factors;
    Strings keys;
    for (const auto& [key, applies] : std::initializer_list<std::pair<const char*, bool>>{
             {"traffic.burst"_key, in_.traffic.burst != 1 && uses_burst(in_.traffic)},
             {"traffic.scale"_key, in_.traffic.scale != 1},
             {"factors.kv_overhead"_key, factors.kv_overhead > 0},
             {"factors.target_utilization"_key, factors.target_utilization.has_value()},
             {"factors.redundancy"_key, factors.redundancy.doubled || factors.redundancy.spares > 0},
             {"factors.zones"_key, factors.lost() > 0 && reason_of(settings_, "factors.zones_lost"_key).empty()},
             {"factors.forecast_error"_key, factors.forecast_error > 0},
             {"factors.monthly_growth"_key, factors.monthly_growth > 0}}) {
      if (applies && reason_of(settings_, key).empty()) keys.emplace_back(key);
    }
    if (!keys.empty())
      add(FindingCode::kFactorWithoutReason, keys[0],
          "No reason is given for {}. Write a factor as {{value: X, reason: why}}, so that a reviewer can challenge "
          "it.",
          listed(keys));
  }

  const Resolved& resolved_;
  const Settings& settings_;
  const Inputs& in_;
  const Result& result_;
  const Sizing& sizing_;
  Findings found_;
};

std::optional<Finding> unit_cost_finding(Maybe cost, const Prices& prices) {
  const Maybe limit = prices.max_per_1k_good_requests;
  if (!cost || !limit || !exceeds(*cost, *limit)) return std::nullopt;
  const auto money = [&](Maybe amount) { return show::money(amount, prices.currency); };
  return finding(FindingCode::kOverBudget, "cost.max_per_1k_good_requests"_key,
                 fmt::format("The plan costs {} per 1,000 good requests, {} over the limit of {}. Find a cheaper "
                             "deployment, drop a margin knowingly, or raise the limit.",
                             money(cost), money(*cost - *limit), money(limit)));
}

/// A typed rate that the plan's own benchmark has seen fail.
std::optional<Finding> refuted_finding(const Resolved& resolved, const Result& result) {
  const Curve* curve = resolved.curve.get();
  const Maybe typed = result.capacity.measured_rps;
  if (curve == nullptr || !curve->lowest_failing_rps || !typed || curve_in_use(resolved) != nullptr)
    return std::nullopt;
  if (resolved.inputs.capacity.basis != Basis::kSlo || exceeds(*curve->lowest_failing_rps, *typed)) return std::nullopt;
  if (benchmark_is_inherited(resolved)) return std::nullopt;
  const Mix& claimed = result.capacity.measured_with;
  const bool for_lighter_traffic =
      over(curve->mix.prompt, claimed.prompt) > kMixSlack || over(curve->mix.output, claimed.output) > kMixSlack;
  if (for_lighter_traffic) return std::nullopt;
  return finding(FindingCode::kCapacityRefuted, "capacity.rps"_key,
                 fmt::format("The plan counts on {} requests/s, and the results in capacity.from fail the SLO at {}. "
                             "Remove the typed figure{}, or measure again.",
                             show::number(typed), show::number(curve->lowest_failing_rps),
                             curve->capacity ? " to use their " + show::number(curve->capacity_rps()) : ""));
}

}  // namespace

Findings blocking_findings(const Resolved& resolved, const Result& result) {
  const Inputs& in = resolved.inputs;
  Findings findings;
  if (result.kv.fits == false)
    findings.push_back(does_not_fit_finding(in.model, in.replica, result.kv.pool,
                                            either(result.kv.context, result.demand.mix.prompt)));
  const auto add_no_capacity = [&](const std::string& key, const Curve* curve) {
    findings.push_back(finding(FindingCode::kNoCapacity, key, "No benchmark run shows the SLO met."));
    if (curve == nullptr) return;
    if (const Finding* why = find_finding(curve->findings, FindingCode::kNoCapacity))
      findings.back().message = why->message;
  };
  if (!result.capacity.measured_rps) add_no_capacity("capacity.from"_key, resolved.curve.get());
  for (const auto& [key, curve] : resolved.other_curves) {
    if (resolved.settings.contains(key + ".from") && !resolved.settings.contains(key + ".rps"))
      add_no_capacity(key + ".from", curve.get());
  }
  if (const auto refuted = refuted_finding(resolved, result)) findings.push_back(*refuted);
  const UnitCosts& cost = result.cost.loaded;
  if (const auto month = budget_finding({cost.per_month}, in.cost.max_per_month, in.cost.currency))
    findings.push_back(*month);
  if (const auto unit = unit_cost_finding(cost.per_1k_good_requests, in.cost)) findings.push_back(*unit);

  return findings;
}

void apply_acceptances(Findings& findings, const Settings& settings) {
  for (Finding& one : findings) {
    const std::string key = "accept."_key + one.code;
    if (!settings.contains(key) || one.severity == Severity::kNote) continue;
    one.severity = Severity::kNote;
    one.withholds_order = false;
    one.message += " The plan accepts this: " + text_of(settings, key);
  }
}

Findings findings_of(const Resolved& resolved, const Result& result) {
  Findings findings = blocking_findings(resolved, result);
  append(findings, demand_findings(resolved, result));
  if (result.sizing) append(findings, Reviewer(resolved, result).review());
  append(findings, evidence_findings(resolved, result));
  append(findings, model_findings(resolved, result.kv.pool));
  return findings;
}

}  // namespace capplan
