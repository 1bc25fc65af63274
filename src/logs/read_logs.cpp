#include <fmt/format.h>

#include <future>
#include <nlohmann/json.hpp>

#include "capplan/io/text_stream.h"
#include "capplan/logs/profile/profile_json.h"
#include "capplan/util/encoding.h"
#include "capplan/util/show.h"
#include "logs/profile/doubts.h"
#include "logs/scan.h"
#include "logs/windows/peaks.h"

namespace capplan {
namespace logs {
namespace {

/// The first and last day of the log proper. A small group of rows over half a year from the rest is outside.
std::pair<Count, Count> proper_days(const std::map<Count, double>& days) {
  struct Cluster {
    Count first;
    Count last;
    double rows;
  };
  std::vector<Cluster> clusters;
  for (const auto& [day, rows] : days) {
    if (clusters.empty() || day - clusters.back().last > kStrayDays) clusters.push_back({day, day, 0});
    clusters.back().last = day;
    clusters.back().rows += rows;
  }
  const Cluster main = *std::ranges::max_element(clusters, {}, &Cluster::rows);
  std::erase_if(clusters, [&](const Cluster& one) {
    return one.rows < main.rows / 3 || std::abs(one.first - main.first) > 7300;
  });
  return {clusters.front().first, clusters.back().last};
}

/// Reads until a reading has nothing new to teach. One is enough for a clean log.
class LogReader {
 public:
  LogReader(const InputFiles& files, LogOptions options, const std::vector<LogFilter>& filters, const Machine& machine)
      : files_(files),
        options_(std::move(options)),
        machine_(machine),
        columns_(options_, filters),
        pass_{options_, columns_, filters},
        plans_(filters.size(), {std::max<Count>(60, round_down(options_.window))}) {}

  /// Whether the first rows have a time.
  bool has_times() {
    survey();
    const Notes notes = probe_logs(files_, pass_);
    return notes.saw(kTime) || notes.saw(kDate);
  }

  LogReading read() {
    survey();
    learn_columns(probe_logs(files_, pass_));
    do {
      tallies_.clear();
      for (const TallyPlan& plan : plans_) tallies_.emplace_back(pass_.sliced, plan, rollup_);
      scan_ = scan_logs(files_, pass_, tallies_, machine_);
    } while (learn());
    check_rows();
    LogReading reading;
    for (size_t i = 0; i < tallies_.size(); ++i) reading.profiles.push_back(profile_of(i));
    for (const auto& [match, weight] : scan_.notes.weight_by_match) reading.requests_by_match[match] = weight * unit();
    if (options_.keeps_windows && !rollup_) keep_windows(reading.profiles);
    return reading;
  }

 private:
  [[nodiscard]] std::string source() const {
    return files_.size() == 1 ? files_[0].path : fmt::format("{} and {} more", files_[0].path, files_.size() - 1);
  }
  [[nodiscard]] double unit() const { return rollup_ ? 1 / kRollupScale : 1; }

  void survey() {
    survey_ = survey_of(sample_logs(files_, pass_), columns_, options_);
    columns_.learn(survey_.lessons);
    pass_.has_several_files = files_.size() > 1;
  }

  bool learn_headers() {
    const size_t before = pass_.realigned.size();
    pass_.realigned.insert(scan_.notes.new_headers.begin(), scan_.notes.new_headers.end());
    return pass_.realigned.size() > before;
  }

  bool learn_repeats() {
    if (repeats_known_) return false;
    Repeats repeats = find_repeats(scan_.marks.all(), scan_.files);
    pass_.marks_every_id = !repeats.by_place.empty() && !scan_.marks.is_complete();
    scan_.marks = Marks();
    if (pass_.marks_every_id) return true;
    repeats_known_ = true;
    pass_.repeats = std::move(repeats);
    return !pass_.repeats.empty();
  }

  void add_rollup() {
    repaired_ = repaired(scan_.rollup.take(), scan_.files, scan_.notes.assumed_utc, source());
    step_ = repaired_.step;
    tally_rollup(repaired_, pass_, tallies_, scan_.notes);
    repaired_.series.clear();
  }

  bool learn_columns(const Notes& notes) {
    std::vector<size_t> sliced;
    const auto slice = [&](size_t slot, const std::string& name) {
      if (std::ranges::count(sliced, slot) == 0) sliced.push_back(slot);
      names_.try_emplace(slot, name);
    };
    for (const std::string& name : options_.by) slice(columns_.slot_of(name), name);
    for (const char* role : {"model", "tenant", "priority"}) {
      if (notes.saw(columns_.slot_of(role))) slice(columns_.slot_of(role), role);
    }
    const bool rollup = notes.forms != 0 && (notes.forms & kPerRequest) == 0;
    const bool changed = sliced != pass_.sliced || rollup != rollup_;
    pass_.sliced = sliced;
    rollup_ = rollup;
    return changed;
  }

  bool learn_date_order() {
    const OrderEvidence& order = scan_.notes.order;
    if (!options_.date_order.empty() || (!order.ambiguous && !(order.day_first && order.month_first))) return false;
    if (order.day_first == order.month_first) {
      refuse(source(),
             order.day_first ? "some dates have the day first and others the month"
                             : "the dates may have the day or the month first, which is ambiguous",
             "say which with --date-order dmy or --date-order mdy (traffic.date_order in a plan)");
    }
    options_.date_order = order.month_first ? "mdy" : "dmy";
    return order.month_first;
  }

  bool learn_strays() {
    std::map<Count, double> days;
    for (const Tally& tally : tallies_) tally.timeline().count_days(days);
    if (days.empty() || std::exchange(strays_known_, true)) return false;
    const auto [first, last] = proper_days(days);
    if (first == days.begin()->first && last == days.rbegin()->first) return false;
    pass_.earliest = Date{first}.seconds();
    pass_.latest = Date{last + 1}.seconds() - 1;
    return true;
  }

  bool learn_slices() {
    bool changed = false;
    for (size_t i = 0; i < plans_.size(); ++i) {
      TallyPlan& plan = plans_[i];
      // A bin has to hold the same number of steps every time. Any bin no longer than a step holds one.
      if (step_ > 0 && step_ < plan.bin_seconds && plan.bin_seconds % step_ != 0) {
        plan.bin_seconds = usable_window(plan.bin_seconds, step_);
        changed = changed || !pass_.sliced.empty();
      }
      for (size_t column = 0; column < pass_.sliced.size(); ++column) {
        if (auto kept = tallies_[i].largest_values(column)) {
          plan.kept[pass_.sliced[column]] = std::move(*kept);
          plan.folded[pass_.sliced[column]] = tallies_[i].values(column).unnumbered();
          changed = true;
        }
      }
    }
    return changed;
  }

  bool learn() {
    if (std::popcount(scan_.notes.forms) > 1) {
      refuse(source(), "single requests and the steps of a rollup are mixed here, and cannot be added up",
             "read each form by itself");
    }
    if (learn_date_order() || learn_headers() || learn_columns(scan_.notes)) return true;
    if (rollup_) {
      check_rows();
      add_rollup();
    }
    return learn_strays() || learn_repeats() || learn_slices();
  }

  void check_rows() const {
    const Notes& notes = scan_.notes;
    const double lost = notes.bad - (notes.good > 0 ? notes.cut_off : 0);
    if (exceeds(lost, options_.max_bad_rows * (notes.good + notes.bad)) || (notes.good == 0 && notes.bad > 0)) {
      Diagnostics all;
      for (size_t i = 0; i < scan_.bad_rows.size(); ++i) {
        const Rejection& rejection = notes.first_bad[i];
        if (i > 0 && notes.good == 0 && rejection.problem == notes.first_bad[i - 1].problem) continue;
        all.push_back({{files_[rejection.file].path, scan_.bad_rows[i].line},
                       "",
                       "bad row: " + scan_.bad_rows[i].problem,
                       std::string(rejection.problem->fix)});
      }
      if (notes.good > 0) {
        all.push_back({{},
                       "",
                       fmt::format("{} of {} are bad, more than the {} allowed", show::count(notes.bad),
                                   show::plural(notes.good + notes.bad, "row"), show::percent(options_.max_bad_rows)),
                       fmt::format("mend them, or skip them with --max-bad-rows {}% (traffic.max_bad_rows in a plan)",
                                   round_up(100.0 * notes.bad / (notes.good + notes.bad)))});
      }
      refuse_if_any(all);
    }
    if (notes.good == 0) refuse(source(), "it holds no requests", "give a log with at least one row below its header");
    Strings named = options_.by;
    for (const LogFilter& filter : pass_.filters) {
      for (const auto& [name, globs] : filter.where) named.push_back(name);
    }
    for (const std::string& name : named) {
      if (!notes.saw(columns_.slot_of(name)))
        refuse(source(), fmt::format("no column is named \"{}\"", name), "correct the name in `by` or `where`");
    }
    for (const auto& [slot, name] : columns_.given()) {
      if (!notes.saw(slot))
        refuse(source(), fmt::format("no column is named \"{}\"", name), "correct the name in --column");
    }
  }

  /// Requests do not come like clockwork, so such rows with a number beside them are probably steps.
  void check_form(const Timeline& timeline, const Profile& profile) const {
    const std::string& column = survey_.maybe_count;
    if (rollup_ || column.empty()) return;
    const Spacing spacing = timeline.spacing();
    const bool is_even = spacing.share >= 0.8 && spacing.usual >= (survey_.lessons.has_tokens ? 30 : 5);
    const bool is_on_grid = spacing.divisor >= 60 && spacing.times >= 8 &&
                            (spacing.divisor >= 300 || profile.requests <= 20 * spacing.times);
    if (!is_even && !is_on_grid) return;
    refuse(source(),
           fmt::format("the times are evenly spaced, and \"{}\" may be a count or a rate, which is ambiguous",
                       clipped(column, 60)),
           fmt::format("say which with --column {} or --column {}; '*' for the name adds up all columns, and "
                       "requests=none says that each row is one request",
                       shell_word("requests=" + column), shell_word("rps=" + column)));
  }

  /// A few unreadable counts do no harm. Many may be those of the long requests, as where only they have a separator.
  void describe_unreadable_tokens(Profile& profile) const {
    const Notes& notes = scan_.notes;
    if (notes.unreadable == 0) return;
    const BadRow& first = scan_.first_unreadable;
    const std::string place = first.line > 0 ? fmt::format("{} line {}", first.file, first.line) : first.file;
    const std::string sentence =
        fmt::format("Counted as requests of unknown length: {} with unreadable tokens. The first is in {} ({}).",
                    show::plural(notes.unreadable, "row"), place, first.problem);
    const double share = static_cast<double>(notes.unreadable) / (notes.good + notes.bad);
    if (!exceeds(share, options_.max_bad_rows)) return profile.repairs.push_back(sentence);
    profile.doubts.push_back(
        fmt::format("{} That is {} of the rows, so the mean lengths may be wrong. Write counts as digits alone, or "
                    "accept these rows with --max-bad-rows {}% (traffic.max_bad_rows in a plan).",
                    sentence, show::percent(share), round_up(100 * share)));
  }

  void describe_reading(Profile& profile, const Timeline& timeline) const {
    profile.columns = survey_.roles;
    for (const Strings* more : {&survey_.repairs, &pass_.repeats.repairs, &repaired_.repairs})
      profile.repairs.insert(profile.repairs.end(), more->begin(), more->end());
    if (!pass_.realigned.empty())
      profile.repairs.emplace_back("The header changes within a file, and each row is read by the one above it.");
    if (scan_.notes.in_repeated_hour > 0)
      profile.repairs.emplace_back(
          "Clocks went back, and the requests of the repeated hour are shared evenly between its two occurrences.");
    profile.doubts =
        doubts_about(profile, {timeline.spacing(), repaired_.longest_step, scan_.notes.assumed_utc,
                               columns_.is_settled(kRequests) || scan_.notes.saw(kRequestId), scan_.notes.unreadable});
    describe_unreadable_tokens(profile);
    for (const Strings* more : {&survey_.doubts, &repaired_.doubts, &scan_.doubts})
      profile.doubts.insert(profile.doubts.end(), more->begin(), more->end());
  }

  void describe_slices(Profile& profile, size_t filter) {
    Tally& tally = tallies_[filter];
    const double seconds = std::min<double>(std::max(plans_[filter].bin_seconds, step_), profile.span_seconds);
    constexpr std::array kLengths = {"prompt_length", "output_length", "context_length"};
    for (size_t i = 0; i < pass_.sliced.size() + (rollup_ ? 0 : kLengths.size()); ++i) {
      const bool band = i >= pass_.sliced.size();
      const std::string column = band ? kLengths.at(i - pass_.sliced.size()) : names_.at(pass_.sliced[i]);
      if (!band && tally.values(i).has_too_many()) {
        profile.unsliced.push_back(column);
        continue;
      }
      Slicing slicing{.column = column, .is_tenant = !band && pass_.sliced[i] == kTenant, .bin_seconds = seconds};
      tally.describe_slices(slicing, i, unit());
      if (band && slicing.slices.size() == 1 && slicing.slices[0].name == "unknown") continue;
      if (std::ranges::count(profile.slicings, column, &Slicing::column) > 0) continue;
      if (!band && plans_[filter].folded.contains(pass_.sliced[i]))
        slicing.folded = plans_[filter].folded.at(pass_.sliced[i]);
      profile.slicings.push_back(std::move(slicing));
    }
  }

  [[nodiscard]] std::optional<Profile> profile_of(size_t filter) {
    const Tally& tally = tallies_[filter];
    if (tally.empty()) return std::nullopt;
    Profile profile{.rollup = rollup_,
                    .skipped = static_cast<double>(scan_.notes.bad),
                    .bad_rows = scan_.bad_rows,
                    .step_seconds = rollup_ ? step_ : 1.0,
                    .window = options_.window};
    for (const InputFile& file : files_) profile.files.push_back(file.name());
    std::ranges::sort(profile.files);
    tally.describe_lengths(profile, unit());
    check_form(tally.timeline(), profile);
    describe_span(profile, tally.timeline());
    auto slices = std::async([&] { describe_slices(profile, filter); });  // the two fill different members
    peak_places_[filter] = describe_time(profile, tally.timeline(), unit());
    slices.get();
    describe_reading(profile, tally.timeline());
    profile.service = scan_.service[filter];
    return profile;
  }

  void keep_windows(std::vector<std::optional<Profile>>& profiles) const {
    std::vector<std::unique_ptr<WindowCollector>> collectors(profiles.size());
    for (size_t i = 0; i < profiles.size(); ++i) {
      if (profiles[i])
        collectors[i] = std::make_unique<WindowCollector>(*profiles[i], tallies_[i].timeline(), peak_places_.at(i));
    }
    collect_windows(files_, pass_, scan_, collectors);
    for (size_t i = 0; i < profiles.size(); ++i) {
      if (profiles[i]) profiles[i]->busy_windows = collectors[i]->finish();
    }
  }

  const InputFiles& files_;
  LogOptions options_;
  const Machine& machine_;
  Columns columns_;
  Pass pass_;
  std::vector<TallyPlan> plans_;
  std::map<size_t, std::string> names_;
  bool rollup_ = false;
  bool strays_known_ = false;
  bool repeats_known_ = false;
  Survey survey_;
  Rollup repaired_;
  Count step_ = 0;
  std::deque<Tally> tallies_;
  Scan scan_;
  std::map<size_t, PeakPlaces> peak_places_;  ///< by filter
};

}  // namespace
}  // namespace logs

LogReading read_logs(const InputFiles& files, const LogOptions& options, const std::vector<LogFilter>& filters,
                     const Machine& machine) {
  // A folder of logs may hold its own notes.
  InputFiles logs = files;
  std::erase_if(logs, [](const InputFile& file) {
    const std::string name = lower(file.name());
    return file.in_folder && (name.starts_with("readme") || name.ends_with(".md") || name == "_success");
  });
  return logs::LogReader(logs.empty() ? files : logs, options, filters, machine).read();
}

bool is_saved_profile(const InputFile& file) { return document_kind(read_head(file)) == "profile"; }

Profile read_saved_profile(const InputFile& file) {
  const Json json = parse_json(read_text(file, 64 * kMiB, "a saved profile"), file.path);
  check_document(json, "profile", file.path);
  return restore_profile(json, file.path);
}

bool looks_like_log(const InputFile& file) {
  try {
    return logs::LogReader({file}, {}, {{}}, {}).has_times();
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace capplan
