#include "benchmarks/measured/measured_curve.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <cmath>

#include "benchmarks/curve_advice.h"
#include "benchmarks/measured/reuse_findings.h"
#include "capplan/benchmarks/measured/measured_rates.h"
#include "capplan/benchmarks/measured/simulated_rates.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

constexpr double kHighestHitRate = 0.99;

TokenTotals sum_prompt_tokens(const std::vector<const MeasuredRun*>& runs) {
  TokenTotals sum;
  for (const MeasuredRun* run : runs) {
    sum.prompt_asked += run->tokens.prompt_asked;
    sum.cached_asked += run->tokens.cached_asked;
    sum.prompt += run->tokens.prompt;
    if (run->tokens.cached) sum.cached = sum.cached.value_or(0) + *run->tokens.cached;
  }
  return sum;
}

/// If the server counted shorter prompts than were meant, the curve's mix says so, and a plan then derates the rate.
void check_counted_prompts(Curve& curve, const TokenTotals& tokens) {
  constexpr double kLengthSlack = 0.02;
  const double counted_share = safe_divide(tokens.prompt, tokens.prompt_asked).value_or(1);
  if (std::abs(counted_share - 1) <= kLengthSlack) return;

  const char* consequence = "the measured capacity is too low for your prompts";
  if (counted_share < 1) {
    consequence = "the measured capacity applies only to the shorter prompts";
    curve.mix.prompt = times(curve.mix.prompt, counted_share);
  }
  add_curve_finding(curve, FindingCode::kBenchmarkCaveat,
                    fmt::format("The server counted {} of the prompt tokens that capplan meant to send, so {}.",
                                show::percent(counted_share), consequence));
}

/// If the server had more cached than was meant, the curve's mix says so, and a plan then derates the rate.
void check_cache_hits(Curve& curve, const TokenTotals& tokens) {
  constexpr double kHitSlack = 0.05;
  const double meant = safe_divide(tokens.cached_asked, tokens.prompt_asked).value_or(0);
  const Maybe reported = safe_divide(tokens.cached, tokens.prompt);
  if (!reported && meant > 0) {
    add_curve_finding(
        curve, FindingCode::kBenchmarkCaveat,
        fmt::format(
            "{} of the prompt tokens could have been cached, but the server does not report its cache hits. To get "
            "that report, start vLLM with --enable-prompt-tokens-details, or SGLang with --enable-cache-report.",
            show::percent(meant)));
  }
  if (!(reported > meant + kHitSlack)) return;

  curve.mix.cache_hit = std::min(kHighestHitRate, curve.mix.cache_hit.value_or(0) + *reported - meant);
  add_curve_finding(curve, FindingCode::kBenchmarkCaveat,
                    fmt::format("The server found {} of the prompt tokens in its cache, but capplan meant only {} to "
                                "be cached. The measured capacity applies only at the higher cache hit rate.",
                                show::percent(reported), show::percent(meant)));
}

/// The rate holds for the hit rate that the fleet reaches, whatever the log says. A rate that the plan gave by hand is
/// kept if it is lower, or the plan would be derated for the very traffic that was measured.
void adopt_fleet_cache_hit(Curve& curve, Maybe reached) {
  const std::optional<SentReuse>& reuse = curve.record->reuse;
  if (!reuse || !reached || reuse->reusable_share + reuse->unknown_share == 0) return;
  curve.fleet_cache_hit = std::min(kHighestHitRate, *reached);
  curve.mix.cache_hit = std::min(*curve.fleet_cache_hit, reuse->typed_hit.value_or(1));
}

std::string explain_hopeless_probe(const IdleProbe& probe) {
  const MeasuredRequest& result = probe.result;
  std::string requests = fmt::format("Prompts of {} tokens", show::count(probe.prompt));
  if (probe.by_output) requests = fmt::format("Outputs of {} tokens", show::count(result.output));

  if (probe.by_context)
    requests = fmt::format("Requests of {} tokens, including their output,", show::count(probe.prompt));

  std::string outcome;
  std::string remedy;
  if (result.failed()) {
    outcome = traits_of(result.status).meaning;
    if (!probe.error.empty()) outcome += ": " + probe.error;
    remedy = "Raise the server's context limit, or plan those requests as a separate pool.";
  } else {
    outcome = fmt::format("TTFT {}, TPOT {}, E2E {}", show::duration(result.seconds(kTtft)),
                          show::duration(result.seconds(kTpot)), show::duration(result.seconds(kE2e)));
    remedy = "Loosen the SLO, use a faster replica, or plan those requests as a separate pool.";
  }
  return fmt::format(
      "No fleet will meet this SLO. {} miss the SLO even on an idle replica ({}), and {} of the requests are at least "
      "that long. {}",
      requests, outcome, show::percent(probe.share_as_long), remedy);
}

/// If every window has a pass, returns a window's highest pass that has too few requests. Otherwise returns null.
const RunGroup* find_short_pass(const RateBracket& bracket) {
  const RunGroup* short_pass = nullptr;
  for (const WindowRole window : bracket.windows) {
    const RunGroup* pass = bracket.highest_pass(window);
    if (pass == nullptr) return nullptr;
    if (!bracket.has_enough_requests(*pass)) short_pass = pass;
  }
  return short_pass;
}

std::string explain_lowest_failure(const RunGroup& failure) {
  const std::string summary = fmt::format("No rate meets the SLO, not even {} requests/s ({}).",
                                          show::number(failure.rps), failure.tally.explain_slo_miss());
  const std::string& error = failure.runs.back()->first_error;
  if (error.empty()) return summary + " Run capplan measure again to try lower rates, or loosen the SLO.";
  return fmt::format("{} The first error at that rate was: {}. Fix the error, and run capplan measure again.", summary,
                     error);
}

std::string explain_lone_pass(const RunGroup& pass) {
  return fmt::format(
      "The time ran out before the measurement found a capacity. {} requests/s met the SLO in the log's {} window, but "
      "no rate has passed in another window yet. Run the same capplan measure command again to continue the "
      "measurement.",
      show::number(pass.rps), name_of(pass.window));
}

std::string explain_no_searched_capacity(const Curve& curve, const RateBracket& bracket) {
  if (const RunGroup* pass = find_short_pass(bracket)) {
    return fmt::format(
        "The SLO was met at {} requests/s, but in only {}. It takes at least {} requests to show that {} of requests "
        "meet the SLO. Run the same capplan measure command again, or give it more --time, to add more requests.",
        show::number(pass->rps), show::plural(pass->tally.expected(), "request"), show::count(bracket.fewest_requests),
        show::percent(1 - curve.slo.allowance(), 6));
  }
  for (const WindowRole window : bracket.windows) {
    if (const RunGroup* pass = bracket.highest_pass(window)) return explain_lone_pass(*pass);
  }
  if (const RunGroup* failure = bracket.lowest_failure()) return explain_lowest_failure(*failure);
  return "No run shows that the SLO was met, so the capacity is unknown. Run capplan measure again, with more --time "
         "if the time ran out.";
}

void check_for_luck(Curve& curve, const RateBracket& bracket, const RunGroup& capacity) {
  const double requests = capacity.tally.expected();
  if (requests < round_up(requests_to_rule_out_luck(curve.slo))) {
    add_curve_finding(
        curve, FindingCode::kShortRuns,
        fmt::format("At {} requests/s the measurement has {} in {}, which is too few to rule out luck. The capacity "
                    "may therefore be too high. Run the same capplan measure command again to add more requests.",
                    show::number(capacity.rps), show::plural(requests, "request"),
                    show::plural(capacity.runs.size(), "run")));
  } else if (bracket.clear_of_failure && exceeds(capacity.rps, *bracket.clear_of_failure)) {
    add_curve_finding(
        curve, FindingCode::kShortRuns,
        fmt::format("The only rate that passed, {} requests/s, is so close to a failing rate that the pass may be "
                    "luck. The capacity may therefore be too high. Run capplan measure again with this SLO.",
                    show::number(capacity.rps)));
  }
}

void check_window_length(Curve& curve) {
  constexpr double kFewestWaitsInWindow = 4;
  const double window_seconds = curve.record->window_seconds;
  const Maybe longest_wait = coalesce(curve.slo.limits[kTtft], curve.slo.limits[kE2e]);
  if (longest_wait <= window_seconds / kFewestWaitsInWindow) return;

  add_curve_finding(curve, FindingCode::kBenchmarkCaveat,
                    fmt::format("The SLO lets a request wait {}, so a queue can grow throughout a window of {} and the "
                                "run can still pass. If your peak lasts longer than that window, the capacity may be "
                                "too high. In that case, raise traffic.window.",
                                show::duration(longest_wait), show::duration(window_seconds)));
}

void check_gap_to_failure(Curve& curve, double capacity_rps) {
  constexpr double kWidestRatio = 1.25;
  if (!curve.lowest_failing_rps) {
    add_curve_finding(curve, FindingCode::kCliffNotReached,
                      fmt::format("No rate has failed, so the true capacity may be above {} requests/s.",
                                  show::number(capacity_rps)));
  } else if (*curve.lowest_failing_rps > kWidestRatio * capacity_rps) {
    add_curve_finding(curve, FindingCode::kBenchmarkCaveat,
                      fmt::format("No rate between {} and {} requests/s has been shown to pass or fail, so the "
                                  "capacity may be up to {} higher. Run capplan measure again with this SLO.",
                                  show::number(capacity_rps), show::number(curve.lowest_failing_rps),
                                  show::percent(*curve.lowest_failing_rps / capacity_rps - 1, 2)));
  }
}

void check_interruptions(Curve& curve) {
  const MeasurementRecord& record = *curve.record;
  if (!record.finished) {
    add_curve_finding(curve, FindingCode::kMeasurementUnfinished,
                      fmt::format("The measurement was cut short after {}, so its result may still change. Run the "
                                  "same capplan measure command again to continue the measurement.",
                                  show::plural(record.runs.size(), "run")));
  }
  if (!record.crash_rates.empty()) {
    add_curve_finding(
        curve, FindingCode::kBenchmarkCaveat,
        fmt::format("The server stopped responding during a run at {} requests/s. If overload crashed the server, the "
                    "same can happen in production. Limit how many requests the server admits.",
                    show::number(std::ranges::min(record.crash_rates))));
  }
}

void check_late_client(Curve& curve) {
  Count late_runs = 0;
  double worst_lateness = 0;
  double highest_late_rps = 0;
  for (const MeasuredRun& run : curve.record->runs) {
    if (!run.client_late) continue;
    ++late_runs;
    highest_late_rps = std::max(highest_late_rps, run.rps);
    if (!run.too_many_in_flight) worst_lateness = std::max(worst_lateness, run.worst_lateness_seconds);
  }
  if (late_runs == 0) return;

  std::string cause = "more requests were in flight than capplan can track";
  if (worst_lateness > 0) {
    cause =
        fmt::format("capplan itself sent requests late, by up to {}, so measure from a machine that is otherwise idle",
                    show::duration(worst_lateness));
  }
  Finding& late =
      add_curve_finding(curve, FindingCode::kClientLate,
                        fmt::format("In {}, {}. Such a run says nothing about the server, so capplan leaves it out.",
                                    show::plural(late_runs, "run"), cause));

  // The late runs matter only if they kept the search from finding a capacity, or from finding a failure above it.
  const bool hid_higher_rate = !curve.lowest_failing_rps && highest_late_rps > curve.capacity_rps();
  if (curve.capacity && !hid_higher_rate) late.severity = Severity::kNote;
}

std::string digest_measured_runs(const MeasurementRecord& record) {
  std::string figures = record.settings_digest;
  for (const MeasuredRun& run : record.runs) figures += fmt::format(",{} {}", run.rps, run.seconds);
  return compute_digest(figures);
}

/// Adds a rate for each group of runs. `capacity` is one of the groups, or null.
void add_measured_rates(Curve& curve, const RateBracket& bracket, const RunGroup* capacity) {
  for (const RunGroup& group : bracket.groups) {
    JudgedRate rate = summarize_group(group, *curve.record, curve.slo);
    if (group.verdict == RunVerdict::kPass) {
      if (!bracket.has_enough_requests(group)) mark_too_few_requests(rate);
      curve.peak_throughput_rps = std::max(curve.peak_throughput_rps, rate.achieved_rps);
    }
    if (&group == capacity) curve.capacity = rate;
    curve.rates.push_back(std::move(rate));
  }
  if (const RunGroup* failure = bracket.lowest_failure()) curve.lowest_failing_rps = failure->rps;
}

/// Returns why there is no capacity, or "" if there is one.
std::string add_searched_capacity(Curve& curve, bool is_hopeless) {
  const RateBracket bracket(*curve.record, curve.slo);
  const RunGroup* capacity = is_hopeless ? nullptr : bracket.capacity();
  add_measured_rates(curve, bracket, capacity);
  if (capacity == nullptr) return explain_no_searched_capacity(curve, bracket);

  const TokenTotals tokens = sum_prompt_tokens(capacity->runs);
  const Maybe shared = safe_divide(tokens.cached_asked, tokens.prompt_asked);
  const Maybe reported = safe_divide(tokens.cached, tokens.prompt);
  adopt_fleet_cache_hit(curve, std::min(coalesce(reported, shared), shared));
  check_counted_prompts(curve, tokens);
  check_cache_hits(curve, tokens);
  check_for_luck(curve, bracket, *capacity);
  check_gap_to_failure(curve, capacity->rps);
  return "";
}

std::string explain_unconfirmed_model(const MeasurementRecord& record, const Slo& slo) {
  const Confirmation confirmation = summarize_confirmation(record, slo);
  std::string cause = "No run on the real replica had tested the model yet";
  if (confirmation.has_too_few_requests && !confirmation.runs.empty()) {
    cause = fmt::format("The real runs had only {}, and it takes {} to show that the SLO is met",
                        show::plural(confirmation.requests, "request"), show::count(fewest_requests_for(slo)));
  } else if (!confirmation.runs.empty()) {
    cause = fmt::format("In the last run, the replica was {} slower than predicted",
                        show::percent(confirmation.runs.back()->check->speed_error(), 2));
  }
  return fmt::format(
      "The time ran out before capplan could confirm its performance model of the replica. {}. Run the same capplan "
      "measure command again, or give it more --time, to continue the measurement.",
      cause);
}

/// Returns why there is no capacity, or "" if there is one.
std::string add_simulated_capacity(Curve& curve, bool is_hopeless) {
  const MeasurementRecord& record = *curve.record;
  curve.rates = judge_simulated_fleets(record, curve.slo);
  for (const JudgedRate& rate : curve.rates) {
    if (rate.verdict == RunVerdict::kPass) curve.peak_throughput_rps = rate.achieved_rps;
    if (rate.verdict == RunVerdict::kFail && !curve.lowest_failing_rps) curve.lowest_failing_rps = rate.offered_rps;
  }

  const Confirmation confirmation = summarize_confirmation(record, curve.slo);
  if (is_hopeless || !confirmation.is_confirmed) return explain_unconfirmed_model(record, curve.slo);
  const JudgedRate* capacity = find_simulated_capacity(curve.rates, *record.simulation);
  if (capacity == nullptr) {
    return "None of the simulated fleets meets this SLO, so the capacity is unknown. Run capplan measure again with "
           "this SLO.";
  }

  curve.capacity = *capacity;
  // The window that sets the capacity may have unusually few hits. Production is compared with those of the peak.
  const auto at_peak = std::ranges::find_if(curve.rates, [&](const JudgedRate& rate) {
    return rate.offered_rps == capacity->offered_rps && rate.window == WindowRole::kBusiest;
  });
  adopt_fleet_cache_hit(curve, at_peak != curve.rates.end() ? at_peak->mix.cache_hit : capacity->mix.cache_hit);
  const TokenTotals tokens = sum_prompt_tokens(confirmation.runs);
  check_counted_prompts(curve, tokens);
  check_cache_hits(curve, tokens);
  if (curve.slo != record.slo && !curve.lowest_failing_rps) check_gap_to_failure(curve, capacity->offered_rps);
  return "";
}

}  // namespace

Curve build_measured_curve(const Sweep& sweep, const Slo& slo) {
  assert(sweep.record != nullptr);
  const MeasurementRecord& record = *sweep.record;
  Curve curve{.slo = slo, .tool = "capplan measure", .model = record.model, .mix = record.mix};
  curve.record = sweep.record;
  curve.files = {sweep.record_file};
  curve.fixed_prompts = record.fixed_lengths;
  curve.fixed_outputs = record.fixed_lengths;
  curve.digest = digest_measured_runs(record);

  const IdleProbe* hopeless = find_hopeless_probe(record, slo);
  const auto add_capacity = record.simulation ? add_simulated_capacity : add_searched_capacity;
  std::string why_none = add_capacity(curve, hopeless != nullptr);
  if (hopeless != nullptr) why_none = explain_hopeless_probe(*hopeless);
  if (!slo.has_limit()) why_none = kNoSloGiven;

  if (curve.capacity) {
    curve.next_rps = curve.lowest_failing_rps;
    curve.mean_seconds = curve.capacity->mean_seconds;
    check_window_length(curve);
  } else {
    add_curve_finding(curve, FindingCode::kNoCapacity, why_none);
  }
  review_measured_reuse(curve);
  check_interruptions(curve);
  check_late_client(curve);
  return curve;
}

}  // namespace capplan
