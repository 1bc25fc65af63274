#include "capplan/plan/evidence/actuals.h"

#include "plan/plan_support.h"

namespace capplan::test {
namespace {

Observation observation_with(const std::string& source, const std::string& date, const std::string& assignment) {
  Observation observation{Date::parse(date), {source}};
  observation.pools["a"].layer = layer_from_assignments({assignment});
  return observation;
}

}  // namespace

TEST_CASE("observations within a week are one period, unless they give the same figure") {
  const Observation peak = observation_with("a", "2026-03-01", "traffic.peak_rps=1");
  const auto count_periods = [&](const std::string& date, const std::string& assignment) {
    return group_into_periods({observation_with("b", date, assignment), peak}).size();
  };
  CHECK(count_periods("2026-03-08", "traffic.mean_rps=1") == 1);
  CHECK(count_periods("2026-03-09", "traffic.mean_rps=1") == 2);
  CHECK(count_periods("", "traffic.mean_rps=1") == 1);
  CHECK(count_periods("2026-03-02", "traffic.peak_rps=2") == 2);
  CHECK_THROWS_AS(count_periods("2026-03-01", "traffic.peak_rps=2"), InputError);
  CHECK_THROWS_AS(count_periods("", "traffic.peak_rps=2"), InputError);

  Observation logged = observation_with("b", "2026-03-02", "traffic.peak_rps=2");
  logged.pools["a"].layer.settings["traffic.peak_rps"].from.origin = "log.csv";
  const Observation merged = group_into_periods({logged, peak}).at(0);
  CHECK(number_of(merged.pools.at("a").layer.settings, "traffic.peak_rps") == 1);
  CHECK((merged.date == logged.date && merged.sources == Strings{"a", "b"}));
}

TEST_CASE("a log of over five weeks is cut into months, and its last week joins the month before") {
  const Folder folder;
  const ResolvedPlan small = load_plan_text(kSmallPlan);
  for (const auto& [first, last, ends] : std::vector<std::tuple<std::string, std::string, std::string>>{
           {"2026-01-20", "2026-02-24", "2026-02-24"},
           {"2026-01-20", "2026-02-25", "2026-01-31 2026-02-25"},
           {"2026-01-20", "2026-03-07", "2026-01-31 2026-03-07"},
           {"2026-01-20", "2026-03-08", "2026-01-31 2026-02-28 2026-03-08"}}) {
    std::string log = "time,requests\n";
    for (Date day = iso_day(first); day <= iso_day(last); day = day + 1) {
      log += fmt::format("{0} 00:00,1000\n{0} 08:00,2000\n{0} 16:00,1500\n", day.text());
    }
    Strings dates;
    for (const Observation& period : read_actuals({InputFile::at(folder.write("log.csv", log))}, small)) {
      dates.push_back(period.date.value().text());
    }
    CHECK(join(dates, " ") == ends);
  }
}

TEST_CASE("a figure in an actuals file has to belong to a definite pool") {
  const Folder folder;
  const ResolvedPlan pools = load_plan_text(kSmallPlan + "pools: {a: {}, b: {traffic.peak_rps: 5}}");
  for (const auto& [yaml, keys] :
       std::map<std::string, std::string>{{"traffic.mean_prompt_tokens: 5", ""},
                                          {"actual.spend: 5", ""},
                                          {"traffic.requests_per_day: 5", "traffic.requests_per_day"},
                                          {"fleet.in_service: 5", "fleet.in_service"},
                                          {"pools.c.fleet.in_service: 5", "pools.c"},
                                          {"pools.a.fleet.holdings.h.replicas: 5", "fleet.holdings.h.replicas"},
                                          {"scenarios.s: {}", "scenarios.s"}}) {
    const InputFile file = InputFile::at(folder.write("actuals.yaml", yaml));
    CHECK(join_keys(errors_thrown_by([&] { read_actuals({file}, pools); })) == keys);
  }
  const InputFile no_figure = InputFile::at(folder.write("empty.yaml", "capplan: 1\nas_of: 2026-01-01"));
  CHECK_THROWS_AS(read_actuals({no_figure}, pools), InputError);
}

}  // namespace capplan::test
