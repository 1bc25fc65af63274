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
/// Whether the text names exactly one chip that capplan knows of, even one that the catalogue lacks.
bool names_one_chip(std::string_view text);
/// False only when the names surely mean different GPUs: other chips, or other boards or sizes that both spell out.
/// A name that is empty or unknown may mean any GPU, and a plain "H100" any H100.
bool may_be_same_gpu(std::string_view a, std::string_view b);

}  // namespace capplan
