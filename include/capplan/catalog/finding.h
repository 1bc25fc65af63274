// Findings: the errors, warnings and notes that go with a result. Unlike a diagnostic, a finding does not stop the
// command. finding_codes.def lists every kind.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capplan/catalog/keys.h"

namespace capplan {

/// How serious a finding is. The most serious comes first, so a lower value is worse.
enum class Severity { kError, kWarning, kNote };

/// The kinds of finding, with one enumerator for each row of finding_codes.def.
enum class FindingCode {
#define FINDING(enumerator, ...) enumerator,
#include "capplan/catalog/finding_codes.def"
#undef FINDING
};

/// Whether a finding withholds the order, which means that the report does not recommend signing it, because the plan
/// lacks something that a right order depends on.
enum class Withholds {
  kNo,
  kUnlessAccepted,  ///< the plan may say that this is intended, with `accept.CODE: reason`
  kYes,
};

/// One row of finding_codes.def.
struct FindingKind {
  std::string_view name;  ///< the code in reports, such as "over-budget"
  Severity severity;
  Withholds withholds;
};

/// Returns every kind of finding, in the order of FindingCode.
std::span<const FindingKind> finding_kinds();

/// Returns the kind with this code, or null for a code that this version does not have.
const FindingKind* find_finding_kind(std::string_view code);

/// Returns the code as reports write it, such as "over-budget".
std::string_view name_of(FindingCode code);

/// Returns "error", "warning" or "note".
std::string_view name_of(Severity severity);

/// Something that the reader of a result has to know, with what it costs and what to do.
struct Finding {
  std::string code;  ///< as text, since an artifact may come from a release that has more codes
  Severity severity = Severity::kNote;
  std::string pool;
  std::string variant;  ///< the scenario or option, if any; such a finding does not change the exit code
  std::string key;      ///< the plan key to look at
  std::string message;
  /// This starts as the table says. It is cleared for a mild case, such as a log of three days, which only warns.
  bool withholds_order = false;

  /// Returns whether the finding has this code.
  [[nodiscard]] bool is(FindingCode other) const { return code == name_of(other); }
};

using Findings = std::vector<Finding>;

/// Makes a finding with the severity and the effect on the order that the table gives its code.
Finding finding(FindingCode code, std::string key, std::string message);

/// Returns the first finding with this code, or null.
const Finding* find_finding(const Findings& findings, FindingCode code);

/// Adds copies of `more` to the end of `to`.
void append(Findings& to, const Findings& more);

/// Sorts the findings about the plan itself before those about a scenario or an option, and each group with the most
/// serious first. Findings that tie keep their order.
void sort_by_severity(Findings& findings);

/// Returns whether any finding is as serious as `least`, or more so. Findings about a scenario or an option do not
/// count.
bool has_finding_at_least(const Findings& findings, Severity least);

/// Returns the first finding that withholds the order, or null if the order may be signed. A finding about only a
/// scenario or an option withholds nothing.
const Finding* find_withholding(const Findings& findings);

}  // namespace capplan
