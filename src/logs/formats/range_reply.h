// Reads a saved reply of Prometheus's /api/v1/query_range as a rollup.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>

#include "logs/formats/row_source.h"

namespace capplan::logs {

/// The times that earlier replies gave for each series, by its labels. A range includes both its ends, so neighbouring
/// replies share a sample, which must count once.
using SeenSamples = std::map<std::map<std::string, std::string>, std::set<double>>;

/// Returns whether a file that starts with `head` is such a reply, or an error in its place.
bool is_range_reply(std::string_view head);

/// Returns a row for each sample that is not in `seen`, with a column for each label. A raw counter becomes the counts
/// between its samples. Throws InputError if the reply is damaged, is an error, or holds no series.
std::unique_ptr<RowSource> open_range_reply(const InputFile& file, const Columns& columns, SeenSamples& seen);

}  // namespace capplan::logs
