#pragma once

#include <array>

#include "capplan/catalog/keys.h"

/// The figures that `capplan init` writes where it has no log. No order may rest on them.
namespace capplan {

struct MadeUpFigure {
  const char* key;
  double value;
};

inline constexpr std::array kMadeUpFigures = {
    MadeUpFigure{"traffic.peak_rps"_key, 30}, MadeUpFigure{"traffic.mean_rps"_key, 12},
    MadeUpFigure{"traffic.mean_prompt_tokens"_key, 1500}, MadeUpFigure{"traffic.mean_output_tokens"_key, 300}};

/// The reason that marks each of them in the plan.
constexpr const char* kMadeUpReason = "made up by capplan init";

}  // namespace capplan
