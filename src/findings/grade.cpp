#include "capplan/findings/grade.h"

namespace capplan {
namespace {

bool varies(const Lengths& lengths) { return lengths.p99() > times(lengths.median(), 1.25); }

}  // namespace

std::string_view name_of(Grade grade) {
  constexpr std::array kNames = {"replayed", "benchmarked", "typed", "estimated"};
  return kNames.at(static_cast<size_t>(grade));
}

const Curve* curve_in_use(const Resolved& resolved) {
  return is_from_evidence(resolved.settings, "capacity.rps"_key) ? resolved.curve.get() : nullptr;
}

bool rests_on_closed_loops(const Resolved& resolved) {
  const Curve* curve = curve_in_use(resolved);
  return curve != nullptr && rests_on_closed_loops(*curve, resolved.inputs.capacity.basis);
}

bool rests_on_closed_loops(const Curve& curve, Basis basis) {
  return basis == Basis::kThroughput ? curve.peak_is_closed : !curve.capacity;
}

bool is_window_far_from_measured(const ReplicaService& service) {
  constexpr double kUsualSwing = 2;
  const std::optional<HeaviestWindow>& window = service.window;
  return window && exceeds(window->factor, kMixSlack) &&
         exceeds(window->capacity.work, kUsualSwing * window->measured_factor);
}

std::optional<Grade> grade_of(const Resolved& resolved, const Result& result) {
  if (!result.capacity.measured_rps) return std::nullopt;
  if (result.capacity.is_far_from_measured() || is_window_far_from_measured(result) || rests_on_closed_loops(resolved))
    return Grade::kEstimated;
  if (!is_from_evidence(resolved.settings, "capacity.rps"_key)) return Grade::kTyped;
  const Curve* curve = resolved.curve.get();
  const bool own_log = curve != nullptr && curve->record && !curve->record->log_digest.empty() &&
                       curve->record->log_digest == resolved.digest.series;
  return own_log ? Grade::kReplayed : Grade::kBenchmarked;
}

bool hides_varied_lengths(const Resolved& resolved) {
  if (!resolved.curve) return false;
  if (!resolved.profile) {
    const Traffic& traffic = resolved.inputs.traffic;
    const auto is_skewed = [](Maybe mean, Maybe median) { return over(mean, median) > kMixSlack; };
    return (resolved.curve->fixed_prompts && is_skewed(traffic.mix.prompt, traffic.median_prompt)) ||
           (resolved.curve->fixed_outputs && is_skewed(traffic.mix.output, traffic.median_output));
  }
  return (resolved.curve->fixed_prompts && varies(resolved.profile->prompt)) ||
         (resolved.curve->fixed_outputs && varies(resolved.profile->output));
}

bool is_unlike_the_benchmark(const Resolved& resolved, const Result& result) {
  if (!resolved.curve) return false;
  const auto differs = [](Maybe a, Maybe b) { return a && b && exceeds(std::max(*a, *b), 1.1 * std::min(*a, *b)); };
  const Mix& traffic = result.demand.mix;
  const Mix& measured = resolved.curve->mix;
  return differs(traffic.prompt, measured.prompt) ||
         (resolved.inputs.capacity.writes_answers() && differs(traffic.output, measured.output)) ||
         result.capacity.is_far_from_measured() || hides_varied_lengths(resolved);
}

}  // namespace capplan
