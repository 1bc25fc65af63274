#pragma once

#include "capplan/core/finding.h"
#include "capplan/core/profile.h"

namespace capplan {

/// How far a log can be trusted.
Findings log_findings(const Profile& profile, bool burst_is_stated);

}  // namespace capplan
