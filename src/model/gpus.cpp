#include "capplan/model/gpus.h"

#include <algorithm>
#include <array>
#include <set>

#include "capplan/util/numbers.h"
#include "capplan/util/text.h"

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

std::string chip_of(const Gpu& gpu) { return folded(gpu.name.substr(0, gpu.name.find('-'))); }

/// The chips of the catalogue, and others that benchmarks are often run on.
const std::set<std::string>& known_chips() {
  static const std::set<std::string> chips = [] {
    std::set<std::string> all = {"p100",  "v100",   "a10",     "a30",     "a40",      "a800",     "l20",
                                 "l40",   "b100",   "rtx3090", "rtx5090", "rtxa5000", "rtxa6000", "rtx6000ada",
                                 "mi210", "mi250x", "mi350x",  "gaudi2",  "gaudi3"};
    for (const Gpu& gpu : gpu_catalogue()) all.insert(chip_of(gpu));
    return all;
  }();
  return chips;
}

/// Finds the one chip that some words of the text name, as in "h200-trt". Returns "" for none, and for several.
std::string find_chip(std::string_view text) {
  if (text.size() > 100) return "";
  std::string spaced = lower(text);
  std::ranges::replace_if(spaced, [](char c) { return !is_alnum(c); }, ' ');
  const Strings words = split(spaced, ' ');
  std::set<std::string> found;
  for (size_t first = 0; first < words.size(); ++first) {
    std::string joined;
    for (size_t last = first; last < std::min(first + 3, words.size()); ++last) {
      joined += words[last];
      for (const std::string& chip : known_chips()) {
        const bool has_details = last == first && joined.starts_with(chip) && details_of(joined.substr(chip.size()));
        if (chip == joined || chip == "rtx" + joined || has_details) found.insert(chip);
      }
    }
  }
  if (found.size() != 1) return "";
  // Amazon's A10G is often called an A10.
  return *found.begin() == "a10g" ? "a10" : *found.begin();
}

/// What a name spells out beside its chip. That is nothing if it has unknown words.
Details find_details(std::string_view name, const std::string& chip) {
  const std::string bare = without_makers(name);
  return bare.starts_with(chip) ? details_of(bare.substr(chip.size())).value_or(Details()) : Details();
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
    const std::string chip = chip_of(gpu);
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

bool names_one_chip(std::string_view text) { return !find_chip(text).empty(); }

bool may_be_same_gpu(std::string_view a, std::string_view b) {
  const std::string chip = find_chip(a);
  const std::string other_chip = find_chip(b);
  if (chip.empty() || other_chip.empty()) return true;
  if (chip != other_chip) return false;
  const Details first = find_details(a, chip);
  const Details second = find_details(b, chip);
  // One name may give the size on the box, and the other what CUDA reports.
  const Maybe ratio = over(first.gigabytes, second.gigabytes);
  if (ratio && std::max(*ratio, 1 / *ratio) > 1.15) return false;
  if (first.board.empty() || second.board.empty() || first.board == second.board) return true;
  if (first.board == "sxm" || second.board == "sxm") return false;
  // An NVL is a PCIe card too, so those two differ only where the catalogue has both.
  return find_gpu(a) == nullptr || find_gpu(b) == nullptr || find_gpu(a) == find_gpu(b);
}

}  // namespace capplan
