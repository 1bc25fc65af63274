#include "capplan/logs/profile/profile_json.h"

#include "capplan/io/saved_form.h"
#include "capplan/requests/window_json.h"
#include "logs/profile/load_windows.h"

namespace capplan {
namespace form {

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

}  // namespace form

using form::Restorer;
using form::written;

Json saved_json(const Profile& profile) {
  Json json = written(profile);
  json["slices"] = Json::object();
  for (const Slicing& slicing : profile.slicings) json["slices"][slicing.column] = written(slicing.slices);
  return json;
}

Json saved_profile_schema() {
  Json schema = form::schema_of<Profile>();
  schema["properties"]["slices"] = {{"type", "object"},
                                    {"additionalProperties", form::schema_of<std::vector<Slice>>()}};
  return schema;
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

}  // namespace capplan
