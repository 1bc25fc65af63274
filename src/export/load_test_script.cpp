// Writes a shell script that benchmarks one replica with `vllm bench serve`, and then judges the results.
#include <fmt/format.h>

#include "capplan/export/exports.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/report/phrases.h"

namespace capplan {
namespace {

constexpr const char* kLoadTestPreamble = R"(#!/bin/sh
# Written by `capplan export PLAN load-test`.
# This script benchmarks one replica at several fixed request rates (an open-loop benchmark).
# It can show that the capacity in a plan is too high, but it cannot show that a fleet is large enough.
# Every request here has the mean lengths, so the test misses the long prompts and bursts that break an SLO.
# To test with those, use `capplan measure`, which replays your traffic.
set -eu
: "${BASE_URL:?set BASE_URL to the address of one replica that serves nothing else}"
: "${MODEL:?set MODEL to the model name that the replica expects in a request}"
# If MODEL is not the model's name on Hugging Face, also set TOKENIZER to the Hugging Face name, or to a folder
# that has the model's tokenizer.

)";

/// One kind of replica to test: that of a pool, or that of a holding, whose name is POOL.HOLDING.
struct TestTarget {
  std::string name;
  Inputs inputs;
  Maybe dispersion;  ///< of the logged arrivals
};

std::vector<TestTarget> list_test_targets(const ResolvedPlan& plan) {
  std::vector<TestTarget> targets;
  for (const ResolvedPool& pool : plan.pools) {
    const Inputs& inputs = pool.base.inputs;
    const Maybe dispersion = pool.base.digest.dispersion;
    targets.push_back({pool.name, inputs, dispersion});
    for (const auto& [name, holding] : inputs.fleet.holdings) {
      if (!holding.has_own_kind) continue;
      targets.push_back({pool.name + "." + name, served_by(inputs, *holding.overlay), dispersion});
    }
  }
  return targets;
}

void check_target_can_be_tested(const TestTarget& target, const Result& result) {
  if (!result.kv.fits.value_or(true)) {
    refuse(
        "",
        fmt::format("the model of the pool {} does not fit in GPU memory, so there is no replica to test", target.name),
        "run `capplan PLAN`, and fix the errors that it reports");
  }
  if (!result.demand.mix.prompt || !result.demand.mix.output || !target.inputs.slo.has_limit()) {
    refuse("", fmt::format("a load test of the pool {} needs the pool's request lengths and SLO", target.name),
           "add traffic.mean_prompt_tokens, traffic.mean_output_tokens and a limit under slo");
  }
}

/// Returns the comments that say how to run one target's test and how to read its result.
std::string write_test_comments(const TestTarget& target, const RequestMix& mix, Maybe planned_rps) {
  std::string text = fmt::format("# This tests one replica on {}, with {}.\n",
                                 show::plural(target.inputs.replica.size(), "GPU"), format_mix(mix));
  if (planned_rps) {
    text += fmt::format("# If the last command finds less than {} requests/s, the capacity in the plan is too high.\n",
                        *planned_rps);
  } else {
    text +=
        "# The plan has no capacity yet, so each run doubles the rate. Stop the script once the replica is "
        "overloaded.\n";
  }
  if (!target.dispersion)
    text +=
        "# Requests arrive at random (Poisson). To match the burstiness of your traffic, set traffic.from to a log.\n";
  if (!target.inputs.capacity.reads_prompts()) {
    text +=
        "# This replica only decodes. Put enough prefill replicas in front of it that they are not the bottleneck.\n";
  }
  return text;
}

/// Returns the `capplan capacity` command that judges the results in the folder against the plan's SLO.
std::string write_judging_command(const Inputs& inputs, const std::string& folder) {
  const Slo& slo = inputs.slo;
  std::string command = "capplan capacity " + shell_quote(folder);
  for (const Metric metric : kMetrics) {
    // A replica that only reads prompts has no say in any latency but the first token's.
    const bool applies = metric == kTtft || inputs.capacity.writes_answers();
    const Maybe limit = slo.limits[metric];
    if (limit && applies) command += fmt::format(" --{} {:.10g}ms", kMetricKeys[metric], *limit * 1000);
  }
  if (slo.attainment) command += fmt::format(" --attainment {:.10g}%", *slo.attainment * 100);
  if (slo.percentile) command += fmt::format(" --percentile {}", *slo.percentile);
  return command + "\n";
}

std::string write_target_test(const TestTarget& target) {
  const Result result = evaluate_size(target.inputs);
  check_target_can_be_tested(target, result);

  const LoadTest test = design_load_test(target.inputs, result, target.dispersion);
  const std::string folder = "load-test/" + target.name;
  std::string script = write_test_comments(target, result.demand.mix, test.planned_rps);
  script += fmt::format("mkdir -p {}\n", shell_quote(folder));
  for (size_t run = 0; run < test.runs.size(); ++run) script += format_bench_command(test, run, folder);
  return script + write_judging_command(target.inputs, folder);
}

/// Each target is another deployment, so one run of the script tests the one that its argument names.
std::string write_choice_of_tests(const std::vector<TestTarget>& targets) {
  Strings names;
  std::string script = "case \"${1:-}\" in\n";
  for (const TestTarget& target : targets) {
    names.push_back(target.name);
    script += fmt::format("'{}')\n{};;\n", target.name, write_target_test(target));
  }
  return script + fmt::format("*)\necho \"pass the name of the pool to test: {}\" >&2\nexit 2\n;;\nesac\n",
                              format_list(names, "or"));
}

}  // namespace

std::string load_test_script(const Snapshot& plan) {
  const std::vector<TestTarget> targets = list_test_targets(plan.plan);
  if (targets.size() == 1) return kLoadTestPreamble + write_target_test(targets[0]);
  return kLoadTestPreamble + write_choice_of_tests(targets);
}

}  // namespace capplan
