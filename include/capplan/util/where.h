#pragma once

#include <map>
#include <string>

#include "capplan/util/text.h"

namespace capplan {

/// Column or label → the globs of which one has to match.
using Where = std::map<std::string, Strings>;

}  // namespace capplan
