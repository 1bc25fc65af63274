// The part of LogReader that builds the profiles, once the last pass is over.
#include <fmt/format.h>

#include <future>

#include "capplan/util/show.h"
#include "logs/log_checks.h"
#include "logs/log_reader.h"
#include "logs/profile/profile_warnings.h"

namespace capplan::logs {
namespace {

void append_sentences(Strings& sentences, const Strings& more) {
  sentences.insert(sentences.end(), more.begin(), more.end());
}

}  // namespace

std::optional<Profile> LogReader::build_profile(size_t filter) {
  const Tally& tally = tallies_[filter];
  if (tally.empty()) return std::nullopt;

  Profile profile{.rollup = is_rollup_,
                  .skipped = static_cast<double>(scan_.notes.bad),
                  .bad_rows = scan_.bad_rows,
                  .step_seconds = is_rollup_ ? rollup_.step : 1.0,
                  .window = options_.window};
  for (const InputFile& file : files_) profile.files.push_back(file.name());
  std::ranges::sort(profile.files);
  profile.writer = survey_.inferred_schema.writer_entry().name;
  profile.columns = survey_.roles;
  profile.service = scan_.service[filter];
  tally.fill_totals(profile, requests_per_weight());

  if (!is_rollup_) check_rows_are_requests(tally.timeline().measure_spacing(), profile.requests);

  // The slices and the peaks fill different members, so they can be worked out at the same time.
  describe_span(profile, tally.timeline());
  auto slicings = std::async([&] { add_slicings(profile, filter); });
  peak_places_[filter] = describe_peaks(profile, tally.timeline(), requests_per_weight());
  slicings.get();
  if (options_.draws_cache_curve) profile.cache_curve = tallies_[filter].draw_cache_curve();

  add_repairs(profile);
  add_warnings(profile, tally.timeline());
  return profile;
}

void LogReader::check_rows_are_requests(const Spacing& spacing, double rows) const {
  constexpr double kLeastTimes = 8;
  const bool has_tokens = survey_.inferred_schema.has_tokens;
  if (!looks_like_steps(spacing, rows, has_tokens)) return;
  if (!survey_.possible_count_column.empty()) refuse_possible_count(survey_.possible_count_column, describe_files());

  const bool is_known = columns_.is_settled(kRequests) || scan_.notes.saw(kRequestId);
  if (has_tokens && !is_known && spacing.divisor >= 5 * kMinute && spacing.times >= kLeastTimes)
    refuse_sums_without_count(describe_files());
}

void LogReader::add_slicings(Profile& profile, size_t filter) {
  Tally& tally = tallies_[filter];
  const TallyPlan& plan = plans_[filter];
  const double bin_seconds = std::min<double>(std::max(plan.bin_seconds, rollup_.step), profile.span_seconds);
  const auto add_if_new = [&](Slicing slicing) {
    const bool is_new = std::ranges::count(profile.slicings, slicing.column, &Slicing::column) == 0;
    if (is_new) profile.slicings.push_back(std::move(slicing));
  };

  for (size_t column = 0; column < pass_.sliced.size(); ++column) {
    const size_t slot = pass_.sliced[column];
    if (tally.value_ids(column).has_too_many()) {
      profile.unsliced.push_back(sliced_names_.at(slot));
      continue;
    }
    Slicing slicing{.column = sliced_names_.at(slot), .is_tenant = slot == kTenant, .bin_seconds = bin_seconds};
    if (plan.folded_values.contains(slot)) slicing.folded = plan.folded_values.at(slot);
    tally.fill_column_slices(slicing, column, requests_per_weight());
    add_if_new(std::move(slicing));
  }
  if (is_rollup_) return;

  constexpr std::array<const char*, kLengthKinds> kNames = {"prompt_length", "output_length", "context_length"};
  for (const LengthKind kind : kAllLengthKinds) {
    Slicing slicing{.column = kNames.at(kind), .is_length_band = true, .bin_seconds = bin_seconds};
    tally.fill_band_slices(slicing, kind);
    const bool is_all_unknown = slicing.slices.size() == 1 && slicing.slices[0].name == kBandNames.back();
    if (!is_all_unknown) add_if_new(std::move(slicing));
  }
}

void LogReader::add_repairs(Profile& profile) const {
  append_sentences(profile.repairs, survey_.repairs);
  append_sentences(profile.repairs, pass_.repeats.repairs);
  append_sentences(profile.repairs, rollup_.repairs);
  if (survey_.inferred_schema.is_stamped_at_end && !survey_.inferred_schema.has_e2e) {
    const bool lacks_unit = !survey_.inferred_schema.latencies_without_unit.empty();
    profile.repairs.push_back(fmt::format(
        "The log only says when each request ended, so capplan uses the end as the arrival time. During an overload, "
        "this shows the rate that was served, which is less than the demand. {}",
        lacks_unit ? "To get the arrival times, set the unit of the log's latencies with --latency-unit "
                     "(traffic.latency_unit in a plan)."
                   : "To get the arrival times, also log the duration of each request ($request_time in nginx)."));
  }
  if (!pass_.realigned_files.empty()) {
    profile.repairs.emplace_back(
        "The header changes partway through a file, so capplan reads each row with the nearest header above it.");
  }
  if (scan_.notes.in_repeated_hour > 0) {
    profile.repairs.emplace_back(
        "The clocks went back during the log, so one hour occurs twice. capplan splits the requests of that hour "
        "evenly between the two occurrences.");
  }
}

void LogReader::add_warnings(Profile& profile, const Timeline& timeline) const {
  const PassNotes& notes = scan_.notes;
  const bool rows_are_requests = columns_.is_settled(kRequests) || notes.saw(kRequestId);
  profile.warnings = find_profile_warnings(profile, {timeline.measure_spacing(), rollup_.longest_step,
                                                     notes.assumed_utc, rows_are_requests, notes.unreadable});
  report_unreadable_tokens(profile);
  append_sentences(profile.warnings, survey_.warnings);
  append_sentences(profile.warnings, rollup_.warnings);
  append_sentences(profile.warnings, scan_.file_warnings);
}

/// A few unreadable counts do no harm, and are only a repair. Many are a warning, because they may be those of the long
/// requests, as in a log where only those have a thousands separator.
void LogReader::report_unreadable_tokens(Profile& profile) const {
  const PassNotes& notes = scan_.notes;
  if (notes.unreadable == 0) return;

  const BadRow& first = scan_.first_unreadable;
  const std::string place = first.line > 0 ? fmt::format("{} line {}", first.file, first.line) : first.file;
  const std::string sentence = fmt::format(
      "The log has {} with unreadable token counts, and capplan counts each such row as a request of unknown length. "
      "The first is in {} ({}).",
      show::plural(notes.unreadable, "row"), place, first.problem);

  const double share = static_cast<double>(notes.unreadable) / (notes.good + notes.bad);
  if (!exceeds(share, options_.max_bad_rows)) {
    profile.repairs.push_back(sentence);
    return;
  }
  profile.warnings.push_back(
      fmt::format("{} That is {} of the rows, so the mean lengths may be wrong. Write token counts with digits only, "
                  "or accept these rows with --max-bad-rows {}% (traffic.max_bad_rows in a plan).",
                  sentence, show::percent(share), round_up(100 * share)));
}

void LogReader::add_busy_windows(std::vector<std::optional<Profile>>& profiles) const {
  std::vector<std::unique_ptr<WindowCollector>> collectors(profiles.size());
  for (size_t filter = 0; filter < profiles.size(); ++filter) {
    if (!profiles[filter]) continue;
    collectors[filter] =
        std::make_unique<WindowCollector>(*profiles[filter], tallies_[filter].timeline(), peak_places_.at(filter));
  }

  Pass pass = pass_;
  pass.keeps_identities = true;
  collect_windows(files_, pass, scan_, collectors);
  for (size_t filter = 0; filter < profiles.size(); ++filter) {
    if (profiles[filter]) profiles[filter]->busy_windows = collectors[filter]->finish();
  }
}

}  // namespace capplan::logs
