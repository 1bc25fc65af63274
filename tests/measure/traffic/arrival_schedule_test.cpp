// The requests of a run, from windows that are small enough to work out by hand.
#include "measure/traffic/arrival_schedule.h"

#include "measure/measuring.h"

namespace capplan::test {
namespace {

/// Returns the first requests of a run, each as time:prompt.
std::string show_schedule(const measure::Workload& workload, const measure::RunSpec& run, int count) {
  measure::ArrivalSchedule schedule(workload, run);
  Strings shown;
  for (int i = 0; i < count; ++i) {
    const measure::TimedRequest next = schedule.take();
    shown.push_back(fmt::format("{:.2f}:{}", next.at, next.spec.prompt));
  }
  return join(shown, " ");
}

}  // namespace

TEST_CASE("outside the known requests, a schedule repeats the window") {
  measure::Workload workload = make_even_workload(2, 2);
  CHECK(show_schedule(workload, {.total_rps = 1, .lead_in = 2.5}, 7) ==
        "-2.50:101 -1.50:100 -0.50:101 0.50:100 1.50:101 2.50:100 3.50:101");

  measure::TrafficWindow& window = workload.log_windows[0];
  window.requests = {{-0.25, {7}}, window.requests[0], window.requests[1], {2.25, {8}}};
  std::tie(window.known_from, window.known_until, window.first, window.end) = std::tuple(-1, 3, 1, 3);
  CHECK(show_schedule(workload, {.total_rps = 1, .lead_in = 2}, 6) ==
        "-1.50:101 -0.25:7 0.50:100 1.50:101 2.25:8 3.50:100");
  // A shifted copy wraps around, and has none of the requests before or after the window.
  CHECK(show_schedule(workload, {.total_rps = 2}, 6) == "0.50:100 0.74:100 1.50:101 1.74:101 2.25:8 2.74:100");
}

TEST_CASE("each run takes its sample, and shifts its copies, by the golden ratio") {
  // The offsets are the fractions of 0.5 + 1.618 n: 0.5, 0.118 and 0.736.
  measure::Workload workload = make_even_workload(10, 10);
  CHECK(show_schedule(workload, {.total_rps = 0.25}, 2) == "2.50:102 6.50:106");
  CHECK(show_schedule(workload, {.total_rps = 0.25, .number = 1}, 2) == "1.50:101 5.50:105");
  CHECK(show_schedule(workload, {.total_rps = 0.25, .number = 2}, 2) == "3.50:103 7.50:107");
  CHECK(show_schedule(workload, {.total_rps = 3}, 3) == "0.50:100 0.68:109 0.86:103");
  CHECK(show_schedule(workload, {.total_rps = 2, .number = 1}, 2) == "0.50:100 0.86:103");

  // A window of which the profile kept half is restored by a copy that is hardly shifted, with other lengths.
  workload.log_windows[0].log_rps = 2;
  CHECK(show_schedule(workload, {.total_rps = 2}, 4) == "0.50:100 0.62:101 1.50:101 1.62:102");
}

TEST_CASE("the heaviest window keeps its share of the rate, and only the busiest takes in others") {
  measure::Workload workload = make_even_workload(10, 10);
  workload.log_windows.push_back(make_even_window(5, 10, 200, WindowRole::kHeaviest));
  workload.log_windows.push_back(make_even_window(4, 10, 300, WindowRole::kNextBusiest));
  CHECK(show_schedule(workload, {.total_rps = 1, .window = WindowRole::kHeaviest}, 2) == "1.00:200 3.00:201");
  CHECK(show_schedule(workload, {.total_rps = 2, .window = WindowRole::kHeaviest}, 3) == "0.18:204 1.00:200 2.18:200");
  CHECK(show_schedule(workload, {.total_rps = 1.4}, 4) == "0.50:100 1.25:300 1.50:101 2.50:102");
}

TEST_CASE("a sample by tokens pauses after a long prompt in proportion to its weight") {
  // The uncached prompts are 10, but 910 for every tenth, so the mean is 100. With the answers all alike, a short
  // request counts for 0.6 × 0.1 + 0.4 = 0.46 by tokens, and a long one for 0.6 × 9.1 + 0.4 = 5.86.
  measure::Workload workload = make_even_workload(8000, 8000);
  Random random(1);
  for (measure::TimedRequest& request : workload.log_windows[0].requests)
    request.spec.prompt = random.chance(0.1) ? 920 : 20;
  // The weight by tokens is 10 over the root of the sample's size, and at most 0.7.
  for (const auto& [requests, token_weight] : {std::pair(400.0, 0.5), std::pair(100.0, 0.7)}) {
    measure::ArrivalSchedule schedule(workload, {.total_rps = requests / 8000, .spaced_by_tokens = true});
    double pauses = 0;
    double long_prompts = 0;
    while (long_prompts < 300) {
      const measure::TimedRequest taken = schedule.take();
      if (taken.spec.prompt != 920) continue;
      pauses += schedule.peek().at - taken.at;
      long_prompts += 1;
    }
    CHECK(pauses / long_prompts == Approx((1 + 4.86 * token_weight) * 8000 / requests).epsilon(0.06));
  }
}

}  // namespace capplan::test
