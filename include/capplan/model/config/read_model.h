#pragma once

#include "capplan/io/files.h"
#include "capplan/model/model_shape.h"

namespace capplan {

/// A Hugging Face config.json, or a checkpoint's folder. An architecture that is not understood is refused.
ModelShape read_model_config(const InputFiles& files);
bool looks_like_model_config(const InputFile& file);

/// The tables that the reader of configs goes by.
struct KnownConfigs {
  std::vector<std::pair<Strings, std::string>> fields;  ///< the names of each, and its meaning
  Strings families;                                     ///< whose defaults are known
  Strings cache_words;
  Strings harmless_words;
  Strings harmless_keys;
};
KnownConfigs known_configs();

/// The KV pool in the start-up log of vLLM or SGLang. Of several starts or ranks, the smallest.
EngineLog read_engine_log(const InputFiles& files);
bool looks_like_engine_log(const InputFile& file);

}  // namespace capplan
