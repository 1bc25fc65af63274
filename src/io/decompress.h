// Recognises compressed files by their first bytes, and decompresses gzip and zstd.
#pragma once

#include <string>
#include <string_view>

#include "capplan/io/text_stream.h"

namespace capplan {

/// Returns the transform that decompresses a file that starts with `magic`, or an empty one if it is not compressed.
/// Throws InputError for zip, xz and bzip2. The transform throws InputError if the data is damaged or cut off.
Transform find_decompressor(std::string_view magic, const std::string& path);

}  // namespace capplan
