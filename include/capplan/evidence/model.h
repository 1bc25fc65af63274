#pragma once

#include "capplan/core/model_shape.h"
#include "capplan/evidence/files.h"

namespace capplan {

/// A Hugging Face config.json, or the folder that holds one. An architecture that is not understood is refused.
ModelShape read_model_config(const InputFiles& files);
bool looks_like_model_config(const InputFile& file);

/// The KV pool in the start-up log of vLLM or SGLang. Of several starts or ranks, the smallest.
EngineLog read_engine_log(const InputFiles& files);
bool looks_like_engine_log(const InputFile& file);

}  // namespace capplan
