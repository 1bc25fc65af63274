#pragma once

#include "logs/formats/row_source.h"

namespace capplan::logs {

/// Whether this is a saved reply of Prometheus's /api/v1/query_range.
bool is_range_reply(std::string_view head);
/// A row for each sample, with a column for each label. A raw counter becomes the counts between its samples.
std::unique_ptr<RowSource> range_reply_rows(const InputFile& file, const Columns& columns, SeenSamples& seen);

}  // namespace capplan::logs
