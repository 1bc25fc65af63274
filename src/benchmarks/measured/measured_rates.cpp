#include "capplan/benchmarks/measured/measured_rates.h"

#include <map>
#include <numeric>

namespace capplan {
namespace {

constexpr double kZ95 = 1.959964;
constexpr double kWidestGap = 0.1;  // between a failure and a pass that counts

/// Wilson's score interval for a share of `count` independent trials.
std::pair<double, double> wilson_interval(double share, double count) {
  const double pull = kZ95 * kZ95 / count;
  const double middle = (share + pull / 2) / (1 + pull);
  const double reach = kZ95 * std::sqrt(share * (1 - share) / count + pull / (4 * count)) / (1 + pull);
  return {std::max(0.0, middle - reach), std::min(1.0, middle + reach)};
}

/// Misses come in clumps, so requests are worth fewer independent trials than they number. How many fewer shows in
/// how much more the runs differ than independent requests would.
double independent_trials(const RunPool& pool, const Slo& slo) {
  const double count = pool.tally.expected();
  const double share = pool.tally.met() / count;
  const auto runs = static_cast<double>(pool.runs.size());
  if (runs < 2 || share == 0 || share == 1) return count;
  double squares = 0;
  for (const MeasuredRun* run : pool.runs) {
    MissTally own(slo);
    own.add(*run);
    squares += std::pow(own.met() - share * own.expected(), 2);
  }
  const double inflation = squares * runs / (runs - 1) / (count * share * (1 - share));
  return count / std::max(1.0, inflation);
}

void add_latencies(JudgedRate& rate, const RunPool& pool, const Slo& slo) {
  const double tail = slo.percentile.value_or(kDefaultPercentile) / 100;
  for (const Metric metric : kRequestMetrics) {
    std::vector<double> seconds;
    for (const MeasuredRun* run : pool.runs) {
      for (const MeasuredRequest& request : run->requests) {
        if (!request.failed()) seconds.push_back(request.seconds(metric));
      }
    }
    if (seconds.empty()) return;
    rate.mean[metric] = std::accumulate(seconds.begin(), seconds.end(), 0.0) / seconds.size();
    rate.tail[metric] = quantile_of(std::move(seconds), tail);
  }
  rate.mean_seconds = rate.mean[kE2e];
  Histogram gaps;
  for (const MeasuredRun* run : pool.runs) gaps.add(run->gaps);
  rate.mean[kItl] = over(gaps.mean(), 1e6);
  rate.tail[kItl] = over(gaps.quantile(tail), 1e6);
}

}  // namespace

Bracket::Bracket(const MeasurementRecord& record, const Slo& slo)
    : windows{WindowRole::kBusiest}, fewest_requests(fewest_requests_for(slo)) {
  if (record.has_heaviest_window) windows.push_back(WindowRole::kHeaviest);
  std::map<std::pair<double, WindowRole>, std::vector<const MeasuredRun*>> grouped;
  for (const MeasuredRun& run : record.runs) {
    if (!run.client_late && run.planned > 0) grouped[{run.rps, run.window}].push_back(&run);
  }
  for (const auto& [key, runs] : grouped) {
    RunPool& pool = pools.emplace_back(RunPool{key.first, key.second, runs, MissTally(slo)});
    for (const MeasuredRun* run : runs) pool.tally.add(*run);
    if (!pool.tally.why_lost().empty()) pool.verdict = RunVerdict::kFail;
    if (pool.tally.is_won()) pool.verdict = RunVerdict::kPass;
  }
  if (const RunPool* failure = lowest_failure()) {
    // The standard error of the prompt tokens in one run's share. The gap is half of that.
    const double noise = record.prompt_spread / std::sqrt(failure->runs[0]->planned);
    clear_of_failure = failure->rps / (1 + std::min(kWidestGap, noise / 2));
  }
}

double Bracket::count_supporting_requests(const RunPool& pool) const {
  double requests = 0;
  for (const RunPool& other : pools) {
    if (other.window != pool.window || other.rps < pool.rps) continue;
    if (other.verdict == RunVerdict::kFail) break;
    if (other.verdict == RunVerdict::kPass) requests += other.tally.expected();
  }
  return requests;
}

const RunPool* Bracket::pool_at(double rps, WindowRole window) const {
  const auto found =
      std::ranges::find_if(pools, [&](const RunPool& pool) { return pool.rps == rps && pool.window == window; });
  return found == pools.end() ? nullptr : &*found;
}

const RunPool* Bracket::lowest_failure() const {
  const auto found = std::ranges::find(pools, RunVerdict::kFail, &RunPool::verdict);
  return found == pools.end() ? nullptr : &*found;
}

const RunPool* Bracket::highest_pass(WindowRole window) const {
  const RunPool* highest = nullptr;
  for (const RunPool& pool : pools) {
    if (pool.window != window) continue;
    if (pool.verdict == RunVerdict::kFail) break;
    if (pool.verdict == RunVerdict::kPass) highest = &pool;
  }
  return highest;
}

const RunPool* Bracket::capacity() const {
  Maybe proven;  // in every window
  for (const WindowRole window : windows) {
    const RunPool* pass = highest_pass(window);
    if (pass == nullptr) return nullptr;
    Maybe shown;
    for (const RunPool& pool : pools) {
      const bool counts = pool.window == window && pool.verdict == RunVerdict::kPass && pool.rps <= pass->rps;
      if (counts && has_enough_requests(pool)) shown = pool.rps;
    }
    if (!shown) return nullptr;
    proven = std::min(*shown, proven.value_or(*shown));
  }
  const RunPool* best = nullptr;
  for (const RunPool& pool : pools) {
    if (pool.verdict != RunVerdict::kPass || pool.rps > proven) continue;
    const bool is_clear = !clear_of_failure || !exceeds(pool.rps, *clear_of_failure);
    const bool is_tighter =
        best != nullptr && pool.rps == best->rps && pool.tally.share_of_allowance() > best->tally.share_of_allowance();
    if (best == nullptr || (is_clear && pool.rps > best->rps) || is_tighter) best = &pool;
  }
  return best;
}

JudgedRate judged(const RunPool& pool, const MeasurementRecord& record, const Slo& slo) {
  const MissTally& tally = pool.tally;
  JudgedRate rate{.offered_rps = pool.rps, .repeats = std::ssize(pool.runs), .failed = tally.failed(), .exact = true};
  rate.window = pool.window;
  rate.verdict = pool.verdict;
  rate.because = tally.why_lost();
  if (pool.verdict == RunVerdict::kUndecided) rate.because = slo.has_limit() ? "stopped too early" : "no SLO given";
  rate.attainment_low = tally.met() / tally.expected();
  rate.attainment_high = 1 - tally.missed() / tally.expected();

  TokenTotals tokens;
  double sent = 0;
  double answered = 0;
  for (const MeasuredRun* run : pool.runs) {
    tokens.prompt += run->tokens.prompt;
    tokens.output += run->tokens.output;
    sent += run->requests.size();
    answered += std::ranges::count(run->requests, Ending::kAnswered, &MeasuredRequest::ending);
    rate.stopped = rate.stopped || run->stopped;
  }
  rate.sent = sent;
  rate.mix = {over(tokens.prompt, answered), over(tokens.output, answered)};
  add_latencies(rate, pool, slo);
  if (rate.stopped) return rate;
  rate.achieved_rps = (sent - tally.failed()) / (record.window_seconds * record.replicas * rate.repeats);
  rate.interval = wilson_interval(rate.attainment_low, independent_trials(pool, slo));
  return rate;
}

bool misses_when_idle(const IdleProbe& probe, const Slo& slo) {
  MeasuredRequest result = probe.result;
  if (probe.by_output) return misses(result, slo);
  // Its answer may be longer than a real one, so only the wait for the first token counts towards E2E.
  Slo without_e2e = slo;
  without_e2e.limits[kE2e].reset();
  if (misses(result, without_e2e)) return true;
  result.last_micros = result.first_micros;
  return misses(result, slo);
}

const IdleProbe* hopeless_probe(const MeasurementRecord& record, const Slo& slo) {
  const IdleProbe* shortest = nullptr;
  for (const IdleProbe& probe : record.idle_probes) {
    if (!misses_when_idle(probe, slo) || !exceeds(probe.share_as_long, slo.allowance())) continue;
    if (shortest == nullptr || probe.share_as_long > shortest->share_as_long) shortest = &probe;
  }
  return shortest;
}

}  // namespace capplan
