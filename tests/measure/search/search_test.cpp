// The whole search in virtual time.
#include "measure/measuring.h"
#include "measure/search/next_run.h"

namespace capplan::test {
namespace {

const std::string kSearchSlo = "slo: {ttft: 1500ms, tpot: 150ms, attainment: 95%}\n";
const std::string kTypedTraffic =
    "traffic: {peak_rps: 50, mean_prompt_tokens: 900, mean_output_tokens: 12, window: 20s}\n";

/// One slot, and a request always takes a tenth of a second: no more than 10 a second can be served.
constexpr Engine kTenASecond{.step_seconds = 0.1, .seconds_per_prompt_token = 0, .seconds_per_sequence = 0, .slots = 1};

/// A minute of one request every 10 ms, so that each even share is evenly spaced too.
std::string even_log(const Folder& folder) {
  std::vector<TrueRequest> traffic;
  traffic.reserve(6000);
  for (int i = 0; i < 6000; ++i) traffic.push_back({i * 0.01, 100, 1});
  return fmt::format("traffic: {{from: {}, window: 20s}}\n", folder.write("even.csv", log_of(traffic)));
}

}  // namespace

TEST_CASE("a measured fleet is never smaller than the true one, and seldom much larger") {
  std::vector<double> ratios;
  for (unsigned seed = 1; seed <= 4; ++seed) {
    const Folder folder;
    const Engine engine{.seconds_per_prompt_token = seed % 2 == 0 ? 1e-4 : 1.5e-4};
    const auto traffic = made_up_traffic(seed, 30, 90, 40, 30);
    const ResolvedConfig pool = pool_to_measure(
        fmt::format("{}traffic: {{from: {}, window: 30s}}", kSearchSlo, folder.write("log.csv", log_of(traffic))));
    const double start = pool.profile->peak_start - kTrafficStart;
    const Count needed = true_fleet_size(engine, Router::kLeastBusy, traffic, {start, start + 30, 1.5, 0.15});
    SimulatedFleet fleet(engine, seed > 2 ? 3 : 1);
    const Measured measured = search_on(fleet, pool, 24 * 30);
    INFO("seed " << seed << " needs " << needed);
    REQUIRE(measured.curve.capacity);
    ratios.push_back(std::ceil(pool.profile->peak_rps / *measured.curve.capacity_rps()) / needed);
    CHECK(ratios.back() >= 1);
    CHECK(fleet.now() <= 24 * 30);
  }
  CHECK(compute_quantile(ratios, 0.5) <= 1.3);
}

TEST_CASE("the search ends within 8% of a capacity that arithmetic gives") {
  const Folder folder;
  SimulatedFleet fleet(kTenASecond, 1);
  const Curve curve = search_on(fleet, pool_to_measure("slo.ttft: 200ms\n" + even_log(folder)), 480).curve;
  // At 10.1 a second, the wait grows by 1 ms a request and passes the limit well within the window.
  CHECK(curve.capacity_rps() <= 10.05);
  CHECK(curve.capacity_rps() >= 10 / 1.08);
  CHECK(curve.lowest_failing_rps <= *curve.capacity_rps() * 1.08);
  CHECK(curve.capacity->repeats >= 5);
}

TEST_CASE("the loop is open, and a lost run is stopped at once") {
  const Folder folder;
  SimulatedFleet fleet(kTenASecond, 1);
  const Measured measured = search_on(fleet, pool_to_measure("slo.ttft: 200ms\n" + even_log(folder)), 200);
  const auto& runs = measured.outcome.record.runs;
  const MeasuredRun& worst = *std::ranges::max_element(runs, {}, &MeasuredRun::rps);
  REQUIRE(worst.rps >= 14);
  CHECK(worst.stopped);
  CHECK(worst.seconds < 5);
  CHECK(worst.planned == Approx(worst.rps * 20).margin(1));
  // A closed loop would never have sent faster than the server answers.
  double closest = 1;
  for (size_t i = 1; i < fleet.sent.size(); ++i)
    closest = std::min(closest, fleet.sent[i].time - fleet.sent[i - 1].time);
  CHECK(closest < 0.075);
}

TEST_CASE("each request goes to the replica with the fewest outstanding") {
  SimulatedFleet fleet({}, 3);
  bool always_the_emptiest = true;
  fleet.fault = [&](const SimulatedFleet::Sent& one) {
    for (size_t other = 0; other < 3; ++other)
      always_the_emptiest = always_the_emptiest && fleet.outstanding(one.address) <= fleet.outstanding(other);
    return std::nullopt;
  };
  search_on(fleet, pool_to_measure(kSearchSlo + kTypedTraffic), 80);
  CHECK(always_the_emptiest);
  for (size_t address = 0; address < 3; ++address)
    CHECK(std::ranges::count(fleet.sent, address, &SimulatedFleet::Sent::address) > std::ssize(fleet.sent) / 4);
}

TEST_CASE("prompts that miss on an idle replica stop the measurement, with the length at which that starts") {
  const Folder folder;
  std::vector<TrueRequest> traffic;
  traffic.reserve(1000);
  for (int i = 0; i < 1000; ++i) traffic.push_back({i * 0.02, Count{20} * (1 + i * 37 % 1000), 5});
  // One step of 20 ms and 0.1 ms a token: a prompt of over 9,797 tokens takes more than a second.
  SimulatedFleet fleet({.tokens_per_step = 100'000}, 1);
  const Measured measured = search_on(fleet,
                                      pool_to_measure(fmt::format("slo.ttft: 1s\ntraffic: {{from: {}, window: 20s}}",
                                                                  folder.write("log.csv", log_of(traffic)))),
                                      480);
  CHECK(measured.outcome.record.runs.empty());
  CHECK(fleet.sent.size() < 40);
  const Ran ran = capplan({"capacity", "-", "--ttft", "1s"}, measured.json);
  CHECK(ran.code == kAnswerIsNo);
  CHECK(ran.says("No fleet will meet this SLO"));
  CHECK((ran.says("Prompts of 9,8") || ran.says("Prompts of 9,9")));
}

TEST_CASE("answers that alone outlast an E2E limit stop it too") {
  SimulatedFleet fleet({}, 1);
  const Measured measured = search_on(
      fleet, pool_to_measure("slo.e2e: 2s\ntraffic: {peak_rps: 5, mean_prompt_tokens: 50, mean_output_tokens: 60}"),
      7200);
  CHECK(measured.outcome.record.runs.empty());
  // 20.3 ms a token: 99 tokens take over 2 s.
  CHECK(capplan({"capacity", "-", "--e2e", "2s"}, measured.json).says("Outputs of 99 tokens"));
}

TEST_CASE("the window with the most tokens has to pass too") {
  const Folder folder;
  std::vector<TrueRequest> traffic;
  traffic.reserve(3000);
  for (int i = 0; i < 2000; ++i) traffic.push_back({i * 0.01, 500, 1});
  for (int i = 0; i < 1000; ++i) traffic.push_back({100 + i * 0.02, 4000, 1});
  SimulatedFleet fleet({.step_seconds = 0, .seconds_per_sequence = 0, .tokens_per_step = 500}, 1);
  const Curve curve = search_on(fleet,
                                pool_to_measure(fmt::format("slo.ttft: 500ms\ntraffic: {{from: {}, window: 20s}}",
                                                            folder.write("log.csv", log_of(traffic)))),
                                480)
                          .curve;
  // A replica takes 2.5 long prompts a second, a twentieth of that window. The same share of the peak is 5 a second,
  // where the busiest window alone would allow 20.
  CHECK(std::ranges::find(curve.rates, RunVerdict::kFail, &JudgedRate::verdict)->window == WindowRole::kHeaviest);
  CHECK(curve.capacity_rps() <= 5.1);
  CHECK(curve.capacity_rps() >= 4.5);
}

TEST_CASE("failed and silent requests are misses") {
  for (const RequestStatus status :
       {RequestStatus::kTooManyRequests, RequestStatus::kServerError, RequestStatus::kCut, RequestStatus::kTimedOut}) {
    SimulatedFleet fleet({}, 1);
    fleet.fault = [&](const SimulatedFleet::Sent& /*one*/) {
      return fleet.sent.size() % 7 == 0 ? std::optional(status) : std::nullopt;
    };
    const Measured measured = search_on(fleet, pool_to_measure(kSearchSlo + kTypedTraffic), 900);
    INFO(traits_of(status).name);
    CHECK_FALSE(measured.curve.capacity);
    if (status != RequestStatus::kTimedOut) CHECK(has(measured.json, traits_of(status).meaning));
  }
}

TEST_CASE("a server that sheds load has the capacity at which it sheds little") {
  SimulatedFleet fleet(kTenASecond, 1);
  fleet.fault = [&](const SimulatedFleet::Sent& /*one*/) {
    return fleet.outstanding(0) >= 2 ? std::optional(RequestStatus::kTooManyRequests) : std::nullopt;
  };
  const Folder folder;
  const Curve curve = search_on(fleet, pool_to_measure("slo.ttft: 1s\n" + even_log(folder)), 480).curve;
  CHECK(curve.capacity_rps() <= 10.2);
  CHECK(curve.capacity_rps() >= 9.2);
}

TEST_CASE("an SLO without a limit on waiting still cannot pass a queue that grows") {
  const Folder folder;
  SimulatedFleet fleet(kTenASecond, 1);
  CHECK(search_on(fleet, pool_to_measure("slo.tpot: 1s\n" + even_log(folder)), 480).curve.capacity_rps() < 11.1);
}

TEST_CASE("a limit on single gaps is judged on every gap") {
  const std::string traffic = "traffic: {peak_rps: 50, mean_prompt_tokens: 900, mean_output_tokens: 30, window: 20s}\n";
  SimulatedFleet loose({}, 1);
  SimulatedFleet tight({}, 1);
  const Curve without = search_on(loose, pool_to_measure("slo: {ttft: 3s, percentile: 90}\n" + traffic), 300).curve;
  const Curve with =
      search_on(tight, pool_to_measure("slo: {ttft: 3s, itl: 40ms, percentile: 90}\n" + traffic), 300).curve;
  REQUIRE(with.capacity);
  CHECK(with.capacity->tail[kItl] <= 0.0405);
  CHECK(with.capacity_rps() < *without.capacity_rps() * 0.7);
}

TEST_CASE("a run in which the client was late proves nothing") {
  const Folder folder;
  SimulatedFleet fleet(kTenASecond, 1);
  bool paused = false;
  fleet.client_pause = [&](double now) { return now > 10 && !std::exchange(paused, true) ? 3.0 : 0.0; };
  const Measured measured = search_on(fleet, pool_to_measure("slo.ttft: 200ms\n" + even_log(folder)), 300);
  const auto& runs = measured.outcome.record.runs;
  const auto late = std::ranges::find_if(runs, &MeasuredRun::client_late);
  REQUIRE(late != runs.end());
  CHECK(late->worst_lateness_seconds > 2.8);
  CHECK(std::next(late)->rps == late->rps);
  CHECK(measured.curve.capacity_rps() >= 10 / 1.08);
  CHECK(std::ranges::count(measured.curve.findings, "client-late", &Finding::code) == 1);

  // Late twice, the client cannot send that rate, and the search goes lower.
  MeasurementRecord twice = measured.outcome.record;
  twice.runs = {*late, *late};
  const RateBracket bracket(twice, measured.curve.slo);
  CHECK(measure::choose_next_run(twice, bracket, {.first_rps = late->rps, .runs_left = 10}).value().rps < late->rps);
}

TEST_CASE("a server that ignores hanging up is left to drain") {
  const Folder folder;
  Engine engine = kTenASecond;
  engine.obeys_hang_up = false;
  SimulatedFleet fleet(engine, 1);
  CHECK(search_on(fleet, pool_to_measure("slo.ttft: 200ms\n" + even_log(folder)), 480).curve.capacity_rps() >=
        10 / 1.08);
}

TEST_CASE("an interrupt or a dead server keeps the finished runs, and the next call goes on from them") {
  const Folder folder;
  const ResolvedConfig pool = pool_to_measure("slo.ttft: 200ms\n" + even_log(folder));
  for (const bool dies : {false, true}) {
    SimulatedFleet fleet(kTenASecond, 1);
    fleet.interrupt_at = dies ? 1e300 : 70;
    fleet.fault = [](const SimulatedFleet::Sent& one) {
      return one.time > 70 ? std::optional(RequestStatus::kNoConnection) : std::nullopt;
    };
    const measure::MeasurementOutcome first = search_on(fleet, pool, 480).outcome;
    CHECK(has(first.problem, dies ? "no longer responds" : "interrupted"));
    CHECK_FALSE(first.record.finished);
    REQUIRE(first.record.runs.size() >= 2);
    for (const MeasuredRun& run : first.record.runs) CHECK(run.first_error.empty());

    SimulatedFleet again(kTenASecond, 1);
    const Measured second = search_on(again, pool, 200, first.record);
    CHECK(second.outcome.resumed);
    CHECK(second.outcome.record.runs[1].seconds == first.record.runs[1].seconds);
    CHECK(second.curve.capacity_rps() >= 10 / 1.08);

    SimulatedFleet slower({.step_seconds = 0.3, .seconds_per_prompt_token = 0, .slots = 1}, 1);
    CHECK_FALSE(search_on(slower, pool, 100, first.record).outcome.resumed);
    SimulatedFleet same(kTenASecond, 1);
    CHECK_FALSE(search_on(same, pool_to_measure(kSearchSlo + kTypedTraffic), 100, first.record).outcome.resumed);
  }
}

TEST_CASE("failures that no lower rate would cure end the measurement with their cause") {
  SimulatedFleet fleet({}, 1);
  fleet.fault = [](const SimulatedFleet::Sent& one) {
    return one.spec.output > 14 ? std::optional(RequestStatus::kShortAnswer) : std::nullopt;
  };
  const measure::MeasurementOutcome outcome =
      search_on(fleet, pool_to_measure(kSearchSlo + kTypedTraffic), 480).outcome;
  CHECK(has(outcome.problem, "ignore_eos"));
  CHECK(fleet.now() < 100);
}

TEST_CASE("a few refused requests are only misses") {
  const Folder folder;
  SimulatedFleet fleet(kTenASecond, 1);
  fleet.fault = [&](const SimulatedFleet::Sent& /*one*/) {
    return fleet.sent.size() % 400 == 0 ? std::optional(RequestStatus::kRefused) : std::nullopt;
  };
  const Measured measured = search_on(fleet, pool_to_measure("slo.ttft: 200ms\n" + even_log(folder)), 480);
  CHECK(measured.outcome.problem.empty());
  CHECK(measured.curve.capacity_rps() >= 10 / 1.08);
}

TEST_CASE("a rate that crashes the server twice is not tried again") {
  const Folder folder;
  const ResolvedConfig pool = pool_to_measure("slo.ttft: 2s\n" + even_log(folder));
  std::optional<MeasurementRecord> earlier;
  for (int call = 0; call < 12 && !(earlier && earlier->finished); ++call) {
    SimulatedFleet fleet(kTenASecond, 1);
    bool crashed = false;
    fleet.fault = [&](const SimulatedFleet::Sent& /*one*/) {
      crashed = crashed || fleet.outstanding(0) > 15;
      return crashed ? std::optional(RequestStatus::kNoConnection) : std::nullopt;
    };
    earlier = search_on(fleet, pool, 480, earlier).outcome.record;
  }
  CHECK(earlier->finished);
  CHECK(earlier->crash_rates.size() >= 2);
}

TEST_CASE("earlier passes do not count once the idle server refuses the long prompts") {
  const ResolvedConfig pool = pool_to_measure(kSearchSlo + kTypedTraffic);
  SimulatedFleet before({}, 1);
  const Measured first = search_on(before, pool, 200);
  REQUIRE(first.curve.capacity);
  SimulatedFleet after({}, 1);
  after.fault = [](const SimulatedFleet::Sent& one) {
    return one.spec.prompt > 1500 ? std::optional(RequestStatus::kRefused) : std::nullopt;
  };
  CHECK_FALSE(search_on(after, pool, 200, first.outcome.record).curve.capacity);
}

TEST_CASE("a prefill pool is measured on one token, which is no capacity for whole answers") {
  SimulatedFleet fleet({}, 1);
  const Measured measured = search_on(
      fleet,
      pool_to_measure(kSearchSlo + kTypedTraffic + "pools: {p.capacity.phase: prefill, d.capacity.phase: decode}"),
      200);
  CHECK(std::ranges::all_of(fleet.sent, [](const SimulatedFleet::Sent& one) { return one.spec.output == 1; }));
  const Folder folder;
  CHECK(plan(kSearchSlo + kTypedTraffic + "capacity.from: " + folder.write("p.json", measured.json))["provisional"] ==
        true);
}

TEST_CASE("no duration is a constant: a server ten times as fast gives ten times the rate") {
  const auto rate_at = [](double speed) {
    SimulatedFleet fleet({0.02 / speed, 1e-4 / speed, 3e-4 / speed}, 1);
    const std::string yaml = fmt::format(
        "slo: {{ttft: {}s, attainment: 95%}}\ntraffic: {{peak_rps: 50, mean_prompt_tokens: 900, mean_output_tokens: "
        "12, window: {}s}}",
        2 / speed, 20 / speed);
    return *search_on(fleet, pool_to_measure(yaml), 400 / speed).curve.capacity_rps();
  };
  CHECK(rate_at(10) == Approx(10 * rate_at(1)).epsilon(0.05));
}

}  // namespace capplan::test
