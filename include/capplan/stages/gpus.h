#pragma once

#include <span>
#include <string_view>

namespace capplan {

struct Gpu {
  std::string_view name;
  double gib;  ///< the total that CUDA reports, which is less than the box says
};

std::span<const Gpu> gpu_catalogue();
/// Ignores case, punctuation and a maker's name; null for an unknown GPU.
const Gpu* find_gpu(std::string_view name);

}  // namespace capplan
