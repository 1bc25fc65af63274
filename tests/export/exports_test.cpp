// The files that capplan writes for other programs: alert rules, the load test, the plan's schema and the starter plan.
#include "capplan/export/exports.h"

#include <sstream>

#include "capplan/analysis/plan_result.h"
#include "capplan/plan/load_plan.h"
#include "support.h"

namespace capplan::test {
namespace {

const std::string kExportedPlan = R"(name: chat
traffic: {peak_rps: 30, mean_rps: 10, mean_prompt_tokens: 1000, mean_output_tokens: 100}
capacity: {rps: 8}
slo: {ttft: 1s, tpot: 50ms, attainment: 99%}
)";

Snapshot make_exported_snapshot(const std::string& yaml) {
  std::istringstream text(yaml);
  return take_snapshot(analyze(load_plan(read_plan_file(InputFile::from_stream(text)), {})));
}

/// Checks that the text has each of `parts`, and none of those that start with "!".
void check_export_has(const std::string& text, const Strings& parts) {
  for (const std::string& part : parts) {
    INFO(part << " in:\n" << text);
    CHECK((part.starts_with('!') ? !has(text, part.substr(1)) : has(text, part)));
  }
}

/// Returns the rules on one line, without the labels that pick the pool's own series.
std::string write_bare_rules(const std::string& yaml) {
  const std::string rules = prometheus_rules(make_exported_snapshot(yaml));
  return replace_all(replace_all(rules, R"({plan="chat",pool="default"})", ""), "\n        ", " ");
}

}  // namespace

TEST_CASE("each trigger becomes an alert on its own series, which waits as long as that takes to be known") {
  check_export_has(write_bare_rules(kExportedPlan + R"(triggers:
  peak_rps: {above: 41.12345, below: 5}
  mean_rps: {above: 21}
  requests_per_day: {above: 2000000}
  mean_prompt_tokens: {above: 1500}
  mean_output_tokens: {below: 50}
  prefix_cache_hit: {above: 50%}
)"),
                   {"'capplan:requests:rate > 41.123",
                    "for: 0s labels: {severity: warning, pool: \"default\", trigger: "
                    "peak_rps, side: above}",
                    "'max_over_time(capplan:requests:rate[1d]) < 5' for: 86400s",
                    "'avg_over_time(capplan:requests:rate[1d]) > 21' for: 86400s", "[1d]) * 86400 > 2e+06' for: 86400s",
                    "'capplan:prompt_tokens:mean1h > 1500' for: 3600s",
                    "'capplan:output_tokens:mean1h < 50' for: 3600s", "'capplan:cache_hit:ratio1h > 0.5' for: 3600s"});
}

TEST_CASE("the watermark alerts use the plan's rate, limits and autoscaling settings") {
  const std::string autoscaling = "autoscaling: {scale_out_at: 75%, scale_in_at: 25%, scale_in_after: 20m}\n";
  check_export_has(
      write_bare_rules(kExportedPlan + autoscaling + "fleet: {min_replicas: 2}"),
      {"'capplan:requests:rate / (capplan:replicas:ready * 8)'", "'absent(capplan:requests:rate)' for: 900s",
       "utilization:ratio > 0.75 and on (plan, pool) capplan:latency_budget:p99_ratio > 0.8)",
       ">= capplan:replicas:ready)' for: 120s", "past 80% of its limit",
       "ratio < 0.25 and capplan:queue:waiting == 0 and capplan:replicas:ready > 2' for: 1200s", ") / 0.05' labels",
       "latency: ttft}", "!latency: e2e", "!DCGM", "!The fleet changes"});
  check_export_has(write_bare_rules("name: chat\n" + kSmallPlan + "monitoring: {utilization: sm-activity}"),
                   {"!latency_budget", "replicas:ready > 1'", "avg_over_time(DCGM_FI_PROF_SM_ACTIVE", "sm_active}"});
  CHECK_THROWS_AS(write_bare_rules(kSmallPlan + "model: {weights: 900GB}\nreplica: {gpu: H100}"), InputError);
}

TEST_CASE("a load test runs around the planned rate, and is judged against the plan's SLO") {
  check_export_has(
      load_test_script(make_exported_snapshot(kExportedPlan)),
      {"less than 8 requests/s", "--random-input-len 1000 --random-prefix-len 0", "--random-output-len 100",
       "--request-rate 4 --burstiness 1 --num-prompts 1200 --seed 1 ", "--request-rate 12 ",
       "--metric-percentiles 50,90,95,99 ", "at random (Poisson)", "!case ", "!prefill", "!embedding",
       "capplan capacity load-test/default --ttft 1000ms --tpot 50ms --attainment 99%\n"});
  check_export_has(load_test_script(make_exported_snapshot(kExportedPlan + "pools: {a: {}, b: {}}")),
                   {"in\n'a')\n", ";;\n'b')\n", "mkdir -p load-test/b", "test: a or b\" >&2\nexit 2\n;;\nesac\n"});

  for (const char* needed :
       {"mean_prompt_tokens: 1000,", ", mean_output_tokens: 100", "slo: {ttft: 1s, tpot: 50ms, attainment: 99%}"}) {
    const Snapshot lacking = make_exported_snapshot(replace_all(kExportedPlan, needed, ""));
    CHECK_THROWS_AS(load_test_script(lacking), InputError);
  }
}

TEST_CASE("the plan's schema has each key at the levels that may state it, with its kind of value") {
  const Json schema = Json::parse(plan_schema());
  const Json expected = Json::parse(R"({
      "/additionalProperties": false,
      "/properties/traffic/$ref": "#/definitions/traffic",
      "/patternProperties/^traffic\\.": true,
      "/properties/pools/patternProperties/^[A-Za-z0-9_-]+$/$ref": "#/definitions/pool",
      "/definitions/pool/properties/options/patternProperties/^[A-Za-z0-9_-]+$/$ref": "#/definitions/overlay",
      "/definitions/traffic/properties/peak_rps/anyOf/0/$ref": "#/definitions/scalar",
      "/definitions/traffic/properties/from/anyOf/0/$ref": "#/definitions/list",
      "/definitions/model/properties/kv_cache/anyOf/0/$ref": "#/definitions/flag",
      "/definitions/capacity/properties/basis/examples": ["slo", "throughput"],
      "/definitions/capacity/properties/basis/default": "slo",
      "/definitions/monitoring/properties/labels/additionalProperties": true})");
  for (const auto& value : expected.items()) {
    INFO(value.key());
    CHECK(schema.at(Json::json_pointer(value.key())) == value.value());
  }
  CHECK(at(schema, "properties").contains("as_of"));
  CHECK(at(schema, "definitions.pool.properties.as_of").is_null());
  CHECK(at(schema, "definitions.actual").is_null());
  CHECK(has(at(schema, "definitions.replica.properties.gpu.examples").dump(), "H100"));
}

TEST_CASE("the key reference has one heading for each section, and marks the keys of actuals") {
  check_export_has(key_reference(),
                   {"## The top level", "## traffic", "## In a pool", "## actual (only", "`peak_rps` †",
                    "`holdings.NAME.", "!`traffic.peak_rps` †", "!NAMENAME", "## The GPU catalogue"});
}

TEST_CASE("a starter plan points at the evidence that was found, and has examples for the rest") {
  check_export_has(starter_plan({}, {}),
                   {"\n# as_of: YYYY-MM-DD", "init}  # TODO: requests per second in your busiest",
                    "  from: capacity.json", "  # from: config.json", "  gpus: 1  # TODO", "  # gpu: H100", "!burst"});

  StarterEvidence evidence{.logs = {"a.csv", "b.csv"},
                           .benchmarks = {"results"},
                           .configs = {"config.json"},
                           .last_day = Date{0},
                           .benchmark_advice = {"one", "two"},
                           .coarse = true,
                           .gpus = 4,
                           .gpu = "H200"};
  check_export_has(starter_plan(evidence, {}),
                   {"\nas_of: 1970-01-01", "traffic:\n  from: [\"a.csv\", \"b.csv\"]\n  # burst:", "!made up",
                    "  from: \"results\"  # TODO: one; two", "model:\n  from: \"config.json\"", "  gpus: 4  # From the",
                    "\n  gpu: H200"});
  evidence.engine_logs = {"vllm.log"};
  check_export_has(starter_plan(evidence, {}), {"replica:\n  from: \"vllm.log\"", "!gpus:"});
}

TEST_CASE("an assignment takes the place of the starter's line, quoted as YAML needs it") {
  const std::vector<std::pair<std::string, Strings>> cases = {
      {"slo.ttft = 2s", {"slo:\n  ttft: 2s\n  tpot:"}},
      {"slo={ttft: 2s}", {"\nslo: {ttft: 2s}\n", "!tpot"}},
      {"slo.attainment=95%", {"  attainment: 95%\n", "!percentile"}},
      {"capacity.rps=8", {"capacity:\n  rps: 8\n", "!capacity.json"}},
      {"capacity.basis=slo", {"capacity.json"}},
      {"traffic.from=logs/a.csv", {"traffic:\n  from: logs/a.csv\n", "!made up"}},
      {"name=a b", {"\nname: \"a b\"\n"}},
      {"name=%a", {"\nname: \"%a\"\n"}}};
  for (const auto& [assignment, parts] : cases) check_export_has(starter_plan({}, {assignment}), parts);
  check_export_has(starter_plan({.benchmarks = {"results"}}, {"capacity.rps=8"}), {"from: \"results\""});
}

}  // namespace capplan::test
