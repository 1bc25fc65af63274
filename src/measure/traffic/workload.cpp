#include "capplan/measure/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "capplan/sizing/demand.h"
#include "capplan/util/show.h"
#include "measure/traffic/synthetic.h"

namespace capplan::measure {
namespace {

// This is for a plan that states no median. In the public Azure and Mooncake traces it is 0.57 to 0.88 of the mean.
constexpr double kAssumedMedianShare = 2.0 / 3;

LengthDistribution make_log_normal(double mean, Maybe median = std::nullopt) {
  return {mean, std::max(1.0, median.value_or(mean * kAssumedMedianShare))};
}

/// Returns the plan's classes, or one class for all of its traffic.
std::vector<RequestClass> build_request_classes(const ResolvedConfig& pool, const RequestMix& mix) {
  const Traffic& traffic = pool.inputs.traffic;
  std::vector<RequestClass> classes;
  for (const auto& [name, stated] : traffic.classes) {
    classes.push_back({class_share(traffic, stated), make_log_normal(*stated.mix.prompt),
                       make_log_normal(*stated.mix.output),
                       coalesce(stated.mix.cache_hit, traffic.mix.cache_hit).value_or(0)});
  }
  if (!classes.empty()) return classes;

  RequestClass all{1, make_log_normal(*mix.prompt, traffic.median_prompt),
                   make_log_normal(*mix.output, traffic.median_output), *mix.cache_hit};
  if (pool.profile) {
    all.prompt.histogram = pool.profile->prompt.histogram;
    all.output.histogram = pool.profile->output.histogram;
  }
  return {all};
}

/// A log-normal curve whose median is its mean has no spread.
bool gives_fixed_lengths(const std::vector<RequestClass>& classes) {
  const RequestClass& first = classes[0];
  return classes.size() == 1 && first.prompt.histogram.counts.empty() && first.prompt.median >= first.prompt.mean &&
         first.output.median >= first.output.mean;
}

std::string describe_synthetic_lengths(const ResolvedConfig& pool, const Workload& workload) {
  if (!workload.classes[0].prompt.histogram.counts.empty()) return "lengths from the profile's histograms";
  if (workload.fixed_lengths) return "fixed lengths";

  const Traffic& traffic = pool.inputs.traffic;
  const bool states_medians = traffic.median_prompt && (traffic.median_output || workload.embeddings);
  if (traffic.classes.empty() && states_medians) return "log-normal lengths of the stated means and medians";
  return "log-normal lengths (a median that is not stated is taken as two thirds of the mean)";
}

/// Turns a log's requests into the plan's. A length that the log lacks is the plan's mean, and a mean that was entered
/// by hand scales the log's lengths.
class LengthScaler {
 public:
  LengthScaler(const ResolvedConfig& pool, const Workload& workload)
      : workload_(workload),
        prompt_scale_(safe_divide(workload.mix.prompt, pool.profile->prompt.mean).value_or(1)),
        output_scale_(safe_divide(workload.mix.output, pool.profile->output.mean).value_or(1)),
        uses_logged_hits_(is_from_evidence(pool.settings, "traffic.prefix_cache_hit"_key)) {}

  [[nodiscard]] bool changes_lengths() const {
    return snap_to_whole(prompt_scale_) != 1 || snap_to_whole(output_scale_) != 1;
  }

  [[nodiscard]] std::vector<RequestSpec> scale_window(const BusyWindow& window) const {
    std::vector<RequestSpec> specs;
    specs.reserve(window.sample.size());
    for (const LoggedRequest& logged : window.sample) specs.push_back(scale_request(logged));
    return specs;
  }

 private:
  [[nodiscard]] RequestSpec scale_request(const LoggedRequest& logged) const {
    const RequestMix& mix = workload_.mix;
    const double prompt = logged.prompt < 0 ? *mix.prompt : logged.prompt * prompt_scale_;
    const double output = logged.output < 0 ? *mix.output : logged.output * output_scale_;
    double cached = prompt * *mix.cache_hit;
    if (uses_logged_hits_ && logged.cached >= 0) cached = logged.cached * prompt_scale_;
    return fit_request_to_pool({std::llround(prompt), std::llround(cached), std::llround(output)}, workload_);
  }

  const Workload& workload_;
  double prompt_scale_;
  double output_scale_;
  bool uses_logged_hits_;
};

/// Pairs the times of a profile's window with `specs`. Returns nothing for a window without a request in it, which only
/// a damaged profile has.
std::optional<TrafficWindow> build_traffic_window(const BusyWindow& logged, const std::vector<RequestSpec>& specs) {
  TrafficWindow window{.role = logged.role,
                       .seconds = logged.seconds,
                       .known_from = -logged.lead_in_seconds,
                       .known_until = logged.seconds + logged.tail_seconds,
                       .log_rps = logged.requests / logged.seconds};
  for (size_t i = 0; i < specs.size(); ++i) {
    const double at = logged.sample[i].micros / 1e6;
    if (at < window.known_from || at >= window.known_until) continue;
    window.requests.push_back({at, specs[i]});
    if (at < 0) window.first = window.requests.size();
    if (at < window.seconds) window.end = window.requests.size();
  }

  if (window.first == window.end || !(window.log_rps > 0)) return std::nullopt;
  return window;
}

std::string describe_log_windows(const Profile& profile) {
  std::string text = fmt::format("shares of the log's busiest {}, from {}", show::duration(profile.peak_window),
                                 profile.moment(profile.peak_start));
  const auto heaviest = std::ranges::find(profile.busy_windows, WindowRole::kHeaviest, &BusyWindow::role);
  if (heaviest != profile.busy_windows.end()) {
    text += ", and of those with the most tokens, from " + profile.moment(heaviest->start);
  }
  return text;
}

/// Adds the windows of the pool's profile and describes them. Adds none if the busiest one is missing.
void add_windows_of_log(Workload& workload, const ResolvedConfig& pool) {
  const Profile& profile = *pool.profile;
  const bool log_has_lengths = profile.prompt.mean && (profile.output.mean || workload.embeddings);
  const bool uses_log_lengths = log_has_lengths && pool.inputs.traffic.classes.empty();
  const LengthScaler scaler(pool, workload);

  for (const BusyWindow& logged : profile.busy_windows) {
    const std::vector<RequestSpec> specs = uses_log_lengths
                                               ? scaler.scale_window(logged)
                                               : make_synthetic_requests(workload, logged.sample.size(), logged.start);
    if (auto window = build_traffic_window(logged, specs)) workload.log_windows.push_back(std::move(*window));
  }
  if (workload.find_window(WindowRole::kBusiest) == nullptr) {
    workload.log_windows.clear();
    return;
  }

  workload.description = describe_log_windows(profile);
  if (!uses_log_lengths) {
    workload.description += ", with synthetic " + describe_synthetic_lengths(pool, workload);
    return;
  }
  workload.fixed_lengths = false;
  if (scaler.changes_lengths()) {
    workload.description += ", with lengths scaled to the plan's means";
  } else {
    workload.log_digest = pool.digest.series;
  }
}

void check_measurable(const Slo& slo, const RequestMix& mix) {
  Diagnostics errors;
  if (!slo.has_limit()) {
    errors.push_back({{}, "slo", "a capacity is measured against an SLO", "add slo.ttft, slo.tpot or slo.e2e"});
  }
  const bool has_prompt = mix.prompt > 0.0;
  if (!has_prompt || !mix.output) {
    errors.push_back({{},
                      has_prompt ? "traffic.mean_output_tokens"_key : "traffic.mean_prompt_tokens"_key,
                      "a measurement needs the lengths of the requests",
                      "give a log with token counts, or add traffic.mean_prompt_tokens and "
                      "traffic.mean_output_tokens (0 for embeddings)"});
  }
  if (errors.empty() && mix.output == 0.0 && !slo.limits[kE2e] && !slo.limits[kTtft]) {
    errors.push_back({{}, "slo.e2e"_key, "traffic without output is embeddings, which are judged on E2E", "add it"});
  }
  refuse_if_any(errors);
}

}  // namespace

const TrafficWindow* Workload::find_window(WindowRole role) const {
  const auto found = std::ranges::find(log_windows, role, &TrafficWindow::role);
  return found == log_windows.end() ? nullptr : &*found;
}

RequestSpec Workload::mean_request() const {
  const RequestSpec mean{std::llround(*mix.prompt), round_down(*mix.prompt * *mix.cache_hit),
                         std::llround(*mix.output)};
  return fit_request_to_pool(mean, *this);
}

std::vector<RequestSpec> Workload::typical_requests() const {
  constexpr size_t kEnoughForATail = 2000;
  const TrafficWindow* busiest = find_window(WindowRole::kBusiest);
  if (busiest == nullptr) return make_synthetic_requests(*this, kEnoughForATail, 0);

  std::vector<RequestSpec> specs;
  for (size_t i = busiest->first; i < busiest->end; ++i) specs.push_back(busiest->requests[i].spec);
  return specs;
}

std::string Workload::digest() const {
  std::string text = fmt::format("{} {} {}", window, description, log_digest);
  for (const RequestSpec& spec : typical_requests()) {
    text += fmt::format(",{} {} {}", spec.prompt, spec.cached, spec.output);
  }
  return compute_digest(text);
}

Workload build_workload(const ResolvedConfig& pool, Maybe longest_context) {
  const Inputs& inputs = pool.inputs;
  Workload workload{.window = inputs.traffic.window, .mix = compute_demand(inputs.traffic).mix};
  check_measurable(inputs.slo, workload.mix);

  workload.embeddings = workload.mix.output == 0.0;
  workload.first_token_only = !inputs.capacity.writes_answers();
  workload.classes = build_request_classes(pool, workload.mix);
  workload.fixed_lengths = gives_fixed_lengths(workload.classes);
  for (const Maybe limit : {longest_context, inputs.model.max_context, inputs.replica.max_context}) {
    if (limit) workload.longest_context = std::min(*limit, workload.longest_context.value_or(*limit));
  }

  if (pool.profile) add_windows_of_log(workload, pool);
  if (workload.log_windows.empty()) {
    workload.description = "synthetic traffic: Poisson arrivals, with " + describe_synthetic_lengths(pool, workload);
  }
  return workload;
}

}  // namespace capplan::measure
