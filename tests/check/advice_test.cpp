#include "check/advice.h"

#include "check/plan_update.h"
#include "plan/plan_support.h"

namespace capplan::test {
namespace {

/// Returns the check of a pool whose peak was observed and is as planned.
PoolCheck check_on_inputs(const Inputs& inputs) {
  PoolCheck check{.name = "a", .rows = {{"traffic.peak_rps"}}, .replan = evaluate(inputs)};
  check.in_service = check.replan.replicas_in_service;
  return check;
}

/// Returns the value that an update gives a key of the small plan, if it sets one.
std::optional<Value> updated_value(const Strings& assignments, const PoolActuals& actuals, const std::string& key,
                                   Maybe refuted_rps = {}) {
  const ResolvedConfig pool = small_pool_with(assignments);
  const Replan replan = build_replan(pool, {}, iso_day("2026-03-01"), actuals);
  for (const KeyChange& edit : list_edits(pool, replan, {actuals, {"new.yaml"}, refuted_rps})) {
    if (edit.key == key) return edit.new_value;
  }
  return std::nullopt;
}

}  // namespace

TEST_CASE("a fleet has a surplus once it is over a tenth larger than it needs to be, unless something tripped") {
  for (const auto& [in_service, verdict, gpus] : std::vector<std::tuple<int, Verdict, Count>>{
           {11, Verdict::kOk, 0}, {12, Verdict::kDrift, 4}, {12, Verdict::kTripped, 0}, {9, Verdict::kOk, 0}}) {
    const Inputs inputs = small_pool_with({"traffic.peak_rps=80", "replica.gpus=2", "cost.gpu_hour=1",
                                           fmt::format("fleet.in_service={}", in_service)})
                              .inputs;
    PoolCheck check = check_on_inputs(inputs);
    check.rows[0].verdict = verdict;
    Findings findings;
    add_surplus(check, inputs, findings);
    CHECK(check.surplus_gpus == gpus);
    CHECK(check.surplus_per_month.value_or(0) == Approx(730.0 * gpus));
    CHECK(findings.empty() == (gpus == 0));
  }
}

TEST_CASE("the dearest holdings are the first to be counted as surplus") {
  const Inputs inputs =
      small_pool_with({"cost.gpu_hour=1", "fleet.in_service=4", "fleet.holdings.dear={replicas: 2, cost.gpu_hour: 5}"})
          .inputs;
  PoolCheck check = check_on_inputs(inputs);
  Findings findings;
  add_surplus(check, inputs, findings);
  CHECK(check.surplus_per_month.value() == Approx(2 * 5 * 730));
}

TEST_CASE("a proven rate saves GPUs unless production also refutes the capacity") {
  const Inputs inputs = small_pool_with({}).inputs;
  for (const auto& [proven, refuted, saved] :
       std::vector<std::tuple<double, Maybe, Count>>{{10, {}, 1}, {10, 12, 0}, {4, {}, 0}}) {
    PoolCheck check = check_on_inputs(inputs);
    check.capacity_rps = 8;
    check.production = {.proven_rps = proven, .refuted_rps = refuted};
    add_proven_saving(check, inputs);
    CHECK(check.gpus_saved == saved);
  }
}

TEST_CASE("a mean over a tenth above its forecast, or a count beside holdings that rose, gets a warning") {
  const ResolvedConfig pool = small_pool_with({"traffic.mean_rps=10", "fleet={in_service: 4, holdings.a.replicas: 3}"});
  for (const auto& [assignment, keys] :
       std::map<std::string, std::string>{{"traffic.mean_rps=10.9", ""},
                                          {"traffic.mean_rps=11.1", "traffic.peak_rps"},
                                          {"fleet.in_service=4", ""},
                                          {"fleet.in_service=5", "fleet.in_service"}}) {
    const Replan replan = build_replan(pool, {}, {}, {layer_from_assignments({assignment})});
    CHECK(join_keys(list_check_warnings({.replan = evaluate(replan.actual.inputs)}, replan)) == keys);
  }
}

TEST_CASE("an observed peak settles what withheld the order over traffic, and nothing else") {
  const PoolCheck check = check_on_inputs(small_pool_with({}).inputs);
  for (const auto& [key, pool, withholds] :
       std::vector<std::tuple<std::string, std::string, bool>>{{"traffic.where", "", false},
                                                               {"capacity.measured_with", "a", false},
                                                               {"capacity.rps", "b", false},
                                                               {"capacity.rps", "a", true},
                                                               {"capacity.rps", "", true}}) {
    Finding earlier = finding(FindingCode::kTrafficUnplanned, key, "");
    earlier.pool = pool;
    earlier.withholds_order = true;
    CHECK(find_obstacle_to_order({.findings = {earlier}}, check, {}).has_value() == withholds);
  }
}

TEST_CASE("an update keeps the user's own source, the lowest refuted rate and the lengths that were measured") {
  const PoolActuals peak{layer_from_assignments({"traffic.peak_rps=40"})};
  const std::string latest = "observed in new.yaml, up to 2026-03-01";
  for (const auto& [source, expected] : std::map<std::string, std::string>{
           {"a guess", latest + "; before that: a guess"},
           {"observed in old.yaml; before that: a guess", latest + "; before that: a guess"},
           {"observed in old.yaml", latest}}) {
    CHECK((updated_value({"traffic.source=" + source}, peak, "traffic.source") == Value(expected)));
  }
  CHECK((updated_value({"capacity.refuted_rps=7"}, peak, "capacity.refuted_rps", 6) == Value(6.0)));
  CHECK_FALSE(updated_value({"capacity.refuted_rps=5"}, peak, "capacity.refuted_rps", 6));

  const std::string measured = "capacity.measured_with.mean_prompt_tokens";
  const PoolActuals longer{layer_from_assignments({"traffic.mean_prompt_tokens=200"})};
  CHECK((updated_value({"traffic.mean_prompt_tokens=100"}, longer, measured) == Value(100.0)));
  CHECK_FALSE(updated_value({"traffic.mean_prompt_tokens=100"}, peak, measured));
}

TEST_CASE("a log of under 23 hours updates the peak and not the mean") {
  for (const auto& [hours, updates_mean] : std::map<double, bool>{{22.9, false}, {23, true}}) {
    PoolActuals actuals{layer_from_assignments({"traffic.peak_rps=40", "traffic.mean_rps=20"})};
    for (auto& [key, setting] : actuals.layer.settings) setting.from.origin = "log.csv";
    actuals.log = ActualsLog{.seconds = hours * kHour};
    CHECK((updated_value({"traffic.mean_rps=10"}, actuals, "traffic.peak_rps") == Value(40.0)));
    CHECK(updated_value({"traffic.mean_rps=10"}, actuals, "traffic.mean_rps").has_value() == updates_mean);
  }
}

}  // namespace capplan::test
