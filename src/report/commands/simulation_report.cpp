#include "report/commands/simulation_report.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "capplan/benchmarks/measured/simulated_rates.h"
#include "capplan/io/json_output.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Returns the traffic of the fleet that the measurement settled on, in requests per second.
Maybe find_simulated_total_rps(const SimulationRecord& simulation) {
  const auto fleet = std::ranges::find(simulation.fleets, simulation.rps, &SimulatedRun::rps);
  if (fleet == simulation.fleets.end()) return std::nullopt;
  return fleet->rps * fleet->replicas;
}

Maybe count_replicas_at(const SimulationRecord& simulation, Maybe rps) {
  const Maybe replicas = safe_divide(find_simulated_total_rps(simulation), rps);
  if (!replicas) return std::nullopt;
  return round_up(*replicas);
}

/// Returns the model's largest error in the speed of the steps, whichever its sign.
Maybe find_worst_speed_error(const Confirmation& confirmation) {
  Maybe worst;
  for (const MeasuredRun* run : confirmation.runs) worst = std::max<Maybe>(worst, std::abs(run->check->speed_error()));
  return worst;
}

void add_model_checks(Document& document, const Curve& curve) {
  const Confirmation confirmation = summarize_confirmation(*curve.record, curve.slo);
  Table table{{">Run", ">Fleet size", ">Requests", ">p95 TTFT", ">Predicted", ">p95 TPOT", ">Predicted", ">Cache hits",
               ">Predicted", ">Missed the SLO", ">Predicted", ">Slower by"}};
  for (const MeasuredRun* run : confirmation.runs) {
    const auto& [replicas, assumed, found, predicted, real] = *run->check;
    const auto show_hits = [&](Maybe hit) { return curve.fleet_cache_hit > 0.0 ? show::percent(hit, 2) : ""; };
    table.add({show::count(table.rows.size() + 1), show::count(replicas), show::count(run->requests.size()),
               show::duration(real.tail_ttft), show::duration(predicted.tail_ttft), show::duration(real.tail_tpot),
               show::duration(predicted.tail_tpot), show_hits(real.cache_hit), show_hits(predicted.cache_hit),
               show::count(real.missed), show::count(predicted.missed),
               show::signed_percent(run->check->speed_error())});
  }
  if (table.rows.empty()) return;

  document.paragraph(
      "The fleets above are simulated, using a performance model of the replica. To test that model, capplan sent the "
      "real replica exactly the requests that one simulated replica had received. The first run uses the most heavily "
      "loaded replica, which may miss the SLO even though its fleet meets the SLO. Each prediction was made before its "
      "run, and stands to the right of the real figure. The last column shows how much slower the model's engine steps "
      "had to be to match the run.");
  document.table(table);
}

Text describe_failure_recovery(const FailureRecovery& recovery) {
  Text text =
      say("capplan also simulated losing {} of {} at the start of the hardest window. The affected sessions move to "
          "replicas that have not cached them.",
          show::count(recovery.lost), show::plural(recovery.survivors + recovery.lost, "replica"));
  if (recovery.seconds == 0.0) {
    text += say("The remaining replicas need no time to recover, and {} of the requests meet every limit.",
                show::percent(recovery.attainment));
  } else {
    text += say("Only {} of the requests in that window then meet every limit.", show::percent(recovery.attainment));
    text += recovery.seconds ? say("The fleet recovers after {}.", show::duration(recovery.seconds))
                             : say("The fleet has not recovered after {}.", show::duration(recovery.watched_seconds));
  }
  if (recovery.added > 0) {
    text +=
        say("The capacity per replica is lowered so that the fleet has {} more than the SLO alone needs, because a "
            "smaller fleet did not recover.",
            show::plural(recovery.added, "replica"));
  }
  return text;
}

Text describe_fitted_model(const SimulationRecord& simulation) {
  constexpr std::array kPoolSources = {"as reported by the server", "which capplan found by filling the cache",
                                       "which is the most that capplan saw fit"};
  const simulate::EngineModel& engine = simulation.engine;
  Text text =
      say("The simulated replica has a KV cache of {} tokens, {}. It runs up to {} at once, and computes up to {} "
          "tokens per engine step. It matches the timings of the probes (the short tests that capplan fits the model "
          "to) to within {}. In the simulated fleets, each step takes {} times as long as in the probes. That factor "
          "comes from the slowest real run, plus a margin for random variation.",
          show::count(engine.kv_tokens), kPoolSources.at(static_cast<size_t>(simulation.kv_source)),
          show::plural(engine.max_sequences, "request"), show::count(engine.step_tokens),
          show::percent(simulation.probe_error, 2), show::number(simulation.correction.slowdown, 3));
  if (engine.offload_tokens > 0) {
    text +=
        say("The server has a second cache, which held {} tokens in the tests. Loading 10,000 tokens from the second "
            "cache takes {}.",
            show::count(engine.offload_tokens), show::duration(10'000 * engine.times.per_loaded_token));
  }
  if (simulation.correction.kv_share < 1) {
    text += say(
        "The simulated fleets used only {} of the KV cache, because the real cache kept fewer tokens than predicted.",
        show::percent(simulation.correction.kv_share, 2));
  }
  return text;
}

}  // namespace

Text describe_simulated_proof(const Curve& curve) {
  const MeasurementRecord& record = *curve.record;
  Text text = say("`capplan measure` fitted a performance model to the replica, and simulated the fleet on {}.",
                  record.traffic);
  if (!curve.capacity) return text;

  const JudgedRate& rate = *curve.capacity;
  const double replicas = *rate.simulated_replicas;
  text += say("With {} for {} requests/s, {} of the requests met every limit.", show::plural(replicas, "replica"),
              show::number(replicas * rate.offered_rps), show::percent(rate.attainment_low, 4));
  if (curve.fleet_cache_hit > 0.0) {
    text += say("The cache hit rate was {}, and the highest possible hit rate for this traffic is {}.",
                show::percent(curve.fleet_cache_hit, 2), show::percent(record.reuse->reusable_share, 2));
  }

  const Confirmation confirmation = summarize_confirmation(record, curve.slo);
  text +=
      say("In {} with {} that the model had not seen, the model predicted the replica's average speed to "
          "within {}. Its slowest requests are harder to predict, and can differ by much more.",
          show::plural(confirmation.runs.size(), "run"), show::plural(confirmation.requests, "request"),
          show::percent(std::max<Maybe>(0.01, find_worst_speed_error(confirmation)), 2));
  return text;
}

void add_simulation_details(Document& document, const Curve& curve) {
  const SimulationRecord& simulation = *curve.record->simulation;
  add_model_checks(document, curve);
  document.paragraph(describe_fitted_model(simulation));
  if (simulation.recovery) document.paragraph(describe_failure_recovery(*simulation.recovery));
}

void add_router_needs(Document& document, const MeasurementRecord& record) {
  const SimulationRecord& simulation = *record.simulation;
  Table table{{"Simulated router", ">Replicas needed", ">Requests/s per replica", ">Cache hits"}};
  for (const RouterNeed& need : simulation.routers) {
    const Text name = need.router == record.router ? say("**{}**", name_of(need.router)) : name_of(need.router);
    if (need.rps) {
      table.add({name, show::count(count_replicas_at(simulation, need.rps)), show::number(need.rps, 3),
                 show::percent(need.cache_hit, 2)});
    } else {
      table.add({name, "no fleet is enough"});
    }
  }
  document.table(table);
}

Json simulation_json(const Curve& curve) {
  const SimulationRecord& simulation = *curve.record->simulation;
  const Confirmation confirmation = summarize_confirmation(*curve.record, curve.slo);
  Json routers = Json::object();
  for (const RouterNeed& need : simulation.routers) {
    routers[name_of(need.router)] = {{"replicas", rounded_json(count_replicas_at(simulation, need.rps))},
                                     {"prefix_cache_hit", rounded_json(need.cache_hit)}};
  }
  return {{"replicas", curve.capacity ? Json(*curve.capacity->simulated_replicas) : Json()},
          {"confirmed", confirmation.is_confirmed},
          {"runs", confirmation.runs.size()},
          {"speed_error", rounded_json(find_worst_speed_error(confirmation))},
          {"kv_tokens", simulation.engine.kv_tokens},
          {"kv_offload_tokens", simulation.engine.offload_tokens},
          {"routers", std::move(routers)},
          {"recovery_seconds", simulation.recovery ? rounded_json(simulation.recovery->seconds) : Json()}};
}

}  // namespace capplan
