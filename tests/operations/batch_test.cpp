#include "capplan/operations/batch.h"

#include "support.h"
#include "tenant_log.h"

namespace capplan::test {
namespace {

Ran plan_batch(const std::string& plan_text, const std::string& log = make_tenant_log(), const Strings& flags = {}) {
  const Folder folder;
  folder.write("log.csv", log);
  Strings arguments = {folder.write("plan.yaml", plan_text)};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  return capplan_json(arguments);
}

/// By the max-flow min-cut theorem, the first jobs get the least, over their subsets, of the idle hours that the subset
/// can reach and all that the others ask for.
double fit_by_every_cut(const std::vector<BatchJob>& jobs, size_t first_jobs, const std::vector<double>& idle) {
  double least = HUGE_VAL;
  for (unsigned subset = 0; subset < 1U << first_jobs; ++subset) {
    double cut = 0;
    for (size_t job = 0; job < first_jobs; ++job) cut += (subset >> job & 1U) != 0 ? 0 : jobs[job].gpu_hours;
    for (Count minute = 0; minute < kMinutesInDay; minute += 60) {
      bool is_reached = false;
      for (size_t job = 0; job < first_jobs; ++job)
        is_reached = is_reached || ((subset >> job & 1U) != 0 && jobs[job].hours.covers(minute));
      if (is_reached) cut += idle[minute];
    }
    least = std::min(least, cut);
  }
  return least;
}

TEST_CASE("hours of the day may cross midnight, and have to be two different times") {
  const DailyHours night = DailyHours::parse("22:30 - 6:00").value_or(DailyHours());
  CHECK((night.minutes == 450 && night.text() == "22:30-06:00"));
  CHECK((night.covers(0) && night.covers(359) && !night.covers(360) && !night.covers(1349) && night.covers(1350)));
  CHECK(DailyHours::parse("00:00-24:00").value_or(night).is_all_day());
  for (const char* text : {"", "night", "06:00", "06:00-06:00", "24:00-06:00", "1:60-3:00", "0-6", "00:00-24:01"})
    CHECK(!DailyHours::parse(text));
}

TEST_CASE("each batch job gets the most that it can without taking any from those before it") {
  Random random(28);
  for (int i = 0; i < 150; ++i) {
    std::vector<double> idle;
    for (int hour = 0; hour < 24; ++hour) idle.insert(idle.end(), 60, random.whole(0, 5));
    std::vector<BatchJob> jobs(random.whole(1, 5));
    for (BatchJob& job : jobs)
      job = {.gpu_hours = random.real(1, 30), .hours = {60 * random.whole(0, 23), 60 * random.whole(1, 24)}};

    const std::vector<double> fitted = fit_jobs_into_day(jobs, idle);
    double sum = 0;
    for (size_t job = 0; job < jobs.size(); ++job) {
      sum += fitted[job];
      CHECK(sum == Approx(fit_by_every_cut(jobs, job + 1, idle)).margin(1e-6));
    }
  }
}

TEST_CASE("batch work fills the idle hours in the order of the plan, and lowers the unit cost") {
  // Three GPUs are idle for 23 hours. The first job leaves 14 of those 69 GPU-hours, and can leave them at night.
  const std::string jobs = "batch: {z: {gpu_hours_per_day: 55}, a: {gpu_hours_per_day: 56, hours: 00:00-06:00}}";
  const Ran ran = plan_batch(kTenantPlan + jobs, make_tenant_log(), {"--set", "batch.z.gpu_hours_per_day=55"});
  CHECK(ran["pools/0/batch/z/share_that_fits"] == 1);
  CHECK(ran["pools/0/batch/a/share_that_fits"] == 0.25);
  CHECK(ran["pools/0/batch/a/gpus_for_rest"] == 7);
  CHECK(ran["pools/0/batch/a/worst_day"] == "2026-10-01");
  CHECK(ran["pools/0/with_batch/utilization"] == 1);
  CHECK(ran.number("pools/0/with_batch/cost_per_1k_good_requests") == Approx(27 / (11.25 * 86.4)));
  CHECK(ran["totals"] == plan_batch(kTenantPlan)["totals"]);
}

TEST_CASE("batch work uses the reserve and a larger fleet, and leaves the growth its room") {
  const std::string job = kTenantPlan + "batch.a.gpu_hours_per_day: 1000\n";
  CHECK(plan_batch(job + "factors.redundancy: N+1")["pools/0/batch/a/share_that_fits"] == 0.093);
  CHECK(plan_batch(job + "fleet.in_service: 10")["pools/0/batch/a/share_that_fits"] == 0.213);
  const std::string doubling = "factors: {monthly_growth: 100%, horizon_months: 1}";
  CHECK(plan_batch(job + doubling)["pools/0/batch/a/share_that_fits"] == 0.138);
}

TEST_CASE("in a cluster, batch work has the idle GPUs of all pools, and counts once") {
  std::string log = "time,model,requests\n";
  for (int step = 0; step < 288; ++step)
    log += fmt::format("{0},a,3000\n{0},b,{1}\n", 1'790'812'800 + 300 * step, step < 144 ? 9000 : 3000);
  const Ran ran = plan_batch(kTenantCluster + "batch.x.gpu_hours_per_day: 240", log);
  CHECK(ran["clusters/main/batch"].size() == 1);
  CHECK(ran["clusters/main/batch/x/share_that_fits"] == 0.5);  // 4 GPUs for 12 hours, and 6 for the others
  CHECK(ran["pools/b/batch/x/share_that_fits"] == 0.5);
  CHECK(!ran.found("counted-in-each-pool"));

  const std::string typed = "  c: {traffic: {from: null, peak_rps: 20}, batch.y.gpu_hours_per_day: 144}\n";
  CHECK(plan_batch(kTenantCluster + typed, log)["pools/c/batch/y/share_that_fits"] == 0.5);
}

TEST_CASE("requests that migrate within a cluster leave the same hours idle") {
  const std::string moving = kTenantPlan + R"(as_of: 2026-10-03
factors.horizon_months: 3
cluster: main
clusters.main: {gpus_per_node: 8, holdings.first: {nodes: 1, cost.gpu_hour: 0.5}}
pools: {old: {}, new: {traffic.from: null}}
migrations.m: {from: old, to: new, starts: 2026-11-01, ends: 2026-11-02}
batch.x.gpu_hours_per_day: 330
)";
  const Ran ran = plan_batch(moving);
  CHECK(ran["clusters/main/batch/x/share_that_fits"] == 0.5);
  CHECK(ran["clusters/main/with_batch/utilization"] == 1);
  CHECK(ran.number("clusters/main/with_batch/cost_per_month") == Approx(8 * 0.5 * 730 * 165 / 192));
}

TEST_CASE("batch work needs a log of a whole day, an amount and real hours") {
  const std::string job = "batch.a.gpu_hours_per_day: 10\n";
  const std::string hour = "time,requests\n1790812800,600\n1790812860,600\n1790812920,600\n";
  CHECK(plan_batch(kTenantPlan + job, hour)["pools/0/batch/a/share_that_fits"].is_null());
  const std::string days = "time,requests\n2026-10-01,9000\n2026-10-02,9000\n2026-10-03,9000\n";
  CHECK(
      plan_batch(kTenantPlan + job + "batch.a.hours: 00:00-06:00", days)["pools/0/batch/a/share_that_fits"].is_null());
  CHECK(plan(kSmallPlan + job).says("add traffic.from"));
  CHECK(plan_batch(kTenantPlan + "batch.a.hours: 01:00-02:00")
            .says("batch.a.gpu_hours_per_day: this required key is missing"));
  CHECK(plan_batch(kTenantPlan + job + "batch.a.hours: night").says("like 22:00-06:00"));
}

}  // namespace
}  // namespace capplan::test
