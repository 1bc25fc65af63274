#include "model/config/config.h"

#include <fmt/format.h>

#include "capplan/io/text_stream.h"
#include "capplan/model/config/read_model.h"

namespace capplan {
namespace model {

Maybe Config::find(std::string_view key) const {
  if (at(json_, key).is_null()) return std::nullopt;
  const Maybe value = number_at(json_, key);
  if (!value || *value < 0 || *value > 1e8 || *value != std::floor(*value))
    not_understood(fmt::format("\"{}\" is not a size", key));
  return value;
}

double Config::size(std::string_view key) const {
  const Maybe value = find(key);
  if (!(value >= 1.0)) not_understood(fmt::format("it lacks \"{}\"", key));
  return *value;
}

bool Config::flag(std::string_view key, bool otherwise) const {
  const std::string value = lower(text(key));
  if (!is_one_of(value, {"", "true", "false"})) not_understood(fmt::format("\"{}\" is neither true nor false", key));
  return value.empty() ? otherwise : value == "true";
}

void Config::not_understood(const std::string& what) const {
  refuse(file_, "this model config is not understood: " + what,
         "in place of model.from, give the engine's start-up log as replica.from. Only where all layers have plain "
         "attention, model.weights, model.layers, model.kv_heads and model.head_dim do instead");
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

/// A checkpoint may have further configs in its subfolders.
const InputFile& config_among(const InputFiles& files) {
  if (files.size() == 1) return files[0];
  const auto depth = [](const InputFile& file) {
    return file.name() == "config.json" ? std::ranges::count(file.path, '/') : PTRDIFF_MAX;
  };
  const auto config = std::ranges::min_element(files, {}, depth);
  if (config->name() != "config.json" || std::ranges::count(files, depth(*config), depth) != 1) {
    refuse(files[0].path, fmt::format("{} files are named, and a model has one config", files.size()),
           "name its config.json");
  }
  return *config;
}

}  // namespace
}  // namespace model

ModelShape read_model_config(const InputFiles& files) {
  const InputFile& file = model::config_among(files);
  const Json json = model::read_config_json(file);
  const model::Config top(json, file.path);
  if (top.text("model_type").empty())
    top.not_understood("it has no \"model_type\", so it may not be a Hugging Face config.json");
  const model::Config text = top.part(top["text_config"].is_object()       ? "text_config"
                                      : top["llm_config"].is_object()      ? "llm_config"
                                      : top["language_config"].is_object() ? "language_config"
                                                                           : "");
  ModelShape shape{.family = text.text("model_type").empty() ? top.text("model_type") : text.text("model_type")};
  model::read_architecture(text, shape);
  shape.tied_head = top.flag("tie_word_embeddings", shape.tied_head);
  if (top["vision_config"].is_object())
    shape.other_parameters += model::vision_parameters(top.part("vision_config"), shape.hidden);

  const auto side_path = std::filesystem::path(file.path).replace_filename("hf_quant_config.json");
  std::error_code error;
  const bool has_side_file = file.name() == "config.json" && std::filesystem::is_regular_file(side_path, error);
  const Json side = has_side_file ? model::read_config_json(InputFile::at(side_path.string())) : Json();
  model::read_quantization(top, {at(side, "quantization"), side_path.string()}, shape);
  if (file.in_folder) {
    const bool is_fp32 = text.text("torch_dtype") == "float32" || text.text("dtype") == "float32";
    shape.checkpoint_bytes = model::checkpoint_bytes(side_path.parent_path(), shape, is_fp32);
  }
  return shape;
}

bool looks_like_model_config(const InputFile& file) {
  const std::string head(open_text(file)->peek(kMiB / 4));
  return trim(head).starts_with('{') && has(head, "\"model_type\"") &&
         (has(head, "\"architectures\"") || has(head, "\"hidden_size\""));
}

}  // namespace capplan
