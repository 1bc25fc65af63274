#include "logs/log_checks.h"

#include <fmt/format.h>

#include <cassert>

#include "capplan/util/encoding.h"
#include "capplan/util/show.h"

namespace capplan::logs {
namespace {

/// Days with rows, none of which is more than kStrayDays after the one before.
struct DayGroup {
  Count first_day = 0;
  Count last_day = 0;
  double rows = 0;
};

Diagnostics list_first_bad_rows(const ScanResult& scan, const InputFiles& files) {
  const std::vector<Rejection>& rejections = scan.notes.first_bad;
  Diagnostics diagnostics;
  for (size_t i = 0; i < scan.bad_rows.size(); ++i) {
    // Where every row is bad, the cause is in the file as a whole, and naming it once is enough.
    const bool repeats_problem = i > 0 && rejections[i].problem == rejections[i - 1].problem;
    if (scan.notes.good == 0 && repeats_problem) continue;
    diagnostics.push_back({.place = {files[rejections[i].file].path, scan.bad_rows[i].line},
                           .message = "bad row: " + scan.bad_rows[i].problem,
                           .fix = std::string(rejections[i].problem->fix)});
  }
  return diagnostics;
}

}  // namespace

void check_bad_rows(const ScanResult& scan, const InputFiles& files, double max_bad_rows) {
  const PassNotes& notes = scan.notes;
  if (notes.good == 0) {
    refuse_if_any(list_first_bad_rows(scan, files));
    return;
  }

  const std::uint64_t rows = notes.good + notes.bad;
  if (!exceeds(notes.bad - notes.cut_off, max_bad_rows * rows)) return;
  Diagnostics diagnostics = list_first_bad_rows(scan, files);
  diagnostics.push_back(
      {.message = fmt::format("{} of {} {} bad, which is more than the {} allowed", show::count(notes.bad),
                              show::plural(rows, "row"), notes.bad == 1 ? "is" : "are", show::percent(max_bad_rows)),
       .fix = fmt::format("fix those rows, or skip them with --max-bad-rows {}% (traffic.max_bad_rows in a plan)",
                          round_up(100.0 * notes.bad / rows))});
  refuse_if_any(diagnostics);
}

void check_named_columns(const Pass& pass, const PassNotes& notes, const std::string& source) {
  const auto require = [&](size_t slot, const std::string& name, const char* fix) {
    if (!notes.saw(slot)) refuse(source, fmt::format("no column is named \"{}\"", name), fix);
  };

  Strings names = pass.options.by;
  // Only a chargeback names a column and keeps no slices, and it may have chosen that column itself.
  if (!pass.options.keeps_slices && names.size() == 1)
    require(pass.columns.slot_of(names[0]), names[0],
            "use --by COLUMN to name the column that says who pays for each request");
  for (const LogFilter& filter : pass.filters) {
    for (const auto& [name, globs] : filter.where) names.push_back(name);
  }
  for (const std::string& name : names)
    require(pass.columns.slot_of(name), name, "correct the name in `by` or `where`");
  for (const auto& [slot, name] : pass.columns.given()) require(slot, name, "correct the name in --column");
}

std::pair<Count, Count> find_main_days(const std::map<Count, double>& rows_by_day) {
  assert(!rows_by_day.empty());
  std::vector<DayGroup> groups;
  for (const auto& [day, rows] : rows_by_day) {
    if (groups.empty() || day - groups.back().last_day > kStrayDays) groups.push_back({.first_day = day});
    groups.back().last_day = day;
    groups.back().rows += rows;
  }

  constexpr Count kTwentyYearsInDays = 7300;
  const DayGroup largest = *std::ranges::max_element(groups, {}, &DayGroup::rows);
  std::erase_if(groups, [&](const DayGroup& group) {
    return group.rows < largest.rows / 3 || std::abs(group.first_day - largest.first_day) > kTwentyYearsInDays;
  });
  return {groups.front().first_day, groups.back().last_day};
}

bool looks_like_steps(const Spacing& spacing, double rows, bool has_tokens) {
  constexpr double kLeastEvenShare = 0.8;
  const Count shortest_step = has_tokens ? 30 : 5;
  if (spacing.share >= kLeastEvenShare && spacing.usual >= shortest_step) return true;

  // A rollup may leave out its idle steps, and its times still lie on a grid. But so do those of requests that are
  // stamped to the minute, which shows in many rows for each time.
  constexpr double kLeastTimes = 8;
  constexpr double kMostSeries = 20;
  if (spacing.divisor < kMinute || spacing.times < kLeastTimes) return false;
  return spacing.divisor >= 5 * kMinute || rows <= kMostSeries * spacing.times;
}

void check_token_totals(const PassNotes& notes, const std::string& fix, const std::string& source) {
  // Some servers count an end-of-text token only in the total.
  constexpr double kNegligibleShare = 0.05;
  if (notes.unexplained_tokens <= kNegligibleShare * notes.output_tokens + notes.good) return;
  refuse(
      source,
      fmt::format("the log's total column counts {} more than its prompts and outputs together (the outputs have {})",
                  show::plural(notes.unexplained_tokens, "token"), show::plural(notes.output_tokens, "token")),
      (fix.empty() ? "name all the columns of the prompt and the output with --column, or ignore the totals with "
                     "--column total_tokens=none"
                   : fix) +
          kColumnsInPlan);
}

void refuse_sums_without_count(const std::string& source) {
  refuse(source,
         "the rows look like token totals per hour or per day, because their times are evenly spaced, but no column "
         "counts the requests",
         "export the number of requests too, because capplan cannot get a request rate from tokens alone; or if each "
         "row is one request, add --column requests=none");
}

void refuse_possible_count(const std::string& column, const std::string& source) {
  constexpr size_t kLongestShownName = 60;
  refuse(
      source,
      fmt::format(
          "the times are evenly spaced, and it is ambiguous whether the column \"{}\" is a count or a rate of requests",
          truncate_text(column, kLongestShownName)),
      fmt::format("add --column {} if it is a count, or --column {} if it is a rate. Use '*' as the name to add up all "
                  "columns, or use requests=none if each row is one request",
                  shell_quote("requests=" + column), shell_quote("rps=" + column)));
}

}  // namespace capplan::logs
