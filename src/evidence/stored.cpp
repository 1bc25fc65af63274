#include "capplan/evidence/stored.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "capplan/core/diagnostic.h"

namespace capplan {
namespace {

// Each struct lists its fields once, for both directions. `Derived` fields are written for people and never read.

struct Derived {
  Maybe value;
};

template <typename T, typename Self>
concept Is = std::same_as<std::remove_const_t<Self>, T>;

template <typename Self>
  requires Is<LayerShape, Self>
void fields(Self& layer, auto&& field) {
  field("cache", layer.cache);
  field("attention", layer.attention);
  field("key_value", layer.key_value);
  field("copied", layer.copied);
  field("mlp", layer.mlp);
  field("experts", layer.experts);
  field("plain", layer.plain);
  field("state_bytes", layer.state_bytes);
}

template <typename Self>
  requires Is<ModelShape, Self>
void fields(Self& shape, auto&& field) {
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
}

template <typename Self>
  requires Is<Lengths, Self>
void fields(Self& lengths, auto&& field) {
  field("mean", lengths.mean);
  Derived median{lengths.median()};
  Derived p99{lengths.p99()};
  Derived max{lengths.max()};
  field("median", median);
  field("p99", p99);
  field("max", max);
  field("histogram", lengths.histogram);
}

template <typename Self>
  requires Is<Slice, Self>
void fields(Self& slice, auto&& field) {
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

template <typename Self>
  requires Is<Slicing, Self>
void fields(Self& slicing, auto&& field) {
  field("column", slicing.column);
  field("is_tenant", slicing.is_tenant);
  field("is_length_band", slicing.is_length_band);
  field("bin_seconds", slicing.bin_seconds);
  field("sum_of_peaks_rps", slicing.sum_of_peaks);
  field("peak_of_sum_rps", slicing.peak_of_sum);
  field("folded", slicing.folded);
}

template <typename Self>
  requires Is<Series, Self>
void fields(Self& series, auto&& field) {
  field("start", series.start);
  field("step_seconds", series.step);
  field("window_seconds", series.window);
  field("requests", series.requests);
}

template <typename Self>
  requires Is<Gap, Self>
void fields(Self& gap, auto&& field) {
  field("start", gap.start);
  field("seconds", gap.seconds);
}

template <typename Self>
  requires Is<BadRow, Self>
void fields(Self& row, auto&& field) {
  field("file", row.file);
  field("line", row.line);
  field("problem", row.problem);
}

template <typename Self>
  requires Is<Growth, Self>
void fields(Self& growth, auto&& field) {
  field("weeks", growth.weeks);
  field("monthly", growth.monthly);
  field("significant", growth.significant);
  field("error", growth.error);
  field("horizon_weeks", growth.horizon_weeks);
  field("backtests", growth.backtests);
  field("inside", growth.inside);
}

template <typename Self>
  requires Is<Profile, Self>
void fields(Self& profile, auto&& field) {
  field("files", profile.files);
  field("rollup", profile.rollup);
  field("dated", profile.dated);
  field("requests", profile.requests);
  field("failed", profile.failed);
  field("not_demand", profile.not_demand);
  field("skipped", profile.skipped);
  field("bad_rows", profile.bad_rows);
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
}

template <typename T>
constexpr bool kIsOptional = requires(T value) { value.has_value(); };
template <typename T>
constexpr bool kIsList = requires(T value) { value.emplace_back(); };

const Strings& enum_names(Dtype /*unused*/) { return dtype_names(); }
const Strings& enum_names(Cache /*unused*/) {
  static const Strings names = {"none", "full", "sliding", "latent", "state"};
  return names;
}

/// [bits, largest, then the distance to each bucket in use and its count].
std::vector<std::uint64_t> packed(const Histogram& histogram) {
  std::vector<std::uint64_t> numbers = {static_cast<std::uint64_t>(histogram.bits), histogram.largest};
  for (size_t bucket = 0, previous = 0; bucket < histogram.counts.size(); ++bucket) {
    if (histogram.counts[bucket] > 0)
      numbers.insert(numbers.end(), {bucket - std::exchange(previous, bucket), histogram.counts[bucket]});
  }
  return numbers;
}

template <typename T>
Json written(const T& value) {
  if constexpr (std::is_same_v<T, Derived>) {
    return written(value.value);
  } else if constexpr (std::is_same_v<T, Histogram>) {
    return packed(value);
  } else if constexpr (kIsOptional<T>) {
    return value ? written(*value) : Json();
  } else if constexpr (kIsList<T>) {
    Json list = Json::array();
    for (const auto& item : value) list.push_back(written(item));
    return list;
  } else if constexpr (std::is_enum_v<T>) {
    return enum_names(value)[static_cast<size_t>(value)];
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else {
    Json object = Json::object();
    fields(value, [&](const char* key, const auto& member) { object[key] = written(member); });
    return object;
  }
}

class Restorer {
 public:
  explicit Restorer(const std::string& file) : file_(file) {}

  void require(bool ok, std::string_view key) const {
    if (!ok)
      refuse(file_, fmt::format("damaged: \"{}\" is missing or wrong", key), "restore the file, or save it again");
  }

  template <typename T>
  void read(const Json& json, const char* key, T& value) const {
    if constexpr (std::is_same_v<T, Derived>) {
      return;
    } else if constexpr (std::is_same_v<T, Histogram>) {
      unpack(json, key, value);
    } else if constexpr (kIsOptional<T>) {
      if (!json.is_null()) read(json, key, value.emplace());
    } else if constexpr (kIsList<T>) {
      require(json.is_array(), key);
      for (const Json& item : json) read(item, key, value.emplace_back());
    } else if constexpr (std::is_enum_v<T>) {
      const Strings& names = enum_names(value);
      const auto found = std::ranges::find(names, text_at(json, ""));
      require(found != names.end(), key);
      value = static_cast<T>(found - names.begin());
    } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
      require(std::is_same_v<T, bool> ? json.is_boolean() : json.is_string(), key);
      value = json.get<T>();
    } else if constexpr (std::is_arithmetic_v<T>) {
      const double most = std::is_same_v<T, int> ? 1e9 : std::is_same_v<T, Count> ? 1e12 : 1e19;
      const bool may_be_negative = std::is_same_v<T, Count> || std::string_view(key) == "monthly";
      require(json.is_number() && json.get<double>() <= most && json.get<double>() >= (may_be_negative ? -most : 0),
              key);
      value = json.get<T>();
    } else {
      require(json.is_object(), key);
      fields(value, [&](const char* name, auto& member) { read(at(json, name), name, member); });
    }
  }

 private:
  void unpack(const Json& json, const char* key, Histogram& histogram) const {
    std::vector<std::uint64_t> numbers;
    read(json, key, numbers);
    require(numbers.size() >= 2 && numbers.size() % 2 == 0 && numbers[0] <= 6, key);
    histogram = {static_cast<int>(numbers[0]), numbers[1]};
    for (size_t i = 2, bucket = 0; i < numbers.size(); i += 2) {
      require(numbers[i] < (std::uint64_t{64} << histogram.bits) - bucket, key);
      bucket += numbers[i];
      histogram.counts.resize(bucket + 1);
      histogram.counts[bucket] = numbers[i + 1];
    }
  }

  const std::string& file_;
};

}  // namespace

Json stored(const ModelShape& shape) { return written(shape); }

Json stored(const Profile& profile) {
  Json json = written(profile);
  json["slices"] = Json::object();
  for (const Slicing& slicing : profile.slicings) json["slices"][slicing.column] = written(slicing.slices);
  return json;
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
  return profile;
}

}  // namespace capplan
