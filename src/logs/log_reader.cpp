#include "logs/log_reader.h"

#include <fmt/format.h>

#include <cassert>

#include "logs/log_checks.h"

namespace capplan::logs {

LogReader::LogReader(const InputFiles& files, LogOptions options, const std::vector<LogFilter>& filters,
                     const LogReadTuning& machine)
    : files_(files),
      options_(std::move(options)),
      machine_(machine),
      columns_(options_, filters),
      pass_{options_, columns_, filters} {
  constexpr Count kShortestBinSeconds = 60;
  plans_.assign(filters.size(), {.bin_seconds = std::max<Count>(kShortestBinSeconds, round_down(options_.window))});
}

bool LogReader::has_times() {
  survey_first_rows();
  const PassNotes notes = probe_logs(files_, pass_);
  return notes.saw(kTime) || notes.saw(kDate);
}

void LogReader::run_passes() {
  survey_first_rows();
  if (survey_.doubt) refuse(describe_files(), survey_.doubt->message, survey_.doubt->fix + kColumnsInPlan);
  learn_columns(probe_logs(files_, pass_));
  do {
    run_pass();
  } while (learn_from_pass());
  check_rows();
  check_token_totals(scan_.notes, survey_.fix_for_total, describe_files());
}

std::vector<UsageByValue> LogReader::read_usage() {
  assert(options_.by.size() == 1);
  sums_every_value_ = true;
  for (TallyPlan& plan : plans_) plan.sums_every_value = true;
  run_passes();

  std::vector<UsageByValue> usage;
  usage.reserve(tallies_.size());
  for (const Tally& tally : tallies_) usage.push_back(tally.value_sums().list_usage(requests_per_weight()));
  return usage;
}

LogReading LogReader::read() {
  run_passes();
  LogReading reading;
  for (size_t filter = 0; filter < tallies_.size(); ++filter) reading.profiles.push_back(build_profile(filter));
  for (const auto& [filters, weight] : scan_.notes.weight_by_match) {
    reading.requests_by_match[filters] = weight * requests_per_weight();
  }
  if (options_.keeps_windows && !is_rollup_) add_busy_windows(reading.profiles);
  return reading;
}

std::string LogReader::describe_files() const {
  assert(!files_.empty());
  if (files_.size() == 1) return files_[0].path;
  return fmt::format("{} and {} more", files_[0].path, files_.size() - 1);
}

void LogReader::survey_first_rows() {
  survey_ = infer_schema(sample_logs(files_, pass_), columns_, options_);
  columns_.learn(survey_.inferred_schema);
  if (options_.time_unit.empty()) options_.time_unit = survey_.relative_time_unit;
  pass_.has_several_files = files_.size() > 1;
}

void LogReader::run_pass() {
  tallies_.clear();
  for (const TallyPlan& plan : plans_) tallies_.emplace_back(pass_.sliced, plan, is_rollup_);
  scan_ = scan_logs(files_, pass_, tallies_, machine_);
}

void LogReader::check_rows() const {
  check_bad_rows(scan_, files_, options_.max_bad_rows);
  if (scan_.notes.good == 0) {
    refuse(describe_files(), "the log has no requests", "use a log with at least one row below its header");
  }
  check_named_columns(pass_, scan_.notes, describe_files());
}

void LogReader::add_rollup_to_tallies() {
  rollup_ = repair_rollup(scan_.rollup.take(), scan_.files, scan_.notes.assumed_utc, describe_files());
  tally_rollup(rollup_, pass_, tallies_, scan_.notes);
  rollup_.series.clear();
}

bool LogReader::learn_from_pass() {
  if (scan_.notes.has_requests && scan_.notes.has_steps) {
    refuse(describe_files(),
           "some rows are single requests and others are a rollup (request counts per time step), and capplan cannot "
           "add the two together",
           "read the request logs and the rollups separately");
  }
  // These three change how rows are read, so nothing else from this pass can be trusted after one of them.
  if (learn_date_order() || learn_headers() || learn_columns(scan_.notes)) return true;

  if (is_rollup_) {
    check_rows();
    add_rollup_to_tallies();
  }
  return learn_strays() || learn_repeats() || (!sums_every_value_ && learn_slices());
}

bool LogReader::learn_date_order() {
  if (!options_.date_order.empty()) return false;

  constexpr const char* kFix =
      "add --date-order dmy if the day comes first, or --date-order mdy if the month does (traffic.date_order in a "
      "plan)";
  const DateOrderEvidence& order = scan_.notes.date_order;
  if (order.day_first && order.month_first) {
    refuse(describe_files(), "some dates have the day first and others have the month first", kFix);
  }
  if (!order.ambiguous) return false;
  if (!order.day_first && !order.month_first) {
    refuse(describe_files(), "it is ambiguous whether the dates have the day or the month first", kFix);
  }

  // The pass has read ambiguous dates with the day first, so only the other order needs a new one.
  options_.date_order = order.month_first ? "mdy" : "dmy";
  return order.month_first;
}

bool LogReader::learn_headers() {
  const size_t known = pass_.realigned_files.size();
  const std::set<size_t>& found = scan_.notes.files_with_new_header;
  pass_.realigned_files.insert(found.begin(), found.end());
  return pass_.realigned_files.size() > known;
}

bool LogReader::learn_columns(const PassNotes& notes) {
  Strings names = options_.by;
  for (const char* role : {"model", "tenant", "priority"}) {
    if (notes.saw(columns_.slot_of(role))) names.emplace_back(role);
  }
  if (!options_.keeps_slices) names.clear();
  if (sums_every_value_) names = options_.by;

  std::vector<size_t> sliced;
  for (const std::string& name : names) {
    const size_t slot = columns_.slot_of(name);
    if (std::ranges::count(sliced, slot) == 0) sliced.push_back(slot);
    sliced_names_.try_emplace(slot, name);
  }

  const bool is_rollup = notes.has_steps && !notes.has_requests;
  const bool has_changed = sliced != pass_.sliced || is_rollup != is_rollup_;
  pass_.sliced = sliced;
  is_rollup_ = is_rollup;
  return has_changed;
}

bool LogReader::learn_strays() {
  std::map<Count, double> rows_by_day;
  for (const Tally& tally : tallies_) tally.timeline().count_days(rows_by_day);
  if (rows_by_day.empty() || knows_strays_) return false;
  knows_strays_ = true;

  const auto [first_day, last_day] = find_main_days(rows_by_day);
  if (first_day == rows_by_day.begin()->first && last_day == rows_by_day.rbegin()->first) return false;
  pass_.earliest = Date{first_day}.seconds();
  pass_.latest = Date{last_day + 1}.seconds() - 1;
  return true;
}

bool LogReader::learn_repeats() {
  if (knows_repeats_) return false;

  // If a sample of the ids has a repeat, the next pass marks all of them.
  Repeats repeats = find_repeats(scan_.marks.all(), scan_.files);
  pass_.marks_every_id = !repeats.time_by_place.empty() && !scan_.marks.is_complete();
  scan_.marks = RowMarks();
  if (pass_.marks_every_id) return true;

  knows_repeats_ = true;
  pass_.repeats = std::move(repeats);
  return !pass_.repeats.empty();
}

bool LogReader::learn_slices() {
  const Count step = rollup_.step;
  bool has_changed = false;
  for (size_t filter = 0; filter < plans_.size(); ++filter) {
    TallyPlan& plan = plans_[filter];
    // A bin has to hold the same number of steps every time. Any bin no longer than a step holds one.
    if (step > 0 && step < plan.bin_seconds && plan.bin_seconds % step != 0) {
      plan.bin_seconds = round_window_to_steps(plan.bin_seconds, step);
      if (!pass_.sliced.empty()) has_changed = true;
    }

    // A column with too many values keeps its largest, and the next pass counts the rest as "other".
    for (size_t column = 0; column < pass_.sliced.size(); ++column) {
      std::optional<KeptValues> kept = tallies_[filter].find_largest_values(column);
      if (!kept) continue;
      const size_t slot = pass_.sliced[column];
      plan.kept_values[slot] = std::move(*kept);
      plan.folded_values[slot] = tallies_[filter].value_ids(column).unnumbered_count();
      has_changed = true;
    }
  }
  return has_changed;
}

}  // namespace capplan::logs
