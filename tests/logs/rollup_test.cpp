// How the series of a rollup become counts on one clock, with nothing counted twice.
#include "logs/rollup/rollup.h"

#include "support.h"

namespace capplan::test {
namespace {

using RollupCounts = std::vector<double>;
using RollupInput = std::vector<logs::RollupSeries>;

/// Makes a series with a row for each count. `series` has its other members.
logs::RollupSeries make_rollup_series(const RollupCounts& counts, logs::RollupSeries series = {}, Count step = 60,
                                      Count start = 0) {
  for (const double count : counts) {
    series.rows.push_back({.second = start, .requests = count});
    start += step;
  }
  return series;
}

logs::RollupSeries make_labelled_series(const std::string& label, const RollupCounts& counts, Count step = 60,
                                        Count start = 0) {
  return make_rollup_series(counts, {.labels = {{logs::kModel, label}}}, step, start);
}

RollupCounts make_rising_counts(size_t size, double first, double rise) {
  RollupCounts counts(size);
  for (size_t i = 0; i < size; ++i) counts[i] = first + rise * i;
  return counts;
}

logs::Rollup repair_test_rollup(RollupInput series, bool assumed_utc = false) {
  return logs::repair_rollup(std::move(series), std::vector<logs::FileSpan>(2), assumed_utc, "log");
}

double total_after_repair(RollupInput series) {
  double total = 0;
  for (const logs::RollupSeries& repaired_series : repair_test_rollup(std::move(series)).series) {
    for (const logs::RollupRow& row : repaired_series.rows) total += row.requests;
  }
  return total;
}

/// Says what the repair makes of one series.
std::string describe_rising_series(const logs::RollupSeries& series) {
  try {
    const logs::Rollup rollup = repair_test_rollup({series});
    if (rollup.series[0].form.is_counter) return "counter";
    return rollup.warnings.empty() ? "counts" : "warning";
  } catch (const InputError&) {
    return "refused";
  }
}

}  // namespace

TEST_CASE("a counter gives its increases, also over a restart and a missing sample", "[logs]") {
  logs::RollupSeries series{.form = {.is_counter = true}};
  series.rows = {{0, 0, 0, 100, 1, {1000, -1, 5}},
                 {60, 0, 0, 130, 3, {1600, 50, 2}},
                 {120, 0, 0, 20, 30, {1700, 70, -1}},
                 {240, 0, 0, 20, 30, {1700, 70, -1}}};
  const std::vector<logs::RollupRow> expected = {
      {0, 60, 0, 30, 2, {600, -1, 2}}, {60, 60, 0, 20, 20, {1700, 70, -1}}, {120, 120, 0, 0, 0, {0, 0, -1}}};
  CHECK(repair_test_rollup({series}).series[0].rows == expected);
}

TEST_CASE("a count that only rises is a counter, a warning or an error, by its name and shape", "[logs]") {
  const logs::RollupSeries named{.form = {.may_be_counter = true}};
  RollupCounts restarted = make_rising_counts(21, 200, 10);  // which ends at 400
  RollupCounts summed = make_rising_counts(30, 1000, 10);
  restarted.push_back(100);
  summed[15] = 900;
  const std::vector<std::pair<logs::RollupSeries, const char*>> cases = {
      {make_rollup_series(make_rising_counts(6, 0, 10), named), "counter"},
      {make_rollup_series(make_rising_counts(5, 0, 10), named), "counts"},
      {make_rollup_series({1, 2, 3, 4, 5, 6, 6, 6, 6, 6}, named), "counter"},
      {make_rollup_series({1, 2, 3, 4, 5, 6, 6, 6, 6, 6, 6}, named), "counts"},
      {make_rollup_series(restarted, named), "counter"},
      {make_rollup_series({restarted.begin() + 1, restarted.end()}, named), "counts"},
      {make_rollup_series(summed, named), "warning"},
      {make_rollup_series({summed.begin() + 1, summed.end()}, named), "counts"},
      {make_rollup_series(make_rising_counts(14, 0, 10), named, 86400), "counter"},
      {make_rollup_series(make_rising_counts(13, 0, 10), named, 86400), "warning"},
      {make_rollup_series(make_rising_counts(11, 30, 10)), "counts"},
      {make_rollup_series(make_rising_counts(12, 30, 10)), "refused"},
      {make_rollup_series(make_rising_counts(12, 31, 10)), "warning"},
      {make_rollup_series(make_rising_counts(12, 5.5e6, 10)), "warning"},
      {make_rollup_series(make_rising_counts(12, 5.6e6, 10)), "refused"},
      {make_rollup_series(make_rising_counts(25, 100, 10), {}, 3600), "warning"},
      {make_rollup_series(make_rising_counts(26, 100, 10), {}, 3600), "refused"},
      {make_rollup_series(make_rising_counts(12, 0, 10), {.form = {.may_be_counter = true, .is_settled = true}}),
       "warning"},
      {make_rollup_series(make_rising_counts(12, 0, 10), {.form = {.is_rate = true}}), "counts"},
      {make_rollup_series({5}), "refused"},
      {make_rollup_series({5, 4}, {}, Count{27} * 86400), "counts"},
      {make_rollup_series({5, 4}, {}, Count{28} * 86400), "refused"},
      {make_rollup_series({2e10, 1}, {.form = {.is_rate = true}}), "refused"}};
  for (const auto& entry : cases) {
    INFO("case " << &entry - cases.data());
    CHECK(describe_rising_series(entry.first) == entry.second);
  }
}

TEST_CASE("a rate is multiplied by its step, and so are the tokens beside it", "[logs]") {
  logs::RollupSeries series{.form = {.is_rate = true, .tokens_are_rates = true}};
  series.rows = {{0, 500, 0, 2, 0.5, {8000, -1, 0}}};
  CHECK(repair_test_rollup({series}).series[0].rows[0] == logs::RollupRow{0, 500, 0, 1000, 250, {4000, -1, 0}});
}

TEST_CASE("totals, copies and the rows that files share count once", "[logs]") {
  const auto with_total = [](const logs::RollupSeries& total) {
    return RollupInput{make_labelled_series("a", {1, 2, 1, 2, 1, 2}), make_labelled_series("b", {3, 3, 3, 3, 3, 3}),
                       total};
  };
  const auto two_files = [](const RollupCounts& first, const RollupCounts& second, Count start) {
    return RollupInput{make_rollup_series(first), make_rollup_series(second, {.file = 1}, 60, start)};
  };
  const std::vector<std::pair<RollupInput, double>> cases = {
      {with_total(make_labelled_series("Total", {9, 9, 9, 9, 9, 9, 7})), 27 + 7},
      {with_total(make_labelled_series("c", {4, 5, 4, 5, 4, 5})), 27},
      {with_total(make_labelled_series("c", {4, 5, 4, 5, 4, 5.03125})), 54.03125},
      {with_total(make_labelled_series("c", {4, 5, 4, 5, 4, 5.015625})), 27},
      {{make_labelled_series("a", {1, 2}), make_labelled_series("b", {3, 3}), make_labelled_series("c", {4, 5})}, 18},
      {{make_labelled_series("a", {1, 2}), make_labelled_series("b", {3, 3}), make_rollup_series({4, 5})}, 9},
      {{make_labelled_series("a", {1, 2}), make_rollup_series({1, 2})}, 6},
      {two_files({5, 1, 2}, {5, 1, 2}, 0), 8},
      {two_files({5, 1, 2}, {5, 3, 2}, 0), 18},
      {two_files({5, 1, 2, 3}, {4, 1, 2, 7}, 0), 15},
      {two_files({5, 5, 2}, {6, 5, 5}, 120), 26},
      {two_files({5, 2}, {6, 5}, 60), 18},
      {{{.rows = {{0, 0, 0, 5}, {0, 0, 0, 5}, {60, 0, 0, 1}, {120, 0, 0, 2}}}}, 8},
      {{{.rows = {{0, 0, 0, 5}, {0, 0, 0, 5}, {60, 0, 0, 1}}}}, 11},
      {{{.rows = {{0, 60, 0, 5}, {60, 184 * 86400, 0, 1}}}}, 5}};
  for (const auto& entry : cases) {
    INFO("case " << &entry - cases.data());
    CHECK(total_after_repair(entry.first) == entry.second);
  }
}

TEST_CASE("an hour that a rollup has twice is moved if its zone is known, and refused if not", "[logs]") {
  const Count hour = Date::parse("2026-11-01")->seconds() + 3600;
  const logs::RollupSeries series{.rows = {{hour - 3600, 0, 0, 9}, {hour, 0, 3600, 4}, {hour, 0, 3600, 5}}};
  CHECK(repair_test_rollup({series}).series[0].rows[2] == logs::RollupRow{hour + 3600, 3600, 3600, 5});
  CHECK_THROWS_AS(repair_test_rollup({series}, true), InputError);
}

TEST_CASE("series with other steps or offsets come to share one clock", "[logs]") {
  // Each case has the step and the start of a series beside one by the minute, and what the repair should find.
  const std::vector<std::array<Count, 6>> cases = {
      // step, start, common step, longest step, aligned start, repairs
      {60, 6, 60, 0, 0, 0},    {60, 7, 60, 0, 0, 1},  {60, 30, 60, 0, 0, 1}, {60, 31, 60, 0, 60, 1},
      {300, 0, 60, 300, 0, 1}, {90, 0, 30, 90, 0, 1}, {95, 0, 5, 95, 0, 1},  {94, 0, 60, 94, 0, 2}};
  for (const auto& [step, start, common, longest, aligned, repairs] : cases) {
    INFO(step << " from " << start);
    const logs::Rollup rollup = repair_test_rollup(
        {make_labelled_series("a", RollupCounts(40, 1)), make_labelled_series("b", RollupCounts(4, 1), step, start)});
    CHECK(std::array<Count, 4>{rollup.step, rollup.longest_step, rollup.series[1].rows[0].second,
                               std::ssize(rollup.repairs)} == std::array{common, longest, aligned, repairs});
  }
}

TEST_CASE("longer distances are a step of their own only if they are many, or at an end", "[logs]") {
  // Each case has the rows by the minute before and after some rows that are five minutes apart.
  const std::vector<std::array<Count, 4>> cases = {
      {0, 3, 20, 300}, {0, 2, 20, 60}, {20, 3, 0, 300}, {20, 11, 20, 60}, {20, 12, 20, 300}};
  for (const auto& [before, coarse, after, expected] : cases) {
    logs::RollupSeries series = make_rollup_series(RollupCounts(before, 1));
    series = make_rollup_series(RollupCounts(coarse, 1), series, 300, 60 * before);
    series = make_rollup_series(RollupCounts(after + 1, 1), series, 60, 60 * before + 300 * coarse);
    CHECK(repair_test_rollup({series}).series[0].rows[before].seconds == expected);
  }
}

}  // namespace capplan::test
