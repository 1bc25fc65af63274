#include "capplan/benchmarks/curve.h"

#include <fmt/format.h>

#include <set>

#include "benchmarks/closed_loop.h"
#include "benchmarks/measured/measured_curve.h"
#include "benchmarks/run_selection.h"
#include "benchmarks/tested_replica.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

constexpr const char* kFromKey = "capacity.from"_key;

bool passes(const JudgedRate& rate) { return rate.verdict == RunVerdict::kPass; }

void summarize_runs(Curve& curve, const std::vector<const Run*>& runs) {
  std::map<double, std::vector<const Run*>> by_rate;
  std::map<double, std::vector<const Run*>> by_concurrency;
  std::set<std::string> files;
  std::set<std::string> closed;
  std::set<std::string> caveats;
  std::multiset<std::string> figures;
  std::map<std::string, std::set<double>> rates_by_folder;
  for (const Run* run : runs) {
    files.insert((run->labels.contains("folder") ? run->labels.at("folder") + "/" : "") + run->labels.at("file"));
    caveats.insert(run->caveats.begin(), run->caveats.end());
    figures.insert(fmt::format("{} {}", run->achieved_rps.value_or(0), run->latency[kTtft].mean.value_or(0)));
    if (run->achieved_rps > curve.peak_throughput_rps || run == runs[0]) {
      curve.peak_throughput_rps = run->achieved_rps;
      curve.peak_is_closed = !run->closed_because.empty();
      curve.mix = {run->mean_prompt_tokens, run->mean_output_tokens};
      curve.mean_seconds = run->mean_seconds();
    }
    if (run->closed_because.empty()) {
      by_rate[*run->offered_rps].push_back(run);
      if (run->labels.contains("folder")) rates_by_folder[run->labels.at("folder")].insert(*run->offered_rps);
    } else {
      closed.insert(run->closed_because);
      ++curve.closed_runs;
      if (run->concurrency >= 1.0) by_concurrency[*run->concurrency].push_back(run);
    }
  }
  for (const auto& [rps, repeats] : by_rate) curve.rates.push_back(judge_rate(repeats, curve.slo));
  for (const auto& [concurrency, repeats] : by_concurrency)
    curve.closed.emplace_back(judge_rate(repeats, curve.slo)).concurrency = concurrency;
  if (std::ranges::count_if(rates_by_folder, [](const auto& folder) { return folder.second.size() > 1; }) > 1) {
    caveats.insert(
        "Several folders each hold a sweep, and they are read as one. If their servers differed, give one folder.");
  }
  curve.files.assign(files.begin(), files.end());
  curve.digest = digest_of(join({figures.begin(), figures.end()}, ","));
  if (!closed.empty()) {
    curve.findings.push_back(finding(
        FindingCode::kClosedLoop, kFromKey,
        fmt::format("{} of {} cannot show a capacity at the SLO ({}): such a client slows down with the server, and "
                    "users do not. They give only a peak throughput, or an estimate.",
                    curve.closed_runs, show::plural(runs.size(), "run"), listed({closed.begin(), closed.end()}))));
    // It withholds an order only in a plan that takes its rate from these runs.
    curve.findings.back().withholds_order = false;
  }
  if (const auto uneven = std::ranges::find_if(curve.rates, &JudgedRate::repeats_disagree);
      uneven != curve.rates.end()) {
    curve.findings.push_back(
        finding(FindingCode::kRepeatsDisagree, kFromKey,
                fmt::format("At {} requests/s, one repeat is over three times as slow as another, so each has to pass "
                            "by itself. If they are of different servers, give the files of one.",
                            show::number(uneven->offered_rps))));
  }
  for (const std::string& caveat : caveats)
    curve.findings.push_back(finding(FindingCode::kBenchmarkCaveat, kFromKey, caveat));
}

/// The runs agree in every label that describes the replica, so any one of them will do.
void describe_replica(Curve& curve, const Run& run) {
  const TestedReplica replica = read_tested_replica(run);
  curve.model = replica.model;
  curve.gpus = replica.gpus;
  curve.gpu = replica.gpu;
  curve.weight_dtype = replica.weight_dtype;
  if (!replica.has_unclear_gpus) return;
  curve.findings.push_back(finding(FindingCode::kBenchmarkCaveat, kFromKey,
                                   "The results mention GPUs or parallelism, but do not settle how many GPUs served "
                                   "these rates. State all of those as replica.gpus."));
}

/// Only the runs that the capacity rests on count, since a run of a few requests has even lengths by chance.
void note_fixed_lengths(Curve& curve, std::vector<const Run*> runs) {
  if (curve.capacity) {
    std::erase_if(
        runs, [&](const Run* run) { return !run->closed_because.empty() || run->offered_rps != curve.capacity_rps(); });
  }
  curve.fixed_prompts = std::ranges::any_of(runs, &Run::fixed_prompts);
  curve.fixed_outputs = std::ranges::any_of(runs, &Run::fixed_outputs);
}

/// The last of the first unbroken series of passing rates, or the end. A rate with too few requests breaks no series.
auto last_of_first_passes(const std::vector<JudgedRate>& rates) {
  auto last = std::ranges::find_if(rates, passes);
  for (auto next = last; next != rates.end() && (passes(*next) || next->has_too_few_requests); ++next) {
    if (passes(*next)) last = next;
  }
  return last;
}

/// Says why a rate with too few requests decides nothing, and how many to send.
std::string explain_too_few_requests(const JudgedRate& rate, const Slo& slo) {
  const std::string load = rate.concurrency ? "a concurrency of " + show::count(rate.concurrency)
                                            : show::number(rate.offered_rps) + " requests/s";
  const Count fewest = fewest_requests_for(slo);
  return fmt::format(
      "At {}, {} are too few to show what {} of them do. Send at least {} requests, and {} to rule out luck.", load,
      rate.sent ? "the requests sent (" + show::count(rate.sent) + ")" : "the requests sent",
      show::percent(1 - slo.allowance(), 6), show::count(fewest), show::count(10 * fewest));
}

void estimate_from_closed_loops(Curve& curve) {
  const auto best = last_of_first_passes(curve.closed);
  if (!curve.rates.empty() || best == curve.closed.end() || !(best->achieved_rps > 0.0)) return;
  curve.best_closed = *best;
  curve.estimated_rps = open_loop_estimate(round_down(*best->concurrency), *best->achieved_rps);
}

/// The rate with too few requests that is most worth a longer run: the highest of the first series that had no miss,
/// or else the lowest. Returns null if there is none.
const JudgedRate* find_best_short_rate(const std::vector<JudgedRate>& rates) {
  const JudgedRate* best = nullptr;
  for (const JudgedRate& rate : rates) {
    const bool looks_good = rate.has_too_few_requests && rate.attainment_high == 1;
    if (best != nullptr && !looks_good) break;
    if (rate.has_too_few_requests) best = &rate;
  }
  return best;
}

void explain_no_capacity(Curve& curve) {
  std::string why;
  const auto undecided = std::ranges::find(curve.rates, RunVerdict::kUndecided, &JudgedRate::verdict);
  const JudgedRate* too_short = find_best_short_rate(curve.rates.empty() ? curve.closed : curve.rates);
  if (!curve.slo.has_limit()) {
    why = "No SLO was given. State a limit on TTFT, TPOT, E2E or ITL.";
  } else if (curve.estimated_rps) {
    why = fmt::format(
        "No run is an open loop at a fixed rate. The closed loops suggest {} requests/s, which a plan takes as an "
        "estimate with capacity.allow_closed_loop: true. capplan measure finds the real figure.",
        show::number(curve.estimated_rps, 3));
    curve.next_run = {*curve.estimated_rps, "an open loop at the estimate"};
  } else if (curve.rates.empty()) {
    why = "No run is an open loop at a fixed rate.";
    if (too_short != nullptr) why += " " + explain_too_few_requests(*too_short, curve.slo);
    curve.next_run = {curve.peak_throughput_rps.value_or(2) / 2, "an open loop at half the highest throughput seen"};
  } else if (too_short != nullptr) {
    why = "No run shows the SLO met. " + explain_too_few_requests(*too_short, curve.slo);
    curve.next_run = {too_short->offered_rps, "the same rate with more requests"};
  } else if (undecided != curve.rates.end()) {
    why = fmt::format("No run shows the SLO met; at {} requests/s: {}.", show::number(undecided->offered_rps),
                      undecided->because);
    curve.next_run = {undecided->offered_rps, "the same rate with every request saved, which decides it"};
  } else {
    why = fmt::format("Every rate fails the SLO, even {} requests/s ({}).", show::number(curve.rates[0].offered_rps),
                      curve.rates[0].because);
    curve.next_run = {curve.rates[0].offered_rps / 2, "half the lowest rate tried"};
  }
  if (curve.next_run) why += fmt::format(" Run {} requests/s next.", show::number(curve.next_run->rps));
  curve.findings.push_back(finding(FindingCode::kNoCapacity, kFromKey, why));
}

void choose_next_run(Curve& curve, const JudgedRate* above) {
  const double rps = curve.capacity->offered_rps;
  if (above == nullptr) {
    curve.next_run = {rps * 1.5, "a higher rate, since none has failed yet"};
    curve.findings.push_back(finding(
        FindingCode::kCliffNotReached, kFromKey,
        fmt::format("The highest rate tried, {} requests/s, still meets the SLO, so the true capacity may be higher. "
                    "Run {} requests/s next.",
                    show::number(rps), show::number(curve.next_run->rps))));
    return;
  }
  curve.next_rps = above->offered_rps;
  if (above->has_too_few_requests) {
    curve.next_run = {above->offered_rps, "the next rate again with more requests"};
    curve.findings.push_back(finding(FindingCode::kShortRuns, kFromKey, explain_too_few_requests(*above, curve.slo)));
  } else if (above->verdict == RunVerdict::kUndecided) {
    curve.next_run = {above->offered_rps, "the next rate again with every request saved, which decides it"};
  } else if (above->offered_rps > 1.1 * rps) {
    curve.next_run = {(rps + above->offered_rps) / 2, "halfway to the first rate that fails"};
  }
}

void check_run_length(Curve& curve) {
  const JudgedRate& rate = *curve.capacity;
  if (!rate.sent) {
    curve.findings.push_back(finding(
        FindingCode::kBenchmarkCaveat, kFromKey,
        fmt::format("The results do not count their requests. The capacity holds only if its run had at least {}.",
                    show::count(fewest_requests_for(curve.slo)))));
  }
  for (const JudgedRate& lower_rate : curve.rates) {
    if (lower_rate.offered_rps > rate.offered_rps || !lower_rate.has_too_few_requests ||
        lower_rate.attainment_high == 1)
      continue;
    curve.findings.push_back(
        finding(FindingCode::kShortRuns, kFromKey,
                "A short run below the capacity had a miss. " + explain_too_few_requests(lower_rate, curve.slo)));
    break;
  }
  const Maybe arrivals = over(rate.sent, rate.offered_rps * rate.repeats);
  if (!arrivals || !rate.mean_seconds || *arrivals >= 10 * *rate.mean_seconds) return;
  curve.findings.push_back(finding(
      FindingCode::kShortRuns, kFromKey,
      fmt::format("At {} requests/s, arrivals lasted {} and a request took {}. That is too short for a queue to build, "
                  "so capacity may read high. Send at least {} requests.",
                  show::number(rate.offered_rps), show::duration(arrivals), show::duration(rate.mean_seconds),
                  show::count(round_up(10 * *rate.mean_seconds * rate.offered_rps)))));
}

/// A capacity above a failure is in doubt. One below every failure is safe, whatever passes higher up.
void check_monotonic(Curve& curve) {
  if (!curve.lowest_failing_rps) return;
  const std::string failing = show::number(curve.lowest_failing_rps);
  if (curve.capacity_rps() > curve.lowest_failing_rps) {
    curve.findings.push_back(finding(
        FindingCode::kSweepNotMonotonic, kFromKey,
        fmt::format(
            "The capacity, {} requests/s, is above {} requests/s, which fails. The pass may be luck or come from "
            "another server, or the failure may be a cold start. Run both rates again in place of these runs.",
            show::number(curve.capacity_rps()), failing)));
    return;
  }
  const auto higher = std::ranges::find_if(
      curve.rates, [&](const JudgedRate& rate) { return passes(rate) && rate.offered_rps > curve.lowest_failing_rps; });
  if (higher == curve.rates.end()) return;
  curve.findings.push_back(finding(
      FindingCode::kBenchmarkCaveat, kFromKey,
      fmt::format("{} requests/s passes although {} fails, so it does not count. If the failure was noise, the true "
                  "capacity is higher. Run both rates again to find out.",
                  show::number(higher->offered_rps), failing)));
}

}  // namespace

Curve curve_of(const Sweep& sweep, const Where& where, const Slo& slo) {
  if (sweep.record) return measured_curve(sweep, slo);
  const std::vector<const Run*> runs = select_runs(sweep, where);
  Curve curve{.slo = slo, .tool = runs[0]->tool};
  summarize_runs(curve, runs);
  describe_replica(curve, *runs[0]);

  const auto end = curve.rates.cend();
  const auto failure = std::ranges::find(std::as_const(curve.rates), RunVerdict::kFail, &JudgedRate::verdict);
  if (failure != end) curve.lowest_failing_rps = failure->offered_rps;
  if (const auto best = last_of_first_passes(curve.rates); best == end) {
    estimate_from_closed_loops(curve);
    explain_no_capacity(curve);
  } else {
    const auto above = std::next(best);
    curve.capacity = *best;
    curve.mix = curve.capacity->mix;
    curve.mean_seconds = curve.capacity->mean_seconds;
    choose_next_run(curve, above == end ? nullptr : &*above);
    check_run_length(curve);
    check_monotonic(curve);
  }
  note_fixed_lengths(curve, runs);
  return curve;
}

}  // namespace capplan
