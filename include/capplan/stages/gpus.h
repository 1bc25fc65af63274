#pragma once

#include <span>
#include <string_view>
#include <vector>

namespace capplan {

struct Gpu {
  std::string_view name;
  double gib;  ///< the total that CUDA reports, which is less than the box says
};

std::span<const Gpu> gpu_catalogue();
/// Those that a name may mean, as nvidia-smi, a Kubernetes label or a person writes it.
std::vector<const Gpu*> gpus_named(std::string_view name);
/// Null for a name that is unknown or ambiguous.
const Gpu* find_gpu(std::string_view name);

}  // namespace capplan
