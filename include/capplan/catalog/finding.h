#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "capplan/catalog/keys.h"

namespace capplan {

enum class Severity { kError, kWarning, kNote };

enum class FindingCode {
#define FINDING(enumerator, ...) enumerator,
#include "capplan/catalog/finding_codes.def"
#undef FINDING
};

/// Whether a finding withholds the order, because the plan lacks something that a right order depends on.
enum class Withholds {
  kNo,
  kUnlessAccepted,  ///< the plan may say that this is intended, with `accept.CODE: reason`
  kYes,
};

struct FindingKind {
  std::string_view name;
  Severity severity;
  Withholds withholds;
};

/// In the order of FindingCode.
std::span<const FindingKind> finding_kinds();
/// Returns null for a code that this version does not have.
const FindingKind* find_finding_kind(std::string_view code);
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
  /// It starts as the table says. A mild case of a finding, such as a log of three days, only warns.
  bool withholds_order = false;

  [[nodiscard]] bool is(FindingCode other) const { return code == name_of(other); }
};

using Findings = std::vector<Finding>;

/// Makes a finding with the severity and the effect on the order that the table gives its code.
Finding finding(FindingCode code, std::string key, std::string message);
/// The first with this code, or null.
const Finding* find_finding(const Findings& findings, FindingCode code);
void append(Findings& to, const Findings& more);
void sort_by_severity(Findings& findings);
/// Whether a finding that concerns no variant is `least` or worse.
bool any_at_least(const Findings& findings, Severity least);
/// Returns the first finding that withholds the order, or null if the order may be signed. A finding about only a
/// scenario or an option withholds nothing.
const Finding* find_withholding(const Findings& findings);

}  // namespace capplan
