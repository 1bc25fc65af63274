#include "capplan/benchmarks/curve.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "benchmarks/closed_loop.h"
#include "benchmarks/curve_advice.h"
#include "benchmarks/measured/measured_curve.h"
#include "benchmarks/run_selection.h"
#include "benchmarks/tested_replica.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

/// Lists the files that the runs came from, and takes a fingerprint of their figures. Neither depends on their order.
void record_sources(Curve& curve, const RunList& runs) {
  std::set<std::string> files;
  std::multiset<std::string> figures;
  for (const Run* run : runs) {
    std::string file = run->labels.at("file");
    if (run->labels.contains("folder")) file = run->labels.at("folder") + "/" + file;
    files.insert(file);
    figures.insert(fmt::format("{} {}", run->achieved_rps.value_or(0), run->latency[kTtft].mean.value_or(0)));
  }
  curve.files.assign(files.begin(), files.end());
  curve.digest = compute_digest(join({figures.begin(), figures.end()}, ","));
}

void record_peak_throughput(Curve& curve, const RunList& runs) {
  const Run& fastest = **std::ranges::max_element(runs, {}, &Run::achieved_rps);
  curve.peak_throughput_rps = fastest.achieved_rps;
  curve.peak_is_closed = !fastest.is_open_loop();
  curve.mix = {fastest.mean_prompt_tokens, fastest.mean_output_tokens, fastest.cache_hit};
  curve.mean_seconds = fastest.mean_seconds();
}

/// A server that cuts its answers short under load has done less work at that rate than at the others.
void doubt_short_answers(std::vector<JudgedRate>& rates) {
  constexpr double kFarShorter = 0.8;
  Maybe longest;
  for (const JudgedRate& rate : rates) longest = std::max(longest, rate.mix.output);
  for (JudgedRate& rate : rates) {
    if (rate.verdict != RunVerdict::kPass || safe_divide(rate.mix.output, longest).value_or(1) >= kFarShorter) continue;
    rate.verdict = RunVerdict::kFail;
    rate.because = "its output was cut short";
  }
}

/// Judges the open loops at each rate, and the closed loops at each concurrency.
void judge_each_load(Curve& curve, const RunList& runs) {
  std::map<double, RunList> by_rate;
  std::map<double, RunList> by_concurrency;
  for (const Run* run : runs) {
    if (run->is_open_loop()) {
      by_rate[*run->offered_rps].push_back(run);
    } else if (run->concurrency >= 1.0) {
      // A file may state any concurrency, and `open_loop_estimate` needs one of at least 1.
      by_concurrency[*run->concurrency].push_back(run);
    }
  }

  for (const auto& [rps, repeats] : by_rate) curve.rates.push_back(judge_rate(repeats, curve.slo));
  doubt_short_answers(curve.rates);
  for (const auto& [concurrency, repeats] : by_concurrency) {
    curve.closed.push_back(judge_rate(repeats, curve.slo));
    curve.closed.back().concurrency = concurrency;
  }

  const auto failure = std::ranges::find(curve.rates, RunVerdict::kFail, &JudgedRate::verdict);
  if (failure != curve.rates.end()) curve.lowest_failing_rps = failure->offered_rps;
}

void note_closed_loops(Curve& curve, const RunList& runs) {
  std::set<std::string> reasons;
  for (const Run* run : runs) {
    if (run->is_open_loop()) continue;
    reasons.insert(run->closed_because);
    ++curve.closed_runs;
  }
  if (reasons.empty()) return;

  Finding& closed_loops = add_curve_finding(
      curve, FindingCode::kClosedLoop,
      fmt::format(
          "{} of {} cannot show the capacity at the SLO ({}). That takes requests which arrive at a steady "
          "rate, however slow the server is. Other runs give only a peak throughput or an estimate of the capacity.",
          curve.closed_runs, show::plural(runs.size(), "run"), format_list({reasons.begin(), reasons.end()})));
  // It withholds an order only in a plan that takes its rate from these runs.
  closed_loops.withholds_order = false;
}

void note_disagreeing_repeats(Curve& curve) {
  const auto uneven = std::ranges::find_if(curve.rates, &JudgedRate::repeats_disagree);
  if (uneven == curve.rates.end()) return;
  add_curve_finding(
      curve, FindingCode::kRepeatsDisagree,
      fmt::format(
          "At {} requests/s, one repeat is over three times as slow as another. capplan therefore requires each repeat "
          "to meet the SLO by itself. If the repeats come from different servers, give only one server's files.",
          show::number(uneven->offered_rps)));
}

bool has_sweeps_in_several_folders(const RunList& runs) {
  std::map<std::string, std::set<double>> rates_by_folder;
  for (const Run* run : runs) {
    if (!run->is_open_loop() || !run->labels.contains("folder")) continue;
    rates_by_folder[run->labels.at("folder")].insert(*run->offered_rps);
  }
  return std::ranges::count_if(rates_by_folder, [](const auto& folder) { return folder.second.size() > 1; }) > 1;
}

void note_caveats(Curve& curve, const RunList& runs) {
  std::set<std::string> caveats;
  for (const Run* run : runs) caveats.insert(run->caveats.begin(), run->caveats.end());
  if (has_sweeps_in_several_folders(runs)) {
    caveats.insert(
        "Several folders each contain a set of benchmark runs, and capplan reads them all as one benchmark. If they "
        "come from different servers, give only one folder.");
  }
  for (const std::string& caveat : caveats) add_curve_finding(curve, FindingCode::kBenchmarkCaveat, caveat);
}

/// The runs agree in every label that describes the replica, so any one of them will do.
void record_replica(Curve& curve, const Run& run) {
  const TestedReplica replica = read_tested_replica(run);
  curve.model = replica.model;
  curve.gpus = replica.gpus;
  curve.gpu = replica.gpu;
  curve.weight_dtype = replica.weight_dtype;
  if (replica.has_unclear_gpus) {
    add_curve_finding(curve, FindingCode::kBenchmarkCaveat,
                      "The benchmark results mention GPUs or parallelism, but do not show clearly how many GPUs were "
                      "used. Set replica.gpus to the total number of GPUs that served the benchmark.");
  }
}

/// Only the runs that the capacity rests on count, since a run of a few requests has even lengths by chance.
void record_fixed_lengths(Curve& curve, const RunList& runs) {
  for (const Run* run : runs) {
    const bool is_at_capacity = run->is_open_loop() && run->offered_rps == curve.capacity_rps();
    if (curve.capacity && !is_at_capacity) continue;
    if (run->fixed_prompts) curve.fixed_prompts = true;
    if (run->fixed_outputs) curve.fixed_outputs = true;
  }
}

/// Returns the last of the first unbroken series of passing loads, or null if none passes. A load with too few
/// requests breaks no series.
const JudgedRate* find_end_of_first_passes(const std::vector<JudgedRate>& rates) {
  const JudgedRate* last_pass = nullptr;
  for (const JudgedRate& rate : rates) {
    if (rate.verdict == RunVerdict::kPass) {
      last_pass = &rate;
    } else if (last_pass != nullptr && !rate.has_too_few_requests) {
      break;
    }
  }
  return last_pass;
}

void estimate_from_closed_loops(Curve& curve) {
  const JudgedRate* best = find_end_of_first_passes(curve.closed);
  if (best == nullptr || best->achieved_rps <= 0.0) return;
  curve.best_closed = *best;
  curve.estimated_rps = open_loop_estimate(round_down(*best->concurrency), *best->achieved_rps);
}

/// `capacity` is one of the curve's own rates.
void record_capacity(Curve& curve, const JudgedRate* capacity) {
  curve.capacity = *capacity;
  curve.mix = capacity->mix;
  curve.mean_seconds = capacity->mean_seconds;

  const JudgedRate* next_rate = nullptr;
  if (capacity != &curve.rates.back()) {
    next_rate = capacity + 1;
    curve.next_rps = next_rate->offered_rps;
  }
  review_capacity(curve, next_rate);
}

}  // namespace

Curve build_curve(const Sweep& sweep, const LabelFilter& where, const Slo& slo) {
  if (sweep.record) return build_measured_curve(sweep, slo);

  const RunList runs = select_runs(sweep, where);
  Curve curve{.slo = slo, .tool = runs[0]->tool};
  record_sources(curve, runs);
  record_peak_throughput(curve, runs);
  judge_each_load(curve, runs);
  note_closed_loops(curve, runs);
  note_disagreeing_repeats(curve);
  note_caveats(curve, runs);
  record_replica(curve, *runs[0]);

  if (const JudgedRate* capacity = find_end_of_first_passes(curve.rates)) {
    record_capacity(curve, capacity);
  } else {
    if (curve.rates.empty()) estimate_from_closed_loops(curve);
    explain_no_capacity(curve);
  }
  record_fixed_lengths(curve, runs);
  return curve;
}

}  // namespace capplan
