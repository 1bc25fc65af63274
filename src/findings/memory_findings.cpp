// The rules that check whether requests fit in a replica's context limit and in its KV cache.
#include "capplan/model/fit.h"
#include "capplan/util/show.h"
#include "findings/rules.h"

namespace capplan {
namespace {

/// Returns the share of the requests that are longer than `limit` tokens. Without a log, each class of traffic counts
/// at its mean lengths.
double compute_share_longer_than(const ResolvedConfig& resolved, const RequestMix& mean, double limit) {
  // A pool that only reads prompts never holds the answers.
  const bool counts_answers = resolved.inputs.capacity.writes_answers();

  if (is_from_evidence(resolved.settings, "traffic.mean_prompt_tokens"_key)) {
    const Lengths& lengths = counts_answers ? resolved.profile->context : resolved.profile->prompt;
    if (const Maybe logged_share = lengths.histogram.share_above(limit)) return *logged_share;
  }

  const auto is_too_long = [&](const RequestMix& mix) {
    const double answer = counts_answers ? mix.output.value_or(0) : 0;
    return plus(mix.prompt, answer) > limit;
  };
  const Traffic& traffic = resolved.inputs.traffic;
  double share = 0;
  for (const auto& [name, traffic_class] : traffic.classes) {
    if (is_too_long(traffic_class.mix)) share += class_share(traffic, traffic_class);
  }
  if (share == 0 && is_too_long(mean)) return 1;
  return share;
}

/// Reports that the KV cache, and not the GPUs' speed, sets a replica's rate. The limit depends on how long requests
/// stay in the cache, so it withholds the order unless their latencies were measured.
void report_kv_limit(Findings& findings, const Inputs& inputs, const Result& result) {
  static constexpr double kUnlimitedTokens = 1e15;
  const std::string cost =
      describe_extra_gpus(inputs, result, [](Inputs& unlimited) { unlimited.replica.kv_tokens = kUnlimitedTokens; });

  std::string limit = "during the log's heaviest period";
  if (result.kv_bound) {
    limit = fmt::format("to {} requests/s, although its GPUs could serve {}", show::number(result.kv.limit_rps, 3),
                        show::number(result.capacity.derated_rps, 3));
  }

  const bool decodes = inputs.capacity.writes_answers() && result.demand.mix.output != 0.0;
  const bool has_latencies = inputs.capacity.mean_ttft && (inputs.capacity.mean_tpot || !decodes);
  const char* key = "replica.gpus"_key;
  const char* advice = "An fp8 KV cache or more memory would raise the limit.";
  if (!has_latencies) {
    key = "capacity.mean_tpot"_key;
    advice =
        "The limit assumes that each request is as slow as the SLO allows, so the fleet may be larger than you need. "
        "Set capacity.mean_ttft and capacity.mean_tpot to the measured latencies.";
  }
  Finding& added =
      add_finding(findings, FindingCode::kKvBound, key, "The KV cache limits a replica {}.{} {}", limit, cost, advice);
  added.withholds_order = !has_latencies;
}

void review_kv_cache(Findings& findings, const Inputs& inputs, const Result& result) {
  constexpr double kTightShare = 0.8;
  const KvCheck& kv = result.kv;
  const bool is_tight = kv.share > kTightShare;
  const bool limits_the_size = result.window ? result.window->kv_bound : result.kv_bound;

  if (limits_the_size) {
    report_kv_limit(findings, inputs, result);
  } else if (is_tight) {
    add_finding(findings, FindingCode::kKvTight, "replica.gpus"_key,
                "At full load, the running requests fill {} of the KV cache. A few long requests will then force the "
                "engine to pause (preempt) others. Limit the context length, or add memory.",
                show::percent(kv.share));
  }

  // The warning about a tight pool already tells the reader to look at the memory.
  const std::optional<Finding> small_pool = check_small_pool(kv.pool);
  if (small_pool && (result.kv_bound || !is_tight)) findings.push_back(*small_pool);

  if (may_not_fit(inputs.model, kv.pool, coalesce(kv.context, result.demand.mix.prompt))) {
    findings.push_back(make_may_not_fit_finding(kv.pool));
  }
}

}  // namespace

Findings review_context_limit(const ResolvedConfig& resolved) {
  Findings findings;
  const Inputs& inputs = resolved.inputs;
  const std::array limits = {std::pair("replica.max_context"_key, inputs.replica.max_context),
                             std::pair("model.max_context"_key, inputs.model.max_context)};
  for (const auto& [key, limit] : limits) {
    if (!limit) continue;
    const double refused_share = compute_share_longer_than(resolved, compute_demand(inputs.traffic).mix, *limit);
    if (!exceeds(refused_share, inputs.slo.allowance())) continue;

    std::string subject = "The mean request is";
    if (refused_share != 1) subject = show::percent(refused_share, 2) + " of the requests are";
    add_finding(findings, FindingCode::kContextTooShort, key,
                "{} longer than the {} tokens that {} allows. The server would reject such requests, and the SLO "
                "allows only {} of requests to miss. Raise the limit, and measure again.",
                subject, show::count(limit), key, show::percent(inputs.slo.allowance()));
    break;
  }
  return findings;
}

void review_memory(Findings& findings, const ResolvedConfig& resolved, const Result& result) {
  append(findings, review_context_limit(resolved));
  review_kv_cache(findings, resolved.inputs, result);
}

}  // namespace capplan
