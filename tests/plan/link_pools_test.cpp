#include "capplan/plan/failover.h"
#include "plan/plan_support.h"

namespace capplan::test {
namespace {

constexpr Count kSecondsInHour = 3600;

/// Returns the profile of a log without lengths, with one count for each hour from `first_hour` of 1970.
Profile profile_of_hours(Count first_hour, const std::vector<Maybe>& requests) {
  Profile profile;
  profile.first = first_hour * kSecondsInHour;
  profile.last = profile.first + std::ssize(requests) * kSecondsInHour - 1;
  profile.series = {.start = profile.first, .step = kSecondsInHour, .window = kHour, .requests = requests};
  return profile;
}

}  // namespace

TEST_CASE("a failover needs other pools of the same phase, and shares that add up") {
  for (const auto& [target, keys] :
       std::vector<std::pair<std::string, std::string>>{{"b", ""},
                                                        {"a", "fails_over_to"},
                                                        {"nowhere", "fails_over_to"},
                                                        {"{b: 50%, p: 50%}", "fails_over_to.p"},
                                                        {"{b: 50%, c: 49.95%}", ""},
                                                        {"{b: 50%, c: 49.8%}", "fails_over_to.b"},
                                                        {"{b: 50%, c: 50.2%}", "fails_over_to.b"}}) {
    INFO(target);
    const std::string yaml = fmt::format(
        "{}pools: {{a: {{fails_over_to: {}, scenarios.s: {{}}}}, b: {{}}, c: {{}}, p.capacity.phase: prefill, "
        "d.capacity.phase: decode}}",
        kSmallPlan, target);
    CHECK(join_keys(errors_thrown_by([&] { load_plan_text(yaml); })) == keys);
  }
}

TEST_CASE("a receiver gets its share of the sender, in the sender's scenarios too") {
  const ResolvedPlan loaded = load_plan_text(
      kSmallPlan + "pools: {a: {fails_over_to: {b: 25%, c: 75%}, scenarios.s.traffic.peak_rps: 90}, b: {}, c: {}}",
      {"pools.a.traffic.scale={value: 1, high: 2}", "pools.a.cost.gpu_hour={value: 1, high: 2}"});
  CHECK(loaded.pools[0].base.inputs.inflows.empty());

  const ResolvedPool& receiver = loaded.pools[1];
  const Inflow& inflow = receiver.base.inputs.inflows.at(0);
  CHECK((inflow.pool == "a" && inflow.share == 0.25 && inflow.from->traffic.peak_rps == 30));
  CHECK(receiver.scenarios.at(0).resolved.inputs.inflows.at(0).from->traffic.peak_rps == 90);
  CHECK(ordered_keys(receiver.base.sender_ranges.at("a")) == Strings{"traffic.scale"});
}

TEST_CASE("joint loads are the moments at which a combined load can be highest") {
  const auto describe_loads = [](const Profile& receiver, const Profile& sender, bool is_same_log) {
    std::set<std::string> texts;
    for (const JointLoad& load : find_joint_loads(receiver, sender, is_same_log)) {
      texts.insert(fmt::format("{:g}+{:g}", load.own, load.other));
    }
    return join({texts.begin(), texts.end()}, " ");
  };
  const Profile morning = profile_of_hours(0, {100, 80, 10, 20});
  CHECK(describe_loads(morning, profile_of_hours(0, {1, 8, 1, 10}), false) == "0.2+1 0.8+0.8 1+0.1");

  // An hour that the sender's log lacks had no requests if the log is shared, and otherwise may have been its peak.
  const Profile late = profile_of_hours(3, {10});
  CHECK(describe_loads(morning, late, true) == "0.2+1 1+0");
  CHECK(describe_loads(morning, late, false) == "1+1");
  // One day in common is not more than half of two.
  CHECK(describe_loads(morning, profile_of_hours(23, {1, 1}), false).empty());
  CHECK(find_loads_at(morning, {kSecondsInHour, 27 * kSecondsInHour, 5 * kSecondsInHour}) ==
        std::vector{0.8, 0.2, 1.0});
}

}  // namespace capplan::test
