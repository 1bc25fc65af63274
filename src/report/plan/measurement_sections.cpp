// What was measured: demand, one replica's capacity and memory, and how replicas pool.
#include <fmt/format.h>

#include "capplan/report/evidence_parts.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// How the stated figures give the peak, or "" where it is stated itself.
std::string peak_working(const Traffic& traffic) {
  const std::string mean = traffic.mean_rps ? show::number(traffic.mean_rps) + " requests/s"
                           : traffic.daily_users
                               ? fmt::format("{} users × {} requests a day", show::count(traffic.daily_users),
                                             show::number(traffic.requests_per_user))
                               : show::count(traffic.requests_per_day) + " requests a day";
  std::string working = traffic.peak_rps ? show::number(traffic.peak_rps)
                        : traffic.peak_ratio
                            ? fmt::format("a mean of {} × {}", mean, show::number(traffic.peak_ratio))
                            : fmt::format("{} × {} in the busiest hour", mean, show::percent(traffic.peak_hour_share));
  const bool burst = uses_burst(traffic) && traffic.burst != 1;
  if (burst) working += fmt::format(" × a burst of {}", show::number(traffic.burst));
  if (traffic.scale != 1) working += fmt::format(" × a scale of {}", show::number(traffic.scale));
  return traffic.peak_rps && !burst && traffic.scale == 1 ? "" : " (" + working + ")";
}

Text source_text(const Settings& settings, const std::string& section) {
  const std::string source = text_of(settings, section + ".source");
  return source.empty() ? Text() : say("Source: {}{}", source, source.ends_with('.') ? "" : ".");
}

void add_classes(Document& document, const Traffic& traffic) {
  Table table{{"Class", ">Share", ">Prompt tokens", ">Output tokens", ">Cached"}};
  for (const auto& [name, one] : traffic.classes) {
    table.add({name, show::percent(share_of(traffic, one)), show::number(one.mix.prompt), show::number(one.mix.output),
               one.mix.cache_hit ? show::percent(one.mix.cache_hit) : ""});
  }
  document.table(table);
}

Text derating_text(const PoolResult& pool) {
  const Capacity& capacity = pool.result.capacity;
  const double held_back = pool.inputs().factors.kv_overhead;
  Text text;
  if (capacity.is_estimate()) {
    const std::string range = range_text(show::number(capacity.least_rps, 3), show::number(capacity.most_rps, 3));
    text =
        say("Against that, the traffic's uncached prompt is × {} and its output × {}. For it the plan takes **an "
            "estimate of {} requests/s**{}:",
            show::number(capacity.prompt_ratio, 3), show::number(capacity.output_ratio, 3),
            show::number(capacity.derated_rps, 3), capacity.is_upper_bound() ? "" : ", from a range of " + range);
    text += capacity.prefill_share
                ? say("prompts are {} of the work{}.", show::percent(capacity.prefill_share),
                      capacity.fitted ? ", as fitted to the measured mixes" : "")
                : Text("the larger ratio counts, since the split of the work between prompts and output is unknown.");
    text += capacity.is_upper_bound() ? "Work is taken as linear in tokens. Longer prompts cost more than that, so the "
                                        "true rate may well be lower."
                                      : "Work is taken as linear in tokens.";
  }
  if (held_back > 0)
    text += say("With {} held back, that leaves {} requests/s.", show::percent(held_back),
                show::number(capacity.derated_rps));
  return text;
}

/// Where the rate comes from, before any derating.
const char* origin_label(const PoolResult& pool) {
  const Resolved& resolved = pool.resolved.base;
  if (curve_in_use(resolved) == nullptr) return "Typed into the plan";
  if (rests_on_closed_loops(resolved)) return "Estimated from closed loops";
  return pool.grade == Grade::kReplayed ? "Replayed on this log" : "Benchmarked";
}

void add_next_step(Document& document, const PoolResult& pool) {
  const Resolved& resolved = pool.resolved.base;
  if (pool.grade == Grade::kEstimated || is_unlike_the_benchmark(resolved, pool.result)) {
    document.paragraph("Next, measure a replica on this traffic itself:");
    document.add(Code{"sh", measure_command_text(pool.resolved.name) + "\n"});
  } else if (resolved.curve && pool.inputs().capacity.basis == Basis::kSlo) {
    add_next_run(document, *resolved.curve, pool.explanation.gpus_saved_at_next_rate);
  }
}

}  // namespace

void demand(Document& document, const PoolResult& pool) {
  const Demand& demand = pool.result.demand;
  const Traffic& traffic = pool.inputs().traffic;
  document.heading("Demand");
  Text text = say("The peak is {} requests/s{}{}.", show::number(demand.peak_rps), peak_working(traffic),
                  demand.mean_rps ? ", and the mean " + show::number(demand.mean_rps) : "");
  text += source_text(pool.settings(), "traffic");
  if (const auto& profile = pool.resolved.base.profile) text += log_text(*profile);
  document.paragraph(text);

  Table table{{"Tokens", ">Mean a request", ">A second at the peak", ">Median", ">The median reads low by"}};
  const auto shortfall = [](Maybe share) { return share > 0.0 ? show::percent(share, 2) : ""; };
  const auto if_known = [](Maybe value) { return value ? show::number(value) : ""; };
  if (demand.mix.prompt)
    table.add({"Prompt", show::number(demand.mix.prompt), show::count(demand.prompt_tps()),
               if_known(traffic.median_prompt), shortfall(pool.explanation.median_prompt_shortfall)});
  if (demand.mix.prompt && demand.mix.cache_hit > 0.0)
    table.add({"Uncached prompt", show::number(over(demand.uncached_prompt_tps(), demand.peak_rps)),
               show::count(demand.uncached_prompt_tps())});
  if (demand.mix.output)
    table.add({"Output", show::number(demand.mix.output), show::count(demand.output_tps()),
               if_known(traffic.median_output), shortfall(pool.explanation.median_output_shortfall)});
  if (demand.total_tps())
    table.add({"Total", show::number(plus(demand.mix.prompt, demand.mix.output)), show::count(demand.total_tps())});
  if (table.rows.empty()) {
    document.paragraph(say("Demand in tokens needs `traffic.mean_prompt_tokens` and `traffic.mean_output_tokens`."));
  } else {
    document.table(table);
  }
  add_classes(document, traffic);
  if (const auto& profile = pool.resolved.base.profile) {
    add_daily_shape(document, *profile, traffic.scale);
    add_growth(document, *profile, &pool.inputs().factors);
  }
}

void capacity(Document& document, const PoolResult& pool) {
  const Capacity& capacity = pool.result.capacity;
  const Inputs& in = pool.inputs();
  document.heading("Capacity of one replica");
  if (capacity.measured_rps) {
    const std::string basis = in.capacity.basis == Basis::kThroughput ? "as raw throughput"
                              : in.slo.has_limit()                    ? fmt::format("at the SLO ({})", slo_text(in.slo))
                                                                      : "at the SLO";
    const bool stated = in.capacity.measured_with.prompt || in.capacity.measured_with.output;
    const bool lengths = capacity.measured_with.prompt || capacity.measured_with.output;
    Text text = say("{}: {} requests/s {}{}.", origin_label(pool), show::number(capacity.measured_rps), basis,
                    !lengths ? ""
                             : fmt::format(", {} {}", stated ? "with" : "assumed to be with the traffic's",
                                           mix_text(capacity.measured_with)));
    if (stated && !in.capacity.measured_with.cache_hit && capacity.measured_with.cache_hit > 0.0)
      text += "That hit rate is assumed from the traffic, since the benchmark's is not stated.";
    Strings rates;
    if (pool.explanation.capacity_prompt_tps)
      rates.push_back(show::count(pool.explanation.capacity_prompt_tps) + " prompt");
    if (pool.explanation.capacity_output_tps)
      rates.push_back(show::count(pool.explanation.capacity_output_tps) + " output");
    if (!rates.empty()) text += say("The rate is {} tokens/s.", listed(rates));
    document.paragraph((text += source_text(pool.settings(), "capacity")) += glossary_text(in.slo));
    document.paragraph(derating_text(pool));
  }
  Table mixes{{"Also measured", ">Requests/s", "With"}};
  for (const auto& [name, other] : in.capacity.other_mixes)
    mixes.add({name, show::number(other.rps), mix_text(other.mix)});
  document.table(mixes);
  if (const auto& curve = pool.resolved.base.curve) {
    if (curve->record) document.paragraph(proof_text(*curve) += router_text(*curve->record));
    add_curve(document, *curve);
  }
  add_next_step(document, pool);
}

void memory(Document& document, const PoolResult& pool) {
  const KvCheck& kv = pool.result.kv;
  document.heading("Memory");
  document.paragraph(pool_text(pool.inputs().model, kv.pool));
  if (const Strings keys = kv_check_needs(pool.inputs(), kv); !keys.empty())
    return document.paragraph(Text("Not checked.") += needs_text(keys));
  if (!kv.share || kv.fits == false) return;
  Text text =
      say("A request stays for {} and holds {} tokens. At capacity a replica therefore has {} requests and {} tokens "
          "in flight, **{} of the pool**.",
          show::duration(kv.seconds), show::count(kv.context), show::number(kv.sequences, 3),
          show::count(kv.tokens_in_flight), show::percent(kv.share, 2));
  if (kv.share_by_request)
    text += say("Request by request it is {}, since long ones stay longest.", show::percent(kv.share_by_request, 2));
  if (kv.limit_rps)
    text += say("Memory allows {} requests/s{}.", show::number(kv.limit_rps),
                pool.result.kv_bound ? ", and that is what the plan uses" : "");
  if (kv.held > kv.pool.tokens)
    text += say("That counts the {} tokens which the benchmark held, since a measurement outranks the pool's figure.",
                show::count(kv.held));
  document.paragraph(text);
}

void pooling(Document& document, const PoolResult& pool) {
  if (!pool.result.sizing) return;
  Table table{{">Replicas' worth of load", ">Replicas needed", ">Utilization"}};
  for (const PoolingRow& row : pool.explanation.pooling)
    table.add({(row.own ? "this pool: " : "") + show::number(row.load, 3), show::count(row.servers),
               show::percent(row.utilization(), 2)});
  document.heading("Pooling");
  Text text = say("The larger a pool, the less headroom it needs for at most {} of requests to wait (Erlang C).",
                  show::percent(pool.inputs().factors.max_wait_probability));
  text += pool.result.replica_rate->by_erlang()
              ? "This sizes the fleet, because only raw throughput is known. It assumes a "
                "load-aware router; a random one would not pool."
              : "This is for comparison, and adds nothing to the size.";
  document.paragraph(text);
  document.table(table);
}

}  // namespace capplan::section
