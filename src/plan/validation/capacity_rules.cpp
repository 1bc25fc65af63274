// The validation rules about a replica and its measured capacity. rules.h describes each.
#include <fmt/format.h>

#include <algorithm>

#include "capplan/fleet/evaluate.h"
#include "capplan/model/gpus.h"
#include "plan/validation/rules.h"

namespace capplan {
namespace {

/// Prompt tokens or output tokens, as the capacity refers to them.
struct TokenSide {
  const char* word;  ///< As in the names of the keys.
  Maybe RequestMix::* length;
  bool states_capacity;  ///< The capacity is given in these tokens a second.
  bool is_served;        ///< The pool's phase does the work for these tokens.
};

void check_measured_length(Validation& validation, const TokenSide& side) {
  const MeasuredCapacity& capacity = validation.inputs.capacity;
  const RequestMix traffic = compute_demand(validation.inputs.traffic).mix;
  const Maybe measured = measured_mix(capacity, traffic).*side.length;
  const std::string key = fmt::format("capacity.measured_with.mean_{}_tokens", side.word);

  // The length may come from the traffic, so it may only seem to be missing if that section is skipped.
  if (side.states_capacity && !(measured > 0.0) && !validation.skipped.contains("traffic")) {
    validation.report_missing(
        key,
        fmt::format("the capacity is given in {} tokens per second, so capplan needs the mean number of these "
                    "tokens per request, which must be above 0",
                    side.word),
        "set this key, or give the capacity as capacity.rps instead", fmt::format("capacity.{}_tps", side.word));
  }

  const bool is_in_other_mix =
      std::ranges::any_of(capacity.other_mixes, [&](const auto& other) { return other.second.mix.*side.length > 0.0; });
  if (measured == 0.0 && side.is_served && (traffic.*side.length > 0.0 || is_in_other_mix)) {
    validation.report(
        key,
        fmt::format("a benchmark without {0} tokens says nothing about the capacity for traffic that has {0} "
                    "tokens",
                    side.word),
        "run a benchmark with request lengths like those of your traffic");
  }
}

void check_other_mixes(Validation& validation) {
  for (const auto& [name, other] : validation.inputs.capacity.other_mixes) {
    const std::string key = "capacity.other_mixes."_key + name;
    if (!other.rps && !validation.settings.contains(key + ".from")) {
      validation.report_missing(key + ".rps", "each entry of capacity.other_mixes needs a measured capacity",
                                "add rps or from to this entry", key);
    }
    if (other.mix == RequestMix()) {
      validation.report_missing(
          key, "each entry of capacity.other_mixes needs the request lengths that it was measured with",
          "add mean_prompt_tokens and mean_output_tokens");
    }
  }
}

}  // namespace

void check_capacity(Validation& validation) {
  const MeasuredCapacity& capacity = validation.inputs.capacity;
  const bool has_rate = capacity.rps || capacity.output_tps || capacity.prompt_tps;
  if (!has_rate && !validation.settings.contains("capacity.from"_key)) {
    validation.report_missing(
        "capacity.rps"_key, "the plan needs the measured capacity of one replica",
        "run `capplan measure PLAN --url URL -o capacity.json`, and name that file in capacity.from. "
        "You can also name other benchmark results there, or set capacity.rps by hand. If you have no "
        "server, `capplan estimate PLAN` gives a rough range");
  }

  check_measured_length(validation,
                        {"prompt", &RequestMix::prompt, capacity.prompt_tps.has_value(), capacity.reads_prompts()});
  check_measured_length(validation,
                        {"output", &RequestMix::output, capacity.output_tps.has_value(), capacity.writes_answers()});
  check_other_mixes(validation);
}

void check_gpu_is_known(Validation& validation) {
  // A GPU that the catalogue has got its memory when the inputs were built.
  const auto& replica = validation.inputs.replica;
  if (replica.gpu.empty() || replica.gpu_memory || validation.skipped.contains("replica")) return;

  Strings names;
  for (const Gpu* gpu : find_matching_gpus(replica.gpu)) names.emplace_back(gpu->name);
  if (!names.empty()) {
    validation.report(
        "replica.gpu"_key,
        fmt::format("\"{}\" is ambiguous, because it could mean more than one GPU in the catalogue", replica.gpu),
        fmt::format("write {}, or add replica.gpu_memory", format_list(names, "or")));
    return;
  }

  for (const Gpu& gpu : gpu_catalogue()) names.emplace_back(gpu.name);
  validation.report("replica.gpu"_key, fmt::format("\"{}\" is not in the catalogue of GPUs", replica.gpu),
                    fmt::format("add replica.gpu_memory, or use one of {}", format_list(names, "or")));
}

void check_kv_offload(Validation& validation) {
  const Replica& replica = validation.inputs.replica;
  if (!(replica.offload_bytes > 0.0) || find_replica_bytes_per_token(validation.inputs.model, replica, 1)) return;
  if (validation.skipped.contains("model")) return;
  validation.report_missing("replica.kv_offload.size"_key,
                            "capplan cannot work out how many tokens fit in a cache of this size",
                            "add model.from, or at least replica.gpu");
}

void check_parallelism(Validation& validation) {
  const bool may_be_in_cluster = validation.settings.contains("cluster"_key) || validation.skipped.contains("cluster");
  if (validation.inputs.replica.gpu_fraction < 1 && !may_be_in_cluster) {
    validation.report("replica.gpus"_key, "only a pool in a cluster can use a part of a GPU",
                      "describe the nodes in an entry under clusters, and set cluster: NAME in the pool");
  }

  const std::string problem = find_parallelism_problem(validation.inputs.model, validation.inputs.replica);
  if (problem.empty()) return;
  validation.report_missing("replica.gpus"_key, problem,
                            "choose another number of GPUs, or change replica.pipeline_parallel or data_parallel",
                            "replica");
}

}  // namespace capplan
