#pragma once

#include "capplan/diff/causes.h"

namespace capplan {

/// The edits to one pool by which its plan promises less: a looser SLO, a smaller failure case, or a smaller margin.
std::vector<KeyChange> weakened_promises(const Resolved& before, const Resolved& after);

}  // namespace capplan
