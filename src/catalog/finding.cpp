#include "capplan/catalog/finding.h"

#include <algorithm>
#include <array>
#include <utility>

namespace capplan {
namespace {

const FindingKind& look_up_kind(FindingCode code) { return finding_kinds()[static_cast<size_t>(code)]; }

bool is_about_variant(const Finding& candidate) { return !candidate.variant.empty(); }

}  // namespace

std::span<const FindingKind> finding_kinds() {
  static constexpr std::array kKinds = {
#define FINDING(enumerator, name, severity, withholds) FindingKind{name, Severity::severity, Withholds::withholds},
#include "capplan/catalog/finding_codes.def"
#undef FINDING
  };
  return kKinds;
}

const FindingKind* find_finding_kind(std::string_view code) {
  for (const FindingKind& kind : finding_kinds()) {
    if (kind.name == code) return &kind;
  }
  return nullptr;
}

std::string_view name_of(FindingCode code) { return look_up_kind(code).name; }

std::string_view name_of(Severity severity) {
  constexpr std::array kNames = {"error", "warning", "note"};
  return kNames.at(static_cast<size_t>(severity));
}

Finding finding(FindingCode code, std::string key, std::string message) {
  const FindingKind& kind = look_up_kind(code);
  return {.code = std::string(kind.name),
          .severity = kind.severity,
          .key = std::move(key),
          .message = std::move(message),
          .withholds_order = kind.withholds != Withholds::kNo};
}

const Finding* find_finding(const Findings& findings, FindingCode code) {
  for (const Finding& candidate : findings) {
    if (candidate.is(code)) return &candidate;
  }
  return nullptr;
}

void append(Findings& to, const Findings& more) { to.insert(to.end(), more.begin(), more.end()); }

void sort_by_severity(Findings& findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& candidate) {
    return std::pair(is_about_variant(candidate), candidate.severity);
  });
}

bool has_finding_at_least(const Findings& findings, Severity least) {
  return std::ranges::any_of(
      findings, [&](const Finding& candidate) { return !is_about_variant(candidate) && candidate.severity <= least; });
}

const Finding* find_withholding(const Findings& findings) {
  for (const Finding& candidate : findings) {
    if (candidate.withholds_order && !is_about_variant(candidate)) return &candidate;
  }
  return nullptr;
}

}  // namespace capplan
