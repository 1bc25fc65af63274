#include "capplan/plan/fields.h"

namespace capplan {
namespace {

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a path of members
#define AT(member) [](Inputs& in, [[maybe_unused]] const std::string& name) -> Target { return &in.member; }

constexpr Bounds kAny{};
constexpr Bounds kPositive{.above_least = true};
constexpr Bounds kFromOne{1, 1e6};
constexpr Bounds kTokens{0, 1e9};
constexpr Bounds kReplicas{0, kMaxReplicas};
constexpr Bounds kWholeRange{0, 1};
constexpr Bounds kShareAboveZero{0, 1, true};
constexpr Bounds kShareBelowOne{0, 1, false, true};
constexpr Bounds kUpToTenYears{0, 3653 * kDay};
constexpr Bounds kUpToADay{0, kDay};
constexpr unsigned kObserved = kInPlan | kInActuals;

// clang-format off
std::vector<Field> table() {
  using enum Type;
  return {
    {"capplan", kWhole, {1, 1e9}, "", nullptr, "The version of the plan format, which is 1.", kObserved | kTopOnly},
    {"name", kText, kAny, "", nullptr, "The plan's title. Without it, the file's name.", kObserved | kTopOnly},
    {"as_of", kDate, kAny, "", AT(as_of), "The day that the figures describe. Every date counts from it.", kObserved | kTopOnly},
    {"review", kDate, kAny, "", nullptr, "When to check the plan. Without it, a month after as_of.", kInPlan | kTopOnly},

    {"slo.ttft", kDuration, kPositive, "", AT(slo.limits[kTtft]), "Limit on the time to the first token."},
    {"slo.tpot", kDuration, kPositive, "", AT(slo.limits[kTpot]), "Limit on a request's mean time per output token after the first."},
    {"slo.e2e", kDuration, kPositive, "", AT(slo.limits[kE2e]), "Limit on the time for the whole request."},
    {"slo.itl", kDuration, kPositive, "", AT(slo.limits[kItl]), "Limit on single gaps between tokens, at the percentile or else the 99th."},
    {"slo.attainment", kShare, kShareAboveZero, "", AT(slo.attainment), "The share of requests that meet all limits at once."},
    {"slo.percentile", kPercentile, {0, 100, true}, "", AT(slo.percentile), "The percentile at which each limit holds by itself."},

    {"traffic.source", kText, kAny, "", nullptr, "Where the typed figures come from.", kObserved},
    {"traffic.from", kList, kAny, "", nullptr, "Request logs, rollups or a saved profile: paths, folders or globs.", kObserved},
    {"traffic.where.**", kList, kAny, "", nullptr, "Only rows whose column matches: a text, a glob, or a list of them.", kObserved},
    {"traffic.columns.**", kList, kAny, "", nullptr, "The column for a role: time, prompt_tokens, output_tokens, cached_tokens, requests, rps, status, model, tenant or priority.", kObserved},
    {"traffic.by", kList, kAny, "", nullptr, "Columns to slice by, beside model, tenant and priority."},
    {"traffic.window", kDuration, {1, kWeek}, "5m", AT(traffic.window), "The length of the busiest stretch that counts as the peak."},
    {"traffic.date_order", kWord, kAny, "", nullptr, "Whether a log's dates have the day or the month first.", kObserved, "dmy mdy"},
    {"traffic.time_unit", kWord, kAny, "", nullptr, "The unit of a log's numeric times.", kObserved, "s ms us ns"},
    {"traffic.max_bad_rows", kShare, kWholeRange, "", nullptr, "The share of a log's rows that may be skipped. Without it, 1%.", kObserved},
    {"traffic.peak_rps", kNumber, kPositive, "", AT(traffic.peak_rps), "Requests a second in the busiest window.", kObserved},
    {"traffic.mean_rps", kNumber, kPositive, "", AT(traffic.mean_rps), "Requests a second, around the clock.", kObserved},
    {"traffic.requests_per_day", kNumber, kPositive, "", AT(traffic.requests_per_day), "The mean, as requests a day.", kObserved},
    {"traffic.peak_ratio", kNumber, kFromOne, "", AT(traffic.peak_ratio), "The peak as a multiple of the mean.", kObserved},
    {"traffic.peak_hour_share", kShare, kShareAboveZero, "", AT(traffic.peak_hour_share), "The share of a day's requests in its busiest hour.", kObserved},
    {"traffic.burst", kNumber, kFromOne, "1", AT(traffic.burst), "The busiest window against the busiest hour, or against a coarse rollup's busiest step.", kObserved},
    {"traffic.scale", kNumber, kPositive, "1", AT(traffic.scale), "Multiplies the peak and the mean: for a sampled log, or in a scenario.", kObserved},
    {"traffic.mean_prompt_tokens", kNumber, kTokens, "", AT(traffic.mix.prompt), "The mean prompt length, cached tokens included.", kObserved},
    {"traffic.mean_output_tokens", kNumber, kTokens, "", AT(traffic.mix.output), "The mean output length; 0 for embeddings.", kObserved},
    {"traffic.median_prompt_tokens", kNumber, kTokens, "", AT(traffic.median_prompt), "Shown beside the mean; it sizes nothing.", kObserved},
    {"traffic.median_output_tokens", kNumber, kTokens, "", AT(traffic.median_output), "Shown beside the mean; it sizes nothing.", kObserved},
    {"traffic.prefix_cache_hit", kShare, kShareBelowOne, "0%", AT(traffic.mix.cache_hit), "The share of prompt tokens that the prefix cache holds.", kObserved},
    {"traffic.classes.*.share", kShare, kWholeRange, "", AT(traffic.classes[name].share), "A class's share of the requests. One class may omit it and takes the rest.", kObserved},
    {"traffic.classes.*.mean_prompt_tokens", kNumber, kTokens, "", AT(traffic.classes[name].mix.prompt), "The class's mean prompt length.", kObserved},
    {"traffic.classes.*.mean_output_tokens", kNumber, kTokens, "", AT(traffic.classes[name].mix.output), "The class's mean output length.", kObserved},
    {"traffic.classes.*.prefix_cache_hit", kShare, kShareBelowOne, "", AT(traffic.classes[name].mix.cache_hit), "The class's hit rate. Without it, traffic.prefix_cache_hit.", kObserved},

    {"capacity.source", kText, kAny, "", nullptr, "Which benchmark the typed figures come from. Change it when you measure again."},
    {"capacity.from", kList, kAny, "", nullptr, "The file of capplan measure, or benchmark results of one replica: paths, folders or globs."},
    {"capacity.allow_closed_loop", kFlag, kAny, "", AT(capacity.allow_closed_loop), "Take an estimate from results that have only closed loops. The size is then provisional."},
    {"capacity.where.**", kList, kAny, "", nullptr, "Only runs whose label matches, such as model, dataset_name, file or folder."},
    {"capacity.rps", kNumber, kPositive, "", AT(capacity.rps), "The requests a second that one replica was measured to serve."},
    {"capacity.output_tps", kNumber, kPositive, "", AT(capacity.output_tps), "The same measurement as output tokens a second."},
    {"capacity.prompt_tps", kNumber, kPositive, "", AT(capacity.prompt_tps), "The same measurement as prompt tokens a second, cached ones included."},
    {"capacity.basis", kWord, kAny, "slo", AT(capacity.basis), "Whether the rate met the SLO, or is raw throughput that Erlang C has to add headroom to.", kInPlan, "slo throughput"},
    {"capacity.phase", kWord, kAny, "both", AT(capacity.phase), "What this pool does, where prefill and decode are served apart.", kInPlan, "both prefill decode"},
    {"capacity.peak_throughput_rps", kNumber, kPositive, "", AT(capacity.peak_throughput_rps), "The highest rate at any latency, for comparison."},
    {"capacity.mean_ttft", kDuration, kAny, "", AT(capacity.mean_ttft), "The mean TTFT at that rate. Without it, the SLO's limit."},
    {"capacity.mean_tpot", kDuration, kAny, "", AT(capacity.mean_tpot), "The mean TPOT at that rate. Without it, the SLO's limit."},
    {"capacity.measured_with.mean_prompt_tokens", kNumber, kTokens, "", AT(capacity.measured_with.prompt), "The benchmark's mean prompt length. Without it, the traffic's."},
    {"capacity.measured_with.mean_output_tokens", kNumber, kTokens, "", AT(capacity.measured_with.output), "The benchmark's mean output length. Without it, the traffic's."},
    {"capacity.measured_with.prefix_cache_hit", kShare, kShareBelowOne, "", AT(capacity.measured_with.cache_hit), "The benchmark's hit rate. Without it, the traffic's."},
    {"capacity.prefill_share", kShare, kWholeRange, "", AT(capacity.prefill_share), "The share of the benchmark's work that went into prompts."},
    {"capacity.other_mixes.*.from", kList, kAny, "", nullptr, "Benchmark results of the same replica at another mix."},
    {"capacity.other_mixes.*.rps", kNumber, kPositive, "", AT(capacity.other_mixes[name].rps), "The rate measured at that mix."},
    {"capacity.other_mixes.*.mean_prompt_tokens", kNumber, kTokens, "", AT(capacity.other_mixes[name].mix.prompt), "Its mean prompt length. Without it, the main measurement's."},
    {"capacity.other_mixes.*.mean_output_tokens", kNumber, kTokens, "", AT(capacity.other_mixes[name].mix.output), "Its mean output length. Without it, the main measurement's."},
    {"capacity.other_mixes.*.prefix_cache_hit", kShare, kShareBelowOne, "", AT(capacity.other_mixes[name].mix.cache_hit), "Its hit rate. Without it, the main measurement's."},

    {"model.name", kText, kAny, "", AT(model.name), "What the model is called."},
    {"model.from", kList, kAny, "", nullptr, "The model's Hugging Face config.json."},
    {"model.weights", kSize, kPositive, "", AT(model.weights), "The size of all weights as they are served."},
    {"model.parameters", kNumber, kPositive, "", AT(model.parameters), "The number of parameters, with weight_dtype in place of weights."},
    {"model.weight_dtype", kDtype, kAny, "", AT(model.weight_dtype), "How the weights are stored."},
    {"model.layers", kWhole, kFromOne, "", AT(model.layers), "The number of layers."},
    {"model.kv_heads", kWhole, kFromOne, "", AT(model.kv_heads), "Key-value heads in a layer."},
    {"model.head_dim", kWhole, kFromOne, "", AT(model.head_dim), "The size of a head."},
    {"model.kv_dtype", kDtype, kAny, "bf16", AT(model.kv_dtype), "How the KV cache is stored."},
    {"model.kv_cache", kFlag, kAny, "true", AT(model.kv_cache), "False for an encoder, of which only the weights have to fit."},
    {"model.max_context", kWhole, {1, 1e9}, "", AT(model.max_context), "The longest request, which the KV pool has to hold."},

    {"replica.from", kList, kAny, "", nullptr, "The start-up log of vLLM or SGLang, for the real KV pool."},
    {"replica.gpus", kWhole, {1, 4096}, "1", AT(replica.gpus), "GPUs in one replica."},
    {"replica.gpu", kText, kAny, "", AT(replica.gpu), "A GPU of the catalogue, or any name together with gpu_memory."},
    {"replica.gpu_memory", kSize, kPositive, "", AT(replica.gpu_memory), "The memory of one GPU, as CUDA reports it."},
    {"replica.pipeline_parallel", kWhole, {1, 4096}, "1", AT(replica.pipeline_parallel), "Pipeline stages. Tensor parallelism is gpus divided by this."},
    {"replica.memory_utilization", kShare, kShareAboveZero, "90%", AT(replica.memory_utilization), "The share of GPU memory that the engine may use."},
    {"replica.overhead", kSize, kAny, "", AT(replica.overhead), "Activations and buffers on each GPU. Without it, an estimate of 2 GiB or more."},
    {"replica.kv_tokens", kNumber, kPositive, "", AT(replica.kv_tokens), "The KV pool in tokens, as the engine reports it."},
    {"replica.kv_memory", kSize, kPositive, "", AT(replica.kv_memory), "The KV pool on each GPU, as the engine reports it."},
    {"replica.max_context", kWhole, {1, 1e9}, "", AT(replica.max_context), "The longest request that the engine accepts, as it logs it. Admission stays within it."},

    {"factors.kv_overhead", kShare, kShareBelowOne, "0%", AT(factors.kv_overhead), "A share of capacity that is held back."},
    {"factors.target_utilization", kShare, kShareAboveZero, "", AT(factors.target_utilization), "The share of capacity to use at the peak. A rate measured at the SLO needs none."},
    {"factors.max_wait_probability", kShare, kShareAboveZero, "20%", AT(factors.max_wait_probability), "The chance of queueing that Erlang C allows."},
    {"factors.redundancy", kRedundancy, kAny, "", AT(factors.redundancy), "Spare replicas, or twice as many."},
    {"factors.zones", kWhole, {1, 1000}, "1", AT(factors.zones), "Zones that the replicas are spread over."},
    {"factors.zones_lost", kWhole, {0, 1000}, "1", AT(factors.zones_lost), "Zones that may be down at the peak. With one zone, none is."},
    {"factors.forecast_error", kShare, {0, 100}, "0%", AT(factors.forecast_error), "How far above the forecast the peak may be."},
    {"factors.monthly_growth", kShare, {-1, 100, true}, "0%", AT(factors.monthly_growth), "Growth of demand in a month."},
    {"factors.horizon_months", kNumber, {0, 120}, "", AT(factors.horizon_months), "Months from as_of that the fleet has to last: the lead time and the wait for the next order. Required with growth."},
    {"factors.rounding", kWord, kAny, "each-step", AT(factors.rounding), "Round up at each step, or once to the fewest replicas that survive.", kInPlan, "each-step once"},

    {"events.*.date", kDate, kAny, "", AT(events[name].date), "The day of a launch."},
    {"events.*.scale", kNumber, {0, 1e6, true}, "", AT(events[name].scale), "What it multiplies demand by from then on."},

    {"fleet.in_service", kWhole, kReplicas, "", AT(fleet.in_service), "Replicas that run today.", kObserved},
    {"fleet.lead_time", kDuration, kUpToTenYears, "", AT(fleet.lead_time), "From placing an order to serving on it."},
    {"fleet.min_replicas", kWhole, kReplicas, "", AT(fleet.min_replicas), "The fewest replicas to plan."},
    {"fleet.gpus_per_node", kWhole, {1, 4096}, "", AT(fleet.gpus_per_node), "Buy whole nodes of this many GPUs in each zone."},
    {"fleet.on_order.*.replicas", kWhole, {1, kMaxReplicas}, "", AT(fleet.on_order[name].replicas), "Replicas in an order that has been placed."},
    {"fleet.on_order.*.arrives", kDate, kAny, "", AT(fleet.on_order[name].arrives), "The day that they start to serve."},

    {"cost.gpu_hour", kMoney, kAny, "", AT(cost.gpu_hour), "The price of one GPU for an hour."},
    {"cost.currency", kCurrency, kAny, "USD", AT(cost.currency), "The currency of every amount in the plan."},
    {"cost.good_rps", kNumber, kPositive, "", AT(cost.good_rps), "Requests a second that meet the SLO. Without it, the mean times the SLO's target.", kObserved},
    {"cost.quality", kShare, kShareAboveZero, "100%", AT(cost.quality), "The share of answers that are good enough to count."},
    {"cost.extras.*.per_month", kMoney, kAny, "", AT(cost.extras[name].per_month), "A cost beside the GPUs, as a fixed amount."},
    {"cost.extras.*.per_gpu_hour", kMoney, kAny, "", AT(cost.extras[name].per_gpu_hour), "A cost beside the GPUs, for each GPU-hour."},
    {"cost.extras.*.share", kShare, {0, 100}, "", AT(cost.extras[name].share), "A cost beside the GPUs, as a share of theirs."},
    {"cost.term_months", kNumber, {0, 1200, true}, "", AT(cost.term_months), "The months that an order commits to."},
    {"cost.max_per_month", kMoney, kAny, "", AT(cost.max_per_month), "The budget of each pool; more is an error."},
    {"cost.max_per_1k_good_requests", kMoney, kAny, "", AT(cost.max_per_1k_good_requests), "The highest acceptable unit cost; more is an error."},
    {"cost.on_demand_gpu_hour", kMoney, kPositive, "", AT(cost.on_demand_gpu_hour), "The price without a commitment, for the purchase split."},
    {"cost.spot_gpu_hour", kMoney, kPositive, "", AT(cost.spot_gpu_hour), "The spot price, for replicas that exist only for redundancy."},

    {"autoscaling.cold_start", kDuration, kUpToADay, "10m", AT(autoscaling.cold_start), "From asking for a replica to serving on it."},
    {"autoscaling.metric_lag", kDuration, kUpToADay, "1m", AT(autoscaling.metric_lag), "How late the autoscaler sees demand."},
    {"autoscaling.scale_out_at", kShare, kShareAboveZero, "70%", AT(autoscaling.scale_out_at), "Add replicas above this share of ready capacity."},
    {"autoscaling.scale_in_at", kShare, kShareAboveZero, "40%", AT(autoscaling.scale_in_at), "Remove replicas below this share."},
    {"autoscaling.scale_in_after", kDuration, {0, kWeek}, "30m", AT(autoscaling.scale_in_after), "How long load has to stay below it."},
    {"autoscaling.signal", kWord, kAny, "arrivals", AT(autoscaling.signal), "What the autoscaler counts. Completed requests hide overload.", kInPlan, "arrivals completed"},

    {"monitoring.engine", kWord, kAny, "", nullptr, "Whose metrics to use. Without it, check tries both and export writes for vLLM.", kInPlan, "vllm sglang"},
    {"monitoring.labels.**", kList, kAny, "", nullptr, "The Prometheus labels of this pool's engines: a text, a glob, or a list of them."},
    {"monitoring.utilization", kWord, kAny, "", nullptr, "What the exported rules take for utilization. Without it, load against capacity.", kInPlan, "load sm-activity"},
    {"monitoring.gpu_labels.**", kList, kAny, "", nullptr, "The labels of this pool's GPUs in DCGM's metrics."},

    {"actual.attainment", kShare, kWholeRange, "", nullptr, "The share of requests that met the SLO.", kInActuals},
    {"actual.spend", kMoney, kAny, "", nullptr, "What the month cost.", kInActuals},
    {"actual.rejected", kShare, kShareBelowOne, "", nullptr, "The share of requests that were refused or sent to a fallback.", kInActuals},
  };
}
// clang-format on

#undef AT

/// A trigger takes values like those of the key that it watches.
void add_trigger_fields(std::vector<Field>& all) {
  for (const std::string key :
       {"peak_rps", "mean_rps", "requests_per_day", "peak_ratio", "peak_hour_share", "burst", "mean_prompt_tokens",
        "mean_output_tokens", "median_prompt_tokens", "median_output_tokens", "prefix_cache_hit"}) {
    const Field watched = *std::ranges::find(all, "traffic." + key, &Field::key);
    for (const std::string side : {"above", "below"}) {
      all.push_back({join({"triggers", key, side}, "."), watched.type, watched.bounds, "", nullptr,
                     join({"The plan no longer holds when", watched.key, "is", side, "this."}, " ")});
    }
  }
}

}  // namespace

std::span<const Field> fields() {
  static const std::vector<Field> all = [] {
    std::vector<Field> rows = table();
    add_trigger_fields(rows);
    return rows;
  }();
  return all;
}

}  // namespace capplan
