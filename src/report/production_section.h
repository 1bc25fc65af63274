#pragma once

#include "capplan/analysis/check.h"
#include "capplan/report/document.h"

namespace capplan {

/// What a log's latencies prove. Nothing for a log without them.
void add_production(Document& document, const PoolCheck& pool);

}  // namespace capplan
