#include "capplan/catalog/finding.h"

#include <algorithm>
#include <array>

namespace capplan {

std::span<const FindingKind> finding_kinds() {
  static constexpr std::array kKinds = {
#define FINDING(enumerator, name, severity, withholds) FindingKind{name, Severity::severity, Withholds::withholds},
#include "capplan/catalog/finding_codes.def"
#undef FINDING
  };
  return kKinds;
}

const FindingKind* find_finding_kind(std::string_view code) {
  const std::span<const FindingKind> kinds = finding_kinds();
  const auto found = std::ranges::find(kinds, code, &FindingKind::name);
  return found == kinds.end() ? nullptr : &*found;
}

std::string_view name_of(FindingCode code) { return finding_kinds()[static_cast<size_t>(code)].name; }

std::string_view name_of(Severity severity) {
  constexpr std::array kNames = {"error", "warning", "note"};
  return kNames.at(static_cast<size_t>(severity));
}

Finding finding(FindingCode code, std::string key, std::string message) {
  const FindingKind& kind = finding_kinds()[static_cast<size_t>(code)];
  return {.code = std::string(kind.name),
          .severity = kind.severity,
          .key = std::move(key),
          .message = std::move(message),
          .withholds_order = kind.withholds != Withholds::kNo};
}

const Finding* find_finding(const Findings& findings, FindingCode code) {
  const auto found = std::ranges::find_if(findings, [&](const Finding& one) { return one.is(code); });
  return found == findings.end() ? nullptr : &*found;
}

void append(Findings& to, const Findings& more) { to.insert(to.end(), more.begin(), more.end()); }

void sort_by_severity(Findings& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& f) { return std::pair(!f.variant.empty(), f.severity); });
}

const Finding* find_withholding(const Findings& findings) {
  const auto found =
      std::ranges::find_if(findings, [](const Finding& one) { return one.withholds_order && one.variant.empty(); });
  return found == findings.end() ? nullptr : &*found;
}

bool any_at_least(const Findings& findings, Severity least) {
  return std::ranges::any_of(findings, [&](const Finding& f) { return f.variant.empty() && f.severity <= least; });
}

}  // namespace capplan
