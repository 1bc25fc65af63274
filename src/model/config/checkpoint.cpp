// The size of a checkpoint's weights, from its safetensors headers or its index. No tensor is read.
#include <fmt/format.h>

#include <set>

#include "capplan/io/text_stream.h"
#include "model/config/config.h"

namespace capplan::model {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestHeader = 100'000'000;  // the format's own limit

std::string next_bytes(ByteSource& source, size_t count) {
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

/// Null for a file that is missing, or is only a pointer to its contents.
Json header_of(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return nullptr;
  const auto source = open_bytes(InputFile::at(path.string()));
  const std::string start = next_bytes(*source, 8);
  size_t length = 0;
  for (size_t i = start.size(); i-- > 0;) length = length << 8 | static_cast<unsigned char>(start[i]);
  if (length < 2 || length > kLongestHeader) return nullptr;
  return parse_json(next_bytes(*source, length), path.string(), {.is_wide = true});
}

/// Draft layers for speculation follow the model's own, and are loaded only where that is on.
bool is_loaded(const std::string& tensor, const ModelShape& shape) {
  const Strings words = words_of(tensor);
  if (has_word(words, "mtp") || (shape.tied_head && tensor.ends_with("lm_head.weight"))) return false;
  const size_t at = tensor.find("layers.");
  return at == std::string::npos || has_word(words, "vision visual audio") ||
         std::strtoul(tensor.c_str() + at + 7, nullptr, 10) < shape.layers.size();
}

/// Unknown unless every shard is there.
Maybe bytes_in_shards(const fs::path& folder, const std::set<std::string>& shards, const ModelShape& shape) {
  double bytes = 0;
  for (const std::string& shard : shards) {
    const fs::path path = folder / fs::path(shard).filename();
    const Json header = header_of(path);
    if (!header.is_object()) return std::nullopt;
    for (const auto& tensor : header.items()) {
      if (tensor.key() == "__metadata__" || !is_loaded(tensor.key(), shape)) continue;
      const Json& offsets = at(tensor.value(), "data_offsets");
      const Maybe size = offsets.is_array() && offsets.size() == 2
                             ? minus(number_at(offsets[1], ""), number_at(offsets[0], ""))
                             : std::nullopt;
      if (!(size >= 0.0) || size > 1e15)
        refuse(path.string(), "a tensor in its header has no place in the file", "download the checkpoint again");
      const bool is_halved = !is_quantized(shape.dtype) && text_at(tensor.value(), "dtype") == "F32";
      bytes += is_halved ? *size / 2 : *size;
    }
  }
  return bytes > 0 ? Maybe(bytes) : std::nullopt;
}

}  // namespace

Maybe checkpoint_bytes(const fs::path& folder, const ModelShape& shape, bool is_fp32) {
  const fs::path index_path = folder / "model.safetensors.index.json";
  std::error_code error;
  if (!fs::is_regular_file(index_path, error)) {
    std::set<std::string> shards;
    for (const InputFile& file : files_at(folder, "model*.safetensors")) shards.insert(file.name());
    const std::string count = fmt::format("-of-{:05}.safetensors", shards.size());
    const auto is_whole = [&](const std::string& name) { return !has(name, "-of-") || name.ends_with(count); };
    return std::ranges::all_of(shards, is_whole) ? bytes_in_shards(folder, shards, shape) : std::nullopt;
  }
  const InputFile file = InputFile::at(index_path.string());
  const Json index = parse_json(read_text(file, 128 * kMiB, "a checkpoint's index"), file.path,
                                {.large_keys = {"weight_map"}, .is_wide = true});
  std::set<std::string> shards;
  for (const Json& shard : at(index, "weight_map")) shards.insert(text_at(shard, ""));
  if (const Maybe exact = bytes_in_shards(folder, shards, shape)) return exact;
  const Maybe total = number_at(index, "metadata.total_size");
  if (!(total > 0.0) || total > 1e15) return std::nullopt;
  // Some indexes of quantized checkpoints, DeepSeek-V3's among them, have the size that 16 bits would take.
  if (is_quantized(shape.dtype) && *total > 1.95 * shape.parameters()) return std::nullopt;
  return is_fp32 && !is_quantized(shape.dtype) ? *total / 2 : *total;
}

}  // namespace capplan::model
