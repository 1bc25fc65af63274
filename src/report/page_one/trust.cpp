// The part of page one that says how far the plan can be trusted: what it is based on, how likely it is to hold, and
// what its findings warn of.
#include <fmt/format.h>

#include <set>

#include "capplan/plan/keys/values.h"
#include "capplan/sizing/forecast.h"
#include "capplan/util/encoding.h"
#include "report/page_one/page_one.h"
#include "report/plan/sections.h"

namespace capplan::section {
namespace {

constexpr size_t kMostFindingsQuoted = 2;

/// Sums up what the plan is based on. The weakest figure of any pool decides.
Text judge_basis(const PlanResult& plan) {
  std::optional<Grade> worst;
  bool has_entered_demand = false;
  for (const PoolResult& pool : plan.pools) {
    if (!pool.grade) return {};
    worst = std::max(worst, pool.grade);
    if (!is_demand_from_log(pool) && compute_demand(pool.inputs().traffic).peak_rps > 0) has_entered_demand = true;
  }

  if (worst >= Grade::kEstimated) return say("**The plan is based on an estimate, and needs a measurement.**");
  if (worst == Grade::kTyped || has_entered_demand) {
    return say("**The plan relies on figures that were entered by hand.** Have its author confirm them.");
  }
  if (worst == Grade::kBenchmarked)
    return say("**The plan is based on your logs, and on a benchmark of other traffic.**");
  return say("**The plan is based on measurements of your own traffic.**");
}

Text summarize_estimates(const PlanResult& plan) {
  constexpr size_t kMostNamed = 5;
  if (plan.pools.size() == 1) return describe_size_estimate(plan.pools[0]);

  Strings estimated;
  for (const PoolResult& pool : plan.pools) {
    if (!describe_size_estimate(pool).empty()) estimated.push_back(shorten_name(pool.resolved.name));
  }
  if (estimated.empty()) return {};
  return say("The size of {} is an estimate.", format_short_list(estimated, kMostNamed));
}

/// Gives the chance for the buyer that is least likely to be large enough, among those whose ranges move their size.
Text describe_lowest_chance(const PlanResult& plan) {
  const std::vector<const PoolResult*> buyers = plan.buyers();
  const PoolResult* riskiest = nullptr;
  for (const PoolResult* buyer : buyers) {
    if (!buyer->risk || !buyer->risk->moves_size()) continue;
    if (riskiest == nullptr || buyer->risk->chance_holds < riskiest->risk->chance_holds) riskiest = buyer;
  }
  if (riskiest == nullptr) return {};

  const Inputs& inputs = riskiest->inputs();
  const Count horizon = horizon_day(inputs);
  const std::string until = inputs.as_of && horizon > 0 ? " until " + (*inputs.as_of + horizon).text() : "";
  std::string place;
  if (buyers.size() > 1) place = fmt::format(" at the lowest, in \"{}\"", shorten_name(riskiest->resolved.name));
  return say("Given the plan's uncertain figures, the chance of having enough GPUs{} is **{}**{}.", until,
             show::percent(riskiest->risk->chance_holds, 2), place);
}

/// Returns the first sentence of a finding, with its pool if the plan has several.
std::string quote_finding(const PlanResult& plan, const Finding& finding) {
  constexpr size_t kLongestSentence = 170;
  const size_t full_stop = finding.message.find(". ");
  const size_t length = full_stop == std::string::npos ? full_stop : full_stop + 1;
  std::string sentence = truncate_text(finding.message.substr(0, length), kLongestSentence);
  if (plan.pools.size() == 1 || finding.pool.empty()) return sentence;
  return fmt::format("({}) {}", shorten_name(finding.pool), sentence);
}

/// Returns whether the opening of the page has already said what this finding says.
bool is_said_in_decision(const PlanResult& plan, const Finding& finding) {
  const Finding* withholding = find_withholding(plan.findings);
  if (withholding != nullptr && withholding->code == finding.code) return true;

  const bool is_about_shortfall = finding.is(FindingCode::kOrderOverdue) || finding.is(FindingCode::kFleetShort);
  return is_about_shortfall &&
         std::ranges::any_of(plan.buyers(), [](const PoolResult* buyer) { return is_ever_short(*buyer); });
}

/// Quotes the first two kinds of error or warning, and counts them all if that leaves any out.
std::vector<Text> list_warnings(const PlanResult& plan) {
  std::vector<Text> lines;
  std::set<std::string> codes;
  size_t serious = 0;
  for (const Finding& item : plan.findings) {
    if (item.severity == Severity::kNote || !item.variant.empty()) continue;
    ++serious;
    if (!codes.insert(item.code).second || is_said_in_decision(plan, item)) continue;
    lines.push_back(say("{}: {}", label_finding_severity(item), quote_finding(plan, item)));
  }
  if (lines.size() <= kMostFindingsQuoted && serious == codes.size()) return lines;

  lines.resize(std::min(lines.size(), kMostFindingsQuoted));
  const std::string counts = replace_all(describe_finding_counts(plan.findings), ", no warnings", "");
  lines.push_back(say("**Read the findings in the workings before you sign**: {}.", counts));
  return lines;
}

/// Lists the findings that would withhold the order if the plan did not accept them, each with the plan's reason.
std::vector<Text> list_accepted_findings(const PlanResult& plan) {
  constexpr size_t kLongestReason = 60;
  std::map<std::string, std::string> reasons_by_code;
  for (const PoolResult& pool : plan.pools) {
    for (const auto& [code, unused] : map_of(pool.settings(), "accept"_key)) {
      reasons_by_code.try_emplace(code, truncate_text(text_of(pool.settings(), "accept."_key + code), kLongestReason));
    }
  }

  std::vector<Text> lines;
  Strings in_short;
  for (const auto& [code, reason] : reasons_by_code) {
    const auto finding = std::ranges::find(plan.findings, code, &Finding::code);
    if (finding == plan.findings.end()) continue;
    lines.push_back(say("**Accepted risk**: {} The plan's reason is \"{}\".", quote_finding(plan, *finding), reason));
    in_short.push_back(fmt::format("{} ({})", code, reason));
  }
  if (lines.size() <= kMostFindingsQuoted) return lines;
  return {say("**Accepted risks**: {}.", format_list(in_short))};
}

}  // namespace

Text point_to_doubts(const PlanResult& plan) {
  Strings doubts;
  if (!list_warnings(plan).empty()) doubts.emplace_back("the warnings");
  if (!list_accepted_findings(plan).empty()) doubts.emplace_back("the accepted risks");
  if (doubts.empty()) return {};
  return say("**Read {} below before you sign.**", format_list(doubts));
}

void add_trust(Document& document, const PlanResult& plan) {
  Text verdict = judge_basis(plan);
  verdict += summarize_estimates(plan);
  verdict += describe_lowest_chance(plan);

  List list{list_warnings(plan)};
  std::ranges::copy(list_accepted_findings(plan), std::back_inserter(list.items));
  std::ranges::copy(describe_sources(plan), std::back_inserter(list.items));

  document.heading("How far to trust it");
  document.paragraph(verdict);
  document.add(std::move(list));
}

}  // namespace capplan::section
