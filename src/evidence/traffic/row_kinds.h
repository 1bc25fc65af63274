#pragma once

#include "evidence/traffic/rows.h"

namespace capplan::logs {

bool says_failure(const Cells& cells);
bool says_rejection(std::string_view status);

/// Whether the row is a request that a model had to serve, and not a cache hit, a tool call, a health check or a span
/// that only wraps others. `log_has_tokens` says that the requests of this log have token counts.
bool is_demand(const Cells& cells, const Row& row, bool log_has_tokens);

}  // namespace capplan::logs
