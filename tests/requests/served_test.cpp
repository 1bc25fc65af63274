// Tests SLOs, and the counts of requests that met them.
#include "capplan/requests/served.h"

#include "support.h"

namespace capplan::test {

TEST_CASE("an SLO's target is its attainment, or else its percentile") {
  CHECK(Slo{.attainment = 0.75, .percentile = 50}.allowance() == 0.25);
  CHECK(Slo{.percentile = 50}.target() == 0.5);
  CHECK_FALSE(Slo().target());
  CHECK(Slo().allowance() == Approx(0.01));
  CHECK_FALSE(Slo().has_limit());
  CHECK(Slo{.limits = {Maybe(), 0.05}}.has_limit());
}

TEST_CASE("counts of served requests add up over the minutes of a log") {
  SloCountsByMinute record;
  record.minutes[1] = {10, 6, 3, {1, 2, 0, 0}, 9, 900, 8, 80, 5};
  record.minutes[2] = {20, 10, 5, {2, 2, 1, 1}, 19, 100, 18, 20, 4};

  const SloCounts total = record.total();
  CHECK(std::vector{total.requests, total.judged, total.missed, total.with_prompt, total.uncached_tokens,
                    total.with_output, total.output_tokens,
                    total.replicas} == std::vector<Count>{30, 16, 8, 28, 1000, 26, 100, 5});
  CHECK(total.missed_limit == std::array<Count, 4>{3, 4, 1, 1});
  CHECK(total.attainment({.attainment = 0.9}) == 0.5);
  CHECK(total.attainment({.percentile = 90}) == 0.75);
  CHECK_FALSE(SloCounts().attainment({}));
}

}  // namespace capplan::test
