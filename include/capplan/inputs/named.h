// The container for the parts of a plan that its author names, such as holdings, events and extra costs.
#pragma once

#include <map>
#include <string>

namespace capplan {

/// Things by their names. They are kept in the order of the names, so the order in the plan file changes no result.
template <typename T>
using Named = std::map<std::string, T>;

}  // namespace capplan
