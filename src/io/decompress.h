#pragma once

#include "capplan/io/text_stream.h"

namespace capplan {

/// What undoes the compression that `magic` announces, or nothing. Refuses containers that capplan does not open.
Transform decompressor_for(std::string_view magic, const std::string& path);

}  // namespace capplan
