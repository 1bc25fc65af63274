// The filter that selects rows of a log, runs of a benchmark or series in Prometheus by their labels.
#pragma once

#include <map>
#include <string>

#include "capplan/util/text.h"

namespace capplan {

/// Maps the name of a column or label to a list of globs. Something passes the filter if, for every name, its value
/// matches at least one of the globs.
using LabelFilter = std::map<std::string, Strings>;

}  // namespace capplan
