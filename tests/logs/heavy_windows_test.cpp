// The windows of a log that may need the most replicas, and the tokens of its series.
#include <numbers>

#include "capplan/logs/profile/profile_json.h"
#include "capplan/logs/read_logs.h"
#include "support.h"

namespace capplan::test {
namespace {

constexpr Count kWindowsStart = 1'790'812'800;

/// A length below 0 is left blank in the log.
struct DrawnRequest {
  Count second = 0;
  Count prompt = 0;
  Count cached = 0;
  Count output = 0;
};

struct CountedWindow {
  double requests = 0;
  double uncached = 0;
  double output = 0;
};

Profile read_windows(const std::string& log, double window = 300) {
  const Folder folder;
  return *read_logs({InputFile::at(folder.write("log.csv", log))}, {.window = window}, {{}}).profiles[0];
}

std::string write_requests(const std::vector<DrawnRequest>& requests) {
  const auto cell = [](Count tokens) { return tokens < 0 ? "" : std::to_string(tokens); };
  std::string log = "time,prompt_tokens,cached_tokens,completion_tokens,status\n";
  for (const DrawnRequest& one : requests) {
    log += fmt::format("{},{},{},{},{}\n", kWindowsStart + one.second, cell(one.prompt), one.cached, cell(one.output),
                       one.prompt < 0 ? 429 : 200);
  }
  return log;
}

/// Counts the window that starts at each second of the log, request by request.
std::vector<CountedWindow> count_every_window(const std::vector<DrawnRequest>& requests, Count span, Count window) {
  CountedWindow totals;
  double with_output = 0;
  for (const DrawnRequest& one : requests) {
    if (one.prompt >= 0) totals = {totals.requests + 1, totals.uncached + one.prompt - one.cached, totals.output};
    if (one.output >= 0) totals.output += one.output;
    if (one.output >= 0) with_output += 1;
  }
  std::vector<CountedWindow> windows(span + 1);
  for (const DrawnRequest& one : requests) {
    for (Count start = std::max<Count>(0, one.second - window + 1); start <= one.second; ++start) {
      windows[start].requests += 1;
      windows[start].uncached += one.prompt < 0 ? totals.uncached / totals.requests : one.prompt - one.cached;
      windows[start].output += one.output < 0 ? totals.output / with_output : one.output;
    }
  }
  return windows;
}

/// Requests from second 0 to `span`, with a burst and a period of long prompts.
std::vector<DrawnRequest> draw_requests(Random& random, Count span) {
  std::vector<DrawnRequest> requests = {{0, 9, 0, 9}, {span, 9, 0, 9}};
  const Count burst = random.whole(0, span - 100);
  for (Count left = random.whole(100, 1500); left > 0; --left) {
    const Count second = random.chance(0.2) ? burst + random.whole(0, 100) : random.whole(0, span);
    const Count prompt = random.whole(1, second < span / 3 ? 30'000 : 4000);
    const Count output = random.chance(0.05) ? -1 : random.whole(1, second > span / 2 ? 3000 : 500);
    const DrawnRequest served{second, prompt, random.whole(0, prompt / 2), output};
    requests.push_back(random.chance(0.1) ? DrawnRequest{second, -1, 0, -1} : served);
  }
  return requests;
}

double heaviest_sum(const Profile& profile, double prompt_weight, double output_weight) {
  double most = 0;
  for (const LoadWindow& one : profile.heavy_windows)
    most = std::max(most, prompt_weight * *one.uncached_tps + output_weight * *one.output_tps);
  return most;
}

}  // namespace

TEST_CASE("heavy windows and the tokens of the series agree with counting every window", "[logs]") {
  Random random(21);
  for (int round = 0; round < 25; ++round) {
    const Count span = random.whole(700, 4000);
    const Count window = random.whole(1, 400);
    const std::vector<DrawnRequest> requests = draw_requests(random, span);
    const std::vector<CountedWindow> counted = count_every_window(requests, span, window);
    const Profile profile = read_windows(write_requests(requests), window);
    INFO("round " << round);

    REQUIRE_FALSE(profile.heavy_windows.empty());
    CHECK(profile.heavy_windows[0].rps == profile.peak_rps);
    CHECK(profile.heavy_windows[0].start == profile.peak_start);
    CHECK(profile.rejected == std::ranges::count(requests, -1, &DrawnRequest::prompt));
    for (const LoadWindow& one : profile.heavy_windows) {
      const CountedWindow& expected = counted.at(one.start - kWindowsStart);
      CHECK(one.rps * window == Approx(expected.requests));
      CHECK(*one.uncached_tps * window == Approx(expected.uncached));
      CHECK(*one.output_tps * window == Approx(expected.output));
    }
    for (const double share : {0.0, 0.01, 0.03, 0.1, 0.2, 0.5, 1.0}) {
      double most = 0;
      for (const CountedWindow& one : counted) most = std::max(most, share * one.uncached + (1 - share) * one.output);
      CHECK(heaviest_sum(profile, share, 1 - share) * window == Approx(most));
    }
    const Series& series = profile.series;
    REQUIRE(series.uncached_tokens.size() == series.requests.size());
    for (size_t i = 0; i < series.requests.size(); ++i) {
      const Count end = std::clamp<Count>(60 * (i + 1) - 1, window - 1, span);
      const CountedWindow& expected = counted.at(end - window + 1);
      CHECK(series.requests[i] == expected.requests);
      CHECK(series.uncached_tokens[i] == Approx(expected.uncached).margin(0.51));
      CHECK(series.output_tokens[i] == Approx(expected.output).margin(0.51));
    }
  }
}

TEST_CASE("where all requests are alike, no window is heavier than the busiest", "[logs]") {
  Random random(22);
  for (const double window : {7, 39, 300, 9000}) {
    std::vector<DrawnRequest> requests = draw_requests(random, 3000);
    for (DrawnRequest& one : requests) {
      if (one.prompt >= 0) one = {one.second, 1000, 300, 200};
    }
    const Profile profile = read_windows(write_requests(requests), window);
    REQUIRE(profile.heavy_windows.size() == 1);
    CHECK(*profile.heavy_windows[0].uncached_tps == Approx(700 * profile.peak_rps).epsilon(1e-12));
    CHECK(*profile.heavy_windows[0].output_tps == Approx(200 * profile.peak_rps).epsilon(1e-12));
  }
}

TEST_CASE("one second holds any number of requests and tokens", "[logs]") {
  std::vector<DrawnRequest> requests(70'000, {0, 900'000, 0, 100'000});
  requests.resize(71'000, {0, -1, 0, -1});
  requests.push_back({1000, 900'000, 0, 100'000});
  const Profile profile = read_windows(write_requests(requests), 10);
  CHECK(profile.peak_rps == 7100);
  CHECK(profile.heavy_windows[0].uncached_tps == 7100 * 900'000.0);
  CHECK(profile.heavy_windows[0].output_tps == 7100 * 100'000.0);
}

TEST_CASE("a rollup's heavy windows are its steps, with failures at the mean length", "[logs]") {
  // The 10,800 served requests have a mean of 2,000 prompt and 200 output tokens.
  const Profile profile = read_windows(
      "time,status,requests,prompt_tokens,completion_tokens\n"
      "2026-10-01 00:00,200,3600,3600000,360000\n2026-10-01 00:00,429,3600,0,0\n"
      "2026-10-01 01:00,200,3600,14400000,360000\n2026-10-01 02:00,200,3600,3600000,1440000\n");
  CHECK(profile.rejected == 3600);
  const std::vector<std::array<double, 3>> expected = {{2, 3000, 300}, {1, 4000, 100}, {1, 1000, 400}};
  REQUIRE(profile.heavy_windows.size() == expected.size());
  for (size_t i = 0; i < expected.size(); ++i) {
    CHECK(profile.heavy_windows[i].rps == expected[i][0]);
    CHECK(*profile.heavy_windows[i].uncached_tps == Approx(expected[i][1]));
    CHECK(*profile.heavy_windows[i].output_tps == Approx(expected[i][2]));
  }
  CHECK(profile.series.uncached_tokens == std::vector<double>{10'800'000, 14'400'000, 3'600'000});
  CHECK(read_windows("time,requests\n2026-10-01 00:00,5\n2026-10-01 01:00,6\n").heavy_windows.empty());
}

TEST_CASE("a hull with many corners is thinned, and keeps its ends", "[logs]") {
  // The steps lie on a quarter circle with a radius of a million tokens a second.
  std::string log = "time,requests,prompt_tokens,completion_tokens\n";
  for (int i = 0; i <= 900; ++i) {
    const double angle = i * std::numbers::pi / 1800;
    log += fmt::format("{},300000,{:.0f},{:.0f}\n", kWindowsStart + 300 * Count{i}, 3e8 * std::cos(angle),
                       3e8 * std::sin(angle));
  }
  const Profile profile = read_windows(log);
  CHECK(profile.heavy_windows.size() <= 16);
  CHECK(heaviest_sum(profile, 1, 0) == 1e6);
  CHECK(heaviest_sum(profile, 0, 1) == 1e6);
  for (int i = 0; i < 157; ++i) CHECK(heaviest_sum(profile, std::cos(i / 100.0), std::sin(i / 100.0)) > 0.995e6);
}

TEST_CASE("heavy windows are saved, and an older profile gets them from its token peaks", "[logs]") {
  Random random(23);
  const Profile profile = read_windows(write_requests(draw_requests(random, 3000)));
  Json saved = saved_json(profile);
  CHECK(saved_json(restore_profile(saved, "saved")) == saved);

  saved.erase("heavy_windows");
  saved["peak_rps"] = 2;
  saved["prompt_tokens"]["mean"] = 1000;
  saved["prefix_cache_hit"] = 0.25;
  saved["output_tokens"]["mean"] = 100;
  saved["peak_uncached_prompt_tps"] = 4000;
  saved["peak_output_tps"] = 190;
  const std::vector<LoadWindow> windows = restore_profile(saved, "old").heavy_windows;
  REQUIRE(windows.size() == 2);
  CHECK(windows[0].uncached_tps == 1500.0);
  CHECK(windows[1].uncached_tps == 4000.0);
  CHECK(windows[1].output_tps == 200.0);

  saved["series"]["output_tokens"].erase(0);
  CHECK_THROWS_AS(restore_profile(saved, "damaged"), InputError);
}

}  // namespace capplan::test
