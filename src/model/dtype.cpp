#include "capplan/model/dtype.h"

#include <array>

namespace capplan {

const Strings& dtype_names() {
  static const Strings names = {"fp32", "bf16", "fp16", "fp8", "int8", "int4", "mxfp4", "fp8_ds_mla"};
  return names;
}

const std::string& name_of(Dtype dtype) { return dtype_names()[static_cast<size_t>(dtype)]; }

std::optional<Dtype> parse_dtype(std::string_view text) {
  const std::string name = normalize_name(text);
  if (is_one_of(name, {"fp32", "float32", "float"})) return Dtype::kFp32;
  if (is_one_of(name, {"bf16", "bfloat16"})) return Dtype::kBf16;
  if (is_one_of(name, {"fp16", "float16", "half"})) return Dtype::kFp16;
  if (is_one_of(name, {"fp8", "float8", "fp8e4m3", "fp8e5m2", "fp8inc", "float8e4m3fn", "fbgemmfp8"})) {
    return Dtype::kFp8;
  }
  if (is_one_of(name, {"int8", "w8a8", "w8a16"})) return Dtype::kInt8;
  if (is_one_of(name, {"int4", "awq", "gptq", "awqmarlin", "gptqmarlin", "w4a16"})) return Dtype::kInt4;
  if (name == "mxfp4") return Dtype::kMxfp4;
  if (name == "fp8dsmla") return Dtype::kFp8DsMla;
  return std::nullopt;
}

double bytes_of(Dtype dtype) {
  // These are in the order of the enum. mxfp4 has one byte of scale for 32 values.
  constexpr std::array kBytes = {4.0, 2.0, 2.0, 1.0, 1.0, 0.5, 4.25 / 8, 1.0};
  return kBytes.at(static_cast<size_t>(dtype));
}

double compute_latent_bytes(Dtype dtype, double values) {
  // fp8_ds_mla keeps the 64 rotary values at 16 bits, and has four 32-bit scales.
  constexpr double kDsMlaExtraBytes = 64 + 16;
  const double bytes = values * bytes_of(dtype);
  if (dtype == Dtype::kFp8DsMla) return bytes + kDsMlaExtraBytes;
  return bytes;
}

}  // namespace capplan
