#include "capplan/measure/workload.h"

#include <fmt/format.h>

#include "capplan/sizing/demand.h"
#include "capplan/util/show.h"
#include "measure/traffic/synthetic.h"

namespace capplan::measure {
namespace {

/// Where no median is known. In the public Azure and Mooncake traces it is 0.57 to 0.88 of the mean.
constexpr double kAssumedMedianShare = 2.0 / 3;

LengthSource::Length length_of(Maybe mean, Maybe median) {
  return {*mean, std::max(1.0, median.value_or(*mean * kAssumedMedianShare))};
}

std::vector<LengthSource> sources_of(const Resolved& pool, const Mix& mix) {
  const Traffic& traffic = pool.inputs.traffic;
  std::vector<LengthSource> sources;
  for (const auto& [name, one] : traffic.classes) {
    sources.push_back({share_of(traffic, one), length_of(one.mix.prompt, std::nullopt),
                       length_of(one.mix.output, std::nullopt),
                       either(one.mix.cache_hit, traffic.mix.cache_hit).value_or(0)});
  }
  if (!sources.empty()) return sources;
  LengthSource source{1, length_of(mix.prompt, traffic.median_prompt), length_of(mix.output, traffic.median_output),
                      *mix.cache_hit};
  if (pool.profile) {
    source.prompt.histogram = pool.profile->prompt.histogram;
    source.output.histogram = pool.profile->output.histogram;
  }
  return {source};
}

std::string sources_text(const Resolved& pool, const Workload& workload) {
  const Traffic& traffic = pool.inputs.traffic;
  if (!workload.sources[0].prompt.histogram.counts.empty()) return "lengths from the profile's histograms";
  if (workload.fixed_lengths) return "fixed lengths";
  if (traffic.classes.empty() && traffic.median_prompt && (traffic.median_output || workload.embeddings))
    return "log-normal lengths of the stated means and medians";
  return "log-normal lengths (a median that is not stated is taken as two thirds of the mean)";
}

/// Turns a log's requests into the plan's: lengths that the log lacks are the means, and typed means scale them.
class LoggedLengths {
 public:
  LoggedLengths(const Resolved& pool, const Workload& workload)
      : workload_(workload),
        prompt_scale_(over(workload.mix.prompt, pool.profile->prompt.mean).value_or(1)),
        output_scale_(over(workload.mix.output, pool.profile->output.mean).value_or(1)),
        hits_are_logged_(is_from_evidence(pool.settings, "traffic.prefix_cache_hit"_key)) {}

  [[nodiscard]] bool are_unchanged() const { return snapped(prompt_scale_) == 1 && snapped(output_scale_) == 1; }

  [[nodiscard]] Ask ask_of(const LoggedRequest& logged) const {
    const Mix& mix = workload_.mix;
    const double prompt = logged.prompt < 0 ? *mix.prompt : logged.prompt * prompt_scale_;
    const double output = logged.output < 0 ? *mix.output : logged.output * output_scale_;
    const double cached =
        hits_are_logged_ && logged.cached >= 0 ? logged.cached * prompt_scale_ : prompt * *mix.cache_hit;
    return fitted_to_pool({std::llround(prompt), std::llround(cached), std::llround(output)}, workload_);
  }

 private:
  const Workload& workload_;
  double prompt_scale_;
  double output_scale_;
  bool hits_are_logged_;
};

/// Nothing for a window without a request in it, which only a damaged profile has.
std::optional<Stretch> stretch_from(const BusyWindow& window, const std::vector<Ask>& asks) {
  Stretch stretch{window.role, window.seconds, -window.lead_in_seconds, window.seconds + window.tail_seconds,
                  window.requests / window.seconds};
  for (size_t i = 0; i < asks.size(); ++i) {
    const double at = window.sample[i].micros / 1e6;
    if (at < stretch.known_from || at >= stretch.known_until) continue;
    stretch.asks.push_back({at, asks[i]});
    if (at < 0) stretch.first = stretch.asks.size();
    if (at < window.seconds) stretch.end = stretch.asks.size();
  }
  if (stretch.first == stretch.end || !(stretch.log_rps > 0)) return std::nullopt;
  return stretch;
}

void add_log(Workload& workload, const Resolved& pool) {
  const Profile& profile = *pool.profile;
  const bool has_lengths =
      pool.inputs.traffic.classes.empty() && profile.prompt.mean && (profile.output.mean || workload.embeddings);
  const LoggedLengths logged(pool, workload);
  for (const BusyWindow& window : profile.busy_windows) {
    std::vector<Ask> asks;
    asks.reserve(window.sample.size());
    for (const LoggedRequest& request : window.sample) asks.push_back(logged.ask_of(request));
    if (!has_lengths) asks = synthetic_asks(workload, asks.size(), window.start);
    if (auto stretch = stretch_from(window, asks)) workload.stretches.push_back(std::move(*stretch));
  }
  if (workload.stretch_of(WindowRole::kBusiest) == nullptr) {
    workload.stretches.clear();
    return;
  }
  std::string what = fmt::format("shares of the log's busiest {}, from {}", show::duration(profile.peak_window),
                                 profile.moment(profile.peak_start));
  const auto heaviest = std::ranges::find(profile.busy_windows, WindowRole::kHeaviest, &BusyWindow::role);
  if (heaviest != profile.busy_windows.end())
    what += ", and of those with the most tokens, from " + profile.moment(heaviest->start);
  if (!has_lengths) {
    workload.description = fmt::format("{}, with synthetic {}", what, sources_text(pool, workload));
    return;
  }
  workload.fixed_lengths = false;
  workload.description = what + (logged.are_unchanged() ? "" : ", with lengths scaled to the plan's means");
  if (logged.are_unchanged()) workload.log_digest = pool.digest.series;
}

void check_measurable(const Resolved& pool, const Mix& mix) {
  Diagnostics errors;
  if (!pool.inputs.slo.has_limit())
    errors.push_back({{}, "slo", "a capacity is measured against an SLO", "add slo.ttft, slo.tpot or slo.e2e"});
  if (!(mix.prompt > 0.0) || !mix.output) {
    errors.push_back({{},
                      mix.prompt > 0.0 ? "traffic.mean_output_tokens"_key : "traffic.mean_prompt_tokens"_key,
                      "a measurement needs the lengths of the requests",
                      "give a log with token counts, or add traffic.mean_prompt_tokens and "
                      "traffic.mean_output_tokens (0 for embeddings)"});
  }
  const auto& limits = pool.inputs.slo.limits;
  if (errors.empty() && mix.output == 0.0 && !limits[kE2e] && !limits[kTtft])
    errors.push_back({{}, "slo.e2e"_key, "traffic without output is embeddings, which are judged on E2E", "add it"});
  refuse_if_any(errors);
}

}  // namespace

const Stretch* Workload::stretch_of(WindowRole role) const {
  const auto found = std::ranges::find(stretches, role, &Stretch::role);
  return found == stretches.end() ? nullptr : &*found;
}

Ask Workload::mean_ask() const {
  return fitted_to_pool(
      {std::llround(*mix.prompt), round_down(*mix.prompt * *mix.cache_hit), std::llround(*mix.output)}, *this);
}

std::vector<Ask> Workload::typical_asks() const {
  constexpr size_t kEnoughForATail = 2000;
  const Stretch* busiest = stretch_of(WindowRole::kBusiest);
  if (busiest == nullptr) return synthetic_asks(*this, kEnoughForATail, 0);
  std::vector<Ask> asks;
  for (size_t i = busiest->first; i < busiest->end; ++i) asks.push_back(busiest->asks[i].ask);
  return asks;
}

std::string Workload::digest() const {
  std::string text = fmt::format("{} {} {}", window, description, log_digest);
  for (const Ask& ask : typical_asks()) text += fmt::format(",{} {} {}", ask.prompt, ask.cached, ask.output);
  return digest_of(text);
}

Workload workload_of(const Resolved& pool, Maybe longest_context) {
  const Inputs& inputs = pool.inputs;
  Workload workload{.window = inputs.traffic.window, .mix = demand_of(inputs.traffic).mix};
  check_measurable(pool, workload.mix);
  workload.embeddings = workload.mix.output == 0.0;
  workload.first_token_only = !inputs.capacity.writes_answers();
  workload.sources = sources_of(pool, workload.mix);
  for (const Maybe limit : {longest_context, inputs.model.max_context, inputs.replica.max_context}) {
    if (limit) workload.longest_context = std::min(*limit, workload.longest_context.value_or(*limit));
  }
  const LengthSource& only = workload.sources[0];
  workload.fixed_lengths = workload.sources.size() == 1 && only.prompt.histogram.counts.empty() &&
                           only.prompt.median >= only.prompt.mean && only.output.median >= only.output.mean;
  if (pool.profile) add_log(workload, pool);
  if (workload.stretches.empty())
    workload.description = "synthetic traffic: Poisson arrivals, with " + sources_text(pool, workload);
  return workload;
}

}  // namespace capplan::measure
