#include "check/advice.h"
#include "plan/plan_support.h"

namespace capplan::test {

TEST_CASE("the observed growth leaves out launches and the first two weeks, and one odd month does not move it") {
  const Inputs inputs = small_pool_with({"as_of=2026-01-01", "events.a={date: 2026-01-10, scale: 2}"}).inputs;
  const auto peak_after = [&](Count days) {
    return TrendPoint{.date = *inputs.as_of + days, .actual_rps = 60 * std::pow(1.1, days / 30.4375)};
  };
  CHECK_FALSE(fit_observed_growth(inputs, {peak_after(13)}));
  CHECK(fit_observed_growth(inputs, {peak_after(14)}).value() == Approx(0.1));

  std::vector<TrendPoint> trend = {peak_after(31), peak_after(59), peak_after(90), peak_after(120)};
  trend.back().actual_rps /= 2;
  CHECK(fit_observed_growth(inputs, trend).value() == Approx(0.1));
}

}  // namespace capplan::test
