#include "capplan/stages/gpus.h"

#include <algorithm>
#include <array>

#include "capplan/core/text.h"

namespace capplan {

std::span<const Gpu> gpu_catalogue() {
  // From public start-up logs; machines differ by about 0.5 GiB.
  static constexpr std::array<Gpu, 12> kGpus = {{{"A10G", 22.06},
                                                 {"L4", 22.03},
                                                 {"L40S", 44.39},
                                                 {"RTX4090", 23.52},
                                                 {"RTXPRO6000", 95.01},
                                                 {"A100-40GB", 39.50},
                                                 {"A100-80GB", 79.25},
                                                 {"H20", 95.08},
                                                 {"H100", 79.19},
                                                 {"H200", 139.81},
                                                 {"B200", 178.35},
                                                 {"MI300X", 191.98}}};
  return kGpus;
}

const Gpu* find_gpu(std::string_view name) {
  std::string wanted = replaced(replaced(folded(name), "nvidia", ""), "amd", "");
  if (wanted == "h10080gb") wanted = "h100";
  const auto gpus = gpu_catalogue();
  const auto found = std::ranges::find(gpus, wanted, [](const Gpu& gpu) { return folded(gpu.name); });
  return found == gpus.end() ? nullptr : &*found;
}

}  // namespace capplan
