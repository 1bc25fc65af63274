// The number formats in which weights and the KV cache are stored, with their names and sizes.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "capplan/util/text.h"

namespace capplan {

/// A number format. kFp8DsMla is vLLM's layout for DeepSeek's latent cache.
enum class Dtype { kFp32, kBf16, kFp16, kFp8, kInt8, kInt4, kMxfp4, kFp8DsMla };

/// Returns the names that a plan uses for the formats, in the order of the enum.
const Strings& dtype_names();
/// Returns the name that a plan uses for a format.
const std::string& name_of(Dtype dtype);
/// Reads such a name, or a spelling of vLLM or of Hugging Face configs. Returns nothing for any other text.
std::optional<Dtype> parse_dtype(std::string_view text);

/// Returns the bytes of one value. Only mxfp4 includes its scales, since the format fixes them.
double bytes_of(Dtype dtype);
/// Returns the bytes of one token's latent vector, of so many values, in one MLA layer.
double compute_latent_bytes(Dtype dtype, double values);
/// Returns whether a value takes fewer than 16 bits.
inline bool is_quantized(Dtype dtype) { return bytes_of(dtype) < 2; }

}  // namespace capplan
