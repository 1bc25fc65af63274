// Tests calendar days.
#include "capplan/util/date.h"

#include "support.h"

namespace capplan::test {

TEST_CASE("a date is read only if it is written YYYY-MM-DD and the calendar has it") {
  const std::vector<std::pair<const char*, Count>> valid = {
      {"1970-01-01", 0},      {"1969-12-31", -1},       {"1970-2-3", 33},         {"2000-02-29", 11'016},
      {"2026-10-01", 20'727}, {"0001-01-01", -719'162}, {"9999-12-31", 2'932'896}};
  for (const auto& [text, days] : valid) CHECK(Date::parse(text) == Date{days});

  for (const char* text : {"", "2026-10", "2026-10-01-02", "26-10-01", "02026-10-01", "2026-010-01", "2026-10-001",
                           "2026-1x-01", "2026--01", "0000-01-01", "2026-00-01", "2026-13-01", "2026-01-00",
                           "2026-01-32", "2026-02-30", "1900-02-29", "2026/10/01"}) {
    INFO(text);
    CHECK_FALSE(Date::parse(text));
  }
  CHECK_FALSE(Date::from_civil(10'000, 1, 1));
  CHECK_FALSE(Date::from_civil(2026, 257, 1));
  CHECK_FALSE(Date::from_civil(2026, 1, 257));
}

TEST_CASE("a month on is the same day or the last of that month") {
  const std::vector<std::tuple<const char*, int, const char*>> cases = {{"2026-01-31", 1, "2026-02-28"},
                                                                        {"2028-01-31", 1, "2028-02-29"},
                                                                        {"2027-12-15", 1, "2028-01-15"},
                                                                        {"2026-03-31", -4, "2025-11-30"},
                                                                        {"0999-01-02", 0, "0999-01-02"}};
  for (const auto& [start, months, end] : cases) CHECK(Date::parse(start)->plus_months(months).text() == end);
  CHECK(Date::parse("2026-10-31")->first_of_month().text() == "2026-10-01");
}

TEST_CASE("dates convert to and from Unix time, also before 1970") {
  CHECK(Date{20'727}.seconds() == 1'790'812'800);
  for (const auto& [seconds, days] : {std::pair(86'399, 0), {86'400, 1}, {-1, -1}, {-86'400, -1}, {-86'401, -2}}) {
    CHECK(Date::from_seconds(seconds).days == days);
  }
  CHECK(format_utc_time(1'790'812'800 + 50'759) == "2026-10-01 14:05");
  CHECK(format_utc_time(-1) == "1969-12-31 23:59");
  CHECK(((Date{10} + 5) - (Date{10} - 2)) == 7);
}

}  // namespace capplan::test
