// What `capplan check --write` puts into a plan, and how a check counts rejected requests and replicas.
#include "rollups.h"

namespace capplan::test {
namespace {

const std::string kPlanToUpdate = R"(as_of: 2026-09-30
slo: {ttft: 1s, attainment: 95%}
capacity: {rps: 10, measured_with: {mean_prompt_tokens: 1000, mean_output_tokens: 200}}
)";
const std::string kEnteredTraffic =
    "traffic: {peak_rps: 100, mean_rps: 40, mean_prompt_tokens: 1000, mean_output_tokens: 200}\n";

Ran write_actuals(const Folder& folder, const std::string& name, const std::string& actuals) {
  const Ran check = capplan({"check", folder.path("plan.yaml"), folder.write(name, actuals), "--write"});
  INFO(check.err);
  REQUIRE(check.code < 2);
  return capplan_json({folder.path("plan.yaml")});
}

/// Appends `minutes` minutes of requests from noon on `day`. Every `slow`-th misses the SLO; every `rejected`-th is a
/// 429.
void append_requests(std::string& log, const std::string& day, Count minutes, Count per_minute, Count slow = 0,
                     Count rejected = 0) {
  if (log.empty()) log = "time,status,prompt_tokens,output_tokens,ttft_ms\n";
  for (Count i = 0; i < minutes * per_minute; ++i) {
    const double time = Date::parse(day)->seconds() + 43200 + (i + 0.5) * 60 / per_minute;
    const bool is_rejected = rejected > 0 && i % rejected == 0;
    const int ttft = slow > 0 && i % slow == 0 ? 5000 : 200;
    log += is_rejected ? fmt::format("{:.3f},429,,,\n", time) : fmt::format("{:.3f},200,1000,200,{}\n", time, ttft);
  }
}

}  // namespace

TEST_CASE("a plan that reads a log goes on to read the new one, and remembers the higher peak") {
  const Folder folder;
  folder.write("logs/september.csv", week_csv("2026-09-30", 100));
  folder.write("plan.yaml", kPlanToUpdate + "traffic: {from: logs/september.csv}\n");
  const Ran october = write_actuals(folder, "logs/october.csv", week_csv("2026-10-31", 70));
  CHECK(october["pools/0/inputs/traffic.from/value"] == Json::array({"logs/october.csv"}));
  CHECK(october["pools/0/demand/peak_rps"] == 100);
  CHECK_FALSE(has(contents_of(folder.path("plan.yaml")), "peak_rps"));
  CHECK(capplan({folder.path("plan.yaml"), "--brief"}).says("raised to the recent peak of 2026-09-30"));

  folder.write("logs/october.csv", week_csv("2026-10-31", 130));
  CHECK(capplan_json({folder.path("plan.yaml")})["pools/0/demand/peak_rps"] == 130);
}

TEST_CASE("a peak that is entered by hand reaches a plan that reads a log, without taking the log's place") {
  const Folder folder;
  folder.write("log.csv", week_csv("2026-09-30", 100));
  folder.write("plan.yaml", kPlanToUpdate + "traffic: {from: log.csv}\n");
  CHECK(write_actuals(folder, "month.yaml", "as_of: 2026-10-31\ntraffic.peak_rps: 120")["totals/replicas"] == 12);
  folder.write("log.csv", week_csv("2026-10-31", 150));
  CHECK(capplan_json({folder.path("plan.yaml")})["totals/replicas"] == 15);
}

TEST_CASE("a plan without a log gets the figures, their source, and the work of the heaviest window") {
  const Folder folder;
  folder.write("plan.yaml", kPlanToUpdate + kEnteredTraffic + "traffic.source: the dashboard\n");
  CHECK(write_actuals(folder, "october.csv", week_csv("2026-10-31", 100, {80, 1950}))["totals/replicas"] == 16);
  const Ran november = write_actuals(folder, "november.csv", week_csv("2026-11-30", 110));
  CHECK(november["totals/replicas"] == 16);
  CHECK(november["pools/0/inputs/traffic.source/value"] ==
        "observed in november.csv, up to 2026-11-30; before that: the dashboard");
}

TEST_CASE("ten minutes of log give a plan neither a mean nor a new log") {
  std::string log;
  append_requests(log, "2026-10-31", 10, 120);
  const Folder folder;
  folder.write("plan.yaml", kPlanToUpdate + kEnteredTraffic);
  const Ran entered = write_actuals(folder, "short.csv", log);
  CHECK(entered["pools/0/demand/mean_rps"] == 40);
  CHECK(entered["pools/0/demand/peak_rps"] == 100);

  folder.write("log.csv", week_csv("2026-09-30"));
  folder.write("plan.yaml", kPlanToUpdate + "traffic: {from: log.csv}\n");
  const Json before = capplan_json({folder.path("plan.yaml")})["pools/0/demand"];
  CHECK(write_actuals(folder, "short.csv", log)["pools/0/demand"] == before);
}

TEST_CASE("a written plan needs as many replicas as the check has found") {
  const Folder folder;
  folder.write("log.csv", week_csv("2026-09-30"));
  const auto two_heavy_days = [](Count i) { return i == 100 ? Step{90, 1950} : Step{20.0 + i % 3}; };
  folder.write("plan.yaml", kPlanToUpdate + "traffic: {from: log.csv, peak_rps: 110}\n");
  CHECK(write_actuals(folder, "days.csv", rollup_csv("2026-10-31", 576, 300, two_heavy_days))["totals/replicas"] == 18);

  folder.write("plan.yaml", kPlanToUpdate + "traffic: {from: log.csv}\nevents.app: {date: 2026-10-28, scale: 1.5}\n");
  CHECK(write_actuals(folder, "month.yaml", "as_of: 2026-10-31\ntraffic.peak_rps: 110")["totals/replicas"] == 15);
  CHECK(write_actuals(folder, "november.csv", week_csv("2026-11-30", 120))["totals/replicas"] == 15);

  // An hour of long requests gives no mean lengths, and still shows a load of 32 replicas.
  folder.write("plan.yaml", kPlanToUpdate + kEnteredTraffic);
  const std::string hour = rollup_csv("2026-10-31", 12, 300, [](Count i) { return Step{40.0 - i % 3, 8000}; });
  CHECK(write_actuals(folder, "hour.csv", hour)["totals/replicas"] == 32);
}

TEST_CASE("a capacity that production refutes is recorded, and withholds the order") {
  std::string log;
  for (const char* day : {"2026-10-20", "2026-10-21", "2026-10-22"}) append_requests(log, day, 3, 360, 4);
  const Folder folder;
  folder.write("plan.yaml", kPlanToUpdate + "traffic.peak_rps: 6\nfleet.in_service: 1\n");
  const Ran written = write_actuals(folder, "october.csv", log);
  CHECK(written.number("pools/0/inputs/capacity.refuted_rps/value") == Approx(6).epsilon(0.05));
  CHECK(written.found("refuted-in-production"));
  CHECK(written["provisional"] == true);
}

TEST_CASE("requests that the log shows as rejected are not added again") {
  std::string log;
  append_requests(log, "2026-10-31", 10, 600, 0, 5);
  const Folder folder;
  const auto peak_with = [&](const std::string& rejected) {
    return capplan_json({"check", folder.write("plan.yaml", kPlanToUpdate + kEnteredTraffic),
                         folder.write("log.csv", log), folder.write("more.yaml", "actual.rejected: " + rejected)})
        .number("pools/0/rows/traffic.peak_rps/actual");
  };
  CHECK(peak_with("20%") == Approx(10));
  CHECK(peak_with("50%") == Approx(16));  // the 8 a second that were served are half of the demand
}

TEST_CASE("the proven rate counts each day's own fleet") {
  // Four requests a second go to one replica before the delivery, and to four after it.
  std::string log;
  for (const char* day : {"2026-10-05", "2026-10-25"}) append_requests(log, day, 3, 240);
  const Folder folder;
  const std::string fleet = "fleet: {in_service: 1, on_order.more: {replicas: 3, arrives: 2026-10-15}}";
  const Ran check = capplan_json({"check", folder.write("plan.yaml", kPlanToUpdate + kEnteredTraffic + fleet),
                                  folder.write("log.csv", log), folder.write("more.yaml", "fleet.in_service: 4")});
  CHECK(check.number("pools/0/proven_rps") == Approx(4).epsilon(0.05));
}

}  // namespace capplan::test
