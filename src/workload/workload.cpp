#include "capplan/workload/workload.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "capplan/plan/described_reuse.h"
#include "capplan/requests/sessions.h"
#include "capplan/sizing/demand.h"
#include "capplan/sizing/replicas.h"
#include "capplan/util/show.h"
#include "workload/reuse.h"
#include "workload/synthetic.h"

namespace capplan {
namespace {

using simulate::TrafficWindow;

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

  [[nodiscard]] Trace scale_trace(Trace trace) const {
    for (Request& request : trace.requests) request = scale_request(request);
    scale_prefixes(trace, prompt_scale_);
    return trace;
  }

 private:
  [[nodiscard]] Request scale_request(Request request) const {
    const RequestMix& mix = workload_.mix;
    const double prompt = request.prompt < 0 ? *mix.prompt : request.prompt * prompt_scale_;
    const double output = request.output < 0 ? *mix.output : request.output * output_scale_;
    double cached = prompt * *mix.cache_hit;
    if (uses_logged_hits_ && request.cached >= 0) cached = request.cached * prompt_scale_;

    request.prompt = std::llround(prompt);
    request.output = std::llround(output);
    request.cached = std::llround(cached);
    return fit_request_to_pool(request, workload_);
  }

  const Workload& workload_;
  double prompt_scale_;
  double output_scale_;
  bool uses_logged_hits_;
};

/// Returns the times of a profile's window with made-up lengths, and so without its prefixes.
Trace make_up_lengths(const BusyWindow& logged, const Workload& workload) {
  Trace trace{make_synthetic_requests(workload, logged.sample.requests.size(), logged.start)};
  for (size_t i = 0; i < trace.requests.size(); ++i) trace.requests[i].micros = logged.sample.requests[i].micros;
  return trace;
}

/// Returns nothing for a window without a request in it, which only a damaged profile has.
std::optional<TrafficWindow> build_traffic_window(const BusyWindow& logged, Trace trace) {
  TrafficWindow window{.role = logged.role,
                       .seconds = logged.seconds,
                       .known_from = -logged.lead_in_seconds,
                       .known_until = logged.seconds + logged.tail_seconds,
                       .log_rps = logged.requests / logged.seconds,
                       .trace = std::move(trace)};
  std::erase_if(window.trace.requests, [&](const Request& request) {
    return request.seconds() < window.known_from || request.seconds() >= window.known_until;
  });
  if (window.inside().empty() || !(window.log_rps > 0)) return std::nullopt;
  return window;
}

std::string describe_log_windows(const Profile& profile, const Workload& workload) {
  std::string text = fmt::format("the requests of the log's busiest {}, from {}", show::duration(profile.peak_window),
                                 profile.moment(profile.peak_start));
  const auto heaviest = std::ranges::find(profile.busy_windows, WindowRole::kHeaviest, &BusyWindow::role);
  if (workload.has_large_token_peak) {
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
    // One agent can fill a quiet window by itself, and such a window is only a filler.
    if (logged.role == WindowRole::kNextBusiest && logged.reuse_fault != ReuseFault::kNone) continue;
    if (uses_log_lengths) refuse_reuse_fault(logged.reuse_fault, pool.settings);
    Trace trace = uses_log_lengths ? scaler.scale_trace(logged.sample) : make_up_lengths(logged, workload);
    if (auto window = build_traffic_window(logged, std::move(trace))) workload.windows.push_back(std::move(*window));
  }
  if (workload.windows.empty() || workload.windows[0].role != WindowRole::kBusiest) {
    workload.windows.clear();
    return;
  }

  workload.has_poisson_arrivals = false;
  const std::optional<TokenPeak> peak = find_token_peak(profile);
  workload.has_large_token_peak = workload.has_window(WindowRole::kHeaviest) && peak && peak->is_large();
  workload.description = describe_log_windows(profile, workload);
  if (!uses_log_lengths) {
    workload.description += ", with synthetic " + describe_synthetic_lengths(pool, workload);
    return;
  }
  workload.fixed_lengths = false;
  if (scaler.changes_lengths()) {
    workload.description += ", with lengths scaled to the plan's means";
  } else {
    workload.log_digest = pool.digest.series;
    workload.logged_contexts = profile.context.histogram;
  }
}

void check_measurable(const Slo& slo, const RequestMix& mix) {
  Diagnostics errors;
  if (!slo.has_limit()) {
    errors.push_back({{},
                      "slo",
                      "capplan measures capacity against an SLO, and the plan does not set one",
                      "add slo.ttft, slo.tpot or slo.e2e"});
  }
  const bool has_prompt = mix.prompt > 0.0;
  if (!has_prompt || !mix.output) {
    errors.push_back({{},
                      has_prompt ? "traffic.mean_output_tokens"_key : "traffic.mean_prompt_tokens"_key,
                      "a measurement needs the lengths of the requests",
                      "if your log has token counts, name their columns in traffic.columns.prompt_tokens and "
                      "traffic.columns.output_tokens. Otherwise, add traffic.mean_prompt_tokens and "
                      "traffic.mean_output_tokens (0 for embeddings)"});
  }
  if (errors.empty() && mix.output == 0.0 && !slo.limits[kE2e] && !slo.limits[kTtft]) {
    errors.push_back(
        {{},
         "slo.e2e"_key,
         "requests with no output tokens are embeddings, so the SLO needs a limit on their end-to-end latency (E2E)",
         "add slo.e2e"});
  }
  refuse_if_any(errors);
}

void describe_planned_fleet(Workload& workload, const ResolvedConfig& pool) {
  workload.stated_router = read_router(pool.settings);
  workload.peak_rps = compute_demand(pool.inputs.traffic).peak_rps;
  workload.forecast_rps = workload.peak_rps * compute_margin(pool.inputs).total();
  workload.factors = pool.inputs.factors;
}

}  // namespace

std::vector<WindowRole> Workload::judged_windows() const {
  std::vector<WindowRole> roles = {WindowRole::kBusiest};
  for (const WindowRole role : {WindowRole::kHeaviest, WindowRole::kMostContext}) {
    if (has_window(role)) roles.push_back(role);
  }
  return roles;
}

Trace Workload::make_traffic(const simulate::TrafficSpec& spec) const {
  if (!windows.empty()) return simulate::make_traffic(windows, spec);

  // No more requests are made up for one window. Copies of it make up the rest.
  constexpr Count kMostSyntheticRequests = 30'000;
  const Count count = std::clamp<Count>(round_up(spec.rps * window), 1, kMostSyntheticRequests);
  std::array poisson = {make_poisson_window(*this, count, spec.number)};
  poisson[0].trace.common_tokens = reuse.described.shared_prefix_tokens;

  // The rate is rounded up to the whole window's, because an even sample of Poisson arrivals would smooth them.
  simulate::TrafficSpec whole = spec;
  whole.rps = std::max(spec.rps, poisson[0].log_rps);
  return simulate::make_traffic(poisson, whole);
}

RequestSpec Workload::mean_request() const {
  const Request mean = fit_request_to_pool(
      {.prompt = std::llround(*mix.prompt * (1 - reuse.reusable_share)), .output = std::llround(*mix.output)}, *this);
  return {.prompt = mean.prompt, .output = mean.output};
}

std::vector<RequestSpec> Workload::typical_requests() const {
  const Trace trace = find_typical_trace(*this);
  const std::vector<Count> reusable = trace.count_reusable_tokens();
  const double seconds = windows.empty() ? window : windows[0].seconds;

  std::vector<RequestSpec> specs;
  for (size_t index = 0; index < reusable.size(); ++index) {
    const Request& request = trace.requests[index];
    if (request.is_within(seconds)) specs.push_back({request.prompt, reusable[index], request.output});
  }
  return specs;
}

std::string Workload::digest() const {
  std::string text = fmt::format("{} {} {} {}", window, description, log_digest, name_of(router()));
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

  describe_planned_fleet(workload, pool);
  if (pool.profile) add_windows_of_log(workload, pool);
  if (workload.windows.empty()) {
    workload.description = "synthetic traffic: Poisson arrivals, with " + describe_synthetic_lengths(pool, workload);
  }
  add_reuse(workload, pool);
  return workload;
}

}  // namespace capplan
