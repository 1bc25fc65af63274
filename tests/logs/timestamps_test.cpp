// Reading the time of a row, in each spelling, unit and zone.
#include "logs/times/timestamps.h"

#include "logs/times/time_zones.h"
#include "support.h"

namespace capplan::test {
namespace {

using TimeOutcome = logs::TimeReader::Outcome;

constexpr Count kFirstOfOctober = 1'790'812'800;  // 2026-10-01 00:00 UTC, a Thursday

/// Returns the seconds from kFirstOfOctober to the time, or nothing if it is not read.
Maybe seconds_into_october(std::string_view text, const LogOptions& options = {}) {
  Count micros = 0;
  if (logs::TimeReader(options).read(text, 0, micros) != TimeOutcome::kRead) return std::nullopt;
  return static_cast<double>(micros - kFirstOfOctober * logs::kMicros) / logs::kMicros;
}

TimeOutcome outcome_of_time(std::string_view text, const LogOptions& options = {}) {
  Count micros = 0;
  return logs::TimeReader(options).read(text, 0, micros);
}

}  // namespace

TEST_CASE("every spelling of one time is read as that time", "[logs]") {
  const char* spellings =
      "2026-10-13T14:05:09Z|2026-10-13 14:05:09| 2026-10-13T14:05:09.000Z |2026-10-13t14:05:09z|2026-10-13_14:05:09|"
      "2026-10-13:14:05:09|2026/10/13 14:05:09|2026.10.13 14:5:9|2026-Oct-13 14:05:09|13/Oct/2026:14:05:09 +0000|"
      "13/Oct/26:14:05:09|13OCT2026:14:05:09|Oct 13, 2026 @ 14:05:09.000|October 13, 2026, 2:05:09 PM|"
      "Tue, 13 Oct 2026 14:05:09 GMT|Tuesday, October 13, 2026 2:05:09pm|13.10.2026 14:05:09|13/10/2026 14:05:09|"
      "10/13/26 02:05:09 PM|10/13/2026, 2:05:09\xE2\x80\xAFPM|13-10-2026\xC2\xA0 14:05:09|2026-10-13T16:05:09+02:00|"
      "2026-10-13 19:35:09+0530|2026-10-13 07:05:09-07|2026-10-14 04:05:09 +14:00|2026-10-13 07:05:09 -0700 PDT|"
      "2026-10-13 16:05:09 GMT+2|2026-10-13 07:05:09 PDT|Oct 13 2026 07:05:09, PDT|10/13/2026 7:05:09 AM PDT|"
      "13 Oct 2026 07:05:09 America/Los_Angeles|1791900309|1791900309000|1791900309000000|1791900309000000000|"
      "1.791900309e9|1.791900309E+12";
  for (const std::string& text : split(spellings, '|')) {
    INFO(text);
    CHECK(seconds_into_october(text) == 12 * 86400 + 14 * 3600 + 5 * 60 + 9);
  }
}

TEST_CASE("fractions, midnight, noon and bare dates are read exactly", "[logs]") {
  const std::vector<std::pair<const char*, double>> cases = {{"2026-10-01T00:00:01.125Z", 1.125},
                                                             {"2026-10-01T00:00:01.5Z", 1.5},
                                                             {"2026-10-01T00:00:00.123456789Z", 0.123456},
                                                             {"2026-10-01 00:00:01,25", 1.25},
                                                             {"2026-10-01T23:59:60Z", 86400},
                                                             {"Oct 1 2026 12:00 AM", 0},
                                                             {"Oct 1 2026 12:30 PM", 45000},
                                                             {"Sept 30 2026 23:59", -60},
                                                             {"2026-10-02", 86400},
                                                             {"2026-10-02Z", 86400},
                                                             {"20261002", 86400},
                                                             {"1790812800.25", 0.25},
                                                             {"1790812800,25", 0.25},
                                                             {"1790812800250.5", 0.2505},
                                                             {"1.7908128005e9", 0.5},
                                                             {"1790812800000001999", 1e-6}};
  for (const auto& [text, seconds] : cases) {
    INFO(text);
    CHECK(seconds_into_october(text) == seconds);
  }
}

TEST_CASE("a text that is no time is turned down, with the reason", "[logs]") {
  const char* junk =
      "|soon|error 42|-5|12:30|1.79E+09|1.790812E+09|1e19|1e3x|99999999999999999999|2026-02-30T00:00:00Z|2026-13-01|"
      "2026-10-01T24:00:00Z|2026-10-01T00:60:00Z|2026-10-01T00:00:61Z|20x6-10-01T00:00:00Z|2026-10-01T00:00:00.1x3Z|"
      "2026-10-01 10|2026-10|31/31/2026|Foo 1 2026|1 Oct 20260|1.2.3.4|2026-10-01 00:00:00+15:00|"
      "2026-10-01 00:00:00+01:60|2026-10-01 00:00:00+|2026-10-01 00:00:00+01000|2026-10-01 00:00:00 PDT+1|"
      "2026-10-01 00:00:00 Mars/Olympus|2026-10-01 00:00:00 sixish";
  for (const std::string& text : split(junk, '|')) {
    INFO(text);
    CHECK(outcome_of_time(text) == TimeOutcome::kNotATime);
  }
  for (const char* text : {"0", "939999999", "9000000000", "20261301", "19991001", "46296.5"}) {
    INFO(text);
    CHECK(outcome_of_time(text) == TimeOutcome::kNeedsUnit);
  }
  CHECK(outcome_of_time("940000000") == TimeOutcome::kRead);
  CHECK(outcome_of_time("2026-10-01 00:00:00 CST") == TimeOutcome::kNeedsZone);
  CHECK(outcome_of_time("2026-10-01 00:00:00 CHAST") == TimeOutcome::kNeedsZone);
  CHECK(outcome_of_time("100001", {.time_unit = "excel"}) == TimeOutcome::kNotATime);
  CHECK(outcome_of_time("200000000001", {.time_unit = "s"}) == TimeOutcome::kNotATime);
}

TEST_CASE("the unit of a number is the user's, or else the epoch's, or else the format's", "[logs]") {
  const std::vector<std::tuple<const char*, const char*, Count>> cases = {
      {"s", "7000", 7'000'000'000},
      {"ms", "7000", 7'000'000},
      {"us", "1790812800", 1'790'812'800},
      {"ns", "7000", 7},
      {"", "7000", 7'000'000},
      {"", "1790812800", kFirstOfOctober * 1'000'000},
      {"excel", "25570,5", 129'600'000'000}};
  for (const auto& [unit, text, expected] : cases) {
    Count micros = 0;
    logs::TimeReader({.time_unit = unit}).read(text, 1e-3, micros);
    CHECK(micros == expected);
  }
}

TEST_CASE("a time without a zone is in the user's, and one in a repeated hour says so", "[logs]") {
  const LogOptions chicago{.timezone = "America/Chicago"};
  CHECK(seconds_into_october("2026-10-01 00:00:00", chicago) == 5 * 3600);
  CHECK(seconds_into_october("2026-10-01 00:00:00 CST", chicago) == 5 * 3600);
  CHECK(seconds_into_october("2026-10-01T00:00:00Z", chicago) == 0);
  CHECK(seconds_into_october("46296", {.time_unit = "excel", .timezone = "Asia/Tokyo"}) == -9 * 3600);

  Count micros = 0;
  logs::TimeReader local(chicago);
  local.read("2026-11-01 01:30:00", 0, micros);
  CHECK(micros == (kFirstOfOctober + Count{31} * 86400 + 23'400) * logs::kMicros);
  CHECK(local.repeats_after() == 3600);
  local.read("2026-11-01 02:00:00", 0, micros);
  CHECK(local.repeats_after() == 0);
  CHECK_FALSE(local.assumed_utc());

  logs::TimeReader utc({});
  utc.read("2026-11-01T01:30:00Z", 0, micros);
  CHECK_FALSE(utc.assumed_utc());
  utc.read("2026-11-01T01:30:00", 0, micros);
  CHECK(utc.assumed_utc());
}

TEST_CASE("dates give evidence on the order of day and month, unless the user has said", "[logs]") {
  // The evidence is written as d for day first, m for month first, and a for ambiguous.
  const std::vector<std::array<std::string, 4>> cases = {
      {"", "03/04/2026", "2026-04-03", "a"},   {"", "04/04/2026", "2026-04-04", ""},
      {"", "13/04/2026", "2026-04-13", "d"},   {"", "04/13/2026", "2026-04-13", "m"},
      {"", "03.04.2026", "2026-04-03", ""},    {"", "04.13.2026", "", ""},
      {"dmy", "03/04/99", "2099-04-03", ""},   {"dmy", "04/13/2026", "", ""},
      {"mdy", "03.04.2026", "2026-03-04", ""}, {"mdy", "2026/03/04", "2026-03-04", ""}};
  for (const auto& [order, text, date, expected] : cases) {
    INFO(order << " " << text);
    logs::DateParser parser(order);
    CHECK(parser.parse(text) == Date::parse(date));
    const logs::DateOrderEvidence& seen = parser.evidence();
    CHECK(std::string(seen.day_first, 'd') + std::string(seen.month_first, 'm') + std::string(seen.ambiguous, 'a') ==
          expected);
  }
}

TEST_CASE("one reader follows random times through changing spellings", "[logs]") {
  const Strings formats = {"%Y-%m-%dT%H:%M:%SZ", "%d/%b/%Y:%H:%M:%S", "%b %d, %Y @ %H:%M:%S", "%d.%m.%Y %I:%M:%S %p"};
  Random random(5);
  logs::TimeReader reader({});
  Count second = kFirstOfOctober;
  for (int i = 0; i < 2000; ++i) {
    second += random.whole(0, random.chance(0.1) ? 3'000'000 : 40);
    const cctz::time_point<cctz::seconds> time{cctz::seconds(second)};
    const std::string text = cctz::format(formats[random.whole(0, 3)], time, cctz::utc_time_zone());
    Count micros = 0;
    reader.read(text, 0, micros);
    INFO(text);
    REQUIRE(micros == second * logs::kMicros);
  }
}

TEST_CASE("each abbreviation has the offset of its zone, and only real zones load", "[logs]") {
  const std::map<int, std::string> names_by_hours = {
      {-8, "PST"},          {-7, "PDT MST"}, {-6, "MDT"},     {-5, "CDT EST"}, {-4, "EDT"},
      {0, "Z UTC GMT WET"}, {1, "WEST CET"}, {2, "CEST EET"}, {3, "EEST MSK"}, {8, "SGT HKT"},
      {9, "JST KST"},       {10, "AEST"},    {11, "AEDT"},    {12, "NZST"},    {13, "NZDT"}};
  for (const auto& [hours, names] : names_by_hours) {
    for (const std::string& name : split(names, ' ')) CHECK(logs::find_abbreviation_offset(name) == 60 * hours);
  }
  CHECK(is_time_zone("Etc/GMT+5"));
  for (const char* name : {"", "localtime", "/UTC", "Europe/../UTC", "Europe/Atlantis"})
    CHECK_FALSE(is_time_zone(name));
}

TEST_CASE("the hours that clocks may repeat are those of three Sundays", "[logs]") {
  const std::vector<std::tuple<const char*, Count, bool>> cases = {
      {"2026-10-25", 0, false}, {"2026-10-25", 1, true},  {"2026-10-25", 3, true}, {"2026-10-25", 4, false},
      {"2026-10-26", 2, false}, {"2027-10-24", 2, false}, {"2027-11-07", 2, true}, {"2026-11-08", 2, false},
      {"2026-04-05", 2, true},  {"2026-03-01", 2, false}, {"2026-03-29", 2, false}};
  for (const auto& [day, hour, may_repeat] : cases) {
    INFO(day << " " << hour);
    CHECK(logs::may_be_repeated_hour(Date::parse(day)->seconds() + 3600 * hour) == may_repeat);
  }
}

}  // namespace capplan::test
