#pragma once

#include "capplan/catalog/finding.h"
#include "capplan/logs/profile/profile.h"

namespace capplan {

/// How far a log can be trusted.
Findings log_findings(const Profile& profile, bool burst_is_stated);

}  // namespace capplan
