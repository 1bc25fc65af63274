#include "capplan/evidence/saved_json.h"

#include "capplan/core/load_windows.h"
#include "evidence/saved_form.h"

namespace capplan {
namespace form {

template <>
struct Form<Dtype> {
  static const Strings& names() { return dtype_names(); }
};

template <>
struct Form<Cache> {
  static const Strings& names() {
    static const Strings all = {"none", "full", "sliding", "latent", "state"};
    return all;
  }
};

template <>
struct Form<LayerShape> {
  static void fields(auto& layer, auto&& field) {
    field("cache", layer.cache);
    field("attention", layer.attention);
    field("key_value", layer.key_value);
    field("copied", layer.copied);
    field("mlp", layer.mlp);
    field("experts", layer.experts);
    field("plain", layer.plain);
    field("state_bytes", layer.state_bytes);
    field("index_bytes", layer.index_bytes, kAddedLater);
    field("kv_heads", layer.kv_heads, kAddedLater);
    field("head_dim", layer.head_dim, kAddedLater);
    field("attention_bytes", layer.stored.attention, kAddedLater);
    field("mlp_bytes", layer.stored.mlp, kAddedLater);
    field("expert_bytes", layer.stored.experts, kAddedLater);
  }
};

template <>
struct Form<ModelShape> {
  static void fields(auto& shape, auto&& field) {
    field("family", shape.family);
    field("kinds", shape.kinds);
    field("layers", shape.layers);
    field("hidden", shape.hidden);
    field("vocabulary", shape.vocabulary);
    field("expert_width", shape.expert_width);
    field("tied_head", shape.tied_head);
    field("other_parameters", shape.other_parameters);
    field("heads", shape.heads);
    field("kv_heads", shape.kv_heads);
    field("head_dim", shape.head_dim);
    field("latent_dim", shape.latent_dim);
    field("window", shape.window);
    field("max_context", shape.max_context);
    field("dtype", shape.dtype);
    field("quantized_bytes", shape.quantization.bytes);
    field("quantized_attention", shape.quantization.attention);
    field("quantized_mlp", shape.quantization.mlp);
    field("fp8_cache", shape.fp8_cache);
    field("checkpoint_bytes", shape.checkpoint_bytes, kAddedLater);
  }
};

template <>
struct Form<Lengths> {
  static void fields(auto& lengths, auto&& field) {
    field("mean", lengths.mean);
    Derived median{lengths.median()};
    Derived p99{lengths.p99()};
    Derived max{lengths.max()};
    field("median", median);
    field("p99", p99);
    field("max", max);
    field("histogram", lengths.histogram);
  }
};

template <>
struct Form<Slice> {
  static void fields(auto& slice, auto&& field) {
    field("name", slice.name);
    field("requests", slice.requests);
    field("peak_rps", slice.peak_rps);
    field("peak_tps", slice.peak_tps);
    field("prefill_share", slice.prefill_share);
    field("decode_share", slice.decode_share);
    field("residency_share", slice.residency_share);
    field("prompt_tokens", slice.prompt);
    field("output_tokens", slice.output);
    field("requests_per_bin", slice.requests_per_bin);
    field("tokens_per_bin", slice.tokens_per_bin);
  }
};

template <>
struct Form<Slicing> {
  static void fields(auto& slicing, auto&& field) {
    field("column", slicing.column);
    field("is_tenant", slicing.is_tenant);
    field("is_length_band", slicing.is_length_band);
    field("bin_seconds", slicing.bin_seconds);
    field("sum_of_peaks_rps", slicing.sum_of_peaks);
    field("peak_of_sum_rps", slicing.peak_of_sum);
    field("folded", slicing.folded);
  }
};

template <>
struct Form<Series> {
  static void fields(auto& series, auto&& field) {
    field("start", series.start);
    field("step_seconds", series.step);
    field("window_seconds", series.window);
    field("requests", series.requests);
    field("uncached_prompt_tokens", series.uncached_tokens, kAddedLater);
    field("output_tokens", series.output_tokens, kAddedLater);
  }
};

template <>
struct Form<LoadWindow> {
  static void fields(auto& window, auto&& field) {
    field("start", window.start);
    field("rps", window.rps);
    field("uncached_prompt_tps", window.uncached_tps);
    field("output_tps", window.output_tps);
  }
};

template <>
struct Form<Gap> {
  static void fields(auto& gap, auto&& field) {
    field("start", gap.start);
    field("seconds", gap.seconds);
  }
};

template <>
struct Form<BadRow> {
  static void fields(auto& row, auto&& field) {
    field("file", row.file);
    field("line", row.line);
    field("problem", row.problem);
  }
};

template <>
struct Form<ColumnRole> {
  static void fields(auto& column, auto&& field) {
    field("role", column.role);
    field("column", column.column);
  }
};

template <>
struct Form<Growth> {
  static void fields(auto& growth, auto&& field) {
    field("weeks", growth.weeks);
    field("monthly", growth.monthly, kSigned);
    field("significant", growth.significant);
    field("error", growth.error);
    field("horizon_weeks", growth.horizon_weeks);
    field("backtests", growth.backtests);
    field("inside", growth.inside);
  }
};

template <>
struct Form<WindowRole> {
  static const Strings& names() {
    static const Strings all = {"busiest", "heaviest", "next-busiest"};
    return all;
  }
};

template <>
struct Form<LoggedRequest> {
  static constexpr bool kInColumns = true;
  static void fields(auto& request, auto&& field) {
    field("microseconds", request.micros);
    field("prompt_tokens", request.prompt);
    field("output_tokens", request.output);
    field("cached_tokens", request.cached);
  }
};

template <>
struct Form<BusyWindow> {
  static void fields(auto& window, auto&& field) {
    field("role", window.role);
    field("start", window.start);
    field("seconds", window.seconds);
    field("lead_in_seconds", window.lead_in_seconds);
    field("tail_seconds", window.tail_seconds);
    field("requests", window.requests);
    field("sample", window.sample);
  }
};

template <>
struct Form<Profile> {
  static void fields(auto& profile, auto&& field) {
    field("files", profile.files);
    field("rollup", profile.rollup);
    field("dated", profile.dated);
    field("requests", profile.requests);
    field("failed", profile.failed);
    field("rejected", profile.rejected, kAddedLater);
    field("not_demand", profile.not_demand);
    field("skipped", profile.skipped);
    field("bad_rows", profile.bad_rows);
    field("columns", profile.columns, kAddedLater);
    field("repairs", profile.repairs, kAddedLater);
    field("doubts", profile.doubts, kAddedLater);
    field("first", profile.first);
    field("last", profile.last);
    field("span_seconds", profile.span_seconds);
    field("step_seconds", profile.step_seconds);
    field("gap_count", profile.gap_count);
    field("gap_seconds", profile.gap_seconds);
    field("gaps", profile.gaps);
    field("mean_rps", profile.mean_rps);
    field("window_seconds", profile.window);
    field("peak_rps", profile.peak_rps);
    field("peak_window_seconds", profile.peak_window);
    field("peak_start", profile.peak_start);
    field("busiest_hour_rps", profile.busiest_hour_rps);
    field("dispersion", profile.dispersion);
    field("peak_uncached_prompt_tps", profile.peak_uncached_tps);
    field("peak_output_tps", profile.peak_output_tps);
    field("heavy_windows", profile.heavy_windows, kAddedLater);
    field("prefix_cache_hit", profile.cache_hit);
    field("cache_coverage", profile.cache_coverage);
    field("cache_from_hashes", profile.cache_from_hashes);
    field("prompt_tokens", profile.prompt);
    field("output_tokens", profile.output);
    field("context_tokens", profile.context);
    field("mean_output_times_context", profile.mean_output_times_context);
    field("growth", profile.growth);
    field("slicings", profile.slicings);
    field("unsliced", profile.unsliced);
    field("series", profile.series);
    field("busy_windows", profile.busy_windows, kAddedLater);
  }
};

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

Json saved_json(const ModelShape& shape) { return written(shape); }

Json saved_json(const Profile& profile) {
  Json json = written(profile);
  json["slices"] = Json::object();
  for (const Slicing& slicing : profile.slicings) json["slices"][slicing.column] = written(slicing.slices);
  return json;
}

Json shape_schema() { return form::schema_of<ModelShape>(); }

Json saved_profile_schema() {
  Json schema = form::schema_of<Profile>();
  schema["properties"]["slices"] = {{"type", "object"},
                                    {"additionalProperties", form::schema_of<std::vector<Slice>>()}};
  return schema;
}

ModelShape restore_shape(const Json& json, const std::string& file) {
  const Restorer restorer(file);
  ModelShape shape;
  restorer.read(json, "model", shape);
  const auto known = [&](int kind) { return kind < std::ssize(shape.kinds); };
  restorer.require(!shape.layers.empty() && shape.layers.size() <= 10'000 && std::ranges::all_of(shape.layers, known),
                   "layers");
  restorer.require(
      shape.heads >= 1 && shape.heads < 1e9 && shape.kv_heads >= 1 && shape.hidden >= 1 && shape.vocabulary >= 1,
      "heads");
  return shape;
}

Profile restore_profile(const Json& json, const std::string& file) {
  const Restorer restorer(file);
  Profile profile;
  restorer.read(json, "profile", profile);
  for (Slicing& slicing : profile.slicings) {
    restorer.read(at(at(json, "slices"), slicing.column), "slices", slicing.slices);
    restorer.require(slicing.bin_seconds > 0, "bin_seconds");
  }
  restorer.require(profile.peak_rps > 0 && profile.mean_rps > 0 && profile.window > 0, "peak_rps");
  const Series& series = profile.series;
  restorer.require(
      series.step >= 60 && series.window > 0 && static_cast<double>(series.step) * series.requests.size() < 1e10,
      "series");
  for (const std::vector<double>* tokens : {&series.uncached_tokens, &series.output_tokens})
    restorer.require(tokens->empty() || tokens->size() == series.requests.size(), "series");
  restorer.require(profile.rejected <= profile.failed, "rejected");
  for (const LoadWindow& window : profile.heavy_windows) restorer.require(window.rps > 0, "heavy_windows");
  if (profile.heavy_windows.empty()) profile.heavy_windows = estimate_heavy_windows(profile);
  for (const BusyWindow& window : profile.busy_windows) {
    restorer.require(window.seconds >= 1 && std::ranges::is_sorted(window.sample, {}, &LoggedRequest::micros),
                     "busy_windows");
  }
  return profile;
}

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
