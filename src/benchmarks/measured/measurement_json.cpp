#include "capplan/benchmarks/measured/measurement_json.h"

#include "capplan/io/saved_form.h"
#include "capplan/requests/window_json.h"

namespace capplan {
namespace form {

template <>
struct Form<Ending> {
  static const Strings& names() {
    static const Strings all = [] {
      Strings names;
      for (const EndingTraits& ending : ending_traits()) names.emplace_back(ending.name);
      return names;
    }();
    return all;
  }
};

template <>
struct Form<MeasuredRequest> {
  static constexpr bool kInColumns = true;
  static void fields(auto& request, auto&& field) {
    field("ending", request.ending);
    field("first_microseconds", request.first_micros);
    field("last_microseconds", request.last_micros);
    field("output_tokens", request.output);
  }
};

template <>
struct Form<TokenTotals> {
  static void fields(auto& tokens, auto&& field) {
    field("prompt_asked", tokens.prompt_asked);
    field("cached_asked", tokens.cached_asked);
    field("prompt", tokens.prompt);
    field("output", tokens.output);
    field("cached", tokens.cached);
  }
};

template <>
struct Form<MeasuredRun> {
  static void fields(auto& run, auto&& field) {
    field("offered_rps", run.rps);
    field("window", run.window);
    field("seconds", run.seconds);
    field("planned", run.planned);
    field("stopped", run.stopped);
    field("client_late", run.client_late);
    field("too_many_in_flight", run.too_many_in_flight);
    field("worst_lateness_seconds", run.worst_lateness_seconds);
    field("answered_rps", run.answered_rps);
    field("tokens", run.tokens);
    field("gap_microseconds", run.gaps);
    field("planned_gaps", run.planned_gaps);
    field("first_error", run.first_error);
    field("requests", run.requests);
  }
};

template <>
struct Form<IdleProbe> {
  static void fields(auto& probe, auto&& field) {
    field("by_output", probe.by_output);
    field("prompt_tokens", probe.prompt);
    field("share_as_long", probe.share_as_long);
    field("result", probe.result);
    field("error", probe.error);
  }
};

template <>
struct Form<Slo> {
  static void fields(auto& slo, auto&& field) {
    for (const Metric metric : kMetrics) field(std::string(kMetricKeys[metric]).c_str(), slo.limits[metric]);
    field("attainment", slo.attainment);
    field("percentile", slo.percentile);
  }
};

template <>
struct Form<MeasurementRecord> {
  static void fields(auto& record, auto&& field) {
    field("model", record.model);
    field("measured_on", record.measured_on, kAddedLater);
    field("api", record.api);
    field("replicas", record.replicas);
    field("own_router", record.own_router);
    field("slo", record.slo);
    field("log_digest", record.log_digest);
    field("traffic", record.traffic);
    field("mean_prompt_tokens", record.mix.prompt);
    field("mean_output_tokens", record.mix.output);
    field("prefix_cache_hit", record.mix.cache_hit);
    field("window_seconds", record.window_seconds);
    field("has_heaviest_window", record.has_heaviest_window);
    field("fixed_lengths", record.fixed_lengths);
    field("prompt_spread", record.prompt_spread);
    field("settings_digest", record.settings_digest);
    field("urls_digest", record.urls_digest);
    field("finished", record.finished);
    field("idle_baseline", record.idle_baseline);
    field("idle_probes", record.idle_probes);
    field("crash_rates", record.crash_rates);
    field("runs", record.runs);
  }
};

}  // namespace form

using form::Restorer;
using form::written;

Json saved_json(const MeasurementRecord& record) { return written(record); }

MeasurementRecord restore_measurement(const Json& json, const std::string& file) {
  const Restorer restorer(file);
  MeasurementRecord record;
  restorer.read(json, "record", record);
  restorer.require(record.replicas >= 1 && record.window_seconds > 0, "replicas");
  restorer.require(!(record.mix.cache_hit >= 1.0), "prefix_cache_hit");
  for (const MeasuredRun& run : record.runs) {
    const Count judged = std::ssize(run.requests);
    restorer.require(run.rps > 0 && run.planned >= judged && (run.stopped || run.planned == judged), "planned");
    const auto in_order = [](const MeasuredRequest& one) {
      return one.first_micros >= 0 && one.last_micros >= one.first_micros && one.output >= 0;
    };
    restorer.require(std::ranges::all_of(run.requests, in_order), "requests");
  }
  return record;
}

}  // namespace capplan
