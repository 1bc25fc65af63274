#include "capplan/inputs/log_windows.h"

namespace capplan {
namespace {

RelativeWindow relative_to_log(const Profile& profile, const LoadWindow& window) {
  const double cached = times(profile.cache_hit, profile.cache_coverage).value_or(0);
  const auto against_mean = [&](Maybe tps, Maybe mean_length) {
    return snapped(over(tps, times(window.rps, mean_length)).value_or(1));
  };
  return {over(window.rps, profile.peak_rps).value_or(0),
          against_mean(window.uncached_tps, times(profile.prompt.mean, 1 - cached)),
          against_mean(window.output_tps, profile.output.mean)};
}

}  // namespace

RelativeWindows relative_windows(const Profile& profile) {
  RelativeWindows windows;
  for (const LoadWindow& window : profile.heavy_windows) {
    if (window.rps > 0) windows.push_back(relative_to_log(profile, window));
  }
  const auto has_mean_lengths = [](const RelativeWindow& window) { return window.prompt == 1 && window.output == 1; };
  return std::ranges::all_of(windows, has_mean_lengths) ? RelativeWindows() : windows;
}

RelativeWindow relative_window_at(const Profile& profile, size_t step) {
  const Series& series = profile.series;
  const auto per_second = [&](const std::vector<double>& tokens) {
    return tokens.empty() ? std::nullopt : over(tokens[step], series.window);
  };
  return relative_to_log(profile, {.rps = *series.rate(step),
                                   .uncached_tps = per_second(series.uncached_tokens),
                                   .output_tps = per_second(series.output_tokens)});
}

RelativeWindows replayed_windows(const Curve& curve, const Profile* log) {
  if (!curve.record || curve.record->log_digest.empty() || !curve.capacity) return {};
  if (log != nullptr && curve.record->log_digest == log->series.digest()) {
    const RelativeWindows windows = relative_windows(*log);
    if (windows.empty()) return {};
    // With a peak of tokens, the measurement has replayed that window too, or found the busiest to be as heavy.
    const std::optional<TokenPeak> peak = token_peak_of(*log);
    if (!peak) return {windows[0]};
    const auto tokens = [&](const RelativeWindow& one) {
      return one.requests * (peak->in_prompts ? one.prompt : one.output);
    };
    return {windows[0], std::ranges::max(windows, {}, tokens)};
  }
  // The measurement was made on another log, so only its own runs say what that log's windows were like.
  RelativeWindows windows;
  for (const WindowRole role : {WindowRole::kBusiest, WindowRole::kHeaviest}) {
    const auto proof = std::ranges::find_if(curve.rates, [&](const JudgedRate& rate) {
      return rate.window == role && rate.verdict == RunVerdict::kPass &&
             rate.offered_rps >= curve.capacity->offered_rps;
    });
    if (proof == curve.rates.end()) break;
    windows.push_back({std::min(1.0, over(proof->achieved_rps, proof->offered_rps).value_or(0)),
                       over(proof->mix.prompt, curve.mix.prompt).value_or(1),
                       over(proof->mix.output, curve.mix.output).value_or(1)});
  }
  return windows;
}

}  // namespace capplan
