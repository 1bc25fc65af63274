// Whole measurements with a model, in virtual time, against the fleet that the plain engine really needs. Those that
// are tagged as slow would take minutes under the sanitizers, and are left out there.
#include <map>
#include <set>

#include "capplan/benchmarks/measured/simulated_rates.h"
#include "measure/talks.h"

namespace capplan::test {
namespace {

void check_size(const Ran& ran, Count needed) {
  INFO("needs " << needed << ": " << ran["findings"].dump());
  CHECK(ran.number("totals/replicas") >= needed);
  CHECK(ran.number("totals/replicas") <= std::max(needed + 1.0, 1.3 * needed));
}

}  // namespace

TEST_CASE("the fleet for sessions is the one that they need behind the plan's router", "[slow]") {
  Talks talks("fleet.router: sticky");
  const Measured measured = talks.measure();
  REQUIRE(measured.outcome.record.simulation);
  CHECK(talks.fleet.now() <= 6 * kTalkWindow);
  const Ran ran = plan(talks.yaml);
  check_size(ran, talks.find_need(Router::kSticky));
  CHECK(ran["provisional"] == false);
  CHECK(ran["pools/0/capacity/grade"] == "replayed");

  // The plan and the monthly check go by the fleet's hit rate and the server's pool, and not by the log's.
  const Json saved = Json::parse(measured.json);
  CHECK(ran["pools/0/demand/prefix_cache_hit"] == saved["prefix_cache_hit"]);
  CHECK(saved["prefix_cache_hit"] < *pool_to_measure(talks.yaml).profile->cache_hit);
  CHECK(ran["pools/0/capacity/derated_rps"] == saved["capacity_rps"]);
  CHECK(has(ran["pools/0/inputs"].dump(), "replica.kv_tokens"));
  const Ran check =
      capplan_json({"check", talks.folder.write("signed.json", ran.out), "-"}, "traffic.prefix_cache_hit: 40%");
  CHECK(check["pools/0/rows/traffic.prefix_cache_hit/planned"] == saved["prefix_cache_hit"]);

  CHECK(saved["simulation"]["speed_error"] < 0.05);
  CHECK(saved["simulation"]["routers"]["least-busy"]["replicas"] > 1.3 * saved["simulation"]["replicas"].get<double>());
  CHECK(capplan_json({"capacity", "-", "--ttft", "2s", "--tpot", "150ms", "--attainment", "95%"},
                     measured.json)["capacity_rps"] == saved["capacity_rps"]);

  // A looser SLO gains nothing without a real run, and a tighter one takes a larger simulated fleet.
  CHECK(plan(replace_all(talks.yaml, "ttft: 2s", "ttft: 9s"))["totals/replicas"] == ran["totals/replicas"]);
  const Ran tighter = plan(replace_all(talks.yaml, "ttft: 2s", "ttft: 1s"));
  CHECK((tighter["totals/replicas"] > ran["totals/replicas"] && tighter["provisional"] == false));
  CHECK(plan(talks.yaml, {"slo.ttft=20ms"}).found("no-capacity"));
  for (const char* change : {"fleet.router=least-busy", "fleet.router=null", "traffic.shared_prefix_tokens=100"}) {
    CHECK(plan(talks.yaml, {change})["provisional"] == true);
  }
  CHECK(plan(talks.yaml, {"traffic.scale=0.1"}).found("fewer-than-tested"));

  // A holding needs a measurement behind the plan's router too.
  const Strings holding = {"capacity=null", "capacity.rps=3", "as_of=2026-10-01", "fleet.holdings.old.replicas=2",
                           "fleet.holdings.old.capacity.from=" + talks.folder.path("capacity.json")};
  CHECK_FALSE(plan(talks.yaml, holding).found("capacity-not-remeasured"));
  CHECK(plan(replace_all(talks.yaml, "sticky", "random"), holding).found("capacity-not-remeasured"));

  // Another log is credited with no more hits than its own hashes allow.
  SessionShape short_talks = kTalkShape;
  short_talks.turns = 2;
  const std::string next_log = write_json_log(make_up_sessions(short_talks, 2, 100), {.hashes = true});
  const Ran next = plan(talks.yaml, {"traffic.from=" + talks.folder.write("next.jsonl", next_log)});
  CHECK(next.number("pools/0/demand/prefix_cache_hit") < 0.55);
  CHECK(next.found("simulated-capacity"));
  CHECK(next.number("pools/0/capacity/derated_rps") < 0.9 * ran.number("pools/0/capacity/derated_rps"));
}

TEST_CASE("a window with a few more tokens is simulated, and the plan adds no replica for it", "[slow]") {
  constexpr SessionShape kRequests{.sessions_a_second = 50, .first_prompt = 1500, .output = 12};
  Talks talks("", {}, kRequests);
  // A window with a quarter fewer requests gets longer prompts. That raises the log's mean length too.
  for (TrueRequest& request : talks.traffic) {
    if (request.time >= 5 * kTalkWindow && request.time < 6 * kTalkWindow) request.prompt = request.prompt * 1.55;
  }
  talks.folder.write("log.jsonl", write_json_log(talks.traffic, {}));
  const std::optional<TokenPeak> peak = find_token_peak(*pool_to_measure(talks.yaml).profile);
  REQUIRE(peak);
  INFO(peak->ratio << ' ' << peak->over_busiest);
  REQUIRE((peak->needs_own_window() && !peak->is_large()));

  const Measured measured = talks.measure();
  CHECK(std::ranges::count(measured.curve.rates, WindowRole::kHeaviest, &JudgedRate::window) > 0);
  CHECK(plan(talks.yaml)["totals/replicas"] == *measured.curve.capacity->simulated_replicas);
}

TEST_CASE("a quiet period of long sessions sets the size, although the log had their prompts cached", "[slow]") {
  // For two windows, the sessions have a long history, which the log says was cached. Nothing else is heavier there.
  Talks talks("fleet.router: least-busy");
  const double from = 6 * kTalkWindow;
  SessionShape short_talks = kTalkShape;
  short_talks.sessions_a_second = 3;
  short_talks.turns = 5;
  short_talks.first_prompt = 500;
  talks.traffic = make_up_sessions(short_talks, 1, 9 * kTalkWindow, 2 * kTalkWindow, kTalkWindow);
  std::map<Count, bool> is_long;
  std::string log = "timestamp,session_id,prompt_tokens,cached_tokens,output_tokens\n";
  for (TrueRequest& request : talks.traffic) {
    const bool begins_late = request.time >= from - kTalkWindow && request.time < from + kTalkWindow;
    const auto [session, is_new] = is_long.try_emplace(request.session, begins_late);
    if (session->second) request.spans.back().end = request.prompt += 5000;
    log += fmt::format("{:.6f},{},{},{},{}\n", kTrafficStart + request.time, request.session, request.prompt,
                       request.prompt - std::min<Count>(200, request.prompt), request.output);
  }
  talks.folder.write("log.jsonl", log);

  const Measured measured = talks.measure();
  REQUIRE(measured.curve.capacity);
  CHECK((measured.curve.capacity->window == WindowRole::kMostContext));
  const Count needed =
      true_fleet_size(kTalkEngine, Router::kLeastBusy, talks.traffic, {from, from + kTalkWindow, 2, 0.15}, 4);
  CHECK(needed > talks.find_need(Router::kLeastBusy));
  CHECK(plan(talks.yaml).number("totals/replicas") >= needed);
}

TEST_CASE("without a router in the plan, the order waits for one if it matters", "[slow]") {
  Talks talks("", {.hashes = true});
  talks.measure();
  const Ran ran = plan(talks.yaml);
  check_size(ran, talks.find_need(Router::kLeastBusy));
  CHECK(ran.found("router-unstated"));
  CHECK(ran["provisional"] == true);
  CHECK(plan(talks.yaml, {"fleet.router=least-busy"})["provisional"] == false);
  CHECK(plan(talks.yaml, {"capacity.rps=1"})["provisional"] == false);
}

TEST_CASE("a small fleet behind a router that ignores sessions is also sized for its growth", "[slow]") {
  SessionShape few = kTalkShape;
  few.sessions_a_second = 0.2;
  Talks today("fleet.router: least-busy", {.sessions = true}, few);
  Talks growing("fleet.router: least-busy\nfactors.forecast_error: 900%", {.sessions = true}, few);
  CHECK(today.measure().curve.fleet_cache_hit > *growing.measure().curve.fleet_cache_hit + 0.1);
  CHECK_FALSE(plan(growing.yaml).found("more-than-tested"));
  CHECK(plan(today.yaml, {"factors.forecast_error=900%"}).found("more-than-tested"));
}

TEST_CASE("independent requests need no router in the plan, and a random one needs more replicas", "[slow]") {
  const SessionShape chat{.sessions_a_second = 50, .first_prompt = 1500, .output = 12};
  Talks talks("", {}, chat);
  talks.measure();
  const Ran ran = plan(talks.yaml);
  check_size(ran, talks.find_need(Router::kLeastBusy));
  CHECK(ran["provisional"] == false);
  CHECK(plan(talks.yaml, {"fleet.router=sticky"})["provisional"] == false);
  CHECK(plan(talks.yaml, {"fleet.router=random"})["provisional"] == true);

  Talks at_random("fleet.router: random", {}, chat);
  at_random.measure();
  check_size(plan(at_random.yaml), at_random.find_need(Router::kRandom));
}

TEST_CASE("a peak that one replica can take many times over still gives that replica's whole rate") {
  // A prompt takes 0.1 s and the one step for it 0.01 s, so no more than ten a second can be served.
  SimulatedFleet fleet(kTalkEngine, 1);
  const ResolvedConfig pool = pool_to_measure(
      "slo: {ttft: 2s, attainment: 95%}\ntraffic: {peak_rps: 0.05, mean_prompt_tokens: 1000, mean_output_tokens: 2, "
      "window: 30s}");
  const Curve curve = measure_on(fleet, pool, {.seconds = 180}).curve;
  CHECK(curve.capacity_rps() > 7);
  CHECK(curve.capacity_rps() < 10);
}

TEST_CASE("cached tokens of unknown origin get no credit, and withhold the order until the plan describes them",
          "[slow]") {
  Talks talks("fleet.router: sticky", {.cached_tokens = true});
  talks.measure();
  const Ran unknown = plan(talks.yaml);
  CHECK(unknown.found("reuse-unknown"));
  CHECK(unknown["provisional"] == true);
  CHECK(plan(talks.yaml, {"accept.reuse-unknown=we pay for it"})["provisional"] == false);

  talks.yaml += "traffic.session.think_time: 4s\n";
  talks.measure();
  CHECK(plan(talks.yaml)["provisional"] == false);
  CHECK(plan(talks.yaml)["totals/replicas"] < unknown["totals/replicas"]);
  CHECK(plan(talks.yaml).number("totals/replicas") >= talks.find_need(Router::kSticky));
}

TEST_CASE("a server without a prefix cache is sized as it is, and withholds the order", "[slow]") {
  Talks talks("fleet.router: least-busy");
  talks.fleet.engine.caches_prefixes = false;
  talks.measure();
  const Ran ran = plan(talks.yaml);
  check_size(ran, talks.find_need(Router::kLeastBusy));
  CHECK(ran.found("prefix-cache-off"));
  CHECK(ran["provisional"] == true);
}

TEST_CASE("the real runs correct a model that is too hopeful", "[slow]") {
  // The engine keeps half of what it says that it does, and it is slower under load than when it was probed.
  for (const bool is_slower : {false, true}) {
    Talks talks("fleet.router: sticky");
    MeasureOptions options{.seconds = 10 * kTalkWindow};
    options.observer.on_step_done = [&](const measure::SearchStatus& status) {
      if (!status.activity.starts_with("performance model")) return;
      if (is_slower) {
        talks.fleet.engine.seconds_per_attention_pair = 8e-9;
      } else {
        talks.fleet.engine.kv_tokens /= 2;
      }
    };
    const Measured measured = talks.measure(options);
    REQUIRE(measured.outcome.record.simulation);
    const ModelCorrection& correction = measured.outcome.record.simulation->correction;
    CHECK((is_slower ? correction.slowdown > 1.15 : correction.kv_share < 0.7));
    CHECK(plan(talks.yaml).number("totals/replicas") >= talks.find_need(Router::kSticky));
  }
}

TEST_CASE("only a real run raises the rate of a replica that is faster than its model", "[slow]") {
  Talks talks("fleet.router: sticky");
  talks.fleet.engine.overlaps_work = true;
  const Measured measured = talks.measure({.seconds = 3 * kTalkWindow});
  const Confirmation confirmation = summarize_confirmation(measured.outcome.record, measured.curve.slo);
  REQUIRE(measured.curve.capacity);
  CHECK(measured.curve.capacity_rps() <= confirmation.highest_rps);
  CHECK(plan(talks.yaml).number("totals/replicas") >= talks.find_need(Router::kSticky));
}

TEST_CASE("a log's low count of cached tokens does not derate the fleet that its hashes were simulated on", "[slow]") {
  Talks talks("fleet.router: sticky", {.sessions = true, .hashes = true});
  const std::string log = contents_of(talks.folder.path("log.jsonl"));
  talks.folder.write("log.jsonl", replace_all(log, "}\n", ", \"cached_tokens\": 1}\n"));
  talks.measure({.has_metrics = false});
  const Ran ran = plan(talks.yaml);
  check_size(ran, talks.find_need(Router::kSticky));
  CHECK(ran["provisional"] == false);
  CHECK(has(ran["pools/0/inputs"].dump(), "replica.kv_tokens"));
}

TEST_CASE("answers that outlast a run are compared by the tokens that they had") {
  // An answer takes over two windows, and the replica decodes more slowly than when it was probed.
  SimulatedFleet fleet(kTalkEngine, 1);
  MeasureOptions options{.seconds = 180};
  options.observer.on_step_done = [&](const measure::SearchStatus& status) {
    if (status.activity.starts_with("performance model")) fleet.engine.step_seconds *= 1.2;
  };
  const ResolvedConfig pool = pool_to_measure(
      "slo: {tpot: 20ms, attainment: 50%}\ntraffic: {peak_rps: 1, mean_prompt_tokens: 100, mean_output_tokens: 5000, "
      "median_output_tokens: 5000, window: 30s}");
  const MeasurementRecord record = measure_on(fleet, pool, options).outcome.record;
  CHECK(record.runs.at(0).check.value().found.slowdown == Approx(1.15).margin(0.06));
}

TEST_CASE("a server whose speed changes stops the measurement, and keeps the runs before that", "[slow]") {
  Talks talks("fleet.router: sticky");
  MeasureOptions options;
  options.observer.on_step_done = [&](const measure::SearchStatus& status) {
    if (status.activity.starts_with("run 2")) talks.fleet.engine.step_seconds *= 2;
  };
  const Measured measured = talks.measure(options);
  CHECK(has(measured.outcome.problem, "speed has changed"));
  CHECK(measured.outcome.record.runs.size() == 1);
  CHECK(plan(talks.yaml)["provisional"] == true);
  CHECK_FALSE(talks.measure({.earlier = measured.outcome.record}).outcome.resumed);
}

TEST_CASE("a model without a real run is no capacity, and the next call goes on from it", "[slow]") {
  Talks talks("fleet.router: sticky");
  const Measured first = talks.measure({.seconds = kTalkWindow / 2});
  REQUIRE(first.outcome.record.simulation);
  CHECK_FALSE(first.curve.capacity);
  CHECK(has(find_finding(first.curve.findings, FindingCode::kNoCapacity)->message, "time ran out"));

  talks.fleet.interrupt_at = talks.fleet.now() + 2.2 * kTalkWindow;
  const Measured second = talks.measure({.earlier = first.outcome.record});
  CHECK(second.outcome.problem == "interrupted");
  REQUIRE(second.outcome.record.runs.size() == 1);

  talks.fleet.interrupt_at = 1e300;
  const Measured third = talks.measure({.earlier = second.outcome.record});
  CHECK(third.outcome.record.simulation->probe_error == first.outcome.record.simulation->probe_error);
  CHECK(third.outcome.record.runs.size() == 3);
  CHECK(plan(talks.yaml)["provisional"] == false);
}

TEST_CASE("where the model cannot predict the replica, a search over whole sessions decides", "[slow]") {
  // The server turns requests away once it has a queue, which the model never does.
  Talks talks("fleet.router: sticky");
  const Count needed = talks.find_need(Router::kSticky);
  talks.fleet.fault = [&](const SimulatedFleet::Sent& one) {
    const bool is_turned_away = one.spec.session != kNoSession && talks.fleet.outstanding(0) >= 4;
    return is_turned_away ? std::optional(RequestStatus::kTooManyRequests) : std::nullopt;
  };
  const Measured measured = talks.measure({.seconds = 16 * kTalkWindow});
  CHECK_FALSE(measured.outcome.record.simulation);
  CHECK(capplan({"capacity", "-", "--ttft", "2s"}, measured.json).says("because the server fails requests under load"));
  CHECK(measured.curve.fleet_cache_hit > 0.7);
  CHECK(plan(talks.yaml).number("totals/replicas") >= needed);
}

TEST_CASE("the plain search gives a replica only the hits that its router would") {
  for (const Router router : {Router::kSticky, Router::kLeastBusy}) {
    Talks talks("fleet.router: " + name_of(router));
    talks.measure({.seconds = 16 * kTalkWindow, .has_model = false});
    const Count needed = talks.find_need(router);
    CHECK(plan(talks.yaml).number("totals/replicas") >= needed);
    CHECK(plan(talks.yaml).number("totals/replicas") <= 2 * needed);
    CHECK(plan(talks.yaml, {"fleet.router=null"}).found("router-unstated"));
  }
}

TEST_CASE("the failure case says how long the survivors take to recover", "[slow]") {
  // Long sessions that add little are cheap while their cache lasts, and dear once it is lost.
  const SessionShape long_talks{.sessions_a_second = 1,
                                .turns = 60,
                                .think_seconds = 3,
                                .first_prompt = 8000,
                                .added_tokens = 20,
                                .output = 12,
                                .longest_prompt = 12'000};
  Talks talks("fleet.router: sticky\nfactors.zones: 2", {.sessions = true}, long_talks);
  talks.fleet.engine.kv_tokens = 400'000;
  const Measured measured = talks.measure();
  const FailureRecovery recovery = measured.outcome.record.simulation.value().recovery.value();
  CHECK(recovery.lost == recovery.survivors);
  CHECK(recovery.attainment < 0.95);
  CHECK(recovery.seconds > 0.0);
  CHECK(capplan({"-", "--full"}, talks.yaml).says("The fleet recovers after"));
  CHECK_FALSE(plan(talks.yaml).found("no-recovery"));

  // A smaller loss is covered, and a larger one is not.
  CHECK_FALSE(plan(talks.yaml, {"factors.zones=3"}).found("no-recovery"));
  Json never = Json::parse(measured.json);
  Json without_failure = never;
  without_failure["record"]["simulation"]["recovery"] = nullptr;
  talks.folder.write("capacity.json", without_failure.dump());
  CHECK(plan(talks.yaml)["provisional"] == true);
  CHECK_FALSE(plan(talks.yaml, {"factors.zones=null", "factors.redundancy=N+1"}).found("no-recovery"));

  never["record"]["simulation"]["recovery"]["seconds"] = nullptr;
  talks.folder.write("capacity.json", never.dump());
  CHECK(plan(talks.yaml).found("no-recovery"));
}

TEST_CASE("each of several replicas replays a simulated one of its own", "[slow]") {
  Talks talks("fleet.router: sticky");
  SimulatedFleet three(kTalkEngine, 3);
  const Measured measured = measure_on(three, pool_to_measure(talks.yaml), {.seconds = 6 * kTalkWindow});
  std::map<std::pair<std::uint64_t, Count>, std::set<size_t>> addresses;
  for (const SimulatedFleet::Sent& one : three.sent) {
    if (one.spec.session != kNoSession) addresses[{one.spec.salt, one.spec.session}].insert(one.address);
  }
  CHECK(std::ranges::all_of(addresses, [](const auto& entry) { return entry.second.size() == 1; }));
  CHECK(std::ranges::count(three.sent, 2U, &SimulatedFleet::Sent::address) > 100);
  talks.folder.write("capacity.json", measured.json);
  check_size(plan(talks.yaml), talks.find_need(Router::kSticky));
}

}  // namespace capplan::test
