#include "capplan/logs/profile/log_findings.h"

#include <fmt/format.h>

#include "capplan/util/show.h"

namespace capplan {

Findings log_findings(const Profile& profile, bool burst_is_stated) {
  constexpr double kLargeShareLeftOut = 0.2;
  Findings findings;
  const auto add = [&](FindingCode code, std::string message) {
    findings.push_back(finding(code, "traffic.from"_key, std::move(message)));
  };
  if (const double covered = profile.span_seconds - profile.gap_seconds; covered < kWeek - kHour) {
    // The first and the last request of a whole day's log are a little less than a day apart.
    const bool is_under_a_day = covered < kDay - 15 * kMinute;
    add(FindingCode::kShortLog,
        fmt::format("The log covers only {}, so it may miss the busiest {}. Use a week or more.",
                    show::duration(covered), is_under_a_day ? "hour of the day" : "day of the week"));
    findings.back().withholds_order = is_under_a_day;
  }
  if (!profile.gaps.empty()) {
    add(FindingCode::kLogGaps,
        fmt::format("The log has {}, {} in all; the longest is {} from {}. They are left out of the mean, "
                    "and the true peak may lie in one.",
                    show::plural(profile.gap_count, "gap"), show::duration(profile.gap_seconds),
                    show::duration(profile.gaps[0].seconds), profile.moment(profile.gaps[0].start)));
  }
  if (profile.skipped > 0) {
    Strings rows;
    for (const BadRow& row : profile.bad_rows)
      rows.push_back(row.line > 0 ? fmt::format("{} line {} ({})", row.file, row.line, row.problem)
                                  : fmt::format("{} ({})", row.file, row.problem));
    add(FindingCode::kRowsSkipped,
        fmt::format("Skipped {}, so demand may read low{} {}.", show::plural(profile.skipped, "bad row"),
                    profile.skipped > rows.size() ? ". The first are" : ":", listed(rows)));
  }
  if (const double share = profile.not_demand / (profile.not_demand + profile.requests); share > kLargeShareLeftOut) {
    add(FindingCode::kRowsLeftOut,
        fmt::format("{} of the log's rows are not counted as demand, because they are health checks, other calls that "
                    "reached no model, or answers from a gateway's cache. If a model did serve them, demand reads low.",
                    show::percent(share, 2)));
  }
  for (const std::string& doubt : profile.doubts) add(FindingCode::kLogDoubtful, doubt);
  for (const std::string& repair : profile.repairs) add(FindingCode::kLogRepaired, repair);
  if (profile.coarse() && !burst_is_stated) {
    add(FindingCode::kCoarseSeries,
        fmt::format("Steps of {} hide the busiest {}, so the peak reads low. State traffic.burst, or use a finer log.",
                    show::duration(profile.step_seconds), show::duration(profile.window)));
    findings.back().withholds_order = profile.step_seconds > kHour;
  }
  if (profile.cache_from_hashes) {
    add(FindingCode::kCacheUpperBound,
        fmt::format("The log's prefix hashes allow a cache hit rate of {}, in one unbounded cache. Real replicas reach "
                    "far less, so a plan credits only the rate that traffic.prefix_cache_hit states.",
                    show::percent(profile.cache_hit)));
  }
  return findings;
}

}  // namespace capplan
