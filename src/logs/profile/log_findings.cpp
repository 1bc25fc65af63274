#include "capplan/logs/profile/log_findings.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "capplan/util/show.h"

namespace capplan {
namespace {

Finding& add_log_finding(Findings& findings, FindingCode code, std::string message) {
  findings.push_back(finding(code, "traffic.from"_key, std::move(message)));
  return findings.back();
}

void check_log_length(const Profile& profile, Findings& findings) {
  // The first and the last request of a whole week's or day's log are a little less than that apart.
  const double covered = profile.span_seconds - profile.gap_seconds;
  if (covered >= kWeek - kHour) return;
  const bool is_under_a_day = covered < kDay - 15 * kMinute;

  std::string message =
      fmt::format("The log covers only {}, so it may miss the busiest {}. Use a log of a week or more.",
                  show::duration(covered), is_under_a_day ? "hour of the day" : "day of the week");
  add_log_finding(findings, FindingCode::kShortLog, std::move(message)).withholds_order = is_under_a_day;
}

void check_log_gaps(const Profile& profile, Findings& findings) {
  if (profile.gaps.empty()) return;
  const Gap& longest = profile.gaps[0];
  add_log_finding(findings, FindingCode::kLogGaps,
                  fmt::format("The log has {} with no data ({} in total), so it may miss the true peak. The longest "
                              "gap lasts {} and starts at {}. capplan leaves gaps out of the mean.",
                              show::plural(profile.gap_count, "gap"), show::duration(profile.gap_seconds),
                              show::duration(longest.seconds), profile.moment(longest.start)));
}

std::string describe_skipped_row(const BadRow& row) {
  if (row.line > 0) return fmt::format("{} line {} ({})", row.file, row.line, row.problem);
  return fmt::format("{} ({})", row.file, row.problem);
}

void check_skipped_rows(const Profile& profile, Findings& findings) {
  if (profile.skipped <= 0) return;
  Strings rows;
  for (const BadRow& row : profile.bad_rows) rows.push_back(describe_skipped_row(row));
  const bool lists_only_some = profile.skipped > rows.size();
  add_log_finding(findings, FindingCode::kRowsSkipped,
                  fmt::format("capplan skipped {}, so the demand may be underestimated{} {}.",
                              show::plural(profile.skipped, "bad row"), lists_only_some ? ". The first are" : ":",
                              format_list(rows)));
}

void check_rows_left_out(const Profile& profile, Findings& findings) {
  constexpr double kLargeShare = 0.2;
  const double share = profile.not_demand / (profile.not_demand + profile.requests);
  if (!(share > kLargeShare)) return;  // a profile without rows has no share
  add_log_finding(findings, FindingCode::kRowsLeftOut,
                  fmt::format("capplan does not count {} of the log's rows as demand, because they did not reach a "
                              "model. Examples are health checks and responses from a gateway's cache. If a model did "
                              "serve them, the demand is underestimated.",
                              show::percent(share, 2)));
}

void check_log_steps(const Profile& profile, Findings& findings) {
  if (!profile.coarse()) return;
  std::string message = fmt::format(
      "The log counts requests in steps of {}, which hides the busiest {}, so the peak is underestimated. Use a log "
      "with shorter steps, or set traffic.burst to the ratio of the true peak rate to the rate in the busiest step.",
      show::duration(profile.step_seconds), show::duration(profile.window));
  add_log_finding(findings, FindingCode::kCoarseSeries, std::move(message)).withholds_order =
      profile.step_seconds > kHour;
}

void check_cache_hit_source(const Profile& profile, Findings& findings) {
  if (!profile.cache_from_hashes) return;
  add_log_finding(findings, FindingCode::kCacheUpperBound,
                  fmt::format("The log's prefix hashes would allow a cache hit rate of {} with a single cache of "
                              "unlimited size. Real replicas get fewer hits. So a plan uses only the hit rate that "
                              "capplan measure finds, or the one that you set in traffic.prefix_cache_hit.",
                              show::percent(profile.cache_hit)));
}

}  // namespace

Findings list_log_findings(const Profile& profile, bool burst_is_stated) {
  Findings findings;
  check_log_length(profile, findings);
  check_log_gaps(profile, findings);
  check_skipped_rows(profile, findings);
  check_rows_left_out(profile, findings);
  for (const std::string& warning : profile.warnings) add_log_finding(findings, FindingCode::kLogDoubtful, warning);
  for (const std::string& repair : profile.repairs) add_log_finding(findings, FindingCode::kLogRepaired, repair);
  if (!burst_is_stated) check_log_steps(profile, findings);
  check_cache_hit_source(profile, findings);
  return findings;
}

}  // namespace capplan
