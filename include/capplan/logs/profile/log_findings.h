// Says how far the profile of a log can be trusted, as findings for a report.
#pragma once

#include "capplan/catalog/finding.h"
#include "capplan/logs/profile/profile.h"

namespace capplan {

/// Returns a finding for each weakness of a log, such as being short, having gaps or needing repairs. Steps that are
/// longer than the peak window are no weakness if `burst_is_stated`, which says that the plan sets `traffic.burst`.
Findings list_log_findings(const Profile& profile, bool burst_is_stated);

}  // namespace capplan
