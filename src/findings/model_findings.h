#pragma once

#include "capplan/catalog/finding.h"
#include "capplan/model/kv_pool.h"
#include "capplan/plan/resolved.h"

namespace capplan {

/// Whether the config, the engine's log and the benchmark are of one model, stored in one way.
Findings model_findings(const Resolved& resolved, const KvPool& pool);

}  // namespace capplan
