// The report of each command, from results that are put together by hand.
#include "capplan/report/evidence_parts.h"
#include "capplan/report/reports.h"
#include "support.h"

namespace capplan::test::command_reports {
namespace {

using Points = std::vector<std::pair<double, double>>;

template <typename Kind>
std::vector<Kind> find_blocks(const Document& document) {
  std::vector<Kind> found;
  for (const Block& block : document.blocks) {
    if (const Kind* wanted = std::get_if<Kind>(&block)) found.push_back(*wanted);
  }
  return found;
}

/// Returns the rows of all tables, with a bar between cells. Columns that are empty have been left out.
Strings list_rows(const Document& document) {
  Strings rows;
  for (const Table& table : find_blocks<Table>(document)) {
    for (const std::vector<Text>& row : table.rows) {
      Strings cells;
      for (const Text& cell : row) cells.push_back(cell.plain());
      rows.push_back(join(cells, "|"));
    }
  }
  return rows;
}

/// Checks that the summary, paragraphs and rows have each of `parts`, and none of those that start with "!".
void check_has(const Document& document, const Strings& parts) {
  Strings lines = list_rows(document);
  for (const Text& text : document.summary) lines.push_back(text.plain());
  for (const Paragraph& paragraph : find_blocks<Paragraph>(document)) lines.push_back(paragraph.text.plain());
  const std::string text = join(lines, "\n");
  for (const std::string& part : parts) {
    INFO(part << " in:\n" << text);
    CHECK((part.starts_with('!') ? !has(text, part.substr(1)) : has(text, part)));
  }
}

/// Checks the values at some JSON pointers, which are the keys of `expected`.
void check_json(const Report& report, const char* expected) {
  const Json json = Json::parse(report.json);
  const Json values = Json::parse(expected);
  for (const auto& value : values.items()) {
    INFO(value.key());
    CHECK(json.at(Json::json_pointer(value.key())) == value.value());
  }
}

Cause make_cause(const std::string& key, double gpus) {
  return {.pool = "p", .change = {key, 1.0, 2.0}, .replicas = gpus, .gpus = gpus, .cost_per_month = gpus * 100};
}

Diff make_diff() {
  return {
      .name = "My plan",
      .currency = "USD",
      .replicas = {10, 13},
      .gpus = {10, 13},
      .cost_per_month = {1000, 1300},
      .causes = {make_cause("traffic.peak_rps", 5), make_cause("capacity.rps", -2), make_cause("traffic.scale", 0)}};
}

CheckResult make_check(Verdict verdict, const std::vector<CheckRow>& rows) {
  const PoolCheck pool{.name = "p", .rows = rows, .in_service = 4, .replan = evaluate(inputs_from(kSmallPlan))};
  return {.name = "plan", .currency = "USD", .sources = {"actuals.yaml"}, .verdict = verdict, .pools = {pool}};
}

Curve make_curve() {
  const JudgedRate passing{.offered_rps = 4,
                           .repeats = 2,
                           .achieved_rps = 3,
                           .sent = 900,
                           .mix = {100, 10},
                           .mean = {0.25, 0.01},
                           .tail = {0.5},
                           .attainment_low = 0.99};
  const JudgedRate failing{.offered_rps = 8, .failed = 7, .tail = {9.0}, .because = "slow"};
  return {.slo = {.limits = {1.0}},
          .tool = "vllm",
          .files = {"a.json"},
          .rates = {passing, failing},
          .capacity = passing,
          .next_rps = 8,
          .mix = passing.mix,
          .next_run = NextRun{5, "to narrow it"}};
}

Profile make_profile() {
  Profile profile{.files = {"log.csv"}, .dated = false, .requests = 1000, .first = 600, .span_seconds = 6 * kHour};
  profile.mean_rps = 2;
  profile.window = profile.peak_window = 300;
  profile.peak_rps = 8;
  profile.series = {.start = 600, .step = 3600, .window = 1, .requests = {0.0, 1.0, 4.0, std::nullopt, 8.0}};
  return profile;
}

}  // namespace

TEST_CASE("a diff's table and waterfall go from the old total to the new by the causes that have an effect") {
  const Report report = diff_report(make_diff(), "over the limit");
  CHECK(report.verdict == "+3 GPUs, +$300 per month; over the limit");
  CHECK(report.document.marker == "capplan-diff myplan");
  CHECK(list_rows(report.document) ==
        Strings{"traffic.peak_rps|1|2|+5|+$500", "capacity.rps|1|2|−2|−$200", "Total|||+3|+$300", "traffic.scale|1|2"});
  check_has(report.document, {"10 replicas (10 GPUs) to 13", "$1,000 to $1,300", "over the limit", "in this order"});
  check_json(report, R"({"/kind": "diff", "/changed": true, "/breach": "over the limit", "/causes/1/gpus": -2,
      "/causes/1/cost_per_month": -200, "/causes/0/old": 1, "/causes/0/new": 2, "/causes/0/pool": "p",
      "/totals/cost_per_month": {"old": 1000, "new": 1300, "change": 300}})");

  const auto list_steps = [](const Diff& diff) {
    const BarChart chart = find_blocks<BarChart>(diff_report(diff).document).at(0);
    Points steps;
    for (const BarChart::Bar& bar : chart.bars) steps.emplace_back(bar.from, bar.to);
    return steps;
  };
  Diff diff = make_diff();
  CHECK(list_steps(diff) == Points{{0, 1000}, {1000, 1500}, {1500, 1300}, {0, 1300}});
  diff.cost_per_month.old_value.reset();
  CHECK(list_steps(diff) == Points{{0, 10}, {10, 15}, {15, 13}, {0, 13}});
}

TEST_CASE("a diff's verdict names the amounts that moved, and those that the planned month hides") {
  const Diff still{.currency = "USD", .gpus = {8, 8}, .remarks = {{.what = "name"}}};
  const auto change = [&](auto Diff::* member, const auto& value) {
    Diff diff = still;
    diff.*member = value;
    return diff;
  };
  Diff both = change(&Diff::spend, ComparedTotal{0, 5});
  both.cost_per_month = {0, 1};
  const std::string same = "The same number of GPUs";
  const std::vector<std::pair<Diff, std::string>> cases = {
      {Diff(), "No changes"},
      {still, same + ", the same cost"},
      {change(&Diff::cost_per_month, ComparedTotal{std::nullopt, 1}), same},
      {change(&Diff::gpus, ComparedTotal{8, 7}), "−1 GPU, the same cost"},
      {change(&Diff::gpus, ComparedTotal{8, std::nullopt}), "The new plan cannot be sized"},
      {change(&Diff::gpus, ComparedTotal{std::nullopt, 8}), "The plan can now be sized: 0 replicas (8 GPUs)"},
      {change(&Diff::commitment, ComparedTotal{0, 5}), same + ", +$5 committed"},
      {change(&Diff::bill_per_month, ComparedTotal{0, 5}), same + ", +$5 on today's bill"},
      {change(&Diff::spend, ComparedTotal{0, 5}), same + ", +$5 in the period's spend"},
      {change(&Diff::next_commitment, ComparedTotal{0, 5}), same + ", +$5 in the next forecast order"},
      {both, same + ", +$1 per month"},
      {change(&Diff::cost_is_unproven, true), same + ", the same cost, but the capacity was not measured again"}};
  for (const auto& [diff, verdict] : cases) CHECK(diff_report(diff).verdict == verdict);

  check_has(diff_report(still).document, {"!is lowered", "!frees", "!commitment", "!fleet goes", "name|none|none"});
  check_has(diff_report(change(&Diff::gpus_at_measured_mix, 8)).document, {"!capacity is lowered"});
  check_has(diff_report(change(&Diff::gpus_at_measured_mix, 9)).document, {"the plan needs 9 GPUs."});
  check_has(diff_report(change(&Diff::freed_gpus, 1)).document, {"include 1 already in service"});
  check_has(diff_report(change(&Diff::commitment, ComparedTotal{std::nullopt, 5})).document,
            {"was unknown and is now $5"});
}

TEST_CASE("a diff groups edits across pools, and sums the causes that do not fit its table") {
  Diff diff = make_diff();
  diff.has_pools = true;
  const KeyChange edit{"factors.zones", 3.0, 2.0};
  diff.weakened = {{"a", edit}, {"b", edit}, {"b", {"factors.zones", 4.0, std::nullopt}}};
  diff.causes.assign(130, make_cause("traffic.peak_rps", 1));
  diff.causes[0].with = {edit};
  diff.causes[129].payments.spend = 7;
  diff.dates.assign(129, {"p", "a date"});
  const Report report = diff_report(diff);
  check_has(report.document, {"from 3 to 2 (a and b)", "(previously 4) is removed (b)", "|2 more causes|||+2|+$200|+$7",
                              "p|traffic.peak_rps (with 1 more key)|", "The JSON output has 1 more."});
  CHECK(find_blocks<BarChart>(report.document).empty());
  CHECK(report.verdict.ends_with("promises less"));
}

TEST_CASE("a check's rows show each value in its own unit") {
  const Report report = check_report(make_check(
      Verdict::kTripped,
      {{.key = "traffic.peak_rps", .planned = 60, .actual = 90, .trigger = {.above = 80}, .verdict = Verdict::kTripped},
       {.key = "actual.spend", .planned = 1000, .actual = 900, .verdict = Verdict::kDrift},
       {.key = "actual.attainment", .planned = 0.99, .actual = 0.9, .actual_high = 0.995},
       {.key = "capacity.rps", .planned = 8, .actual = 6.1234},
       {.key = "fleet", .planned = 4},
       {.key = "order", .planned_date = Date{0}}}));
  CHECK(report.verdict == "Tripped: the peak is past its trigger");
  CHECK(report.document.alarm);
  check_has(report.document, {"|60|90|+50%|above 80|tripped", "|$1,000|$900|−10%||drift", "|99%|90% to 99.5%|||ok",
                              "|8|at least 6.12||", "|4|no fleet is enough|", "|1970-01-01|none|"});
  check_json(report, R"({"/verdict": "tripped", "/provisional": false, "/total_spend": null,
      "/pools/0/rows/0/deviation": 0.5, "/pools/0/rows/0/above": 80, "/pools/0/rows/2/actual_high": 0.995,
      "/pools/0/rows/5/planned": "1970-01-01", "/pools/0/replan/replicas": 4, "/pools/0/replan_peak_rps": 30,
      "/pools/0/replan_on_latest_peak": null, "/pools/0/replan_at_observed_growth/replicas": null})");
}

TEST_CASE("a check's verdict names each kind of trouble") {
  const std::vector<std::pair<CheckRow, std::string>> cases = {
      {{.key = "traffic.mean_rps", .planned = 10, .actual = 12}, "the mean request rate is 20% above"},
      {{.key = "cost.per_1k_good_requests", .planned = 10, .actual = 8}, ": the cost per request is 20% below"},
      {{.key = "fleet.in_service"}, "replicas in service differs"},
      {{.key = "fleet"}, "fleet is too small"},
      {{.key = "failover"}, "overload"},
      {{.key = "order"}, "overdue"},
      {{.key = "capacity.rps"}, "capacity is too high"},
      {{.key = "actual.rejected", .actual = 0.02}, "2% of requests"},
      {{.key = "actual.attainment"}, "cannot show"}};
  for (auto [row, trouble] : cases) {
    row.verdict = Verdict::kDrift;
    INFO(trouble);
    CHECK(has(check_report(make_check(Verdict::kDrift, {row})).verdict, trouble));
  }

  // An earlier trip is a reason for drift, and for a trip only if it is in the same log.
  CheckResult check = make_check(Verdict::kDrift, {});
  check.pools[0].earlier = {{.date = Date{0}}};
  CHECK(check_report(check).verdict == "Drift: the period ending 1970-01-01 tripped");
  check.verdict = Verdict::kTripped;
  CHECK_FALSE(has(check_report(check).verdict, "1970"));
  check.pools[0].earlier[0].same_log = true;
  check.has_pools = true;
  CHECK(check_report(check).verdict.ends_with("1970-01-01 tripped in p"));
}

TEST_CASE("a check reports a surplus, an earlier peak, its trend and its edits only where it has them") {
  CheckResult check = make_check(Verdict::kOk, {{.key = "actual.rejected", .actual = 0}, {.key = "actual.spend"}});
  PoolCheck& pool = check.pools[0];
  pool.trend = {{Date{0}, 10, 11}};
  pool.planned.replicas = 4;
  pool.in_service_per_month = 700;
  check_has(check_report(check).document,
            {"4 replicas (4 GPUs), compared with 4 in service.", "!more than it needs", "!were rejected",
             "!forecast error", "!--write", "!provisional", "!$700", "!met the SLO"});

  check.has_pools = true;
  pool.in_service = 5;
  pool.surplus_gpus = 1;
  pool.peak_date = Date{0};
  pool.on_latest_peak = evaluate(inputs_from("traffic: {peak_rps: 20}\ncapacity: {rps: 8}"));
  pool.trend.push_back({Date{1}, 20, 15});
  pool.withheld_by = Finding{.message = "Measure."};
  pool.metrics = ObservedMetrics{.peak_kv_use = 0.5};
  pool.edits = {{"traffic.peak_rps", std::nullopt, 1234.0}, {"as_of", std::string("2026-10-01"), std::nullopt}};
  const Report report = check_report(check);
  check_has(report.document,
            {"may have 1 GPU more than it needs.", "alone would need 3 replicas", "1970-01-02|20|15|−25%",
             "Not ready to sign. Measure.", "pools.p.traffic.peak_rps|not set|1234", "cost $700",
             "\nas_of|2026-10-01|remove it", "replica|50%"});
  check_json(report, R"({"/provisional": true, "/pools/0/replan_on_latest_peak/replicas": 3,
      "/pools/0/surplus_gpus": 1, "/pools/0/trend/1/actual_rps": 15, "/pools/0/engine/peak_kv_use": 0.5})");
  CHECK(find_blocks<LineChart>(report.document).at(0).lines.at(0).points == Points{{0, 11}, {86400, 15}});
  pool.may_reduce = true;
  check_has(check_report(check).document, {"fleet has 1 GPU more than it needs."});
}

TEST_CASE("a check sets the rate that production proved against the plan's") {
  CheckResult check = make_check(Verdict::kOk, {});
  PoolCheck& pool = check.pools[0];
  pool.capacity_rps = 8;
  pool.slo_target = 0.75;
  pool.production = {.attainment = 1, .worst_attainment = 1, .bands = {{4, 9, 1}, {8, 9, 0.5}}, .proven_rps = 8};
  check_has(check_report(check).document, {"up to 8 requests/s", "!worst window", "!neither", "!would save"});
  const LineChart chart = find_blocks<LineChart>(check_report(check).document).at(0);
  CHECK(chart.lines.at(0).points == Points{{4, 100}, {8, 50}});
  CHECK(chart.lines.at(1).points == Points{{4, 75}, {8, 75}});
  CHECK(chart.markers.size() == 1);

  pool.production.proven_rps = 7;
  pool.production.worst_attainment = 0.5;
  check_has(check_report(check).document,
            {"neither proves nor disproves the plan's capacity of 8 ", "50% met the SLO"});
  pool.gpus_saved = 1;
  check_has(check_report(check).document, {"would save 1 GPU."});
  pool.production.refuted_rps = 7.5;
  check_has(check_report(check).document, {"at loads from 7.5 requests/s", "to the highest rate that met the SLO"});
}

TEST_CASE("a capacity report has each run's figures, and charts latency as a share of its limit") {
  Curve curve = make_curve();
  const Report report = capacity_report(curve);
  CHECK(report.verdict == "4 requests/s at the SLO; no warnings");
  check_has(report.document, {"4 (× 2)|250 ms|500 ms|99% to 100%|pass: capacity", "9 s|0% to 100%|undecided: slow",
                              "4|3|2.97|30|330|100|10|", "|7\n", "up to 20% of the GPUs", "tried, 8 requests/s,",
                              "at p99 (the default"});
  check_json(report, R"({"/capacity_rps": 4, "/next_rps": 8, "/run_next_rps": 5, "/mean_ttft": 0.25, "/mean_tpot": 0.01,
      "/runs/0/goodput_rps_low": 2.97, "/runs/0/tail_ttft": 0.5, "/runs/0/total_tps": 330,
      "/runs/1/because": "slow"})");
  const LineChart chart = find_blocks<LineChart>(report.document).at(0);
  CHECK(chart.lines.at(0).points == Points{{4, 50}, {8, 400}});
  CHECK(chart.lines.at(1).points == Points{{0, 100}, {8, 100}});
  CHECK(chart.y_axis.ends_with("capped at 400"));

  curve.weight_dtype = Dtype::kBf16;
  check_has(capacity_report(curve).document, {"The weights were bf16."});
  curve.gpus = 8;
  check_has(capacity_report(curve).document, {"on 8 GPUs, with bf16 weights."});
  curve.gpu = "H100";
  curve.weight_dtype.reset();
  check_has(capacity_report(curve).document, {"on 8 × H100."});

  for (const double gpus_saved : {0, 1}) {
    Document document;
    add_next_run(document, curve, gpus_saved);
    check_has(document, {gpus_saved > 0 ? "you save 1 GPU." : "the same number of GPUs"});
    CHECK(find_blocks<Code>(document).size() == gpus_saved);
  }
}

TEST_CASE("a measurement's report counts its failures, and grades it by its traffic") {
  const MeasuredRequest cut{.status = RequestStatus::kCut};
  MeasurementRecord record{.replicas = 2, .traffic = "a log", .runs = {{.requests = {cut, cut, {}}}}};
  Curve curve = make_curve();
  curve.capacity->interval = {0.98, 0.995};
  curve.record = std::make_shared<MeasurementRecord>(record);
  const Report report = measurement_report(curve);
  check_has(report.document, {"2|the stream was cut off", "to 2 replicas", "least-busy router", "!stops a run",
                              "99% of 900 requests in 2 runs met every limit (95% interval: 98% to 99.5%)."});
  check_json(report, R"({"/kind": "measurement", "/grade": "benchmarked", "/synthetic": true, "/requests": 900,
      "/attainment_interval": [0.98, 0.995], "/assumes_load_aware_router": true, "/record/replicas": 2})");
  CHECK_FALSE(report.document.alarm);

  record.log_digest = "abc";
  record.own_router = true;
  curve.record = std::make_shared<MeasurementRecord>(record);
  curve.capacity.reset();
  check_json(measurement_report(curve), R"({"/grade": "replayed", "/attainment": null, "/mean_ttft": null})");
  check_has(measurement_report(curve).document, {"behind your own", "!1.4 times"});
  CHECK(measurement_report(curve).document.alarm);
  CHECK(has(format_measure_command("chat"), "--pool chat"));
  CHECK(format_measure_command("default") == format_measure_command(""));
}

TEST_CASE("a dry run shows the lengths that it would send") {
  MeasurementPreview preview{.record = {.mix = {.cache_hit = 0}}, .seconds = 600, .urls = {"a-server"}};
  preview.record.reuse = SentReuse{};
  // The p99 lies 98% of the way from the second length to the third.
  for (const int tokens : {10, 10, 40}) preview.prompts.add(tokens);
  preview.outputs.add(5);
  check_has(preview_report(preview).document,
            {"Prompt|20|10|39|40", "Output|5|5|5|5", "to one replica", "no prompt repeats"});
  check_json(preview_report(preview), R"({"/kind": "dry-run", "/seconds": 600, "/output_tokens/max": 5,
      "/prompt_tokens": {"mean": 20, "median": 10, "p99": 39.4, "max": 40}})");
  CHECK(has(describe_planned_load(preview), "a-server for up to 10 minutes"));
  preview.record.reuse = {.reusable_share = 0.25, .unknown_share = 0.5};
  check_has(preview_report(preview).document,
            {"25% of their tokens repeat", "Another 50% of the prompt tokens are reported as cached"});
}

TEST_CASE("a headroom report gives what the fleet carries in each unit, and how long it lasts") {
  Headroom headroom{.plan = "plan", .inputs = inputs_from(kSmallPlan), .replicas = 4, .gpus = 4};
  check_json(headroom_report(headroom), R"({"/pool": "default", "/peak_rps": null, "/short_now": null})");

  headroom.carried = Demand{.peak_rps = 32, .mean_rps = 10, .mix = {100, 10}};
  headroom.inputs.traffic.requests_per_user = 8;
  headroom.peak_rps_with_failover = 32;
  const Report report = headroom_report(headroom);
  CHECK(report.verdict == "4 replicas (4 GPUs) can serve a peak of 32 requests/s");
  check_has(report.document, {"day|864,000", "users|108,000", "peak|3,200", "peak|320", "fleet in service.",
                              "leaves no margin", "!its own peak", "!To see"});
  check_json(report, R"({"/peak_rps": 32, "/mean_rps": 10, "/daily_users": 108000, "/total_tps": 3520})");

  headroom.limit.budget = 500;
  headroom.inputs.factors.forecast_error = 0.1;
  headroom.peak_rps_with_failover = 20;
  const std::vector<std::pair<Runway, std::string>> runways = {{{.short_now = true}, "is too small"},
                                                               {{.runs_out = Date{0}}, "until 1970-01-01"},
                                                               {{.months_left = 3}, "lasts 3 months"},
                                                               {{}, "does not grow"}};
  for (const auto& [runway, text] : runways) {
    headroom.runway = runway;
    check_has(headroom_report(headroom).document, {text, "within $500 per month.", "error of 10%", "peak can be 20"});
  }
}

TEST_CASE("a fit report tells a measured KV pool from an estimate, and whether the full context fits") {
  const ModelShape shape{.family = "llama", .kinds = {{.cache = Cache::kFull}}, .layers = {0, 0}, .max_context = 4096};
  const KvPool pool{.budget_bytes = 9 * kGiB, .pool_bytes = kGiB, .bytes_per_token = 1024, .tokens = 5000};
  Fit fit{.model = {.parameters = 7e9, .shape = std::make_shared<ModelShape>(shape)},
          .asked = {.replica = {.gpus = 2, .gpu = "H100"}, .pool = pool, .fits = true},
          .longest_context = 4096};
  CHECK(fit_report(fit).verdict == "the model fits on 2 × H100, with a KV cache of about 5,000 tokens");
  check_has(fit_report(fit).document,
            {"full 4,096 tokens", "2 layers with full attention.", "takes 1,024 bytes per GPU.", "up to 256",
             "replica.from", "!pads", "!rank", "!sliding window", "!state", "!experts"});

  fit.longest_context = 4095;
  fit.asked.may_not_fit = true;
  fit.asked.pool.padding = 1.25;
  fit.asked.pool.ranks = 2;
  fit.asked.pool.state_tokens = 3;
  fit.asked.pool.sliding_share = 0.5;
  fit.smallest = {fit.asked};
  check_has(fit_report(fit).document, {"about 4,095", "25% more", "sum of 2 data", "as much memory as 3 tokens",
                                       "50% less", "5,000, may not fit", "model may not fit on"});
  check_json(fit_report(fit), R"({"/parameters": 7e9, "/state_bytes_per_request_per_gpu": 3072, "/may_not_fit": true,
      "/smallest": [{"gpus": 2, "pipeline_parallel": 1, "pool_tokens": 5000}]})");

  fit.asked.pool.measured = true;
  fit.asked.fits = false;
  check_has(fit_report(fit).document, {"does not fit on 2 × H100.", "5,000 tokens, as the engine", "!replica.from"});
}

TEST_CASE("a profile report has the log's rates, slices and growth") {
  Profile profile = make_profile();
  check_has(profile_report(profile).document, {"8 requests|4 × the mean", "no token counts", "eight weeks", "!failed",
                                               "!left out", "!rollup", "!gaps", "!Busiest hour"});

  profile.busiest_hour_rps = 5;
  profile.failed = 3;
  profile.not_demand = 1;
  profile.prompt.mean = 100;
  profile.cache_hit = 0.25;
  profile.cache_coverage = 0.998;
  profile.growth = Growth{.weeks = 10, .monthly = 0.042, .significant = true, .error = 0.111, .horizon_weeks = 4};
  profile.slicings = {{.column = "tenant", .sum_of_peaks = 10, .peak_of_sum = 8}};
  profile.slicings[0].slices.assign(13, {.name = "acme", .requests = 50});
  const Document document = profile_report(profile).document;
  check_has(document, {"the peak is 1.6 times this", "3 of the requests failed", "left out 1 row,",
                       "25% of the prompt tokens were", "which have 99.8%", "+4.2% per month", "error of about 12%",
                       "acme|5%", "saves 20%", "all 13 rows", "!combines"});
  CHECK(find_blocks<Table>(document).back().rows.size() == 12);
  CHECK(has(find_blocks<Code>(document).back().text, "{value: 4.2%, reason: fitted"));
}

TEST_CASE("a log is charted by its highest rates, on an axis that suits its length") {
  Profile profile = make_profile();
  const auto chart_points = [&] {
    return find_blocks<LineChart>(profile_report(profile).document).at(0).lines[0].points;
  };
  CHECK(chart_points() == Points{{0, 0}, {1, 1}, {2, 4}, {4, 8}});

  Document shape;
  add_daily_shape(shape, profile, 2);
  check_has(shape, {"scale of 2. The tallest bar is 16 requests/s"});
  for (const char* bar : {"▁▁", "▂▂", "▅▅", "██"}) CHECK(has(find_blocks<Code>(shape).at(0).text, bar));

  // From 400 steps on, each point stands for two.
  profile.series.requests.resize(400);
  CHECK(chart_points() == Points{{0, 1}, {2, 4}, {4, 8}});

  profile.span_seconds = 3 * kHour;
  CHECK(log_chart_x(profile, 720) == 2);
  CHECK(make_log_chart(profile, "").x_axis.starts_with("Minutes"));
  CHECK(find_blocks<Code>(profile_report(profile).document).empty());
  profile.dated = true;
  CHECK(log_chart_x(profile, 720) == 720);
}

}  // namespace capplan::test::command_reports
