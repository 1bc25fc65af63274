#include "capplan/util/units.h"

#include "capplan/util/show.h"
#include "support.h"

namespace capplan::test {

TEST_CASE("every spelling of a number is the same double") {
  for (const char* text : {"3000000", "3_000_000", "3,000,000", "3e6", "3M", "3000k", "03000000", "0.003B"})
    CHECK(parse_number(text).value == 3e6);
  CHECK(parse_number("1.1k").value == 1100.0);
  CHECK(parse_number("1.3x").value == 1.3);
  CHECK(parse_share("11 %").value == 0.11);
  CHECK(parse_share("−4%").value == -0.04);
  CHECK(parse_duration("12 weeks").value == 7'257'600.0);
  CHECK(parse_duration("50ms").value == 0.05);
  CHECK(parse_size("80GB").value == 8e10);
  CHECK(parse_size("80GiB").value == 85'899'345'920.0);
  CHECK(parse_percentile("p99.9").value == 99.9);
}

TEST_CASE("a comparison ignores noise and not infinity") {
  CHECK_FALSE(exceeds(0.1 + 0.2, 0.3));
  CHECK(exceeds(0.3001, 0.3));
  CHECK(exceeds(INFINITY, 1));
  CHECK(exceeds(1, -INFINITY));
  CHECK_FALSE(exceeds(INFINITY, INFINITY));
  CHECK_FALSE(exceeds(1, INFINITY));
}

TEST_CASE("an ambiguous quantity is refused with what was probably meant") {
  CHECK(has(parse_share("15").fix, "15%"));
  CHECK(has(parse_share("1.15").fix, "15%"));
  CHECK(has(parse_share("1", true).fix, "1% or 100%"));
  CHECK(has(parse_number("7,5").fix, "7.5"));
  CHECK(has(parse_duration("500").fix, "500ms"));
  CHECK(has(parse_size("80").fix, "80GiB"));
  for (const char* text : {".nan", "inf", "1e999", "", "3m", "1.2.3", "0x10", "3 000", "1,00", "5%"})
    CHECK_FALSE(parse_number(text).value);
}

TEST_CASE("rounding up forgives floating-point noise and nothing else") {
  CHECK(round_up(50 * 1.1) == 55);
  CHECK(round_up(55.000001) == 56);
  CHECK(round_down(0.29 * 100) == 29);
  CHECK(round_up(1e300) > kMaxReplicas);
}

TEST_CASE("a month on is the same day or the last of that month") {
  CHECK(Date::parse("2026-01-31")->months_on(1).text() == "2026-02-28");
  CHECK(Date::parse("2027-12-15")->months_on(1).text() == "2028-01-15");
  CHECK(Date::parse("2026-10-01")->seconds() == 1'790'812'800);
  CHECK_FALSE(Date::parse("2026-02-30"));
}

TEST_CASE("figures read as a person would write them") {
  CHECK(show::money(578160, "USD") == "$578,160");
  CHECK(show::money(6.669, "EUR") == "€6.67");
  CHECK(show::signed_money(-140160.5, "CHF") == "−140,160.50 CHF");
  CHECK(show::percent(0.99996) == "99.996%");
  CHECK(show::count(std::nullopt) == "unknown");
}

TEST_CASE("histogram quantiles are within one percent of the sorted values") {
  Random random(1);
  Histogram histogram;
  std::vector<double> values;
  for (int i = 0; i < 5001; ++i) {
    values.push_back(std::floor(std::exp(random.real(0, 13))));
    histogram.add(static_cast<std::uint64_t>(values.back()));
  }
  std::ranges::sort(values);
  for (const int rank : {50, 2500, 4950})
    CHECK(*histogram.quantile(rank / 5000.0) == Approx(values[rank]).epsilon(0.01));
}

}  // namespace capplan::test
