#include "logs/rows/row_sink.h"

#include <fmt/format.h>

#include <charconv>
#include <cmath>

#include "logs/columns/column_names.h"
#include "logs/rows/identities.h"
#include "logs/rows/latencies.h"
#include "logs/rows/row_kinds.h"

namespace capplan::logs {
namespace {

constexpr Problem kNoTime{"it has no time",
                          "add a time to each row, or name the time column with --column (traffic.columns in a plan)"};
constexpr Problem kBadTime{"its time cannot be read",
                           "write times in ISO 8601 (in UTC or with an offset), or as Unix timestamps"};
constexpr Problem kNoTimeUnit{
    "its time is a number but not a Unix timestamp, so its unit is ambiguous",
    "add --time-unit s for seconds, or use ms, us or ns as the unit (traffic.time_unit in a plan)"};
constexpr Problem kNoTimeZone{
    "the abbreviation after its time is ambiguous, because several time zones use it",
    "name the time zone, for example with --timezone America/Chicago (traffic.timezone in a plan)"};
constexpr Problem kMayBeExcelTime{
    "its time is an ambiguous number, which may be an Excel date (a count of days) or a relative time",
    "add --time-unit excel for an Excel date, or use s, ms, us or ns as the unit of a relative time (traffic.time_unit "
    "in a plan)"};
constexpr Problem kStrayTime{"its time is far from the rest of the log",
                             "remove the row, or read the periods separately"};
constexpr Problem kBadTokenCount{"a token count cannot be read as a whole number of 0 or more",
                                 "write token counts with digits only"};
constexpr Problem kCountOrRate{
    "it is ambiguous whether the column \"value\" is a count or a rate of requests",
    "add --column requests=value if it is a count, or --column rps=value if it is a rate (traffic.columns in a plan)"};

bool is_bound(const Cell& cell) { return cell.binding != nullptr; }

bool is_rollup_step(const Cells& cells) { return is_bound(cells[kRequests]) || is_bound(cells[kRps]); }

[[gnu::noinline]] const Problem* diagnose_time(TimeReader::Outcome outcome, std::string_view text) {
  if (outcome == TimeReader::Outcome::kNeedsZone) return &kNoTimeZone;
  if (outcome == TimeReader::Outcome::kNotATime) return &kBadTime;

  constexpr Count kExcelDayOf2000 = 36526;
  constexpr Count kExcelLastDayOf2099 = 73050;
  text = trim(text);
  Count days = 0;
  std::from_chars(text.data(), text.data() + text.size(), days);
  if (days >= kExcelDayOf2000 && days < kExcelLastDayOf2099) return &kMayBeExcelTime;
  return &kNoTimeUnit;
}

/// Reads the time of a row that has a date column too. The time column may then hold no more than the time of day, or
/// the hour.
[[gnu::noinline]] TimeReader::Outcome read_time_beside_date(TimeReader& reader, const Cells& cells, double unit,
                                                            Count& micros) {
  const Cell& time = cells[kTime];
  const std::string_view date = cells[kDate].text;
  const bool is_hour_alone = time.binding->is_hour && time.text.size() <= 2;
  const TimeReader::Outcome outcome = is_hour_alone ? reader.read(fmt::format("{} {}:00", date, time.text), 0, micros)
                                                    : reader.read(time.text, unit, micros);
  if (outcome != TimeReader::Outcome::kNotATime) return outcome;
  return reader.read(fmt::format("{} {}", date, time.text), 0, micros);
}

/// Returns whether the row has a column named "value", and no prompt which would show that it is a single request.
bool has_ambiguous_value(const Cells& cells) {
  return is_bound(cells[kValue]) && !is_bound(cells[kPrompt]) && !is_bound(cells[kInput]);
}

/// A repeat can be recognised by its id, or by being in two files.
bool may_be_logged_twice(const Cells& cells, const Pass& pass) {
  return pass.has_several_files || is_bound(cells[kRequestId]) || is_bound(cells[kSpanId]);
}

/// Returns whether the row has text in any column that could make it a failure, or something other than a request.
bool has_outcome_text(const Cells& cells) {
  // Most rows have none, and one test of all the sizes together is the cheapest way to see that.
  return (cells[kStatus].text.size() | cells[kOtherStatus].text.size() | cells[kError].text.size() |
          cells[kResponseCacheHit].text.size() | cells[kOperation].text.size() | cells[kSuccess].text.size() |
          cells[kRequestId].text.size()) != 0;
}

/// Programs write other lines between their requests, and often without a time.
[[gnu::noinline]] bool is_bookkeeping(const Cells& cells) {
  if (is_bound(cells[kTime]) || is_bound(cells[kDate])) return false;
  return is_other_work_by_rule(cells) || !has_request_field(cells);
}

/// A failed request that logs 0 tokens had a length all the same, which is unknown.
void record_as_failed(Row& row) {
  row.failed = 1;
  if (row.prompt == 0) row.prompt = row.cached = kUnknownTokens;
  if (row.output == 0) row.output = kUnknownTokens;
}

}  // namespace

RowSink::RowSink(const Pass& pass)
    : pass_(pass),
      writer_(pass.columns.inferred_schema() != nullptr ? pass.columns.inferred_schema()->writer_entry()
                                                        : InferredSchema().writer_entry()),
      times_(pass.options),
      selection_(pass),
      takes_every_row_(pass.filters.size() == 1 && pass.filters[0] == LogFilter{.slo = pass.filters[0].slo}),
      latency_unit_(find_time_unit({pass.options.latency_unit})),
      has_rules_(!writer_.rules.empty()),
      has_parts_(pass.columns.has_parts()),
      batches_(pass.filters.size()),
      marks_(pass.marks_every_id),
      service_(pass.filters.size()) {
  const InferredSchema* schema = pass.columns.inferred_schema();
  if (schema == nullptr) return;

  // Latencies are slow to read, so they are read only to find when a request arrived, or to judge it against an SLO.
  expects_tokens_ = schema->has_tokens;
  reads_latencies_ = schema->is_stamped_at_end && schema->has_e2e;
  for (size_t filter = 0; filter < service_.size(); ++filter) {
    const std::optional<Slo>& slo = pass.filters[filter].slo;
    if (!slo) continue;
    service_[filter] = {{}, find_unseen_limits(*slo, *schema), schema->latencies_without_unit};
    if (can_judge_slo(filter)) reads_latencies_ = true;
  }
}

/// Returns whether the filter has an SLO with a limit that the log's columns can show.
bool RowSink::can_judge_slo(size_t filter) const {
  const std::optional<Slo>& slo = pass_.filters[filter].slo;
  return slo && std::ranges::count_if(slo->limits, &Maybe::has_value) > std::ssize(service_[filter].unseen);
}

void RowSink::start_chunk(size_t file, size_t chunk, bool decimal_comma) {
  file_ = file;
  chunk_ = chunk;
  decimal_comma_ = decimal_comma;
  kept_texts_.clear();
  for (Batch& batch : batches_) batch.clear();
}

std::string_view RowSink::keep(std::string text) {
  const size_t size = text.size();
  text.append(kPadding, '\n');
  return {kept_texts_.emplace_back(std::move(text)).data(), size};
}

PassNotes RowSink::notes() const {
  PassNotes notes = notes_;
  notes.date_order = times_.evidence();
  notes.assumed_utc = times_.assumed_utc();
  return notes;
}

void RowSink::reject(const Problem& problem, size_t line, bool is_cut_off, size_t rows) {
  notes_.bad += rows;
  if (is_cut_off && rows == 1) ++notes_.cut_off;
  // A thread takes its chunks in order, so its first rejections are its earliest.
  if (notes_.first_bad.size() < PassNotes::kMostBadRowsShown)
    notes_.first_bad.push_back({file_, chunk_, line, &problem});
}

void RowSink::note_unreadable_tokens(size_t line) {
  if (notes_.unreadable == 0) notes_.first_unreadable = {file_, chunk_, line, &kBadTokenCount};
  ++notes_.unreadable;
}

const Problem* RowSink::read_time(const Cells& cells, size_t line, Row& row) {
  const Cell& cell = is_bound(cells[kTime]) ? cells[kTime] : cells[kDate];
  if (cell.text.empty()) return &kNoTime;

  Count micros = 0;
  const double unit = cell.binding->seconds_per_unit;
  const TimeReader::Outcome outcome = is_bound(cells[kTime]) && is_bound(cells[kDate])
                                          ? read_time_beside_date(times_, cells, unit, micros)
                                          : times_.read(cell.text, unit, micros);
  if (outcome != TimeReader::Outcome::kRead) return diagnose_time(outcome, cell.text);

  // When clocks go back, a request does not say in which of the two hours it came, so each gets every other line.
  if (times_.repeats_after() != 0 && !is_rollup_step(cells)) {
    ++notes_.in_repeated_hour;
    if (line % 2 == 1) micros += times_.repeats_after() * kMicros;
  }
  row.set_time(micros);
  if (row.second < pass_.earliest || row.second > pass_.latest) return &kStrayTime;
  return nullptr;
}

void RowSink::add_to_batch(const Cells& cells, const Row& row, Verdict verdict, Batch& batch) const {
  batch.add(row, pass_.sliced, [&](size_t slot) -> const std::string_view& { return cells[slot].text; });
  if (verdict.status == LoggedStatus::kRejected) ++batch.rejected;
  const bool needs_session = cells[kSession].binding != nullptr && pass_.options.draws_cache_curve;
  if (pass_.keeps_identities || needs_session || !cells[kHashIds].text.empty())
    add_row_identity(cells, writer_, file_, batch);
}

/// Gives the row to each filter that takes it.
[[gnu::noinline]] void RowSink::route(const Cells& cells, Row row, Verdict verdict) {
  const auto text_in = [&](size_t slot) { return cells[slot].text; };
  matched_filters_.clear();
  for (size_t filter = 0; filter < batches_.size(); ++filter) {
    if (!pass_.filters[filter].covers(row.second) || !selection_.matches(filter, text_in)) continue;
    if (verdict.is_demand) {
      matched_filters_.push_back(filter);
      add_to_batch(cells, row, verdict, batches_[filter]);
    } else {
      ++batches_[filter].not_demand;
    }
  }
  if (verdict.is_demand) notes_.weight_by_match[matched_filters_] += row.weight;
}

/// Moves a row that was stamped at its end back to its arrival, routes it, and judges it against each SLO.
[[gnu::noinline]] void RowSink::route_with_latencies(const Cells& cells, Row row, Verdict verdict) {
  const Latencies latencies = read_latencies(cells, row.micros, times_, latency_unit_, decimal_comma_);
  if (is_bound(cells[kTime]) && cells[kTime].binding->is_end) {
    row.set_time(row.micros - std::llround(latencies.e2e.value_or(0) * kMicros));
  }

  route(cells, row, verdict);
  for (const size_t filter : matched_filters_) {
    if (can_judge_slo(filter)) record_against_slo(row, cells, latencies, *pass_.filters[filter].slo, service_[filter]);
  }
}

/// Marks the row for the search for repeats. Returns false if an earlier search has found it to be one.
bool RowSink::mark_unless_dropped(const Cells& cells, size_t line, Row& row) {
  const RowPlace place(file_, chunk_, line);
  if (!pass_.repeats.empty()) {
    const Count micros = pass_.repeats.find_time(place, row.micros);
    if (micros == Repeats::kDropped) return false;
    row.set_time(micros);
  }

  const RowMark mark{.micros = row.micros,
                     .place = place,
                     .prompt = static_cast<std::int32_t>(row.prompt),
                     .output = static_cast<std::int32_t>(row.output),
                     .failed = row.failed > 0};
  marks_.add(cells, mark, pass_.has_several_files);
  return true;
}

[[gnu::noinline]] RowSink::Verdict RowSink::classify(const Cells& cells, Row row, bool is_readable) const {
  const LoggedStatus status = read_status(cells);
  return {status, is_demand(cells, row, status, expects_tokens_ && is_readable)};
}

/// Returns false if a count cannot be read. If one is too large to be true, all stay unknown.
bool RowSink::read_request_lengths(const Cells& cells, Row& row) {
  const TokenCounts counts =
      read_token_counts(cells, {.decimal_comma = decimal_comma_, .must_be_whole = true, .has_parts = has_parts_});
  if (counts.prompt > kLongestRequest || counts.output > kLongestRequest) return false;
  row.prompt = counts.prompt;
  row.output = counts.output;
  row.cached = counts.cached;
  notes_.output_tokens += row.generated();
  notes_.unexplained_tokens += std::min(counts.unexplained, kLongestRequest);
  return counts.is_readable;
}

const Problem* RowSink::accept_request(const Cells& cells, size_t line, Row row) {
  if (has_ambiguous_value(cells)) return &kCountOrRate;
  notes_.has_requests = true;

  const bool is_readable = read_request_lengths(cells, row);
  if (row.cached > row.prompt) return &kTooManyCached;

  // A row with a prompt, and with nothing that could count against it, was served.
  Verdict verdict;
  if (row.prompt <= 0 || has_outcome_text(cells) || has_rules_) verdict = classify(cells, row, is_readable);

  // Some logs have no status, and show a failure only by its lack of tokens.
  if (verdict.status != LoggedStatus::kServed || (row.prompt == 0 && row.output == 0)) record_as_failed(row);

  if (verdict.is_demand) {
    if (may_be_logged_twice(cells, pass_) && !mark_unless_dropped(cells, line, row)) return nullptr;
    if (!is_readable && row.failed == 0) note_unreadable_tokens(line);
  }

  if (reads_latencies_) {
    route_with_latencies(cells, row, verdict);
  } else if (takes_every_row_ && verdict.is_demand) {
    add_to_batch(cells, row, verdict, batches_[0]);
  } else {
    route(cells, row, verdict);
  }
  return nullptr;
}

// This runs for every row of every log. Everything that it calls is inlined, but for the rare steps that say noinline.
[[gnu::flatten]] void RowSink::accept(const Cells& cells, size_t line, bool is_cut_off) {
  Row row;
  const Problem* problem = read_time(cells, line, row);
  if (problem == nullptr) {
    problem = is_rollup_step(cells) ? accept_step(cells, line, row) : accept_request(cells, line, row);
  }

  if (problem == nullptr) {
    ++notes_.good;
  } else if (!expects_tokens_ || !is_bookkeeping(cells)) {
    reject(*problem, line, is_cut_off);
  }
}

}  // namespace capplan::logs
