#include <fmt/format.h>

#include "capplan/export/exports.h"
#include "capplan/report/evidence_parts.h"
#include "capplan/report/phrases.h"

namespace capplan {
namespace {

std::string capacity_command(const Slo& slo, const Measurement& measurement, const std::string& folder) {
  std::string command = "capplan capacity " + shell_word(folder);
  for (const Metric metric : kMetrics) {
    if (slo.limits[metric] && (measurement.writes_answers() || metric == kTtft))
      command += fmt::format(" --{} {:.10g}ms", kMetricKeys[metric], *slo.limits[metric] * 1000);
  }
  if (slo.attainment) command += fmt::format(" --attainment {:.10g}%", *slo.attainment * 100);
  if (slo.percentile) command += fmt::format(" --percentile {}", *slo.percentile);
  return command + "\n";
}

/// One deployment to test: a pool, or as POOL.HOLDING one of its holdings.
struct TestTarget {
  std::string name;
  Inputs inputs;
  Maybe dispersion;
};

std::vector<TestTarget> targets_of(const ResolvedPlan& plan) {
  std::vector<TestTarget> all;
  for (const ResolvedPool& pool : plan.pools) {
    const Inputs& inputs = pool.base.inputs;
    all.push_back({pool.name, inputs, pool.base.digest.dispersion});
    for (const auto& [name, contract] : inputs.fleet.holdings) {
      if (contract.has_own_kind)
        all.push_back({pool.name + "." + name, served_by(inputs, *contract.overlay), pool.base.digest.dispersion});
    }
  }
  return all;
}

std::string pool_test(const TestTarget& pool) {
  const Inputs& inputs = pool.inputs;
  const Result result = evaluate_size(inputs);
  if (result.kv.fits == false)
    refuse("", fmt::format("the model of the pool {} does not fit, so there is no replica to test", pool.name),
           "run the plan and resolve its errors");
  if (!result.demand.mix.prompt || !result.demand.mix.output || !inputs.slo.has_limit()) {
    refuse("", fmt::format("a load test of the pool {} needs its lengths and its SLO", pool.name),
           "add traffic.mean_prompt_tokens, traffic.mean_output_tokens and a limit under slo");
  }
  const LoadTest test = load_test_of(inputs, result, pool.dispersion);
  const std::string folder = "load-test/" + pool.name;
  std::string script = fmt::format("# One replica on {}, with {}.\n", show::plural(inputs.replica.gpus, "GPU"),
                                   mix_text(result.demand.mix));
  script +=
      test.planned_rps
          ? fmt::format("# The plan is refuted if the last command finds less than {} requests/s.\n", *test.planned_rps)
          : "# The plan has no capacity yet, so the rates double. Stop the script once one is overloaded.\n";
  if (!pool.dispersion) script += "# Arrivals are Poisson; a log in traffic.from would give their real burstiness.\n";
  if (result.demand.mix.output == 0.0)
    script +=
        "# This traffic has no output. For an embedding model, add --backend openai-embeddings --endpoint "
        "/v1/embeddings.\n";
  if (!inputs.capacity.reads_prompts())
    script += "# Put enough prefill replicas in front of it that they are not the limit.\n";
  script += fmt::format("mkdir -p {}\n", shell_word(folder));
  for (size_t run = 0; run < test.runs.size(); ++run) script += bench_command(test, run, folder);
  return script + capacity_command(inputs.slo, inputs.capacity, folder);
}

}  // namespace

std::string load_test_script(const Snapshot& plan) {
  std::string script =
      "#!/bin/sh\n# Written by `capplan export PLAN load-test`: open-loop runs of one replica.\n"
      "# They cannot show that a fleet is large enough: every request has the mean lengths, which hides the long\n"
      "# prompts and bursts that break an SLO. `capplan measure` replays those.\nset -eu\n"
      ": \"${BASE_URL:?set BASE_URL to the address of one replica that serves nothing else}\"\n"
      ": \"${MODEL:?set MODEL to the model that it serves}\"\n\n";
  const std::vector<TestTarget> targets = targets_of(plan.plan);
  if (targets.size() == 1) return script + pool_test(targets[0]);
  // Each is another deployment, so one run of the script tests one.
  Strings names;
  std::string cases;
  for (const TestTarget& pool : targets) {
    names.push_back(pool.name);
    cases += fmt::format("'{}')\n{};;\n", pool.name, pool_test(pool));
  }
  return script + fmt::format("case \"${{1:-}}\" in\n{}*)\necho \"give the pool to test: {}\" >&2\nexit 2\n;;\nesac\n",
                              cases, listed(names, "or"));
}

}  // namespace capplan
