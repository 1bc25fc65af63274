// The sections that say how a pool's size comes about, and when it stops being right.
#include <fmt/format.h>

#include "capplan/util/encoding.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

/// Both ends are rounded first, so that the labels of the bars add up.
std::string format_added_gpus(double from, double to) { return show::signed_count(std::round(to) - std::round(from)); }

BarChart make_steps_waterfall(const PoolResult& pool) {
  BarChart chart{"The GPUs that each step adds", "GPUs"};
  double gpus_so_far = 0;
  for (const SizingStep& step : pool.explanation.steps) {
    const bool is_first = chart.bars.empty();
    const std::string value = is_first ? show::plural(step.gpus, "GPU") : format_added_gpus(gpus_so_far, step.gpus);
    chart.bars.push_back({.label = step.name, .from = gpus_so_far, .to = step.gpus, .value = value, .total = is_first});
    gpus_so_far = step.gpus;
  }

  const double gpus = *pool.result.gpus();
  if (exceeds(gpus, gpus_so_far)) {
    const char* label = pool.result.sizing->stranded_gpus > 0 ? "Whole replicas and nodes" : "Whole replicas";
    chart.bars.push_back(
        {.label = label, .from = gpus_so_far, .to = gpus, .value = format_added_gpus(gpus_so_far, gpus)});
  }
  chart.bars.push_back({.label = "Plan", .to = gpus, .value = show::plural(gpus, "GPU"), .total = true});
  return chart;
}

Text describe_size_details(const PoolResult& pool) {
  const Sizing& sizing = *pool.result.sizing;
  const Inputs& inputs = pool.inputs();
  Text text;
  if (sizing.stranded_gpus > 0) {
    text += say("GPUs come in nodes of {}, so the fleet has {}, of which {} are unused.",
                show::count(inputs.fleet.gpus_per_node), show::plural(sizing.gpus, "GPU"),
                show::count(sizing.stranded_gpus));
  }
  if (sizing.margin.total() > 1) {
    // With events, the highest peak may come before the horizon.
    text += say("The fleet is sized for {} requests/s, which is the {} with its forecast error.",
                show::number(sizing.horizon_rps),
                inputs.events.empty() ? "peak at the end of the horizon" : "highest peak within the horizon");
  }

  const Maybe from_throughput = pool.explanation.base_from_throughput;
  if (from_throughput && *from_throughput < sizing.base) {
    text +=
        say("A plan that used the highest throughput of a replica ({} requests/s) would have started from {}, and "
            "missed the SLO at every peak.",
            show::number(inputs.capacity.peak_throughput_rps), show::plural(from_throughput, "replica"));
  }
  return text;
}

/// The load is unknown when no replica is left.
std::string format_survivor_load(Maybe share) { return share ? show::percent(share, 2) : "down"; }

/// Writes a number of replicas with enough digits to show what it rounds up to: "21.01", and not "21".
std::string format_step_replicas(double replicas) {
  constexpr int kMostDigits = 10;
  int digits = 4;
  while (digits < kMostDigits && exceeds(replicas, round_down(replicas)) && !has(show::number(replicas, digits), "."))
    ++digits;
  return show::number(replicas, digits);
}

Table make_survivors_table(const PoolResult& pool) {
  const bool has_margin = pool.result.sizing->margin.total() > 1;
  Table table{{"What fails", ">Replicas left", ">Their capacity", ">Load at today's peak", ">Load at the horizon"}};
  for (const SurvivorLoad& load : pool.explanation.survivors) {
    table.add({load.lost, show::count(load.replicas), show::number(load.carries_rps) + " requests/s",
               format_survivor_load(load.today), has_margin ? format_survivor_load(load.at_horizon) : ""});
  }
  return table;
}

}  // namespace

Table make_steps_table(const PoolResult& pool, size_t longest_reason) {
  Table table{{"Step", "Calculation", ">Replicas", "Reason"}};
  for (const SizingStep& step : pool.explanation.steps) {
    table.add(
        {step.name, step.working, format_step_replicas(step.replicas), truncate_text(step.reason, longest_reason)});
  }
  const Replica& replica = pool.inputs().replica;
  const bool is_rounded = exceeds(*pool.result.replicas(), pool.explanation.steps.back().replicas);
  table.add(
      {say("**Plan**"), is_rounded ? "rounded up" : "", say("**{}**", show::count(pool.result.replicas())),
       "each replica runs on " + format_replica_hardware(replica.size(), truncate_text(replica.gpu, longest_reason))});
  return table;
}

void add_size_section(Document& document, const PoolResult& pool, bool with_steps) {
  if (!pool.result.sizing) return;

  document.heading("Size");
  if (with_steps) document.table(make_steps_table(pool, std::string::npos));
  document.add(make_steps_waterfall(pool));
  document.paragraph(describe_size_details(pool));
  document.table(make_survivors_table(pool));
}

void add_failover_section(Document& document, const PoolResult& pool) {
  if (pool.result.failovers.empty()) return;

  Table table{{"Pool that fails", ">Part sent here", ">Own requests/s", ">Added requests/s", ">Together",
               ">Replicas needed", "Timing of the peaks"}};
  const std::vector<Inflow>& inflows = pool.inputs().inflows;
  for (size_t i = 0; i < inflows.size(); ++i) {
    const Failover& failover = pool.result.failovers[i];
    const std::string replicas = failover.replicas() ? show::count(failover.replicas()) : "does not fit";
    const bool have_both_logs = pool.resolved.base.digest.joint_loads.contains(inflows[i].pool);
    table.add({inflows[i].pool, show::percent(inflows[i].share), show::number(failover.own_rps),
               show::number(failover.incoming_rps), show::number(failover.rps()), replicas,
               have_both_logs ? "from the logs" : "assumed to coincide"});
  }

  document.heading("Failover");
  document.table(table);
  document.paragraph(
      "These are the rates at the worst moment, each with its own pool's margins. The plan assumes that one pool "
      "fails at a time, and that nothing else fails with it. It also assumes that the requests which move keep their "
      "cache hit rate, although the caches here take a while to warm up.");
}

void add_pooling_section(Document& document, const PlanResult& plan) {
  std::vector<const PoolResult*> pools;
  for (const PoolResult& pool : plan.pools) {
    if (pool.result.replicas() > 0.0) pools.push_back(&pool);
  }
  if (pools.empty()) return;

  // The examples are those of the first pool. A pool that lets more or fewer requests wait says so in its row.
  const double max_wait = pools[0]->inputs().factors.max_wait_probability;
  Table table{{"Pool", ">Load, in busy replicas", ">Replicas needed", ">Utilization"}};
  Strings sized_by_erlang;
  for (const PoolResult* pool : pools) {
    std::string name = plan.pools.size() == 1 ? "this pool" : pool->resolved.name;
    if (pool->result.replica_rate->uses_erlang()) sized_by_erlang.push_back(name);
    const double own_wait = pool->inputs().factors.max_wait_probability;
    if (own_wait != max_wait) name += fmt::format(", where {} may wait", show::percent(own_wait));

    for (const PoolingRow& row : pool->explanation.pooling) {
      if (!row.own && pool != pools[0]) continue;
      table.add({row.own ? say("**{}**", name) : "an example", show::number(row.load, 3), show::count(row.servers),
                 show::percent(row.utilization(), 2)});
    }
  }

  constexpr size_t kMostNamed = 5;
  Text text = say(
      "A larger pool needs less spare capacity to keep its queue short. This table uses the Erlang C formula to find "
      "how many replicas keep the requests that have to wait to {} or fewer.",
      show::percent(max_wait));
  if (sized_by_erlang.empty()) {
    text += "It is only for comparison, and adds nothing to the size of the fleet.";
  } else {
    text +=
        say("The formula sets the size of {}, for which only the throughput at full load is known. It assumes a router "
            "that sends each request to the least busy replica.",
            format_short_list(sized_by_erlang, kMostNamed));
  }

  document.heading("Pooling");
  document.paragraph(text);
  document.table(table);
}

std::string format_trigger_limits(const Trigger& trigger) {
  return format_trigger_bounds(trigger, [&](Maybe value) { return format_traffic_value(trigger.key, value); });
}

void add_triggers_section(Document& document, const PoolResult& pool) {
  Table table{{"Watch", ">Planned", "Plan again when it is"}};
  for (const Trigger& trigger : pool.triggers) {
    std::string limits = format_trigger_limits(trigger);
    if (limits.empty()) continue;
    if (trigger.own) limits += " (set in the plan)";
    if (trigger.is_simulated) limits += " (simulated)";
    table.add({label_traffic_key(trigger.key), format_traffic_value(trigger.key, trigger.planned), limits});
  }
  if (table.rows.empty()) return;

  document.heading("Triggers");
  document.table(table);
  document.paragraph(
      say("If one of these figures passes its limit while the others stay as planned, the {} can no longer serve "
          "today's peak{}.",
          pool.result.replicas_in_service > 0 ? "fleet in service" : "fleet",
          pool.inputs().factors.has_failure_case() ? " during the failure that the plan covers" : ""));
}

}  // namespace capplan::section
