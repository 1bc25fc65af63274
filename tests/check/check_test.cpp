#include "support.h"

namespace capplan::test {
namespace {

Ran checked(const std::string& plan_text, const Strings& actuals) {
  const Folder folder;
  Strings arguments = {"check", "-"};
  for (const std::string& text : actuals) arguments.push_back(folder.write(std::to_string(arguments.size()), text));
  return capplan_json(arguments, plan_text);
}

Ran in_november(const std::string& actuals) { return checked(chat_plan(), {"as_of: 2026-11-01\n" + actuals}); }

}  // namespace

TEST_CASE("each observed value gets its verdict") {
  for (const auto& [actuals, key, verdict] : std::vector<std::tuple<std::string, std::string, std::string>>{
           {"traffic.peak_rps: 125", "traffic.peak_rps", "ok"},
           {"traffic.peak_rps: 145", "traffic.peak_rps", "drift"},
           {"traffic.peak_rps: 100", "traffic.peak_rps", "drift"},
           {"traffic.peak_rps: 166", "traffic.peak_rps", "tripped"},
           {"traffic.mean_output_tokens: 290", "traffic.mean_output_tokens", "drift"},
           {"traffic.prefix_cache_hit: 20%", "traffic.prefix_cache_hit", "drift"},
           {"traffic: {peak_rps: 140, mean_prompt_tokens: 3400}", "fleet", "tripped"},
           {"traffic.peak_rps: 125\nactual.rejected: 30%", "fleet", "tripped"},
           {"fleet.in_service: 24", "fleet", "tripped"},
           {"traffic.peak_rps: 138", "order", "tripped"},
           {"actual.attainment: 94%", "actual.attainment", "tripped"},
           {"actual.rejected: 4%", "actual.rejected", "ok"},
           {"actual.rejected: 6%", "actual.rejected", "drift"},
           {"actual.spend: 700k", "actual.spend", "drift"}}) {
    INFO(actuals);
    CHECK(in_november(actuals)["pools/0/rows/" + key + "/verdict"] == verdict);
    if (verdict == "tripped") CHECK(in_november(actuals).code == kAnswerIsNo);
  }
  CHECK(in_november("traffic.peak_rps: 125").number("pools/0/rows/0/planned") ==
        Approx(119.1666667 * std::pow(1.04, 31 / 30.4375)));
  CHECK(in_november("traffic.mean_rps: 40\nactual: {spend: 730k, attainment: 100%}")
            .number("pools/0/rows/cost.per_1k_good_requests/actual") == Approx(1000.0 / 144));
  CHECK(in_november("").says("nothing to check"));
  CHECK(in_november("capacity.rps: 9").says("not an observed value"));
}

TEST_CASE("actuals without a date take the review date and say so") {
  CHECK(checked(chat_plan(), {"traffic.peak_rps: 125"}).found("actuals-caveat"));
  CHECK_FALSE(in_november("traffic.peak_rps: 125").found("actuals-caveat"));
}

TEST_CASE("a peak that was not observed takes the forecast or the mean and is doubted") {
  CHECK(checked(kSmallPlan + "traffic.mean_rps: 15", {"traffic.mean_rps: 29"})["pools/0/replan/replicas"] == 4);
  const Ran ran = checked(kSmallPlan + "traffic.mean_rps: 15", {"traffic.mean_rps: 40"});
  CHECK(ran["pools/0/replan/replicas"] == 5);
  CHECK(ran.says("the plan needs 10 replicas"));
  CHECK(ran["pools/0/rows/fleet/verdict"] == "tripped");
  CHECK(ran["pools/0/not_checked/0"] == "traffic.peak_rps");
}

TEST_CASE("an over-bought fleet is told as such, and is kept until three months agree") {
  CHECK_FALSE(in_november("traffic.peak_rps: 60").found("fleet-oversized"));
  const Folder folder;
  const std::string plan =
      folder.write("plan.yaml", "{as_of: 2026-06-01, traffic.peak_rps: 80, capacity.rps: 2, fleet.in_service: 40}");
  Strings arguments = {"check", plan};
  for (const std::string date : {"2026-10-01", "2026-11-01", "2026-12-01"}) {
    arguments.push_back(folder.write(date + ".yaml", "{traffic.peak_rps: 30, as_of: " + date + "}"));
    const Ran ran = capplan_json(arguments);
    CHECK(ran["pools/0/surplus_gpus"] == 25);
    CHECK(ran.found("fleet-oversized"));
    CHECK(ran.says("for other work") == (date == "2026-12-01"));
  }
}

TEST_CASE("the signed artifact checks like its plan and the edits give the new plan") {
  const std::string actuals = "as_of: 2026-12-01\ntraffic: {peak_rps: 150, mean_prompt_tokens: 3000}";
  const std::string yaml = replace_all(chat_plan(), "  measured_with", "  #");
  const Ran ran = checked(yaml, {actuals});
  CHECK(checked(plan(yaml).out, {actuals}).out == ran.out);
  Strings edits;
  for (const Json& edit : ran["pools/0/edits"])
    edits.push_back(text_at(edit, "key") + "=" + (edit["new"].is_null() ? "null" : text_at(edit, "new")));
  CHECK(plan(yaml, edits)["totals/replicas"] == ran["pools/0/replan/replicas"]);
  CHECK(plan(yaml, edits)["pools/0/order/order_by"] == ran["pools/0/replan/order_by"]);
}

TEST_CASE("several months give the growth and the error that were seen") {
  const auto month = [](const char* date, int days) {
    return fmt::format("as_of: {}\ntraffic.peak_rps: {}", date, 30 * std::pow(1.1, days / 30.4375));
  };
  const Ran ran = checked(kSmallPlan + "as_of: 2026-10-01", {month("2026-12-01", 61), month("2026-11-01", 31)});
  CHECK(ran["as_of"] == "2026-12-01");
  CHECK(ran.number("pools/0/observed_growth") == Approx(0.1));
  CHECK(ran.number("pools/0/observed_forecast_error") == Approx(std::pow(1.1, 61 / 30.4375) - 1));
}

TEST_CASE("a sampled log is scaled and typed actuals are not") {
  const std::string yaml = "as_of: 2026-10-01\ntraffic: {peak_rps: 3, scale: 10}\ncapacity.rps: 8\n";
  const std::string log = "time,requests\n2026-10-30 00:00,600\n2026-10-30 00:05,300\n";
  CHECK(checked(yaml, {log})["pools/0/rows/traffic.peak_rps/actual"] == 20);
  CHECK(checked(yaml, {"traffic.peak_rps: 20"})["pools/0/rows/traffic.peak_rps/actual"] == 20);
  CHECK(checked(yaml, {log, "actual.rejected: 20%"})["pools/0/rows/traffic.peak_rps/actual"] == 25);
}

TEST_CASE("a log of several months is checked month by month") {
  std::string log = "date,requests\n";
  for (int day = 0; day < 61; ++day)
    log += fmt::format("{},{}\n", (*Date::parse("2026-10-01") + day).text(), 86400 * (day < 31 ? 30 : 20));
  const Ran ran = checked(kSmallPlan + "as_of: 2026-10-01", {log});
  CHECK(ran["pools/0/trend/0/actual_rps"] == 30);
  CHECK(ran["pools/0/rows/traffic.peak_rps/actual"] == 20);
}

TEST_CASE("a period that tripped is not hidden by a later one") {
  const std::string yaml = kSmallPlan + "as_of: 2026-10-01";
  const Ran typed =
      checked(yaml, {"as_of: 2026-10-31\ntraffic.peak_rps: 70", "as_of: 2026-11-30\ntraffic.peak_rps: 30"});
  CHECK(typed["verdict"] == "drift");
  CHECK(typed.found("earlier-period-tripped"));
  CHECK(typed["pools/0/tripped_earlier/0/row/actual"] == 70);
  std::string log = "date,requests\n";
  for (int day = 0; day < 45; ++day)
    log += fmt::format("{},{}\n", (*Date::parse("2026-10-01") + day).text(), 86400 * (day == 27 ? 70 : 30));
  CHECK(checked(yaml, {log}).code == kAnswerIsNo);
}

TEST_CASE("a coarse peak is written and remembered with its burst") {
  const Ran ran =
      checked("capacity.rps: 8\ntraffic: {burst: 1.5, peak_rps: 120}", {"date,rps\n2026-11-01,120\n2026-11-02,50\n"});
  CHECK(ran["pools/0/edits/traffic.peak_rps/new"] == 180);
  CHECK(ran["pools/0/edits/recent_peaks.2026-11-02/new"] == 180);
}

TEST_CASE("actuals have to say which pool they mean") {
  const std::string yaml = kSmallPlan + "pools: {a: {}, b: {traffic.peak_rps: 80}}";
  CHECK(checked(yaml, {"traffic.peak_rps: 30"}).says("ambiguous"));
  CHECK(checked(yaml + "\ncost: {gpu_hour: 1, max_per_month: 8000}", {"actual.spend: 16001"})["verdict"] == "tripped");
  CHECK(checked(yaml, {"pools.c.traffic.peak_rps: 30"}).says("no such pool"));
  CHECK(checked(yaml, {"pools.b.traffic.peak_rps: 80"})["pools_not_checked/0"] == "a");
}

TEST_CASE("drift fails a check only with --strict") {
  const Folder folder;
  const std::string actuals = folder.write("actuals.yaml", "as_of: 2026-11-01\ntraffic.peak_rps: 100\n");
  CHECK(capplan({"check", "-", actuals}, chat_plan()).code == kDone);
  CHECK(capplan({"check", "-", actuals, "--strict"}, chat_plan()).code == kAnswerIsNo);
}

}  // namespace capplan::test
