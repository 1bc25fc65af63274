// Tests the table of findings, the operations on lists of findings, and the matching of plan keys.
#include "capplan/catalog/finding.h"
#include "capplan/catalog/keys.h"
#include "support.h"

namespace capplan::test {

TEST_CASE("a new finding takes its severity and its effect on the order from the table") {
  const std::vector<std::tuple<FindingCode, std::string, std::string, bool>> cases = {
      {FindingCode::kOverBudget, "over-budget", "error", true},
      {FindingCode::kShortLog, "short-log", "warning", true},
      {FindingCode::kLengthsUnknown, "lengths-unknown", "note", false}};
  for (const auto& [code, name, severity, withholds] : cases) {
    const Finding made = finding(code, "key", "message");
    CHECK(Strings{made.code, std::string(name_of(made.severity)), made.key, made.message} ==
          Strings{name, severity, "key", "message"});
    CHECK(made.withholds_order == withholds);
  }
}

TEST_CASE("each finding code is unique, and every error but no note withholds the order") {
  for (const FindingKind& kind : finding_kinds()) {
    INFO(kind.name);
    CHECK(find_finding_kind(kind.name) == &kind);
    if (kind.severity == Severity::kError) CHECK(kind.withholds == Withholds::kYes);
    if (kind.severity == Severity::kNote) CHECK(kind.withholds == Withholds::kNo);
  }
  CHECK(find_finding_kind("from-a-later-version") == nullptr);
}

TEST_CASE("a finding about a variant sorts last, and affects neither the exit code nor the order") {
  Findings findings = {finding(FindingCode::kOverBudget, "a", ""), finding(FindingCode::kMixLighter, "b", "")};
  findings[0].variant = "double";
  CHECK(find_withholding(findings) == nullptr);
  CHECK_FALSE(has_finding_at_least(findings, Severity::kWarning));

  append(findings, {finding(FindingCode::kNoBurst, "c", ""), finding(FindingCode::kShortLog, "d", "")});
  CHECK(has_finding_at_least(findings, Severity::kWarning));
  CHECK_FALSE(has_finding_at_least(findings, Severity::kError));
  CHECK(find_withholding(findings) == &findings[3]);
  CHECK(find_finding(findings, FindingCode::kNoBurst) == &findings[2]);
  CHECK(find_finding(findings, FindingCode::kKvBound) == nullptr);

  sort_by_severity(findings);
  CHECK(findings[0].key + findings[1].key + findings[2].key + findings[3].key == "cdba");
}

TEST_CASE("a path names a key of the table, a section of it, or neither") {
  const std::vector<std::tuple<const char*, const char*, KeyMatch, Strings>> cases = {
      {"a.b", "a.b", KeyMatch::kWhole, {}},         {"a.b", "a", KeyMatch::kSection, {}},
      {"a.b", "a.b.c", KeyMatch::kNone, {}},        {"a.b", "a.bc", KeyMatch::kNone, {}},
      {"a.*.c", "a.x.c", KeyMatch::kWhole, {"x"}},  {"a.*.c", "a.x", KeyMatch::kSection, {"x"}},
      {"a.*.c", "a.bad.c", KeyMatch::kNone, {}},    {"a.**", "a.x.y", KeyMatch::kWhole, {"x.y"}},
      {"a.**", "a.bad", KeyMatch::kWhole, {"bad"}}, {"a.**", "a.", KeyMatch::kNone, {}}};
  for (const auto& [pattern, path, expected, expected_names] : cases) {
    INFO(pattern << " against " << path);
    Strings names;
    const auto is_name = [](std::string_view name) { return name != "bad"; };
    CHECK(match_key_pattern(pattern, path, is_name, [&](std::string_view name) { names.emplace_back(name); }) ==
          expected);
    CHECK(names == expected_names);
  }
}

}  // namespace capplan::test
