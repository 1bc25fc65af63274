#include "capplan/plan/evidence/demand_growth.h"

#include "capplan/sizing/forecast.h"
#include "plan/plan_support.h"

namespace capplan::test {
namespace {

/// Loads a plan whose log ends on 2026-03-01 with a peak of 10 requests/s.
ResolvedConfig load_with_march_log(const Strings& assignments) {
  const Folder folder;
  const std::string log = folder.write("log.csv", "time,requests\n2026-03-01 00:00,3600\n2026-03-01 01:00,36000\n");
  return load_plan_text("capacity.rps: 1\ntraffic.from: " + log, assignments).pools[0].base;
}

}  // namespace

TEST_CASE("growth between two dates counts the launch on each of them once") {
  const Inputs inputs = small_pool_with({"as_of=2026-03-01", "factors={monthly_growth: 10%, horizon_months: 1}",
                                         "events={a: {date: 2026-03-01, scale: 2}, b: {date: 2026-03-11, scale: 3}}"})
                            .inputs;
  const Date first = iso_day("2026-03-01");
  const double growth = std::pow(1.1, 10 / 30.4375);
  const auto before = DemandDate::before_launches;
  const auto after = DemandDate::after_launches;
  CHECK(forecast_growth(inputs, before(first), before(first + 10)) == Approx(2 * growth));
  CHECK(forecast_growth(inputs, after(first), after(first + 10)) == Approx(3 * growth));
  CHECK(forecast_growth(inputs, after(first + 10), after(first)) == 1);
  for (Count day = 0; day < 12; ++day) {
    CHECK(forecast_growth(inputs, before(first), after(first + day)) == forecast_scale(inputs, day));
  }
}

TEST_CASE("an old log grows to the plan's date, and does not decline") {
  for (const auto& [scale, peak] : std::map<std::string, double>{{"3", 30}, {"0.5", 10}}) {
    const ResolvedConfig pool =
        load_with_march_log({"as_of=2026-04-01", "events.a={date: 2026-03-02, scale: " + scale + "}",
                             "events.b={date: 2026-03-01, scale: 7}", "traffic.mean_rps=1"});
    CHECK((pool.inputs.traffic.peak_rps == peak && pool.inputs.traffic.mean_rps == 1));
    CHECK_FALSE(pool.stated_as_of);
  }
}

TEST_CASE("a newer log moves the plan's date, and the good requests grow with the mean") {
  const ResolvedConfig pool = load_with_march_log(
      {"as_of=2026-02-01", "events.a={date: 2026-02-01, scale: 3}", "traffic.mean_rps=2", "cost.good_rps=1"});
  CHECK((pool.inputs.as_of == iso_day("2026-03-01") && pool.stated_as_of == iso_day("2026-02-01")));
  CHECK((pool.inputs.traffic.peak_rps == 10 && pool.inputs.traffic.mean_rps == 6));
  CHECK(pool.inputs.cost.good_rps == 3);
}

TEST_CASE("a launch on the plan's date is left to the forecast, and does not also raise a recent peak") {
  const ResolvedConfig pool =
      load_with_march_log({"as_of=2026-03-02", "events.a={date: 2026-03-02, scale: 3}", "recent_peaks.2026-02-01=20"});
  CHECK(pool.inputs.traffic.peak_rps == 20);
  CHECK(pool.recent_peak_date == iso_day("2026-02-01"));
}

}  // namespace capplan::test
