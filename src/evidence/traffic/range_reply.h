#pragma once

#include <map>
#include <set>

#include "capplan/evidence/files.h"

namespace capplan::logs {

/// The times that earlier replies gave for each series. A range includes both its ends, so neighbours share a sample.
using SeenSamples = std::map<std::map<std::string, std::string>, std::set<double>>;

/// Whether this is a saved reply of Prometheus's /api/v1/query_range.
bool is_range_reply(std::string_view head);
/// Its samples as a table, with a column for each label. A raw counter becomes the counts between its samples.
std::string range_reply_as_csv(const InputFile& file, SeenSamples& seen);

}  // namespace capplan::logs
