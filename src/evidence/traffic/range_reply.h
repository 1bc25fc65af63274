#pragma once

#include "capplan/evidence/files.h"

namespace capplan::logs {

/// Whether this is a saved reply of Prometheus's /api/v1/query_range.
bool is_range_reply(std::string_view head);
/// Its samples as a table, with a column for each label. A raw counter becomes the counts between its samples.
std::string range_reply_as_csv(const InputFile& file);

}  // namespace capplan::logs
