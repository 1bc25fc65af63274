#pragma once

#include <optional>
#include <string_view>

#include "capplan/util/text.h"

namespace capplan {

enum class Dtype { kFp32, kBf16, kFp16, kFp8, kInt8, kInt4, kMxfp4, kFp8DsMla };

/// In the order of the enum.
const Strings& dtype_names();
const std::string& name_of(Dtype dtype);
/// Also reads the spellings of vLLM and of Hugging Face configs.
std::optional<Dtype> parse_dtype(std::string_view text);
double bytes_of(Dtype dtype);
/// The bytes of one token's latent vector in one MLA layer.
double latent_bytes_of(Dtype dtype, double values);
inline bool is_quantized(Dtype dtype) { return bytes_of(dtype) < 2; }

}  // namespace capplan
