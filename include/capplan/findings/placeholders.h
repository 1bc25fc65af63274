// The placeholder figures that `capplan init` writes when it has no log. No order may rest on them.
#pragma once

#include <array>

#include "capplan/catalog/keys.h"

namespace capplan {

/// A key of the starter plan, and the value that it starts with.
struct PlaceholderFigure {
  const char* key;
  double value;
};

inline constexpr std::array kPlaceholderFigures = {
    PlaceholderFigure{"traffic.peak_rps"_key, 30},
    PlaceholderFigure{"traffic.mean_rps"_key, 12},
    PlaceholderFigure{"traffic.mean_prompt_tokens"_key, 1500},
    PlaceholderFigure{"traffic.mean_output_tokens"_key, 300},
};

/// The starter plan gives this as the reason of each placeholder, so that one can be recognised later.
constexpr const char* kPlaceholderReason = "made up by capplan init";

}  // namespace capplan
