#pragma once

#include "capplan/check/check.h"
#include "capplan/render/document.h"

namespace capplan {

/// What a log's latencies prove. Nothing for a log without them.
void add_production(Document& document, const PoolCheck& pool);

}  // namespace capplan
