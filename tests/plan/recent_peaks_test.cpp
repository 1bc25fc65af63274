#include "capplan/plan/evidence/recent_peaks.h"

#include "plan/plan_support.h"

namespace capplan::test {

TEST_CASE("a recent peak is remembered for three months, and grows but does not decline") {
  for (const auto& [growth, expected] :
       std::vector<std::pair<std::string, double>>{{"10%", 50 * std::pow(1.1, 90 / 30.4375)}, {"-10%", 50}}) {
    const ResolvedConfig pool = small_pool_with({"as_of=2026-03-01", "recent_peaks.2026-01-01=50",
                                                 "factors.monthly_growth=" + growth, "factors.horizon_months=1"});
    RecentPeaks peaks(pool);
    peaks.move_to(iso_day("2026-04-01"));
    peaks.move_to(iso_day("2026-03-15"));
    CHECK(peaks.find_highest().value().date == iso_day("2026-01-01"));
    CHECK(peaks.find_highest().value().rps == Approx(expected));
    CHECK(peaks.factor_to_highest(pool.inputs) == Approx(expected / 30));

    peaks.move_to(iso_day("2026-04-02"));
    CHECK_FALSE(peaks.find_highest());
  }
  CHECK_THROWS_AS(RecentPeaks(small_pool_with({"recent_peaks.march=50"})), InputError);
}

TEST_CASE("the plan's own peak counts as recent if it is over half a percent above the others") {
  for (const auto& [recent, date] :
       std::map<std::string, std::string>{{"29.9", "2026-02-01"}, {"29.8", "2026-03-01"}}) {
    const ResolvedConfig pool = small_pool_with({"as_of=2026-03-01", "recent_peaks.2026-02-01=" + recent});
    CHECK(RecentPeaks(pool).find_highest().value().date == iso_day(date));
  }
}

TEST_CASE("three months are covered by three peaks, the first of them about two months old") {
  for (const auto& [dates, covers] : std::map<std::string, bool>{
           {"2026-01-04 2026-02-01", true}, {"2026-01-05 2026-02-01", false}, {"2026-01-01", false}}) {
    const ResolvedConfig pool = small_pool_with({"as_of=2026-03-01"});
    RecentPeaks peaks(pool);
    for (const std::string& date : split(dates, ' ')) peaks.add(iso_day(date), pool.inputs);
    CHECK(peaks.cover_three_months() == covers);
  }
}

TEST_CASE("recent peaks raise a lower peak before its scale, and are kept in the settings") {
  const ResolvedConfig pool = small_pool_with({"as_of=2026-03-01", "traffic.scale=2"});
  RecentPeaks peaks(pool);
  peaks.add(iso_day("2026-03-01"), small_pool_with({"traffic.peak_rps=10"}).inputs);
  CHECK(peaks.factor_to_highest(small_pool_with({"traffic.peak_rps=29.9999"}).inputs) == 1);
  CHECK(peaks.factor_to_highest(small_pool_with({"traffic.peak_rps=29.999"}).inputs) > 1);

  ResolvedConfig quiet =
      small_pool_with({"traffic.mean_rps=5", "traffic.peak_ratio=2", "traffic.scale=2", "recent_peaks.2020-01-01=1"});
  peaks.apply_to(quiet);
  CHECK(quiet.inputs.traffic.peak_rps == 30);
  CHECK(number_of(quiet.settings, "recent_peaks.2026-03-01") == 30);
  CHECK_FALSE((quiet.settings.contains("traffic.peak_ratio") || quiet.settings.contains("recent_peaks.2020-01-01")));
}

}  // namespace capplan::test
