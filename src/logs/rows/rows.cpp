#include "logs/rows/rows.h"

#include <fmt/format.h>

#include <charconv>
#include <span>

#include "capplan/io/cell_numbers.h"
#include "capplan/util/units.h"
#include "logs/columns/column_names.h"
#include "logs/rows/latencies.h"
#include "logs/rows/row_kinds.h"
#include "logs/rows/words.h"

namespace capplan::logs {
namespace {

constexpr Problem kNoTime{"it has no time", "name the time column with --column time=NAME (traffic.columns in a plan)"};
constexpr Problem kBadTime{"its time cannot be read",
                           "write times as ISO 8601 with an offset or in UTC, or as epoch numbers"};
constexpr Problem kNoUnit{"its time is a number that is not an epoch time, so its unit is ambiguous",
                          "give the unit with --time-unit s|ms|us|ns (traffic.time_unit in a plan)"};
constexpr Problem kStray{"its time is far from the rest of the log", "remove the row, or read the periods separately"};
constexpr Problem kBadTokens{"a token count is not plainly a whole number of 0 or more",
                             "write counts as digits alone"};
constexpr Problem kNoCount{"it has tokens and no request count", "fill in the count, or remove the row"};
constexpr Problem kBadCache{"it has more cached tokens than prompt tokens",
                            "name a column that holds the whole prompt with --column prompt_tokens=NAME"};
constexpr Problem kBadCount{"its request count or rate is not a number of 0 or more", "write it as digits alone"};
constexpr Problem kCountOrRate{
    "\"value\" may be a count or a rate, which is ambiguous",
    "say which with --column requests=value or --column rps=value (traffic.columns in a plan)"};

constexpr Problem kNoZone{"the letters after its time stand for several zones, which is ambiguous",
                          "name the zone with --timezone, such as America/Chicago (traffic.timezone in a plan)"};
constexpr Problem kMayBeExcel{
    "its time is a number that may be Excel's count of days, which is ambiguous",
    "give --time-unit excel, or s|ms|us|ns for a relative time (traffic.time_unit in a plan)"};

const Problem* problem_with(TimeReader::Outcome outcome, std::string_view text) {
  if (outcome == TimeReader::Outcome::kNeedsZone) return &kNoZone;
  if (outcome == TimeReader::Outcome::kNotATime) return &kBadTime;
  text = trim(text);
  Count days = 0;
  std::from_chars(text.data(), text.data() + text.size(), days);
  return days >= 36526 && days < 73050 ? &kMayBeExcel : &kNoUnit;  // this century
}

/// Each id stands for a block of tokens. Some formats have one for the last, partial block, and some do not.
Count block_tokens(const Cells& cells, Count prompt) {
  const Count usual = cells[kChatId].binding != nullptr ? 16 : 512;  // Qwen-Bailian, or Mooncake
  const Count ids = std::ranges::count(cells[kHashIds].text, ',') + 1;
  for (const Count block : {usual, Count{64}, Count{16}, Count{32}, Count{128}, Count{256}, Count{512}, Count{1024}}) {
    if (prompt / block == ids || divide_up(prompt, block) == ids) return block;
  }
  return usual;
}

/// `file` keeps apart the ids of an agent's traces, which start anew in each.
void add_blocks(const Cells& cells, const Row& row, size_t file, Batch& batch) {
  const Count block = block_tokens(cells, row.prompt);
  const std::uint64_t scope =
      cells[kTime].binding != nullptr && cells[kTime].binding->is_vague ? std::uint64_t{file} << 40 : 0;
  const std::string_view list = cells[kHashIds].text;
  Count left = row.prompt;
  for (const char *at = list.data(), *end = at + list.size(); at < end && left > 0; ++at) {
    std::uint64_t id = 0;
    if (!is_digit(*at)) continue;
    at = std::from_chars(at, end, id).ptr - 1;
    const Count tokens = std::min(block, left);
    batch.blocks.emplace_back(id ^ scope, tokens);
    batch.hashed_tokens += tokens;
    left -= tokens;
  }
}

void keep_first(std::vector<Rejection>& rejections) {
  std::ranges::sort(rejections, {}, &Rejection::place);
  if (rejections.size() > Notes::kShown) rejections.resize(Notes::kShown);
}

}  // namespace

std::pair<Count, Count> Batch::extent() const {
  Count first = std::numeric_limits<Count>::max();
  Count last = std::numeric_limits<Count>::min();
  for (const Row& row : rows) {
    first = std::min(first, row.micros);
    last = std::max(last, row.micros);
  }
  return {first, last};
}

void Batch::clear() {
  rows.clear();
  blocks.clear();
  values_used = hashed_tokens = not_demand = rejected = 0;
}

void Notes::add(const Notes& other) {
  good += other.good;
  bad += other.bad;
  cut_off += other.cut_off;
  first_bad.insert(first_bad.end(), other.first_bad.begin(), other.first_bad.end());
  keep_first(first_bad);
  unreadable += other.unreadable;
  if (other.first_unreadable && (!first_unreadable || other.first_unreadable->place() < first_unreadable->place()))
    first_unreadable = other.first_unreadable;
  slots_seen |= other.slots_seen;
  forms |= other.forms;
  new_headers.insert(other.new_headers.begin(), other.new_headers.end());
  in_repeated_hour += other.in_repeated_hour;
  assumed_utc = assumed_utc || other.assumed_utc;
  order = {order.day_first || other.order.day_first, order.month_first || other.order.month_first,
           order.ambiguous || other.order.ambiguous};
  for (const auto& [match, weight] : other.weight_by_match) weight_by_match[match] += weight;
}

Amount read_amount(std::string_view text, bool decimal_comma, bool whole) {
  std::uint64_t digits = 0;
  if (const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), digits);
      error == std::errc() && end == text.data() + text.size())
    return {digits};
  const CellNumber number = read_cell_number(text, {decimal_comma, whole});
  if (number.state != CellNumber::State::kNumber) return {.missing = number.state == CellNumber::State::kMissing};
  std::string_view unit = number.unit;
  const double scale = unit.starts_with('K') || unit.starts_with('k') ? 1e3 : unit.starts_with('M') ? 1e6 : 1;
  if (scale > 1) unit = trim(unit.substr(unit.starts_with("Mil") ? 3 : 1));
  if (unit.empty()) return {number.value * scale};
  // req/s, ops/min and reqpm are a thing, a "per" and a time.
  const size_t per = has(unit, "/") ? unit.rfind('/') : unit.rfind('p');
  if (per == std::string_view::npos ||
      !is_one_of(unit.substr(0, per), {"", "r", "q", "c", "req", "reqs", "requests", "ops", "calls"}))
    return {};
  const Maybe seconds = parse_duration(fmt::format("1{}", unit.substr(per + 1))).value;
  return seconds >= 1.0 ? Amount{number.value * scale / *seconds, false, true} : Amount();
}

Selection::Selection(const Pass& pass) {
  for (const LogFilter& filter : pass.filters) {
    auto& conditions = conditions_.emplace_back();
    for (const auto& [name, globs] : filter.where) conditions.emplace_back(pass.columns.slot_of(name), &globs);
  }
}

RowSink::RowSink(const Pass& pass)
    : pass_(pass),
      times_(pass.options),
      selection_(pass),
      marks_(pass.marks_every_id),
      batches_(pass.filters.size()),
      service_(pass.filters.size()),
      latency_unit_(unit_among({pass.options.latency_unit})) {
  const Lessons* lessons = pass.columns.lessons();
  if (lessons == nullptr) return;
  reads_latencies_ = lessons->is_stamped_at_end && lessons->has_e2e;
  for (size_t i = 0; i < service_.size(); ++i) {
    if (!pass.filters[i].slo) continue;
    service_[i] = {{}, unseen_limits(*pass.filters[i].slo, *lessons), lessons->latencies_without_unit};
    reads_latencies_ = reads_latencies_ || judges(i);
  }
}

bool RowSink::judges(size_t filter) const {
  const std::optional<Slo>& slo = pass_.filters[filter].slo;
  return slo && std::ranges::count_if(slo->limits, &Maybe::has_value) > std::ssize(service_[filter].unseen);
}

void RowSink::start_chunk(size_t file, size_t chunk, bool decimal_comma) {
  file_ = file;
  chunk_ = chunk;
  decimal_comma_ = decimal_comma;
  kept_.clear();
  for (Batch& batch : batches_) batch.clear();
}

std::string_view RowSink::keep(std::string text) {
  const size_t size = text.size();
  return std::string_view(kept_.emplace_back(std::move(text.append(kPadding, '\n')))).substr(0, size);
}

Notes RowSink::notes() const {
  Notes notes = notes_;
  notes.order = times_.evidence();
  notes.assumed_utc = times_.assumed_utc();
  return notes;
}

void RowSink::reject(const Problem& problem, size_t line, bool cut, size_t rows) {
  notes_.bad += rows;
  notes_.cut_off += cut && rows == 1 ? 1 : 0;
  // A thread takes its chunks in order, so its first rejections are its earliest.
  if (notes_.first_bad.size() < Notes::kShown) notes_.first_bad.push_back({file_, chunk_, line, &problem});
}

[[gnu::always_inline]] inline const Problem* RowSink::read_time(const Cells& cells, size_t line, Row& row) {
  const Cell& cell = cells[kTime].binding != nullptr ? cells[kTime] : cells[kDate];
  if (cell.text.empty()) return &kNoTime;
  double unit = cell.binding->seconds_per_unit;
  if (unit == 0 && cells[kHashIds].binding != nullptr) unit = 1e-3;  // Mooncake
  if (cell.binding->seconds_per_unit == 0 &&
      (cells[kChatId].binding != nullptr
           ? cells[kHashIds].binding != nullptr
           : cells[kOutput].binding != nullptr && cells[kOutput].binding->zero_is_failure)) {
    unit = 1;  // Qwen-Bailian, or BurstGPT
  }
  const bool hour_of_date = cell.binding->is_hour && cell.text.size() <= 2 && cells[kDate].binding != nullptr;
  auto outcome = hour_of_date ? times_.read(fmt::format("{} {}:00", cells[kDate].text, cell.text), 0, row.micros)
                              : times_.read(cell.text, unit, row.micros);
  if (outcome == TimeReader::Outcome::kNotATime && cells[kDate].binding != nullptr && &cell != &cells[kDate]) {
    outcome = times_.read(fmt::format("{} {}", cells[kDate].text, cell.text), 0, row.micros);
  }
  if (outcome != TimeReader::Outcome::kRead) return problem_with(outcome, cell.text);
  // A request does not say in which of two hours with one name it came, so each hour gets every other one.
  if (times_.repeats_after() != 0 && !is_step(cells)) {
    ++notes_.in_repeated_hour;
    row.micros += static_cast<Count>(line % 2) * times_.repeats_after() * kMicros;
  }
  row.second = divide_down(row.micros, kMicros);
  return row.second < pass_.earliest || row.second > pass_.latest ? &kStray : nullptr;
}

[[gnu::always_inline]] inline bool RowSink::read_tokens(const Cell& cell, Count& tokens) const {
  std::uint64_t value = 0;
  const bool plain = read_short_number(cell.text, value);
  tokens = plain ? static_cast<Count>(value) : kUnknownTokens;
  return plain || cell.text.empty() || read_written_tokens(cell.text, tokens);
}

bool RowSink::read_written_tokens(std::string_view text, Count& tokens) const {
  // Reading every way to write a number is slow, so the usual odd counts are settled first: -1, a sentence, and 12.5.
  if ((text[0] == '-' && all_digits(text.substr(1, 1))) || (is_letter(text[0]) && trim(text).size() > 4)) return false;
  std::uint64_t whole = 0;
  if (text.size() > 2 && text[text.size() - 2] == '.' && is_digit(text.back()) && (notes_.forms & kPerRequest) != 0 &&
      read_short_number(text.substr(0, text.size() - 2), whole)) {
    if (text.back() == '0') tokens = static_cast<Count>(whole);
    return text.back() == '0';
  }
  const CellNumber number = read_cell_number(text, {decimal_comma_, true});
  if (number.state != CellNumber::State::kNumber) return number.state == CellNumber::State::kMissing;
  if (!is_one_of(number.unit, {"", "tokens"}) || number.value > 1e15) return false;
  if (number.value != std::round(number.value) && (notes_.forms & kPerRequest) != 0) return false;
  tokens = std::llround(number.value);
  return true;
}

[[gnu::always_inline]] inline bool RowSink::read_lengths(const Cells& cells, Row& row) const {
  bool is_readable = read_tokens(cells[kPrompt], row.prompt);
  is_readable &= read_tokens(cells[kOutput], row.output);
  is_readable &= read_tokens(cells[kCached], row.cached);
  if (cells[kInput].binding != nullptr || cells[kCacheRead].binding != nullptr) {
    Count input = kUnknownTokens;
    Count read = kUnknownTokens;
    Count written = kUnknownTokens;
    // The prompt is the sum of these, so it is unknown without any one of them.
    const bool has_all_parts = read_tokens(cells[kInput], input) && read_tokens(cells[kCacheRead], read) &&
                               read_tokens(cells[kCacheWrite], written);
    const Count excluded = row.cached >= 0 ? 0 : std::max<Count>(0, read) + std::max<Count>(0, written);
    if (row.prompt < 0 && input >= 0 && has_all_parts) row.prompt = input + excluded;
    if (row.cached < 0) row.cached = read;
    is_readable &= has_all_parts;
  }
  if (row.cached < 0 && (cells[kCached].binding != nullptr || cells[kCacheRead].binding != nullptr))
    row.cached = kNullTokens;
  if (row.prompt < 0) row.cached = kUnknownTokens;
  return is_readable;
}

void RowSink::note_unreadable_tokens(size_t line) {
  // A thread takes its chunks in order, so its first is its earliest.
  if (notes_.unreadable++ == 0) notes_.first_unreadable = {file_, chunk_, line, &kBadTokens};
}

[[gnu::always_inline]] inline void RowSink::take(const Cells& cells, const Row& row, Batch& batch) const {
  batch.add(row, pass_.sliced, [&](size_t slot) -> const std::string_view& { return cells[slot].text; });
  if (row.failed > 0 && read_status(cells) == LoggedStatus::kRejected) ++batch.rejected;
  if (!cells[kHashIds].text.empty()) add_blocks(cells, row, file_, batch);
}

void RowSink::route(const Cells& cells, const Row& row, bool demand) {
  matched_.clear();
  for (size_t i = 0; i < batches_.size(); ++i) {
    if (!pass_.filters[i].covers(row.second) || !selection_.matches(i, [&](size_t slot) { return cells[slot].text; }))
      continue;
    Batch& batch = batches_[i];
    if (!demand) {
      ++batch.not_demand;
      continue;
    }
    matched_.push_back(i);
    take(cells, row, batch);
  }
  if (demand) notes_.weight_by_match[matched_] += row.weight;
}

bool RowSink::mark(const Cells& cells, size_t line, Row& row) {
  const RowPlace place(file_, chunk_, line);
  if (!pass_.repeats.empty() && !pass_.repeats.keeps(place, row.micros)) return false;
  row.second = divide_down(row.micros, kMicros);
  marks_.add(cells,
             {0, row.micros, place, static_cast<std::int32_t>(row.prompt), static_cast<std::int32_t>(row.output),
              row.failed > 0},
             pass_.has_several_files);
  return true;
}

void RowSink::accept_timed(const Cells& cells, Row& row, bool demand) {
  const Latencies latencies = latencies_of(cells, row.micros, times_, latency_unit_, decimal_comma_);
  if (pass_.columns.lessons()->is_stamped_at_end) {
    row.micros -= std::llround(latencies.e2e.value_or(0) * kMicros);
    row.second = divide_down(row.micros, kMicros);
  }
  route(cells, row, demand);
  for (const size_t filter : matched_) {
    if (judges(filter)) judge(row, cells, latencies, *pass_.filters[filter].slo, service_[filter]);
  }
}

[[gnu::always_inline]] inline const Problem* RowSink::accept_request(const Cells& cells, size_t line, Row& row) {
  if (cells[kValue].binding != nullptr && cells[kPrompt].binding == nullptr && cells[kInput].binding == nullptr)
    return &kCountOrRate;
  notes_.forms |= kPerRequest;
  bool is_readable = read_lengths(cells, row);
  if (row.prompt > kLongestRequest || row.output > kLongestRequest) {
    row.prompt = row.output = row.cached = kUnknownTokens;
    is_readable = false;
  }
  if (row.cached > row.prompt) return &kBadCache;

  // Most rows have tokens and nothing else that could count against them.
  const bool is_plain =
      (cells[kStatus].text.size() | cells[kOtherStatus].text.size() | cells[kError].text.size() |
       cells[kResponseCacheHit].text.size() | cells[kOperation].text.size() | cells[kRequestId].text.size()) == 0 &&
      row.prompt > 0;
  const LoggedStatus status = is_plain ? LoggedStatus::kServed : read_status(cells);
  const bool demand = is_plain || is_demand(cells, row, status, has_tokens_ && is_readable);
  if (status != LoggedStatus::kServed ||
      (row.output == 0 && (row.prompt == 0 || cells[kOutput].binding->zero_is_failure))) {
    row.failed = 1;
    if (row.prompt == 0) row.prompt = row.cached = kUnknownTokens;
    if (row.output == 0) row.output = kUnknownTokens;
  }
  const bool may_repeat =
      pass_.has_several_files || cells[kRequestId].binding != nullptr || cells[kSpanId].binding != nullptr;
  if (demand && may_repeat && !mark(cells, line, row)) return nullptr;
  if (!is_readable && demand && row.failed == 0) note_unreadable_tokens(line);
  if (reads_latencies_) {
    accept_timed(cells, row, demand);
  } else if (unfiltered_ && demand) {
    take(cells, row, batches_[0]);
  } else {
    route(cells, row, demand);
  }
  return nullptr;
}

Cells RowSink::with_sums_for_means(Cells cells, double requests) {
  for (size_t slot = kPrompt; slot <= kCacheWrite; ++slot) {
    if (cells[slot].binding == nullptr || !cells[slot].binding->is_mean) continue;
    if (const Maybe mean = read_amount(cells[slot].text, decimal_comma_, false).value)
      cells[slot].text = keep(fmt::format("{:.0f}", *mean * requests));
  }
  return cells;
}

const Problem* RowSink::accept_blank_step(const Cells& cells, const RollupRow& step) {
  const auto has_tokens = [&](size_t slot) { return read_amount(cells[slot].text, decimal_comma_, false).value > 0.0; };
  if (std::ranges::any_of(std::array{kPrompt, kInput, kOutput}, has_tokens)) return &kNoCount;
  // A bucket that is listed with its end and nothing in it was idle. Any other blank is a gap.
  if (step.seconds > 0) rollup_.add_idle(step, file_);
  return nullptr;
}

const Problem* RowSink::accept_step(const Cells& cells, size_t line, Row& row) {
  const bool counts = cells[kRequests].binding != nullptr;
  const Cell& cell = cells[counts ? kRequests : kRps];
  RollupRow step{.second = row.second, .repeats_after = static_cast<std::int32_t>(times_.repeats_after())};
  if (Count end = 0; !cells[kEnd].text.empty() && times_.read(cells[kEnd].text, 0, end) == TimeReader::Outcome::kRead)
    step.seconds = static_cast<std::int32_t>(std::clamp<Count>(divide_down(end, kMicros) - row.second, 0, 1 << 30));
  const Amount amount = read_amount(cell.text, decimal_comma_, counts);
  if (amount.missing) return accept_blank_step(cells, step);
  Count failed = 0;
  if (!amount.value || *amount.value > 1e12 || !read_tokens(cells[kFailedRequests], failed) || failed > *amount.value)
    return &kBadCount;
  notes_.forms |= kRollup;
  step.requests = *amount.value / (counts || amount.is_rate ? 1 : std::max(1.0, cell.binding->seconds_per_unit));

  const auto is_mean = [&](size_t slot) { return cells[slot].binding != nullptr && cells[slot].binding->is_mean; };
  const bool has_means = is_mean(kPrompt) || is_mean(kInput) || is_mean(kOutput);
  RollupForm form{.is_rate = !counts || amount.is_rate,
                  .tokens_are_rates = has_means && (!counts || amount.is_rate),
                  .is_counter = cell.binding->is_counter,
                  .may_be_counter = cell.binding->may_be_counter,
                  .is_settled = cell.binding->rank == 0};
  const double served = (step.requests - std::max<Count>(0, failed)) * (form.tokens_are_rates ? kTokenRateSeconds : 1);
  const bool is_readable = has_means ? read_lengths(with_sums_for_means(cells, served), row) : read_lengths(cells, row);
  if (row.cached > row.prompt) return &kBadCache;
  const LoggedStatus status = read_status(cells);
  form.is_demand = is_demand(cells, row, status, false);
  form.is_rejected = status == LoggedStatus::kRejected;
  if (!is_readable && form.is_demand && status == LoggedStatus::kServed) note_unreadable_tokens(line);
  step.failed = status != LoggedStatus::kServed && row.tokens() == 0 ? step.requests : std::max<Count>(0, failed);
  step.tokens = {static_cast<double>(row.prompt), static_cast<double>(row.output), static_cast<double>(row.cached)};
  rollup_.add(step, file_, form, std::span(cells).first(pass_.columns.slots()));
  return nullptr;
}

void RowSink::accept(const Cells& cells, size_t line, bool cut) {
  Row row;
  const Problem* problem = read_time(cells, line, row);
  if (problem == nullptr) problem = is_step(cells) ? accept_step(cells, line, row) : accept_request(cells, line, row);
  if (problem != nullptr) return reject(*problem, line, cut);
  ++notes_.good;
}

}  // namespace capplan::logs
