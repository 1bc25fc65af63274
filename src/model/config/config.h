// Checked access to the values of a Hugging Face config, and the parts of the reader that work on it.
#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>

#include "capplan/io/json.h"
#include "capplan/model/model_shape.h"
#include "capplan/util/encoding.h"

namespace capplan::model {

/// A JSON object in a config, whose values are checked as they are read. A key may have dots to reach into objects.
/// The JSON has to outlive it.
class Config {
 public:
  /// `file` is the path that errors name.
  Config(const Json& json, std::string file) : json_(json), file_(std::move(file)) {}

  /// Returns a size, or nothing if the key is missing or null. Throws InputError unless it is a whole number from 0 to
  /// 100 million.
  [[nodiscard]] Maybe find(std::string_view key) const;
  /// Returns a size like `find`, but also throws if it is missing or 0.
  [[nodiscard]] double size(std::string_view key) const;
  /// Returns a flag, or `otherwise` if it is missing. Throws InputError if it is neither true nor false.
  [[nodiscard]] bool flag(std::string_view key, bool otherwise = false) const;
  /// Returns a value as text, or "" if it is missing.
  [[nodiscard]] std::string text(std::string_view key) const { return text_at(json_, key); }
  /// Returns a value as it is, or null if it is missing.
  [[nodiscard]] const Json& operator[](std::string_view key) const { return at(json_, key); }
  /// Returns whether the key has a value other than null.
  [[nodiscard]] bool contains(std::string_view key) const { return !at(json_, key).is_null(); }
  /// Returns the whole object, which is null for a part that is missing.
  [[nodiscard]] const Json& json() const { return json_; }
  /// Returns the object under a key.
  [[nodiscard]] Config part(std::string_view key) const { return {at(json_, key), file_}; }
  /// Throws InputError with `what` as the cause, and with the keys to enter in place of the config as the fix.
  [[noreturn]] void not_understood(const std::string& what) const;

 private:
  const Json& json_;
  std::string file_;
};

/// Fills in the sizes and layers of the language model. `shape` must have its family. Throws InputError if the
/// architecture is not understood.
void read_architecture(const Config& config, ModelShape& shape);

/// Estimates the parameters of a vision tower, with its projection into a language model of width `hidden`.
double count_vision_parameters(const Config& vision, double hidden);

/// Fills in how the weights are stored. `shape` must have its layers. `side_file` is the "quantization" object of
/// hf_quant_config.json, which may be null. Throws InputError for a method that is unknown.
void read_quantization(const Config& config, const Config& side_file, ModelShape& shape);

/// Returns the bytes that the engine loads of the checkpoint in `folder`, or nothing if its files do not tell. One that
/// `is_fp32` is served in 16 bits. Throws InputError if its index or a header is broken.
Maybe measure_checkpoint(const std::filesystem::path& folder, const ModelShape& shape, bool is_fp32);

}  // namespace capplan::model
