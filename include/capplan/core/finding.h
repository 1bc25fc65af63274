#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace capplan {

enum class Severity { kError, kWarning, kNote };

/// Something that the reader of a result has to know, with what it costs and what to do.
struct Finding {
  std::string code;
  Severity severity = Severity::kNote;
  std::string pool;
  std::string variant;  ///< the scenario or option; such a finding does not change the exit code
  std::string key;
  std::string message;
};

using Findings = std::vector<Finding>;

struct FindingCode {
  std::string_view code;
  Severity severity;
};

std::span<const FindingCode> finding_codes();
std::string_view name_of(Severity severity);

/// A finding with the severity that its code has.
Finding finding(std::string_view code, std::string key, std::string message);
void append(Findings& to, const Findings& more);
void sort_by_severity(Findings& findings);
/// Whether a finding that concerns no variant is `least` or worse.
bool any_at_least(const Findings& findings, Severity least);

}  // namespace capplan
