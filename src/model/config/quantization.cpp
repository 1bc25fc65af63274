// Reads how a checkpoint's weights are quantized, and which of its modules are exceptions.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <span>
#include <utility>

#include "model/config/config.h"

namespace capplan::model {
namespace {

constexpr double kUnquantizedBytes = 2;

/// Weights of a few bits, with some bytes of scale for each group of them.
struct Packing {
  double bits = 0;
  bool is_float = false;
  Maybe group_size;  ///< unknown, or not above 0, where the scales are too few to count
  double scale_bytes = 0;
};

void apply_packing(const Config& config, const Packing& packing, ModelShape& shape) {
  if (packing.bits == 4) {
    shape.dtype = Dtype::kInt4;
  } else if (packing.bits == 8) {
    shape.dtype = packing.is_float ? Dtype::kFp8 : Dtype::kInt8;
  } else {
    config.not_understood(fmt::format("its weights have {} bits", packing.bits));
  }
  shape.quantization.bytes = packing.bits / 8;
  if (packing.group_size > 0.0) shape.quantization.bytes += packing.scale_bytes / *packing.group_size;
}

Packing read_compressed_tensors_packing(const Config& config) {
  const std::string group = config["config_groups"].begin().key();
  const Config weights = config.part("config_groups").part(group).part("weights");
  const bool is_float = weights.text("type") == "float";
  return {.bits = weights.size("num_bits"),
          .is_float = is_float,
          .group_size = number_at(weights.json(), "group_size"),
          .scale_bytes = is_float ? 1.0 : 2.0};
}

/// Returns the packing of a method that treats all weights alike. Throws InputError for any other method.
Packing read_packing(const Config& config, const std::string& method) {
  if (method == "fp8" || method == "fbgemm_fp8") return {.bits = 8, .is_float = true};
  if (method == "mxfp8") return {.bits = 8, .is_float = true, .group_size = 32, .scale_bytes = 1};
  if (method == "awq" || method == "gptq") {
    // Each group has a 16-bit scale and a 4-bit zero point.
    return {.bits = config.size("bits"), .group_size = number_at(config.json(), "group_size"), .scale_bytes = 2.5};
  }
  if (method == "bitsandbytes") {
    if (config.flag("load_in_4bit")) return {.bits = 4, .group_size = 64, .scale_bytes = 4};
    return {.bits = 8};
  }

  const Json& groups = config["config_groups"];
  if (method != "compressed-tensors" || !groups.is_object() || groups.size() != 1) {
    config.not_understood(fmt::format("the quantization \"{}\" is unknown, or mixes several bit widths", method));
  }
  return read_compressed_tensors_packing(config);
}

/// Returns the bytes of a parameter under the ModelOpt algorithm that `settings` names.
double read_modelopt_bytes(const Config& config, const Json& settings) {
  const std::string algorithm = lower(text_at(settings, "quant_algo"));
  if (algorithm.starts_with("fp8")) return 1;
  if (algorithm == "mxfp8") return 1 + 1.0 / 32;            // a byte of scale for 32 values
  if (algorithm.ends_with("nvfp4")) return 0.5 + 1.0 / 16;  // a byte of scale for 16 values
  config.not_understood(fmt::format("the quantization \"{}\" is unknown", truncate_text(algorithm, 40)));
}

/// Where ModelOpt lists an algorithm for each module, the narrowest stands for the checkpoint.
void read_modelopt(const Config& config, ModelShape& shape) {
  double bytes = kUnquantizedBytes;
  for (const Json& settings : config["quantized_layers"])
    bytes = std::min(bytes, read_modelopt_bytes(config, settings));
  if (bytes == kUnquantizedBytes) bytes = read_modelopt_bytes(config, config.json());

  shape.dtype = bytes < 1 ? Dtype::kInt4 : Dtype::kFp8;
  shape.quantization.bytes = bytes;
  shape.fp8_cache = lower(config.text("kv_cache_quant_algo")) == "fp8";
}

void read_quantization_method(const Config& config, ModelShape& shape) {
  const std::string method = lower(config.text("quant_method"));
  if (method.starts_with("modelopt") || (method.empty() && !config.text("quant_algo").empty())) {
    read_modelopt(config, shape);
  } else if (method == "mxfp4") {
    const bool is_dense = shape.expert_width == 0;  // otherwise only the experts are quantized
    shape.dtype = Dtype::kMxfp4;
    shape.quantization = {.bytes = bytes_of(Dtype::kMxfp4), .attention = is_dense, .mlp = is_dense};
  } else {
    apply_packing(config, read_packing(config, method), shape);
  }
}

/// The weights that a module's name, or a pattern of names, stands for.
struct ModuleSelection {
  double StoredBytes::* group = nullptr;  ///< null for norms, routers, towers and draft layers
  std::optional<size_t> layer;            ///< empty for all layers
  double share = 1;                       ///< of the group
};

/// Returns the 12 of "model.layers.12.mlp", or nothing if the name has no such number.
std::optional<size_t> find_layer_number(const std::string& name) {
  constexpr std::string_view kPrefix = "layers.";
  const size_t at = name.find(kPrefix);
  if (at == std::string::npos || !is_digit(name[at + kPrefix.size()])) return std::nullopt;
  return std::strtoul(name.c_str() + at + kPrefix.size(), nullptr, 10);
}

/// The queries and the output are about half of attention each, and its other matrices are too small to count.
double estimate_attention_matrix_share(const Strings& words) {
  const bool is_query = has_word(words, "q") && !has_word(words, "a");  // q_a_proj is MLA's narrow first step
  if (is_query || has_word(words, "o out qkv qkvz")) return 0.5;
  return 0;
}

ModuleSelection parse_module_name(const std::string& name) {
  const Strings words = split_words(name);
  if (has_word(words, "vision visual audio mtp projector norm layernorm indexer indexers router bias conv conv1d")) {
    return {};
  }

  ModuleSelection modules{.layer = find_layer_number(name)};
  const bool is_matrix = has_word(words, "proj w1 w2 w3");
  const bool is_router = has_word(words, "gate") && !is_matrix;
  if (has_word(words, "attn attention")) {
    modules.group = &StoredBytes::attention;
    if (is_matrix) modules.share = estimate_attention_matrix_share(words);
  } else if (has_word(words, "mlp shared experts") && !is_router) {
    const bool is_routed = has_word(words, "experts") && !has_word(words, "shared");
    modules.group = is_routed ? &StoredBytes::experts : &StoredBytes::mlp;
    // A feed-forward has three matrices, and a pattern with alternatives is taken to name them all.
    if (is_matrix && !has(name, "|")) modules.share = 1.0 / 3;
  }
  return modules;
}

/// Returns the layers that some modules lie in. `stored` has an entry for each layer of the model.
std::span<StoredBytes> select_layers(const ModuleSelection& modules, std::vector<StoredBytes>& stored) {
  if (modules.group == nullptr) return {};
  if (!modules.layer) return stored;
  if (*modules.layer >= stored.size()) return {};
  return std::span(stored).subspan(*modules.layer, 1);
}

/// Where a config lists its quantized modules, each has its own width, and all others stay in 16 bits.
void read_listed_modules(const Config& config, std::vector<StoredBytes>& stored) {
  const Json& list = config["quantized_layers"];
  if (!list.is_object() || list.empty()) return;
  std::ranges::fill(stored, StoredBytes{kUnquantizedBytes, kUnquantizedBytes, kUnquantizedBytes});
  for (const auto& entry : list.items()) {
    const double bytes = read_modelopt_bytes(config, entry.value());
    const ModuleSelection modules = parse_module_name(entry.key());
    for (StoredBytes& layer : select_layers(modules, stored)) layer.*modules.group = bytes;
  }
}

/// Each module that is left in 16 bits raises the mean width of its group, from `usual_bytes`, by its share.
void read_ignored_modules(const Config& config, double usual_bytes, std::vector<StoredBytes>& stored) {
  for (const char* key : {"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules"}) {
    for (const Json& name : config[key]) {
      const ModuleSelection modules = parse_module_name(text_at(name, ""));
      const double increase = modules.share * (kUnquantizedBytes - usual_bytes);
      for (StoredBytes& layer : select_layers(modules, stored)) {
        double& bytes = layer.*modules.group;
        bytes = std::min(kUnquantizedBytes, std::max(bytes, usual_bytes) + increase);
      }
    }
  }
}

/// Reads the modules that a checkpoint leaves in 16 bits, or gives a width of their own.
void read_module_exceptions(const Config& config, ModelShape& shape) {
  std::vector<StoredBytes> stored(shape.layers.size());
  read_listed_modules(config, stored);
  read_ignored_modules(config, shape.quantization.bytes, stored);

  // Layers that were alike may differ now, so they are all added again.
  const std::vector<LayerShape> kinds = std::exchange(shape.kinds, {});
  const std::vector<int> layers = std::exchange(shape.layers, {});
  for (size_t i = 0; i < layers.size(); ++i) {
    LayerShape layer = kinds[layers[i]];
    layer.stored = stored[i];
    shape.add_layer(layer);
  }
}

Config find_quantization_config(const Config& config, const Config& side_file) {
  for (const char* key : {"quantization_config", "text_config.quantization_config"}) {
    if (config.contains(key)) return config.part(key);
  }
  return side_file;
}

}  // namespace

void read_quantization(const Config& config, const Config& side_file, ModelShape& shape) {
  // vLLM serves a float32 checkpoint in 16 bits unless it is told otherwise.
  const bool is_fp16 =
      parse_dtype(config.text("torch_dtype")) == Dtype::kFp16 || parse_dtype(config.text("dtype")) == Dtype::kFp16;
  shape.dtype = is_fp16 ? Dtype::kFp16 : Dtype::kBf16;

  const Config quantization = find_quantization_config(config, side_file);
  if (quantization.json().is_null()) return;
  read_quantization_method(quantization, shape);
  read_module_exceptions(quantization, shape);
  if (quantization.find("kv_cache_scheme.num_bits") == 8.0) shape.fp8_cache = true;
}

}  // namespace capplan::model
