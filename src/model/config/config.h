#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>

#include "capplan/io/json.h"
#include "capplan/model/model_shape.h"
#include "capplan/util/encoding.h"

namespace capplan::model {

/// A config's sizes, checked as they are read.
class Config {
 public:
  Config(const Json& json, std::string file) : json_(json), file_(std::move(file)) {}

  /// A whole number from 0 to 100 million, if the key has one.
  [[nodiscard]] Maybe find(std::string_view key) const;
  /// The same from 1, which has to be there.
  [[nodiscard]] double size(std::string_view key) const;
  [[nodiscard]] bool flag(std::string_view key, bool otherwise = false) const;
  [[nodiscard]] std::string text(std::string_view key) const { return text_at(json_, key); }
  [[nodiscard]] const Json& operator[](std::string_view key) const { return at(json_, key); }
  [[nodiscard]] Config part(std::string_view key) const { return {at(json_, key), file_}; }
  /// Refuses, with the keys to type instead.
  [[noreturn]] void not_understood(const std::string& what) const;

 private:
  const Json& json_;
  std::string file_;
};

/// Fills in the sizes and layers of the language model.
void read_architecture(const Config& config, ModelShape& shape);
double vision_parameters(const Config& vision, double hidden);
/// `side_file` is hf_quant_config.json, or null.
void read_quantization(const Config& config, const Config& side_file, ModelShape& shape);
/// What the engine loads of the checkpoint in `folder`, which is served in 16 bits where it `is_fp32`.
Maybe checkpoint_bytes(const std::filesystem::path& folder, const ModelShape& shape, bool is_fp32);

}  // namespace capplan::model
