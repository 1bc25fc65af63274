#include "benchmarks/measured/measured_curve.h"

#include <fmt/format.h>

#include "capplan/benchmarks/measured/measured_rates.h"
#include "capplan/util/show.h"

namespace capplan {
namespace {

void add_finding(Curve& curve, FindingCode code, std::string message) {
  curve.findings.push_back(finding(code, "capacity.from"_key, std::move(message)));
}

/// The traffic's own mix, unless the server counted less work than was meant. The plan then derates the rate.
void set_measured_mix(Curve& curve, const RunPool& pool) {
  constexpr double kLengthSlack = 0.02;
  constexpr double kHitSlack = 0.05;
  TokenTotals sum;
  for (const MeasuredRun* run : pool.runs) {
    sum.prompt_asked += run->tokens.prompt_asked;
    sum.cached_asked += run->tokens.cached_asked;
    sum.prompt += run->tokens.prompt;
    if (run->tokens.cached) sum.cached = sum.cached.value_or(0) + *run->tokens.cached;
  }
  if (const double ratio = over(sum.prompt, sum.prompt_asked).value_or(1); std::abs(ratio - 1) > kLengthSlack) {
    add_finding(curve, FindingCode::kBenchmarkCaveat,
                fmt::format("The server counted {} of the prompt tokens that were meant, so {}.", show::percent(ratio),
                            ratio < 1 ? "the rate holds only for prompts that much shorter" : "the rate reads low"));
    if (ratio < 1) curve.mix.prompt = times(curve.mix.prompt, ratio);
  }
  const double meant = over(sum.cached_asked, sum.prompt_asked).value_or(0);
  const Maybe reported = over(sum.cached, sum.prompt);
  if (!reported && meant > 0) {
    add_finding(curve, FindingCode::kBenchmarkCaveat,
                fmt::format("{} of the prompt tokens were shared, and the server does not say how many it had cached. "
                            "vLLM does with --enable-prompt-tokens-details, and SGLang with --enable-cache-report.",
                            show::percent(meant)));
  }
  if (!reported || std::abs(*reported - meant) <= kHitSlack) return;
  add_finding(curve, FindingCode::kBenchmarkCaveat,
              fmt::format("The server had {} of the prompt tokens cached where {} were shared, so {}.",
                          show::percent(reported), show::percent(meant),
                          *reported > meant ? "the rate holds only for that hit rate" : "the rate may read low"));
  if (*reported > meant) curve.mix.cache_hit = std::min(0.99, curve.mix.cache_hit.value_or(0) + *reported - meant);
}

std::string hopeless_text(const IdleProbe& probe) {
  const MeasuredRequest& result = probe.result;
  const std::string which = probe.by_output ? fmt::format("Answers of {} tokens", show::count(result.output))
                                            : fmt::format("Prompts of {} tokens", show::count(probe.prompt));
  const std::string how =
      result.failed()
          ? fmt::format("{}{}", traits_of(result.ending).meaning, probe.error.empty() ? "" : ": " + probe.error)
          : fmt::format("TTFT {}, TPOT {}, E2E {}", show::duration(result.seconds(kTtft)),
                        show::duration(result.seconds(kTpot)), show::duration(result.seconds(kE2e)));
  return fmt::format(
      "No fleet will meet this SLO. {} miss it even on an idle replica ({}), and {} of the requests are that long or "
      "longer. {}",
      which, how, show::percent(probe.share_as_long),
      result.failed() ? "Raise the server's context limit, or plan those requests as a pool of their own."
                      : "Loosen the SLO, use a faster replica, or plan those requests as a pool of their own.");
}

/// Where every window has a pass, finds a highest one that has too few requests. Returns null otherwise.
const RunPool* find_short_pass(const Bracket& bracket) {
  const RunPool* found = nullptr;
  for (const WindowRole window : bracket.windows) {
    const RunPool* pass = bracket.highest_pass(window);
    if (pass == nullptr) return nullptr;
    if (!bracket.has_enough_requests(*pass)) found = pass;
  }
  return found;
}

void explain_no_measured_capacity(Curve& curve, const Bracket& bracket) {
  const RunPool* failure = bracket.lowest_failure();
  std::string why;
  if (!curve.slo.has_limit()) {
    why = "No SLO was given. State a limit on TTFT, TPOT, E2E or ITL.";
  } else if (const IdleProbe* probe = hopeless_probe(*curve.record, curve.slo)) {
    why = hopeless_text(*probe);
  } else if (const RunPool* pass = find_short_pass(bracket)) {
    why = fmt::format(
        "At {} requests/s the SLO was met, but in only {}, and it takes at least {} to show what {} of them do. Run "
        "capplan measure again in the same way, or with more --time, and it adds to them.",
        show::number(pass->rps), show::plural(pass->tally.expected(), "request"), show::count(bracket.fewest_requests),
        show::percent(1 - curve.slo.allowance(), 6));
  } else if (failure == nullptr) {
    why = "No run shows the SLO met. Run capplan measure again, with more --time if it ran out.";
  } else {
    const std::string& error = failure->runs.back()->first_error;
    why = fmt::format("No rate meets the SLO, down to {} requests/s ({}).{} Run capplan measure again{}.",
                      show::number(failure->rps), failure->tally.why_lost(),
                      error.empty() ? "" : fmt::format(" The first error there: {}.", error),
                      error.empty() ? " to try lower rates, or loosen the SLO" : " once that is mended");
  }
  add_finding(curve, FindingCode::kNoCapacity, why);
}

void check_proof(Curve& curve, const Bracket& bracket, const RunPool& pool) {
  const double requests = pool.tally.expected();
  const Count least = round_up(10 / std::max(0.001, curve.slo.allowance()));
  if (requests < least) {
    add_finding(
        curve, FindingCode::kShortRuns,
        fmt::format("At {} requests/s the measurement has {} in {}, too few to rule out luck. Run capplan "
                    "measure again in the same way, and it adds to them.",
                    show::number(pool.rps), show::plural(requests, "request"), show::plural(pool.runs.size(), "run")));
  } else if (bracket.clear_of_failure && exceeds(pool.rps, *bracket.clear_of_failure)) {
    add_finding(
        curve, FindingCode::kShortRuns,
        fmt::format("The only pass, at {} requests/s, is so close to a failure that it may be luck. Run capplan "
                    "measure again with this SLO.",
                    show::number(pool.rps)));
  }
  const Maybe longest_wait = either(curve.slo.limits[kTtft], curve.slo.limits[kE2e]);
  if (longest_wait > curve.record->window_seconds / 4) {
    add_finding(curve, FindingCode::kBenchmarkCaveat,
                fmt::format("The SLO lets a request wait {}, so a queue can grow for all of a window of {} and still "
                            "pass. If the peak lasts longer than that, lengthen traffic.window.",
                            show::duration(longest_wait), show::duration(curve.record->window_seconds)));
  }
  if (!curve.lowest_failing_rps) {
    add_finding(
        curve, FindingCode::kCliffNotReached,
        fmt::format("No rate has failed, so the true capacity may be above {} requests/s.", show::number(pool.rps)));
  } else if (*curve.lowest_failing_rps > 1.25 * pool.rps) {
    add_finding(curve, FindingCode::kBenchmarkCaveat,
                fmt::format("Nothing between {} and {} requests/s is decided, so the capacity may be up to {} higher. "
                            "Run capplan measure again with this SLO.",
                            show::number(pool.rps), show::number(curve.lowest_failing_rps),
                            show::percent(*curve.lowest_failing_rps / pool.rps - 1, 2)));
  }
}

void check_conduct(Curve& curve) {
  const MeasurementRecord& record = *curve.record;
  if (!record.finished) {
    add_finding(curve, FindingCode::kMeasurementUnfinished,
                fmt::format("The measurement was cut short after {}. Run capplan measure again in the same way, and "
                            "it goes on from them.",
                            show::plural(record.runs.size(), "run")));
  }
  if (!record.crash_rates.empty()) {
    add_finding(curve, FindingCode::kBenchmarkCaveat,
                fmt::format("The server stopped answering during a run at {} requests/s. If overload crashed it, "
                            "production needs a limit on admission.",
                            show::number(std::ranges::min(record.crash_rates))));
  }
  const auto late = std::ranges::count_if(record.runs, &MeasuredRun::client_late);
  if (late == 0) return;
  double worst = 0;
  bool limits_the_result = !curve.capacity;
  for (const MeasuredRun& run : record.runs) {
    if (!run.client_late) continue;
    if (!run.too_many_in_flight) worst = std::max(worst, run.worst_lateness_seconds);
    limits_the_result = limits_the_result || (run.rps > curve.capacity_rps() && !curve.lowest_failing_rps);
  }
  add_finding(curve, FindingCode::kClientLate,
              fmt::format("In {} {}. Such a run proves nothing and is left out.", show::plural(late, "run"),
                          worst > 0 ? fmt::format("capplan itself fell behind its schedule, by up to {}, so measure "
                                                  "from a machine that has nothing else to do",
                                                  show::duration(worst))
                                    : "more requests were in flight than capplan can hold"));
  if (!limits_the_result) curve.findings.back().severity = Severity::kNote;
}

}  // namespace

Curve measured_curve(const Sweep& sweep, const Slo& slo) {
  const MeasurementRecord& record = *sweep.record;
  Curve curve{.slo = slo, .tool = "capplan measure", .model = record.model, .mix = record.mix};
  curve.record = sweep.record;
  curve.files = {sweep.record_file};
  curve.fixed_prompts = curve.fixed_outputs = record.fixed_lengths;
  std::string figures = record.settings_digest;
  for (const MeasuredRun& run : record.runs) figures += fmt::format(",{} {}", run.rps, run.seconds);
  curve.digest = digest_of(figures);

  const Bracket bracket(record, slo);
  const RunPool* capacity = hopeless_probe(record, slo) == nullptr ? bracket.capacity() : nullptr;
  for (const RunPool& pool : bracket.pools) {
    JudgedRate& rate = curve.rates.emplace_back(judged(pool, record, slo));
    if (pool.verdict == RunVerdict::kPass && !bracket.has_enough_requests(pool)) mark_too_few_requests(rate);
    if (&pool == capacity) curve.capacity = rate;
    if (pool.verdict == RunVerdict::kPass)
      curve.peak_throughput_rps = std::max(curve.peak_throughput_rps, rate.achieved_rps);
  }
  if (const RunPool* failure = bracket.lowest_failure()) curve.lowest_failing_rps = failure->rps;
  if (capacity == nullptr) {
    explain_no_measured_capacity(curve, bracket);
  } else {
    curve.next_rps = curve.lowest_failing_rps;
    curve.mean_seconds = curve.capacity->mean_seconds;
    set_measured_mix(curve, *capacity);
    check_proof(curve, bracket, *capacity);
  }
  check_conduct(curve);
  return curve;
}

}  // namespace capplan
