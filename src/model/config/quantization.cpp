#include <fmt/format.h>

#include "model/config/config.h"

namespace capplan::model {
namespace {

/// Weights of `bits`, with `scale_bytes` for each group of them.
void set_packing(const Config& config, ModelShape& shape, double bits, bool floating, Maybe group, double scale_bytes) {
  if (bits != 4 && bits != 8) config.not_understood(fmt::format("its weights have {} bits", bits));
  shape.dtype = bits == 4 ? Dtype::kInt4 : floating ? Dtype::kFp8 : Dtype::kInt8;
  shape.quantization.bytes = bits / 8 + (group > 0.0 ? scale_bytes / *group : 0);
}

/// The bytes of a parameter under one of ModelOpt's algorithms.
double modelopt_bytes(const Config& config, const std::string& algorithm) {
  if (algorithm.starts_with("fp8")) return 1;
  if (algorithm == "mxfp8") return 1 + 1.0 / 32;
  if (algorithm.ends_with("nvfp4")) return 0.5 + 1.0 / 16;
  config.not_understood(fmt::format("the quantization \"{}\" is unknown", clipped(algorithm, 40)));
}

void read_modelopt(const Config& config, ModelShape& shape) {
  double bytes = 2;
  for (const Json& module : config["quantized_layers"])
    bytes = std::min(bytes, modelopt_bytes(config, lower(text_at(module, "quant_algo"))));
  if (bytes == 2) bytes = modelopt_bytes(config, lower(config.text("quant_algo")));
  shape.dtype = bytes < 1 ? Dtype::kInt4 : Dtype::kFp8;
  shape.quantization.bytes = bytes;
  shape.fp8_cache = lower(config.text("kv_cache_quant_algo")) == "fp8";
}

void read_method(const Config& config, ModelShape& shape) {
  const std::string method = lower(config.text("quant_method"));
  if (method == "fp8" || method == "fbgemm_fp8") return set_packing(config, shape, 8, true, std::nullopt, 0);
  if (method == "mxfp8") return set_packing(config, shape, 8, true, 32.0, 1);
  if (method == "awq" || method == "gptq")
    return set_packing(config, shape, config.size("bits"), false, number_at(config[""], "group_size"), 2.5);
  if (method == "bitsandbytes")
    return set_packing(config, shape, config.flag("load_in_4bit") ? 4 : 8, false, config.flag("load_in_4bit") ? 64 : 0,
                       4);
  if (method.starts_with("modelopt") || (method.empty() && !config.text("quant_algo").empty()))
    return read_modelopt(config, shape);
  if (method == "mxfp4") {
    shape.dtype = Dtype::kMxfp4;
    shape.quantization = {bytes_of(Dtype::kMxfp4), shape.expert_width == 0, shape.expert_width == 0};
    return;
  }
  if (method != "compressed-tensors" || !config["config_groups"].is_object() || config["config_groups"].size() != 1) {
    config.not_understood(fmt::format("the quantization \"{}\" is unknown, or mixes several widths", method));
  }
  const Config weights = config.part("config_groups").part(config["config_groups"].begin().key()).part("weights");
  const bool floating = weights.text("type") == "float";
  set_packing(config, shape, weights.size("num_bits"), floating, number_at(weights[""], "group_size"),
              floating ? 1 : 2);
}

/// The weights that a module's name, or a pattern of names, stands for.
struct Modules {
  double StoredBytes::* group = nullptr;  ///< null for norms, routers, towers and draft layers
  std::optional<size_t> layer;            ///< none for all
  double share = 1;                       ///< of the group
};

Modules modules_named(const std::string& name) {
  const Strings words = words_of(name);
  if (has_word(words, "vision visual audio mtp projector norm layernorm indexer indexers router bias conv conv1d"))
    return {};
  Modules modules;
  if (const size_t at = name.find("layers."); at != std::string::npos && is_digit(name[at + 7]))
    modules.layer = std::strtoul(name.c_str() + at + 7, nullptr, 10);
  const bool is_matrix = has_word(words, "proj w1 w2 w3");
  if (has_word(words, "attn attention")) {
    // The queries and the output are about half of attention each.
    const bool is_half = has_word(words, "o out qkv qkvz") || (has_word(words, "q") && !has_word(words, "a"));
    modules = {&StoredBytes::attention, modules.layer, !is_matrix ? 1 : is_half ? 0.5 : 0};
  } else if (has_word(words, "mlp shared experts") && (is_matrix || !has_word(words, "gate"))) {
    const bool is_routed = has_word(words, "experts") && !has_word(words, "shared");
    modules.group = is_routed ? &StoredBytes::experts : &StoredBytes::mlp;
    modules.share = is_matrix && !has(name, "|") ? 1.0 / 3 : 1;
  }
  return modules;
}

/// Modules that a checkpoint leaves in 16 bits, or gives a width of their own.
void read_exceptions(const Config& config, ModelShape& shape) {
  const double usual = shape.quantization.bytes;
  std::vector<StoredBytes> stored(shape.layers.size());
  const auto change = [&](const Modules& modules, const auto& changed) {
    if (modules.group == nullptr) return;
    const size_t end = modules.layer ? std::min(*modules.layer + 1, stored.size()) : stored.size();
    for (size_t i = modules.layer.value_or(0); i < end; ++i)
      stored[i].*modules.group = changed(stored[i].*modules.group);
  };
  if (const Json& listed = config["quantized_layers"]; listed.is_object() && !listed.empty()) {
    std::ranges::fill(stored, StoredBytes{2, 2, 2});
    for (const auto& entry : listed.items()) {
      const double bytes = modelopt_bytes(config, lower(text_at(entry.value(), "quant_algo")));
      change(modules_named(entry.key()), [&](double /*before*/) { return bytes; });
    }
  }
  for (const char* key : {"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules"}) {
    for (const Json& entry : config[key]) {
      const Modules modules = modules_named(text_at(entry, ""));
      change(modules,
             [&](double before) { return std::min(2.0, std::max(before, usual) + modules.share * (2 - usual)); });
    }
  }
  const std::vector<LayerShape> kinds = std::exchange(shape.kinds, {});
  const std::vector<int> layers = std::exchange(shape.layers, {});
  for (size_t i = 0; i < layers.size(); ++i) {
    LayerShape layer = kinds[layers[i]];
    layer.stored = stored[i];
    shape.add_layer(layer);
  }
}

}  // namespace

void read_quantization(const Config& config, const Config& side_file, ModelShape& shape) {
  // vLLM serves a float32 checkpoint in 16 bits unless it is told otherwise.
  const bool half =
      parse_dtype(config.text("torch_dtype")) == Dtype::kFp16 || parse_dtype(config.text("dtype")) == Dtype::kFp16;
  shape.dtype = half ? Dtype::kFp16 : Dtype::kBf16;
  const Config inner =
      config.part(config["quantization_config"].is_null() ? "text_config.quantization_config" : "quantization_config");
  const Config& quantization = inner[""].is_null() ? side_file : inner;
  if (quantization[""].is_null()) return;
  read_method(quantization, shape);
  read_exceptions(quantization, shape);
  if (quantization.find("kv_cache_scheme.num_bits") == 8.0) shape.fp8_cache = true;
}

}  // namespace capplan::model
