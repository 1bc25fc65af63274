#include "model/config/config.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "capplan/io/text_stream.h"
#include "capplan/model/config/read_model.h"

namespace capplan {
namespace model {

Maybe Config::find(std::string_view key) const {
  constexpr double kLargestSize = 1e8;
  if (!contains(key)) return std::nullopt;
  const Maybe value = number_at(json_, key);
  if (!value || *value < 0 || *value > kLargestSize || *value != std::floor(*value)) {
    not_understood(fmt::format("\"{}\" is not a valid size", key));
  }
  return value;
}

double Config::size(std::string_view key) const {
  const Maybe value = find(key);
  if (!(value >= 1.0)) not_understood(fmt::format("it lacks \"{}\"", key));
  return *value;
}

bool Config::flag(std::string_view key, bool otherwise) const {
  const std::string value = lower(text(key));
  if (value.empty()) return otherwise;
  if (value != "true" && value != "false") not_understood(fmt::format("\"{}\" is neither true nor false", key));
  return value == "true";
}

void Config::not_understood(const std::string& what) const {
  refuse(file_, "this model config is not understood: " + what,
         "give the engine's start-up log as replica.from instead of model.from. If every layer has plain attention, "
         "you can also set model.weights, model.layers, model.kv_heads and model.head_dim by hand");
}

namespace {

Json read_config_json(const InputFile& file) {
  // Only the lists of a quantized model's modules grow large, and with them the objects that hold them.
  const JsonOptions options{
      .large_keys = {"text_config", "llm_config", "language_config", "quantization_config", "quantization",
                     "quantized_layers", "modules_to_not_convert", "ignore", "ignored_layers", "exclude_modules"},
      .is_wide = true};
  return parse_json(read_text(file, 64 * kMiB, "a model config"), file.path, options);
}

/// Returns the only file, or else the config.json that lies highest. A checkpoint may have further ones in subfolders.
const InputFile& choose_config_file(const InputFiles& files) {
  if (files.size() == 1) return files[0];
  const auto depth = [](const InputFile& file) -> std::ptrdiff_t {
    if (file.name() != "config.json") return PTRDIFF_MAX;
    return std::ranges::count(file.path, '/');
  };
  const auto config = std::ranges::min_element(files, {}, depth);
  if (config->name() != "config.json" || std::ranges::count(files, depth(*config), depth) != 1) {
    refuse(files[0].path, fmt::format("{} files were given, but a model has only one config", files.size()),
           "give only the model's config.json");
  }
  return *config;
}

/// A multimodal model keeps the sizes of its language model under one of these keys.
constexpr std::array kLanguageConfigKeys = {"text_config", "llm_config", "language_config"};

/// Returns the config of the language model, which in a multimodal model is a part of the whole.
Config find_language_config(const Config& config) {
  for (const char* key : kLanguageConfigKeys) {
    if (config[key].is_object()) return config.part(key);
  }
  return config;
}

/// ModelOpt keeps its settings in a file beside the config, so this reads that too where it is there.
void read_quantization_with_side_file(const Config& config, const InputFile& file, ModelShape& shape) {
  const auto path = std::filesystem::path(file.path).replace_filename("hf_quant_config.json");
  Json side_file;
  std::error_code error;
  if (file.name() == "config.json" && std::filesystem::is_regular_file(path, error)) {
    side_file = read_config_json(InputFile::at(path.string()));
  }
  read_quantization(config, {at(side_file, "quantization"), path.string()}, shape);
}

}  // namespace
}  // namespace model

ModelShape read_model_config(const InputFiles& files) {
  const InputFile& file = model::choose_config_file(files);
  const Json json = model::read_config_json(file);
  const model::Config config(json, file.path);
  if (config.text("model_type").empty()) {
    config.not_understood("it has no \"model_type\", so it may not be a Hugging Face config.json");
  }

  const model::Config language = model::find_language_config(config);
  ModelShape shape{.family = language.text("model_type")};
  if (shape.family.empty()) shape.family = config.text("model_type");
  model::read_architecture(language, shape);
  shape.tied_head = config.flag("tie_word_embeddings", shape.tied_head);
  if (config["vision_config"].is_object()) {
    shape.other_parameters += model::count_vision_parameters(config.part("vision_config"), shape.hidden);
  }

  model::read_quantization_with_side_file(config, file, shape);
  if (file.in_folder) {
    const bool is_fp32 = language.text("torch_dtype") == "float32" || language.text("dtype") == "float32";
    shape.checkpoint_bytes = model::measure_checkpoint(std::filesystem::path(file.path).parent_path(), shape, is_fp32);
  }
  return shape;
}

bool looks_like_model_config(const InputFile& file) {
  const Json start = parse_json_head(open_text(file)->peek(kMiB / 4));
  if (!start.contains("model_type")) return false;
  if (start.contains("architectures") || start.contains("hidden_size")) return true;
  return std::ranges::any_of(model::kLanguageConfigKeys, [&](const char* key) { return start.contains(key); });
}

}  // namespace capplan
