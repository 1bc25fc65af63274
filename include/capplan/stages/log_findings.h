#pragma once

#include "capplan/core/finding.h"
#include "capplan/core/profile.h"

namespace capplan {

/// How far a log can be trusted.
Findings log_findings(const Profile& profile, bool burst_is_stated);

/// The window that is busiest in tokens, against the request peak times the mean length.
struct TokenPeak {
  double ratio = 1;
  bool in_prompts = true;
};

/// Nothing unless it is over 10% higher.
std::optional<TokenPeak> token_peak_of(const Profile& profile);
/// `at_stake` is a further sentence, or "".
Finding token_peak_finding(const TokenPeak& peak, const std::string& at_stake);

}  // namespace capplan
