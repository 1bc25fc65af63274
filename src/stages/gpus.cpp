#include "capplan/stages/gpus.h"

#include <algorithm>
#include <array>

#include "capplan/core/numbers.h"
#include "capplan/core/text.h"

namespace capplan {
namespace {

/// What a name says after the chip.
struct Details {
  std::string board;  ///< "pcie", "nvl", "sxm" or ""
  Maybe gigabytes;
};

/// Nothing where `rest` has anything but known words and a size, such as the name of a MIG slice.
std::optional<Details> details_of(std::string_view rest) {
  if (rest.empty()) return Details();
  static const Strings words = split(
      "pcie nvl72 nvl36 nvl sxm2 sxm4 sxm5 sxm6 sxm oam hbm2 hbm2e hbm3 hbm3e 3e ac vf mega gpu tensorcore superchip "
      "blackwell server workstation maxq edition 480gb",  // the last is the memory of a GH200's CPU
      ' ');
  for (const std::string& word : words) {
    auto details = rest.starts_with(word) ? details_of(rest.substr(word.size())) : std::nullopt;
    if (!details) continue;
    if (word == "pcie" || word == "nvl" || word.starts_with("sxm"))
      details->board = word.substr(0, word == "pcie" ? 4 : 3);
    if (word == "3e") details->gigabytes = 141;
    return details;
  }
  const size_t digits = std::min(rest.find_first_not_of("0123456789"), rest.size());
  if (digits < 2 || digits > 3 || rest[0] == '0') return std::nullopt;
  for (const std::string_view unit : {"gib", "gb", "g", ""}) {
    auto details = rest.substr(digits).starts_with(unit) ? details_of(rest.substr(digits + unit.size())) : std::nullopt;
    if (!details) continue;
    details->gigabytes = std::stod(std::string(rest.substr(0, digits)));
    return details;
  }
  return std::nullopt;
}

std::string without_makers(std::string_view name) {
  std::string bare = folded(name.substr(name.rfind('=') + 1));
  for (const char* maker : {"nvidia", "amd", "tesla", "geforce", "instinct", "hgx", "dgx"})
    bare = replaced(bare, maker, "");
  return bare == "4090" ? "rtx4090" : bare;
}

/// Where a chip is sold on several boards, the plain name is its SXM.
std::string board_of(const Gpu& gpu) {
  return gpu.name.ends_with("PCIe") ? "pcie" : gpu.name.ends_with("NVL") ? "nvl" : "sxm";
}

}  // namespace

std::span<const Gpu> gpu_catalogue() {
  // From public start-up logs; machines differ by about 0.5 GiB. The GH200's is from prose, the larger H20's is
  // derived, and a PCIe card or H200 NVL has the figure of its SXM. Those are listed apart because they serve at other
  // rates.
  static constexpr auto kGpus = std::to_array<Gpu>(
      {{"T4", 14.56},        {"A10G", 22.06},           {"L4", 22.03},        {"L40S", 44.39},
       {"RTX4090", 23.52},   {"RTXPRO6000", 95.01},     {"A100-40GB", 39.50}, {"A100-40GB-PCIe", 39.50},
       {"A100-80GB", 79.25}, {"A100-80GB-PCIe", 79.25}, {"H20", 95.08},       {"H20-141GB", 139.8},
       {"H800", 79.10},      {"H100", 79.19},           {"H100-PCIe", 79.19}, {"H100-NVL", 93.09},
       {"H200", 139.81},     {"H200-NVL", 139.81},      {"GH200", 94.5},      {"B200", 178.35},
       {"GB200", 184.31},    {"B300", 267.69},          {"GB300", 276.62},    {"MI300X", 191.98},
       {"MI325X", 255.98},   {"MI355X", 287.98}});
  return kGpus;
}

std::vector<const Gpu*> gpus_named(std::string_view name) {
  if (name.size() > 100) return {};
  const std::string wanted = without_makers(name);
  std::vector<const Gpu*> found;
  std::string board;
  for (const Gpu& gpu : gpu_catalogue()) {
    if (folded(gpu.name) == wanted) return {&gpu};
    const std::string chip = folded(gpu.name.substr(0, gpu.name.find('-')));
    const auto details = wanted.starts_with(chip) ? details_of(wanted.substr(chip.size())) : std::nullopt;
    // A box says up to a tenth more than CUDA does.
    if (!details || std::abs(details->gigabytes.value_or(gpu.gib) / gpu.gib - 1.05) > 0.07) continue;
    found.push_back(&gpu);
    board = details->board;
  }
  const auto is_other = [&](const Gpu* gpu) { return board_of(*gpu) != (board.empty() ? "sxm" : board); };
  if (!std::ranges::all_of(found, is_other)) std::erase_if(found, is_other);
  return found;
}

const Gpu* find_gpu(std::string_view name) {
  const std::vector<const Gpu*> found = gpus_named(name);
  return found.size() == 1 ? found[0] : nullptr;
}

}  // namespace capplan
