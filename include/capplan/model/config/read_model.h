// Reads the files that describe a model: its Hugging Face config, and the start-up log of the engine that serves it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "capplan/io/files.h"
#include "capplan/model/model_shape.h"

namespace capplan {

/// Reads a Hugging Face config.json, or a checkpoint's folder. Throws InputError if the architecture is not understood,
/// since a guess could get the size of the KV cache badly wrong.
ModelShape read_model_config(const InputFiles& files);
/// Returns whether the start of a file has the keys of such a config.
bool looks_like_model_config(const InputFile& file);

/// The tables that the reader of configs goes by, from which the manual's reference is generated.
struct KnownConfigs {
  std::vector<std::pair<Strings, std::string>> fields;  ///< the names of each, and its meaning
  Strings families;                                     ///< those whose defaults are known
  Strings cache_words;                                  ///< an unknown key with one of these words is refused
  Strings harmless_words;                               ///< unless it has one of these too
  Strings harmless_keys;                                ///< or is one of these
};

/// Returns a copy of those tables.
KnownConfigs list_known_configs();

/// Reads the KV pool from the start-up log of vLLM or SGLang. Of several starts or ranks, it takes the smallest. Throws
/// InputError if the log has no pool, or if it has starts on different numbers of GPUs.
EngineLog read_engine_log(const InputFiles& files);
/// Returns whether the first 4 MiB of a file state a KV pool as such a log does.
bool looks_like_engine_log(const InputFile& file);

}  // namespace capplan
