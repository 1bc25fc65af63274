#include <fmt/format.h>

#include "evidence/model/config.h"

namespace capplan::model {
namespace {

/// Weights of `bits`, with `scale_bytes` for each group of them.
void set_packing(const Config& config, ModelShape& shape, double bits, bool floating, Maybe group, double scale_bytes) {
  if (bits != 4 && bits != 8) config.not_understood(fmt::format("its weights have {} bits", bits));
  shape.dtype = bits == 4 ? Dtype::kInt4 : floating ? Dtype::kFp8 : Dtype::kInt8;
  shape.quantization.bytes = bits / 8 + (group > 0.0 ? scale_bytes / *group : 0);
}

void read_modelopt(const Config& config, ModelShape& shape) {
  const std::string algorithm = lower(config.text("quant_algo"));
  if (algorithm.starts_with("fp8")) {
    set_packing(config, shape, 8, true, std::nullopt, 0);
  } else if (algorithm == "nvfp4") {
    set_packing(config, shape, 4, true, 16.0, 1);
  } else {
    config.not_understood(fmt::format("the quantization \"{}\" is unknown", algorithm));
  }
  shape.fp8_cache = lower(config.text("kv_cache_quant_algo")) == "fp8";
}

void read_method(const Config& config, ModelShape& shape) {
  const std::string method = lower(config.text("quant_method"));
  if (method == "fp8" || method == "fbgemm_fp8") return set_packing(config, shape, 8, true, std::nullopt, 0);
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

/// Only patterns that exempt a whole kind of module count; single norms and routers are never quantized anyway.
void read_exemptions(const Config& config, Quantization& quantization) {
  for (const char* key : {"modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules"}) {
    for (const Json& entry : config[key]) {
      const std::string pattern = text_at(entry, "");
      const std::string name = folded(pattern);
      const bool every_layer = has(pattern, "*") ? !std::ranges::any_of(name, is_digit) : !has(pattern, ".");
      if (every_layer && name.ends_with("selfattn")) quantization.attention = false;
      if (every_layer && name.ends_with("sharedexperts")) quantization.mlp = false;
    }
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
  read_exemptions(quantization, shape.quantization);
  if (quantization.find("kv_cache_scheme.num_bits") == 8.0) shape.fp8_cache = true;
}

}  // namespace capplan::model
