#pragma once

#include "capplan/core/finding.h"
#include "capplan/plan/resolved.h"
#include "capplan/stages/kv_pool.h"

namespace capplan {

/// Whether the config, the engine's log and the benchmark are of one model, stored in one way.
Findings model_findings(const Resolved& resolved, const KvPool& pool);

}  // namespace capplan
