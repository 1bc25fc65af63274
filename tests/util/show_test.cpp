// Tests how figures are written for people.
#include "capplan/util/show.h"

#include "support.h"

namespace capplan::test {
namespace {

/// Each case is what a function returned, and what it should have.
void check_shown(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [shown, expected] : cases) CHECK(shown == expected);
}

}  // namespace

TEST_CASE("counts and numbers are shown rounded, with commas between thousands") {
  check_shown({{show::count(999), "999"},
               {show::count(999.5), "1,000"},
               {show::count(2.5), "3"},
               {show::count(-1234567), "−1,234,567"},
               {show::count(-0.4), "0"},
               {show::count(1e17), "100,000,000,000,000,000"},
               {show::count(1e18), "1e+18"},
               {show::number(1.5e20), "1.5e+20"},
               {show::number(0), "0"},
               {show::number(100), "100"},
               {show::number(1.0 / 3), "0.3333"},
               {show::number(12345.6), "12,346"},
               {show::number(1234.5, 6), "1,234.5"},
               {show::number(1e-9), "0.000000001"},
               {show::number(1.2346e-9, 6), "0.000000001235"},
               {show::number(1.234e-10), "1.23e-10"},
               {show::exact(0.1 + 0.2), "0.30000000000000004"},
               {show::exact(-0.0), "0"},
               {show::plural(1.004, "day"), "1 day"},
               {show::plural(1.01, "day"), "1.01 days"},
               {show::percent(0.12345), "12.3%"},
               {show::percent(0.99996), "99.996%"},
               {show::percent(1 - 1e-12), "100%"},
               {show::gib(1'610'612'736), "1.5 GiB"},
               {show::date(Date{1}), "1970-01-02"}});
}

TEST_CASE("money is shown with as many decimals as its size needs") {
  check_shown({{show::money(578160, "USD"), "$578,160"},
               {show::money(100, "USD"), "$100"},
               {show::money(99.5, "GBP"), "£99.50"},
               {show::money(-6.669, "EUR"), "−€6.67"},
               {show::money(1, "USD"), "$1.00"},
               {show::money(0.5, "USD"), "$0.500"},
               {show::money(0.001254, "CHF"), "0.00125 CHF"},
               {show::money(0, "USD"), "$0"}});
}

TEST_CASE("a duration is shown in the unit that suits it") {
  const std::vector<std::pair<double, std::string>> cases = {
      {0, "0 s"},          {0.05, "50 ms"},       {1, "1 s"},
      {60, "1 minute"},    {119, "119 s"},        {120, "2 minutes"},
      {3600, "1 hour"},    {5400, "90 minutes"},  {7200, "2 hours"},
      {86'400, "1 day"},   {129'600, "36 hours"}, {172'800, "2 days"},
      {604'800, "1 week"}, {691'200, "8 days"},   {1'209'600, "2 weeks"}};
  for (const auto& [seconds, expected] : cases) CHECK(show::duration(seconds) == expected);
}

TEST_CASE("a change is shown with its sign unless it rounds to zero") {
  check_shown({{show::signed_count(3), "+3"},
               {show::signed_count(-1000), "−1,000"},
               {show::signed_count(0), "0"},
               {show::signed_percent(-0.04249), "−4.2%"},
               {show::signed_percent(0.0004), "0%"},
               {show::signed_money(-140160.5, "CHF"), "−140,160.50 CHF"},
               {show::signed_money(5, "USD"), "+$5"},
               {show::signed_money(0.004, "USD"), "$0"}});
}

TEST_CASE("a figure that is missing or not finite is shown as unknown") {
  for (const Maybe value : {Maybe(), Maybe(NAN), Maybe(INFINITY)}) {
    for (const std::string& shown :
         {show::count(value), show::number(value), show::percent(value), show::money(value, "USD"),
          show::duration(value), show::gib(value), show::signed_count(value), show::signed_percent(value),
          show::signed_money(value, "USD"), show::date(std::nullopt)}) {
      CHECK(shown == "unknown");
    }
  }
}

}  // namespace capplan::test
