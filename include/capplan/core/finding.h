#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capplan/core/keys.h"

namespace capplan {

enum class Severity { kError, kWarning, kNote };

enum class FindingCode {
#define FINDING(enumerator, name, severity) enumerator,
#include "capplan/core/finding_codes.def"
#undef FINDING
};

struct FindingKind {
  std::string_view name;
  Severity severity;
};

/// In the order of FindingCode.
std::span<const FindingKind> finding_kinds();
std::string_view name_of(FindingCode code);
std::string_view name_of(Severity severity);

/// Something that the reader of a result has to know, with what it costs and what to do.
struct Finding {
  std::string code;  ///< as text, since an artifact may come from a release that has more codes
  Severity severity = Severity::kNote;
  std::string pool;
  std::string variant;  ///< the scenario or option; such a finding does not change the exit code
  std::string key;
  std::string message;

  [[nodiscard]] bool is(FindingCode other) const { return code == name_of(other); }
};

using Findings = std::vector<Finding>;

/// A finding with the severity that its code has.
Finding finding(FindingCode code, std::string key, std::string message);
/// The first with this code, or null.
const Finding* find_finding(const Findings& findings, FindingCode code);
void append(Findings& to, const Findings& more);
void sort_by_severity(Findings& findings);
/// Whether a finding that concerns no variant is `least` or worse.
bool any_at_least(const Findings& findings, Severity least);

}  // namespace capplan
