// Measures a checkpoint's weights, from its safetensors headers or its index. No tensor is read.
#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "capplan/io/text_stream.h"
#include "model/config/config.h"

namespace capplan::model {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestHeader = 100'000'000;  // the format's own limit
constexpr double kLargestCheckpointBytes = 1e15;

/// Reads `count` bytes, or fewer at the end of the source.
std::string read_bytes(ByteSource& source, size_t count) {
  std::string bytes(count, '\0');
  size_t filled = 0;
  while (filled < count) {
    const size_t more = source.read(bytes.data() + filled, count - filled);
    if (more == 0) break;
    filled += more;
  }
  bytes.resize(filled);
  return bytes;
}

/// Returns the JSON that lists a file's tensors. Returns null for a file that is missing, or that is only a Git LFS
/// pointer to its contents.
Json read_safetensors_header(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return nullptr;

  // The file begins with the header's length in 8 bytes, the lowest first.
  const auto source = open_bytes(InputFile::at(path.string()));
  const std::string prefix = read_bytes(*source, 8);
  size_t length = 0;
  for (size_t i = 0; i < prefix.size(); ++i) length |= size_t{static_cast<unsigned char>(prefix[i])} << (8 * i);
  if (length < 2 || length > kLongestHeader) return nullptr;
  return parse_json(read_bytes(*source, length), path.string(), {.is_wide = true});
}

/// Returns whether the engine loads a tensor. Draft layers for speculation follow the model's own, and are loaded only
/// where that is on. A tied output layer may be stored, but shares the embedding's memory.
bool is_tensor_loaded(const std::string& name, const ModelShape& shape) {
  constexpr std::string_view kLayerPrefix = "layers.";
  const Strings words = split_words(name);
  if (has_word(words, "mtp") || (shape.tied_head && name.ends_with("lm_head.weight"))) return false;

  const size_t at = name.find(kLayerPrefix);
  if (at == std::string::npos || has_word(words, "vision visual audio")) return true;
  return std::strtoul(name.c_str() + at + kLayerPrefix.size(), nullptr, 10) < shape.layers.size();
}

/// Returns the bytes of a tensor once it is loaded. `path` is that of its file.
double measure_tensor(const Json& tensor, const ModelShape& shape, const fs::path& path) {
  const Json& offsets = at(tensor, "data_offsets");
  Maybe bytes;
  if (offsets.is_array() && offsets.size() == 2) bytes = minus(number_at(offsets[1], ""), number_at(offsets[0], ""));
  if (!(bytes >= 0.0) || bytes > kLargestCheckpointBytes) {
    refuse(path.string(), "the header of this file gives a tensor no valid data offsets",
           "download the checkpoint again");
  }

  // Weights in 32 bits are served in 16. In a quantized checkpoint such tensors are scales, which stay as they are.
  if (!is_quantized(shape.dtype) && text_at(tensor, "dtype") == "F32") return *bytes / 2;
  return *bytes;
}

/// Adds up the tensors of some files. Returns nothing unless every file is there.
Maybe measure_shards(const fs::path& folder, const std::set<std::string>& shards, const ModelShape& shape) {
  double bytes = 0;
  for (const std::string& shard : shards) {
    const fs::path path = folder / fs::path(shard).filename();
    const Json header = read_safetensors_header(path);
    if (!header.is_object()) return std::nullopt;
    for (const auto& tensor : header.items()) {
      if (tensor.key() == "__metadata__" || !is_tensor_loaded(tensor.key(), shape)) continue;
      bytes += measure_tensor(tensor.value(), shape, path);
    }
  }
  if (bytes == 0) return std::nullopt;
  return bytes;
}

/// Without an index, names such as model-00001-of-00004.safetensors tell whether all files are there.
Maybe measure_unindexed_shards(const fs::path& folder, const ModelShape& shape) {
  std::set<std::string> shards;
  for (const InputFile& file : expand_path(folder, "model*.safetensors")) shards.insert(file.name());
  const std::string expected_end = fmt::format("-of-{:05}.safetensors", shards.size());
  for (const std::string& shard : shards) {
    if (has(shard, "-of-") && !shard.ends_with(expected_end)) return std::nullopt;
  }
  return measure_shards(folder, shards, shape);
}

/// Returns the total that an index states, where it is believable.
Maybe read_stated_total(const Json& index, const ModelShape& shape, bool is_fp32) {
  const Maybe total = number_at(index, "metadata.total_size");
  if (!(total > 0.0) || total > kLargestCheckpointBytes) return std::nullopt;
  if (is_quantized(shape.dtype)) {
    // Some indexes of quantized checkpoints, DeepSeek-V3's among them, have the size that 16 bits would take.
    constexpr double kNearlyTwoBytes = 1.95;
    if (*total > kNearlyTwoBytes * shape.parameters()) return std::nullopt;
    return total;
  }
  if (is_fp32) return *total / 2;
  return total;
}

}  // namespace

Maybe measure_checkpoint(const fs::path& folder, const ModelShape& shape, bool is_fp32) {
  const fs::path index_path = folder / "model.safetensors.index.json";
  std::error_code error;
  if (!fs::is_regular_file(index_path, error)) return measure_unindexed_shards(folder, shape);

  const InputFile file = InputFile::at(index_path.string());
  const Json index = parse_json(read_text(file, 128 * kMiB, "a checkpoint's index"), file.path,
                                {.large_keys = {"weight_map"}, .is_wide = true});
  std::set<std::string> shards;
  for (const Json& shard : at(index, "weight_map")) shards.insert(text_at(shard, ""));
  if (const Maybe exact = measure_shards(folder, shards, shape)) return exact;
  return read_stated_total(index, shape, is_fp32);
}

}  // namespace capplan::model
