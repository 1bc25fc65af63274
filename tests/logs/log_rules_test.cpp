// Which rows of a log are demand, which are misses, and which silences are idle time.
#include "capplan/logs/read_logs.h"
#include "support.h"

namespace capplan::test {
namespace {

constexpr Count kMondayMidnight = 1'791'158'400;  // 2026-10-05, UTC

Profile read_with_slo(const std::string& log, const LogReadTuning& machine = {}) {
  const Folder folder;
  Slo slo;
  slo.limits[kE2e] = 10;
  return *read_logs({InputFile::at(folder.write("log", log))}, {}, {{.slo = slo}}, machine).profiles[0];
}

/// Reads one good request, and one quick answer without tokens that has these JSON members.
Profile read_odd_row(const std::string& members) {
  return read_with_slo(R"({"time": 1790812800, "prompt_tokens": 9, "completion_tokens": 9, "e2e_s": 1})"
                       "\n"
                       R"({"time": 1790812810, "model": "m", "e2e_s": 0.1, )" +
                       members + "}\n");
}

enum class SilentAs { kNoRequests, kMissingSteps, kZeroSteps };

/// Has a request every 20 seconds, or 1 request/s in a rollup, in each hour for which `works(day, hour)` holds.
template <typename Works>
Profile read_hours(SilentAs form, Count days, Works works) {
  Random random(31);
  std::string log = form == SilentAs::kNoRequests ? "time\n" : "time,requests\n";
  for (Count hour = 0; hour < 24 * days; ++hour) {
    const bool is_working = works(hour / 24, hour % 24);
    const Count start = kMondayMidnight + 3600 * hour;
    if (form == SilentAs::kNoRequests) {
      for (Count i = 0; i < 180 && is_working; ++i) log += fmt::format("{}\n", start + 20 * i + random.whole(0, 19));
    } else if (is_working || form == SilentAs::kZeroSteps) {
      for (Count i = 0; i < 4; ++i) log += fmt::format("{},{}\n", start + 900 * i, is_working ? 900 : 0);
    }
  }
  return read_with_slo(log);
}

bool is_office_hour(Count hour) { return hour >= 9 && hour < 17; }

}  // namespace

TEST_CASE("a client's error without tokens is neither demand nor a miss", "[logs]") {
  for (const char* members :
       {R"("status": 401)", R"("status": 403)", R"("status": 404)", R"("status": 400)", R"("status": 422)",
        R"("status": 307)", R"("status": "401.0")", R"("status": "403 Forbidden")", R"("status": "HTTP 404")",
        R"("status": "Unauthorized")", R"("status": "PERMISSION_DENIED")", R"("status": "failure", "status_code": 401)",
        R"("status": 401, "prompt_tokens": 0, "completion_tokens": 0)", R"("error": {"type": "authentication_error"})",
        R"("status": "failure", "error_str": "litellm.AuthenticationError: no such key")",
        R"("status": "failure", "metadata": {"error_information": {"error_code": "401"}})"}) {
    INFO(members);
    const Profile profile = read_odd_row(members);
    CHECK(profile.requests == 1);
    CHECK(profile.not_demand == 1);
    CHECK(profile.service.total().requests == 1);
    CHECK(profile.service.total().missed == 0);
  }
}

TEST_CASE("any other failure is demand and a miss, however quickly it came", "[logs]") {
  const std::vector<std::pair<std::string, int>> rejected_by_members = {
      {R"("status": 408)", 0},
      {R"("status": 499)", 0},
      {R"("status": 500)", 0},
      {R"("status": "5xx")", 0},
      {R"("status": 429)", 1},
      {R"("status": 503)", 1},
      {R"("status": "rate_limited")", 1},
      {R"("status": "cancelled")", 0},
      {R"("status": "DEADLINE_EXCEEDED")", 0},
      {R"("status": "timed out")", 0},
      {R"("status": 403, "prompt_tokens": 500)", 0},
      {R"("status": 429, "prompt_tokens": -1, "completion_tokens": -1)", 1},
      {R"("status": "completed", "status_code": 502)", 0},
      {R"("status": 500, "error": "NotFoundError")", 0},
      {R"("status": 200, "error": {"type": "overloaded_error"})", 1},
      {R"("error": "the weights were not found")", 0},
      {R"("error": "no answer in 400 ms")", 0},
      {R"("status": "failure", "call_type": "predict", "prompt_tokens": 0)", 0},
      {R"("response_code": 0, "response_flags": "DC")", 0}};
  for (const auto& [members, rejected] : rejected_by_members) {
    INFO(members);
    const Profile profile = read_odd_row(members);
    CHECK(profile.requests == 2);
    CHECK(profile.failed == 1);
    CHECK(profile.rejected == rejected);
    CHECK(profile.service.total().missed == 1);
    CHECK(profile.warnings.empty());
  }
  for (const char* members : {R"("status": 0)", R"("status": "NO_ERROR")", R"("status": 204, "error": null)"})
    CHECK(read_odd_row(members).failed == 0);
}

TEST_CASE("paths and operations are matched by whole words", "[logs]") {
  for (const char* path : {"/api/shopping/ask", "/delivery/eta", "/authors/bio", "/healthcare/triage", "/already",
                           "/health/v1/chat/completions", "/ask?next=/login"}) {
    INFO(path);
    CHECK(read_odd_row(fmt::format(R"("path": "{}")", path)).requests == 2);
  }
  for (const char* path : {"/health", "/Health-Check/", "/litellm/healthz?full=1", "/health/readiness", "/v1/models/",
                           "/oauth2/token", "/v1/messages/count_tokens"}) {
    INFO(path);
    CHECK(read_odd_row(fmt::format(R"("path": "{}")", path)).not_demand == 1);
  }
  CHECK(read_odd_row(R"("call_type": "spanish_translation", "prompt_tokens": 5)").requests == 2);
  CHECK(read_odd_row(R"("call_type": "execute_tool", "prompt_tokens": 5)").requests == 1);
}

TEST_CASE("a few unreadable token counts are noted with the first line, on any number of threads", "[logs]") {
  std::string log = "time,prompt_tokens,completion_tokens\n";
  for (int i = 0; i < 1000; ++i) log += fmt::format("{},{},50\n", kMondayMidnight + i, i % 200 == 150 ? "lots" : "100");
  const Profile profile = read_with_slo(log, {.threads = 3, .chunk_bytes = 500});
  CHECK(profile.requests == 1000);
  CHECK(profile.skipped == 0);
  CHECK(profile.prompt.mean == 100.0);
  CHECK(profile.warnings.empty());
  REQUIRE(profile.repairs.size() == 1);
  CHECK(has(profile.repairs[0], "line 152"));
}

TEST_CASE("silence that recurs is idle time, and counts in the mean", "[logs]") {
  for (const SilentAs form : {SilentAs::kNoRequests, SilentAs::kMissingSteps, SilentAs::kZeroSteps}) {
    INFO("form " << static_cast<int>(form));
    const double rate = form == SilentAs::kNoRequests ? 0.05 : 1;
    const auto check_idle = [&](Count days, double hours_in_week, auto works) {
      INFO(days << " days of " << hours_in_week << " hours a week");
      const Profile profile = read_hours(form, days, works);
      CHECK(profile.gap_count == 0);
      CHECK(profile.warnings.empty());
      CHECK(profile.mean_rps == Approx(rate * hours_in_week / 168).epsilon(0.002));
      CHECK(std::ranges::all_of(profile.series.requests, &Maybe::has_value));
      CHECK(std::ranges::min(profile.series.requests) == 0.0);
    };
    check_idle(3, 56, [](Count /*day*/, Count hour) { return is_office_hour(hour); });
    check_idle(7, 56, [](Count /*day*/, Count hour) { return hour < 4 || hour >= 20; });
    check_idle(14, 40, [](Count day, Count hour) { return day % 7 < 5 && is_office_hour(hour); });
    // This log runs from Thursday to Wednesday, and so has only one weekend.
    if (form != SilentAs::kZeroSteps)
      check_idle(10, 40, [](Count day, Count hour) { return day >= 3 && day % 7 < 5 && is_office_hour(hour); });
    check_idle(21, 120, [](Count day, Count /*hour*/) { return day % 7 < 5; });
    check_idle(14, 56, [](Count day, Count hour) { return is_office_hour(day < 9 ? hour : hour - 1); });
  }
}

TEST_CASE("an outage stays a gap, also beside idle time", "[logs]") {
  for (const SilentAs form : {SilentAs::kNoRequests, SilentAs::kMissingSteps}) {
    INFO("form " << static_cast<int>(form));
    const double rate = form == SilentAs::kNoRequests ? 0.05 : 1;
    const auto check_gap = [&](Count days, double gap_hours, auto works) {
      INFO(days << " days with a gap of " << gap_hours << " hours");
      const Profile profile = read_hours(form, days, works);
      CHECK(profile.gap_count == 1);
      CHECK(profile.gap_seconds == Approx(3600 * gap_hours).margin(120));
      return profile.mean_rps / rate;
    };
    const auto without_tuesday = [](Count day, Count hour) { return day != 1 && is_office_hour(hour); };
    CHECK(check_gap(7, 24, without_tuesday) == Approx(1.0 / 3).epsilon(0.002));
    check_gap(7, 1, [](Count day, Count hour) { return is_office_hour(hour) && (day != 2 || hour != 12); });
    check_gap(7, 4, [](Count day, Count hour) { return is_office_hour(hour) && (day != 2 || hour < 13); });
    CHECK(check_gap(10, 144, [](Count day, Count /*hour*/) { return day < 2 || day > 7; }) == Approx(1).epsilon(0.002));
    check_gap(9, 48, [](Count day, Count /*hour*/) { return day % 7 < 5; });
  }
  const auto without_a_morning = [](Count day, Count hour) { return day != 2 || hour > 5; };
  CHECK(read_hours(SilentAs::kZeroSteps, 7, without_a_morning).warnings.size() == 1);
}

}  // namespace capplan::test
