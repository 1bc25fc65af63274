#include "capplan/logs/profile/profile.h"

#include <fmt/format.h>

#include <array>

#include "capplan/util/show.h"
#include "logs/profile/load_windows.h"

namespace capplan {

int Series::hour_of_day(double seconds_in) const {
  return static_cast<int>((divide_down(start + static_cast<Count>(seconds_in), 3600) % 24 + 24) % 24);
}

std::vector<Maybe> Series::daily_shape() const {
  std::array<double, 24> sums{};
  std::array<double, 24> samples{};
  for (size_t i = 0; i < requests.size(); ++i) {
    if (!requests[i]) continue;
    const int hour = hour_of_day(static_cast<double>(i) * step);
    sums.at(hour) += *rate(i);
    samples.at(hour) += 1;
  }
  std::vector<Maybe> shape(24);
  for (size_t hour = 0; hour < shape.size(); ++hour) shape[hour] = over(sums.at(hour), samples.at(hour));
  return shape;
}

std::string Series::digest() const {
  std::string text = fmt::format("{} {} {}", start, step, window);
  for (const Maybe& value : requests) fmt::format_to(std::back_inserter(text), " {}", value.value_or(-1));
  return digest_of(text);
}

std::string Profile::moment(Count seconds) const {
  return dated ? time_text(seconds) + " UTC" : show::duration(std::max<Count>(0, seconds - first)) + " in";
}

Maybe mean_uncached_tokens(const Profile& profile) {
  const double cached = times(profile.cache_hit, profile.cache_coverage).value_or(0);
  return times(profile.prompt.mean, std::max(0.0, 1 - cached));
}

std::vector<LoadWindow> estimate_heavy_windows(const Profile& profile) {
  if (!profile.prompt.mean && !profile.output.mean) return {};
  const LoadWindow busiest{profile.peak_start, profile.peak_rps, times(profile.peak_rps, mean_uncached_tokens(profile)),
                           times(profile.peak_rps, profile.output.mean)};
  LoadWindow heaviest = busiest;
  const auto raise = [](Maybe& rate, Maybe peak) {
    const bool is_higher = rate && peak && exceeds(*peak, *rate);
    if (is_higher) rate = peak;
    return is_higher;
  };
  const bool has_more_prompts = raise(heaviest.uncached_tps, profile.peak_uncached_tps);
  const bool has_more_output = raise(heaviest.output_tps, profile.peak_output_tps);
  if (!has_more_prompts && !has_more_output) return {busiest};
  const auto kept = std::ranges::find(profile.busy_windows, WindowRole::kHeaviest, &BusyWindow::role);
  if (kept != profile.busy_windows.end()) heaviest.start = kept->start;
  return {busiest, heaviest};
}

std::optional<TokenPeak> token_peak_of(const Profile& profile) {
  const double prompts =
      over(profile.peak_uncached_tps, times(profile.peak_rps, mean_uncached_tokens(profile))).value_or(0);
  const double outputs = over(profile.peak_output_tps, times(profile.peak_rps, profile.output.mean)).value_or(0);
  if (!exceeds(std::max(prompts, outputs), 1.1)) return std::nullopt;
  return TokenPeak{std::max(prompts, outputs), prompts >= outputs};
}

}  // namespace capplan
