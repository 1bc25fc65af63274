// The sections about what was observed and measured: the demand, and one replica's capacity and memory.
#include <fmt/format.h>

#include "capplan/report/evidence_parts.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// Gives the volume of traffic in the way that the plan states it.
std::string format_stated_volume(const Traffic& traffic) {
  if (traffic.mean_rps) return show::number(traffic.mean_rps) + " requests/s";
  if (traffic.daily_users) {
    return fmt::format("{} users × {} requests per day", show::count(traffic.daily_users),
                       show::number(traffic.requests_per_user));
  }
  return show::count(traffic.requests_per_day) + " requests per day";
}

/// Shows in brackets how the stated figures give the peak. Returns "" where the peak itself is stated.
std::string format_peak_arithmetic(const Traffic& traffic) {
  std::string factors;
  if (uses_burst(traffic) && traffic.burst != 1) factors += " × a burst factor of " + show::number(traffic.burst);
  if (traffic.scale != 1) factors += " × a scale of " + show::number(traffic.scale);

  if (traffic.peak_rps) {
    if (factors.empty()) return "";
    return fmt::format(" ({}{})", show::number(traffic.peak_rps), factors);
  }
  if (!traffic.peak_ratio && !traffic.peak_hour_share) return " (all from other pools)";
  const std::string volume = format_stated_volume(traffic);
  if (traffic.peak_ratio)
    return fmt::format(" (a mean of {} × {}{})", volume, show::number(traffic.peak_ratio), factors);
  return fmt::format(" ({} × {} in the busiest hour{})", volume, show::percent(traffic.peak_hour_share), factors);
}

Text quote_source(const Settings& settings, const std::string& key) {
  const std::string source = text_of(settings, key);
  if (source.empty()) return {};
  return say("Source: {}{}", source, source.ends_with('.') ? "" : ".");
}

/// Makes the row for prompts or for answers. `shortfall` is how far too low the median would have been as a mean.
std::vector<Text> make_length_row(const char* name, Maybe mean, Maybe per_second, Maybe median, Maybe shortfall) {
  return {name, show::number(mean), show::count(per_second), median ? show::number(median) : "",
          shortfall > 0.0 ? show::percent(shortfall, 2) : ""};
}

Table make_token_demand_table(const PoolResult& pool) {
  const Demand& demand = pool.result.demand;
  const Traffic& traffic = pool.inputs().traffic;
  Table table{{"Tokens", ">Mean per request", ">Per second at the peak", ">Median", ">Median is below the mean by"}};
  if (demand.mix.prompt) {
    table.add(make_length_row("Prompt", demand.mix.prompt, demand.prompt_tps(), traffic.median_prompt,
                              pool.explanation.median_prompt_shortfall));
    if (demand.mix.cache_hit > 0.0) {
      table.add({"Uncached prompt", show::number(safe_divide(demand.uncached_prompt_tps(), demand.peak_rps)),
                 show::count(demand.uncached_prompt_tps())});
    }
  }
  if (demand.mix.output) {
    table.add(make_length_row("Output", demand.mix.output, demand.output_tps(), traffic.median_output,
                              pool.explanation.median_output_shortfall));
  }
  if (demand.total_tps()) {
    table.add({"Total", show::number(plus(demand.mix.prompt, demand.mix.output)), show::count(demand.total_tps())});
  }
  return table;
}

Table make_traffic_classes_table(const Traffic& traffic) {
  Table table{{"Class", ">Of requests", ">Prompt tokens", ">Output tokens", ">Cached"}};
  for (const auto& [name, traffic_class] : traffic.classes) {
    const RequestMix& mix = traffic_class.mix;
    table.add({name, show::percent(class_share(traffic, traffic_class)), show::number(mix.prompt),
               show::number(mix.output), mix.cache_hit ? show::percent(mix.cache_hit) : ""});
  }
  return table;
}

/// Says where the rate comes from, before it is lowered for anything.
const char* name_rate_origin(const PoolResult& pool) {
  const ResolvedConfig& resolved = pool.resolved.base;
  if (pool.grade == Grade::kSimulated) return "According to a simulation";
  if (find_curve_in_use(resolved) == nullptr) return "According to the figure entered by hand";
  if (rests_on_closed_loops(resolved)) return "By an estimate from a closed-loop benchmark";
  return pool.grade == Grade::kReplayed ? "In a replay of this log" : "In the benchmark";
}

std::string format_rate_basis(const Inputs& inputs) {
  if (inputs.capacity.basis == Basis::kThroughput) return "at full load, whatever the latency";
  if (inputs.slo.has_limit()) return fmt::format("within the SLO ({})", format_slo(inputs.slo));
  return "within the SLO";
}

Text describe_token_rates(const Explanation& explanation) {
  Strings rates;
  if (explanation.capacity_prompt_tps) rates.push_back(show::count(explanation.capacity_prompt_tps) + " prompt");
  if (explanation.capacity_output_tps) rates.push_back(show::count(explanation.capacity_output_tps) + " output");
  if (rates.empty()) return {};
  return say("That is {} tokens/s.", format_list(rates));
}

/// Gives the measured rate, and the request lengths that it holds for.
Text describe_measured_rate(const PoolResult& pool) {
  const Capacity& capacity = pool.result.capacity;
  const Inputs& inputs = pool.inputs();
  const RequestMix& stated_mix = inputs.capacity.measured_with;
  const bool are_lengths_stated = stated_mix.prompt || stated_mix.output;

  std::string lengths;
  if (capacity.measured_with.prompt || capacity.measured_with.output) {
    lengths = are_lengths_stated ? ", for requests of " : ", assumed to be for the traffic's own ";
    lengths += format_mix(capacity.measured_with);
  }
  Text text = say("{}, one replica serves {} requests/s {}{}.", name_rate_origin(pool),
                  show::number(capacity.measured_rps), format_rate_basis(inputs), lengths);
  if (are_lengths_stated && !stated_mix.cache_hit && capacity.measured_with.cache_hit > 0.0) {
    text += "The plan does not give the benchmark's cache hit rate, so it assumes the traffic's.";
  }
  text += describe_token_rates(pool.explanation);
  text += quote_source(pool.settings(), "capacity.source"_key);
  return text += spell_out_slo_terms(inputs.slo);
}

/// Explains how the measured rate was lowered for the traffic's longer requests.
Text explain_estimated_rate(const Capacity& capacity) {
  std::string range;
  if (!capacity.is_upper_bound()) {
    range =
        ", from a range of " + format_range(show::number(capacity.least_rps, 3), show::number(capacity.most_rps, 3));
  }
  Text text = say(
      "Your traffic has {} times as many uncached prompt tokens per request, and {} times as many output tokens. For "
      "those lengths, the plan uses **an estimate of {} requests/s**{}.",
      show::number(capacity.prompt_ratio, 3), show::number(capacity.output_ratio, 3),
      show::number(capacity.derated_rps, 3), range);

  if (capacity.prefill_share) {
    text += say("It takes prompts to be {} of the work{}.", show::percent(capacity.prefill_share),
                capacity.fitted ? ", which fits the lengths that were measured" : "");
  } else {
    text +=
        "It applies the larger of the two ratios, because it is unknown how the work divides between prompts and "
        "output.";
  }
  text += "It assumes that work grows in proportion to tokens.";
  if (capacity.is_upper_bound()) text += "Long prompts take more work than that, so the true capacity may be lower.";
  return text;
}

Text describe_derating(const PoolResult& pool) {
  const Capacity& capacity = pool.result.capacity;
  Text text;
  if (capacity.is_estimate()) text = explain_estimated_rate(capacity);

  const double held_back = pool.inputs().factors.kv_overhead;
  if (held_back > 0) {
    text += say("With {} held back, that leaves {} requests/s.", show::percent(held_back),
                show::number(capacity.derated_rps));
  }
  return text;
}

/// Recommends measuring on the real traffic, or else the benchmark run that would narrow the rate down.
void add_next_measurement(Document& document, const PoolResult& pool) {
  const ResolvedConfig& resolved = pool.resolved.base;
  if (pool.grade >= Grade::kEstimated || is_unlike_the_benchmark(resolved, pool.result)) {
    document.paragraph("For a better figure, measure a replica on your own traffic:");
    document.add(Code{"sh", format_measure_command(pool.resolved.name) + "\n"});
  } else if (resolved.curve && pool.inputs().capacity.basis == Basis::kSlo) {
    add_next_run(document, *resolved.curve, pool.explanation.gpus_saved_at_next_rate);
  }
}

/// Works through Little's law for the tokens that a replica holds.
Text describe_kv_check(const Result& result) {
  const KvCheck& kv = result.kv;
  Text text =
      say("A request runs for {} and keeps {} tokens in the KV cache. A replica at capacity therefore runs {} requests "
          "at once, with {} tokens, which fill **{} of the KV cache**.",
          show::duration(kv.seconds), show::count(kv.context), show::number(kv.sequences, 3),
          show::count(kv.tokens_in_flight), show::percent(kv.share, 2));
  if (kv.share_by_request) {
    text += say("With the log's own lengths they fill {}, because long requests stay longest.",
                show::percent(kv.share_by_request, 2));
  }
  if (kv.limit_rps) {
    text += say("The KV cache has room for {} requests/s{}.", show::number(kv.limit_rps),
                result.kv_bound ? ", so the plan uses that rate" : "");
  }
  if (kv.held > kv.pool.tokens) {
    text +=
        say("The benchmark held {} tokens at once, which is more than the size above, so the plan uses that number.",
            show::count(kv.held));
  }
  return text;
}

void add_memory_check(Document& document, const PoolResult& pool) {
  const KvCheck& kv = pool.result.kv;
  Text text = say("**Memory.**");
  text += describe_kv_pool(pool.inputs().model, kv.pool);

  const Strings missing_keys = find_missing_kv_keys(pool.inputs(), kv);
  if (!missing_keys.empty()) {
    text += "capplan has not checked that the running requests fit in the KV cache.";
    document.paragraph(text += describe_missing_keys(missing_keys));
    return;
  }
  document.paragraph(text);
  if (kv.share && kv.fits != false) document.paragraph(describe_kv_check(pool.result));
}

}  // namespace

void add_demand_section(Document& document, const PoolResult& pool) {
  const Demand& demand = pool.result.demand;
  const Traffic& traffic = pool.inputs().traffic;
  const Profile* log = pool.resolved.base.profile.get();

  const std::string mean = demand.mean_rps ? ", and the mean is " + show::number(demand.mean_rps) : "";
  Text text =
      say("The peak is {} requests/s{}{}.", show::number(demand.peak_rps), format_peak_arithmetic(traffic), mean);
  text += quote_source(pool.settings(), "traffic.source"_key);
  if (log != nullptr) text += describe_log(*log);
  document.heading("Demand");
  document.paragraph(text);

  const Table tokens = make_token_demand_table(pool);
  if (tokens.rows.empty()) {
    document.paragraph(
        say("To see the demand in tokens, add `traffic.mean_prompt_tokens` and `traffic.mean_output_tokens`."));
  }
  document.table(tokens);
  document.table(make_traffic_classes_table(traffic));
  if (log != nullptr) {
    add_daily_shape(document, *log, traffic.scale);
    add_growth(document, *log, &pool.inputs().factors);
  }
}

void add_capacity_section(Document& document, const PoolResult& pool) {
  document.heading("Capacity of one replica");
  if (pool.result.capacity.measured_rps) {
    document.paragraph(describe_measured_rate(pool));
    document.paragraph(describe_derating(pool));
  }

  Table other_mixes{{"Also measured", ">Requests/s", "With"}};
  for (const auto& [name, measured] : pool.inputs().capacity.other_mixes) {
    other_mixes.add({name, show::number(measured.rps), format_mix(measured.mix)});
  }
  document.table(other_mixes);

  if (const Curve* curve = pool.resolved.base.curve.get()) {
    if (curve->record) document.paragraph(describe_measured_proof(*curve) += describe_assumed_router(*curve->record));
    add_curve(document, *curve);
  }
  add_next_measurement(document, pool);
  add_memory_check(document, pool);
}

}  // namespace capplan::section
