// The part of RowSink that reads the steps of a rollup: rows with a count or a rate of requests.
#include <fmt/format.h>

#include <span>

#include "logs/rows/row_kinds.h"
#include "logs/rows/row_sink.h"

namespace capplan::logs {
namespace {

constexpr Problem kNoRequestCount{"it has tokens but no request count", "fill in the count, or remove the row"};
constexpr Problem kBadRequestCount{
    "its request count or rate is not a number of 0 or more, is too large, or is less than its count of failed "
    "requests",
    "check these columns, and write each count or rate as a plain number"};

bool is_mean_cell(const Cell& cell) { return cell.binding != nullptr && cell.binding->is_mean; }

bool has_mean_cells(const Cells& cells) {
  return is_mean_cell(cells[kPrompt]) || is_mean_cell(cells[kInput]) || is_mean_cell(cells[kOutput]);
}

/// Returns whether a step's requests were read, and are plausible beside its failures.
bool is_valid_step_count(Maybe requests, Count failed) {
  constexpr double kMostRequests = 1e12;
  return requests && *requests <= kMostRequests && failed <= *requests;
}

/// Adds the further terms of a sum of counts or rates. The sum is missing only if all its terms are.
Amount add_request_terms(Amount sum, const Cells& cells, bool decimal_comma, bool is_count) {
  for (size_t slot = kFirstPart; slot < kFirstWriterPart; ++slot) {
    if (cells[slot].binding == nullptr || !is_request_count_slot(*cells[slot].binding->adds_to)) continue;
    const Amount term = read_amount(cells[slot].text, decimal_comma, is_count);
    if (term.missing) continue;
    sum = sum.missing ? term : Amount{.value = plus(sum.value, term.value), .is_rate = sum.is_rate};
  }
  return sum;
}

/// Returns what the numbers of a step are. `column` is the binding of its count or rate.
RollupForm infer_step_form(const Cells& cells, const Binding& column, const Amount& amount) {
  const bool is_rate = column.slot == kRps || amount.is_rate;
  return {.is_rate = is_rate,
          .tokens_are_rates = is_rate && has_mean_cells(cells),
          .is_counter = column.is_counter,
          .may_be_counter = column.may_be_counter,
          .is_settled = column.rank == 0};
}

}  // namespace

/// Returns a step with its start, and with its length if the row has an end. The row's time must have been read last.
RollupRow RowSink::read_step_period(const Cells& cells, Count second) {
  constexpr Count kLongestStepSeconds = 1 << 30;
  RollupRow step{.second = second, .repeats_after = static_cast<std::int32_t>(times_.repeats_after())};
  Count end_micros = 0;
  if (!cells[kEnd].text.empty() && times_.read(cells[kEnd].text, 0, end_micros) == TimeReader::Outcome::kRead) {
    const Count seconds = divide_down(end_micros, kMicros) - second;
    step.seconds = static_cast<std::int32_t>(std::clamp<Count>(seconds, 0, kLongestStepSeconds));
  }
  return step;
}

/// Returns the cells with each mean of tokens multiplied by the step's requests.
Cells RowSink::replace_means_by_sums(Cells cells, double requests) {
  for (size_t slot = kPrompt; is_token_slot(slot); ++slot) {
    if (!is_mean_cell(cells[slot])) continue;
    const Maybe mean = read_amount(cells[slot].text, decimal_comma_, false).value;
    if (mean) cells[slot].text = keep(fmt::format("{:.0f}", *mean * requests));
  }
  return cells;
}

const Problem* RowSink::accept_blank_step(const Cells& cells, const RollupRow& step) {
  for (const size_t slot : {kPrompt, kInput, kOutput}) {
    if (read_amount(cells[slot].text, decimal_comma_, false).value > 0.0) return &kNoRequestCount;
  }
  // A bucket that is listed with its end and nothing in it was idle. Any other blank is a gap.
  if (step.seconds > 0) rollup_.add_idle(step, file_);
  return nullptr;
}

[[gnu::noinline]] const Problem* RowSink::accept_step(const Cells& cells, size_t line, Row row) {
  RollupRow step = read_step_period(cells, row.second);
  const bool is_count = cells[kRequests].binding != nullptr;
  const Cell& cell = cells[is_count ? kRequests : kRps];
  Amount amount = read_amount(cell.text, decimal_comma_, is_count);
  if (has_parts_) amount = add_request_terms(amount, cells, decimal_comma_, is_count);
  if (amount.missing) return accept_blank_step(cells, step);

  const TokenStyle style{.decimal_comma = decimal_comma_, .has_parts = has_parts_};
  bool has_readable_failures = true;
  const Count failed = read_token_count(cells[kFailedRequests].text, style, has_readable_failures);
  if (!has_readable_failures || !is_valid_step_count(amount.value, failed)) return &kBadRequestCount;
  notes_.has_steps = true;

  // A rate without a unit may be counted over a range that its column names, as in increase(requests_total[10m]).
  step.requests = *amount.value;
  if (!is_count && !amount.is_rate) step.requests /= std::max(1.0, cell.binding->seconds_per_unit);
  step.failed = std::max<Count>(0, failed);

  RollupForm form = infer_step_form(cells, *cell.binding, amount);
  double served = step.requests - step.failed;
  if (form.tokens_are_rates) served *= kTokenRateSeconds;
  const TokenCounts counts = has_mean_cells(cells) ? read_token_counts(replace_means_by_sums(cells, served), style)
                                                   : read_token_counts(cells, style);
  if (counts.cached > counts.prompt) return &kTooManyCached;
  row.prompt = counts.prompt;
  row.output = counts.output;
  row.cached = counts.cached;
  step.tokens = {static_cast<double>(row.prompt), static_cast<double>(row.output), static_cast<double>(row.cached)};

  const LoggedStatus status = read_status(cells);
  form.is_demand = is_demand(cells, row, status, false);
  form.is_rejected = status == LoggedStatus::kRejected;
  if (status == LoggedStatus::kServed) {
    if (!counts.is_readable && form.is_demand) note_unreadable_tokens(line);
  } else if (row.tokens() == 0) {
    step.failed = step.requests;
  }
  rollup_.add(step, file_, form, std::span(cells).first(pass_.columns.slots()));
  return nullptr;
}

}  // namespace capplan::logs
