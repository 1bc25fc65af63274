#include "evidence/traffic/rows.h"

#include <fmt/format.h>

#include <charconv>
#include <span>

#include "evidence/cell_numbers.h"
#include "evidence/traffic/words.h"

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
constexpr Problem kBadCache{"it has more cached tokens than prompt tokens",
                            "name a column that holds the whole prompt with --column prompt_tokens=NAME"};
constexpr Problem kBadCount{"its request count or rate is not a number of 0 or more", "write it as digits alone"};
constexpr Problem kCountOrRate{
    "\"value\" may be a count or a rate, which is ambiguous",
    "say which with --column requests=value or --column rps=value (traffic.columns in a plan)"};

bool says_failure(std::string_view status) {
  if (status.size() == 3 && is_digit(status[0])) return status[0] >= '4';
  if (status.empty() || status == "success") return false;
  const std::string word = lower(trim(status));
  return word.starts_with("fail") || has(word, "error") || word == "timeout" ||
         (word.size() >= 3 && is_digit(word[2]) && word[0] >= '4' && word[0] <= '5');
}

bool is_demand(const Cells& cells, const Row& row) {
  if (const std::string_view hit = cells[kResponseCacheHit].text;
      !hit.empty() && is_one_of(lower(trim(hit)), {"true", "t", "1", "yes"}))
    return false;
  if (const std::string_view id = cells[kRequestId].text; !id.empty() && has(id, "_cache_hit"))
    return false;                                                                      // LiteLLM
  if (row.prompt < 0 && cells[kObject].text == "chat.completion.chunk") return false;  // only a stream's last has usage
  const Cell& model = cells[kModel];
  if (cells[kSpanId].binding != nullptr && model.text.empty() && row.prompt < 0) return false;  // a trace's other spans
  return model.binding == nullptr || !model.binding->null_is_not_model || (!model.text.empty() && model.text != "-") ||
         row.prompt >= 0 || row.failed > 0;
}

void add_blocks(const Cells& cells, const Row& row, Batch& batch) {
  const Count block = cells[kChatId].binding != nullptr ? 16 : 512;  // Qwen-Bailian, or Mooncake
  const std::string_view list = cells[kHashIds].text;
  Count left = row.prompt;
  for (const char *at = list.data(), *end = at + list.size(); at < end && left > 0; ++at) {
    std::uint64_t id = 0;
    if (!is_digit(*at)) continue;
    at = std::from_chars(at, end, id).ptr - 1;
    const Count tokens = std::min(block, left);
    batch.blocks.emplace_back(id, tokens);
    batch.hashed_tokens += tokens;
    left -= tokens;
  }
}

void keep_first(std::vector<Rejection>& rejections) {
  std::ranges::sort(rejections, {}, &Rejection::place);
  if (rejections.size() > Notes::kShown) rejections.resize(Notes::kShown);
}

}  // namespace

void Batch::clear() {
  rows.clear();
  blocks.clear();

  hashed_tokens = not_demand = 0;
}

void Notes::add(const Notes& other) {
  good += other.good;
  bad += other.bad;
  cut_off += other.cut_off;
  first_bad.insert(first_bad.end(), other.first_bad.begin(), other.first_bad.end());
  keep_first(first_bad);
  slots_seen |= other.slots_seen;
  forms |= other.forms;
  order = {order.day_first || other.order.day_first, order.month_first || other.order.month_first,
           order.ambiguous || other.order.ambiguous};
  for (const auto& [match, weight] : other.weight_by_match) weight_by_match[match] += weight;
}

Maybe read_amount(std::string_view text, bool decimal_comma, bool whole, bool& missing, bool& per_second) {
  std::uint64_t digits = 0;
  if (const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), digits);
      error == std::errc() && end == text.data() + text.size()) {
    missing = per_second = false;
    return digits;
  }
  const CellNumber number = read_cell_number(text, {decimal_comma, whole});
  missing = number.state == CellNumber::State::kMissing;
  if (number.state != CellNumber::State::kNumber) return std::nullopt;
  std::string_view unit = number.unit;
  const double scale = unit.starts_with('K') || unit.starts_with('k') ? 1e3 : unit.starts_with('M') ? 1e6 : 1;
  if (scale > 1) unit = trim(unit.substr(unit.starts_with("Mil") ? 3 : 1));
  per_second = is_one_of(unit, {"req/s", "reqps", "rps", "ops/s", "c/s", "/s"});
  return unit.empty() || per_second ? Maybe(number.value * scale) : std::nullopt;
}

RowSink::RowSink(const Pass& pass) : pass_(pass), times_(pass.options), batches_(pass.filters.size()) {
  for (const LogFilter& filter : pass.filters) {
    auto& conditions = conditions_.emplace_back();
    for (const auto& [name, globs] : filter.where) conditions.emplace_back(pass.columns.slot_of(name), &globs);
  }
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
  return notes;
}

void RowSink::reject(const Problem& problem, size_t line, bool cut, size_t rows) {
  notes_.bad += rows;
  notes_.cut_off += cut && rows == 1 ? 1 : 0;
  // A thread takes its chunks in order, so its first rejections are its earliest.
  if (notes_.first_bad.size() < Notes::kShown) notes_.first_bad.push_back({file_, chunk_, line, &problem});
}

[[gnu::always_inline]] inline const Problem* RowSink::read_time(const Cells& cells, Row& row) {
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
  if (outcome != TimeReader::Outcome::kRead) return outcome == TimeReader::Outcome::kNeedsUnit ? &kNoUnit : &kBadTime;
  row.second = divide_down(row.micros, kMicros);
  return row.second < pass_.earliest || row.second > pass_.latest ? &kStray : nullptr;
}

[[gnu::always_inline]] inline const Problem* RowSink::read_weight(const Cells& cells, Row& row, bool& empty) {
  const bool counts = cells[kRequests].binding != nullptr;
  if (!counts && cells[kRps].binding == nullptr) {
    if (cells[kValue].binding != nullptr && cells[kPrompt].binding == nullptr && cells[kInput].binding == nullptr)
      return &kCountOrRate;
    notes_.forms |= kPerRequest;
    return nullptr;
  }
  bool per_second = false;
  const Maybe amount = read_amount(cells[counts ? kRequests : kRps].text, decimal_comma_, counts, empty, per_second);
  if (empty) return nullptr;
  if (!amount || *amount > 1e12) return &kBadCount;
  notes_.forms |= counts && !per_second ? kCounts : kRates;
  row.weight =
      std::llround(*amount / (counts ? 1 : std::max(1.0, cells[kRps].binding->seconds_per_unit)) * kRollupScale);
  Count failed = 0;
  if (!read_tokens(cells[kFailedRequests], failed) || failed > *amount) return &kBadCount;
  row.failed = std::llround(std::max<Count>(0, failed) * kRollupScale);
  return nullptr;
}

[[gnu::always_inline]] inline bool RowSink::read_tokens(const Cell& cell, Count& tokens) const {
  std::uint64_t value = 0;
  const bool plain = read_short_number(cell.text, value);
  tokens = plain ? static_cast<Count>(value) : kUnknownTokens;
  return plain || cell.text.empty() || read_written_tokens(cell.text, tokens);
}

bool RowSink::read_written_tokens(std::string_view text, Count& tokens) const {
  const CellNumber number = read_cell_number(text, {decimal_comma_, true});
  if (number.state != CellNumber::State::kNumber) return number.state == CellNumber::State::kMissing;
  if (!is_one_of(number.unit, {"", "tokens"}) || number.value > 1e15) return false;
  tokens = std::llround(number.value);
  return number.value == tokens || (notes_.forms & kPerRequest) == 0;
}

[[gnu::always_inline]] inline const Problem* RowSink::read_lengths(const Cells& cells, Row& row) const {
  if (!read_tokens(cells[kPrompt], row.prompt) || !read_tokens(cells[kOutput], row.output) ||
      !read_tokens(cells[kCached], row.cached))
    return &kBadTokens;
  if (cells[kInput].binding != nullptr || cells[kCacheRead].binding != nullptr) {
    Count input = 0;
    Count read = 0;
    Count written = 0;
    if (!read_tokens(cells[kInput], input) || !read_tokens(cells[kCacheRead], read) ||
        !read_tokens(cells[kCacheWrite], written))
      return &kBadTokens;
    const Count excluded = row.cached >= 0 ? 0 : std::max<Count>(0, read) + std::max<Count>(0, written);
    if (row.prompt < 0 && input >= 0) row.prompt = input + excluded;
    if (row.cached < 0) row.cached = read;
  }
  if (row.prompt < 0) row.cached = kUnknownTokens;
  if (row.cached > row.prompt) return &kBadCache;
  const bool failure = says_failure(cells[kStatus].text);
  if (cells[kRequests].binding != nullptr || cells[kRps].binding != nullptr) {
    if (failure && row.tokens() == 0) row.failed = row.weight;
    return nullptr;
  }
  constexpr Count kLongestRequest = 1'000'000'000;
  if (row.prompt > kLongestRequest || row.output > kLongestRequest) return &kBadTokens;
  if (failure || (row.output == 0 && (row.prompt == 0 || cells[kOutput].binding->zero_is_failure))) {
    row.failed = 1;
    if (row.prompt == 0) row.prompt = row.cached = kUnknownTokens;
    if (row.output == 0) row.output = kUnknownTokens;
  }
  return nullptr;
}

[[gnu::always_inline]] inline void RowSink::take(const Cells& cells, const Row& row, Batch& batch) const {
  const std::span sliced(pass_.sliced);
  const size_t used = batch.rows.size() * sliced.size();
  if (used + sliced.size() > batch.values.size()) batch.values.resize(2 * used + sliced.size());
  std::string_view* value = batch.values.data() + used;
  // Member by member: copying at once what was just written in pieces stalls the processor.
  for (const size_t slot : sliced) *value++ = {cells[slot].text.data(), cells[slot].text.size()};
  batch.rows.push_back({row.micros, row.second, row.weight, row.failed, row.prompt, row.output, row.cached});
  if (!cells[kHashIds].text.empty()) add_blocks(cells, row, batch);
}

void RowSink::route(const Cells& cells, const Row& row, bool demand) {
  matched_.clear();
  for (size_t i = 0; i < batches_.size(); ++i) {
    const auto matches = [&](const Condition& condition) {
      const std::string_view value = trim(cells[condition.first].text);
      return std::ranges::any_of(*condition.second, [&](const std::string& glob) { return glob_match(glob, value); });
    };
    if (row.second < pass_.filters[i].from || row.second >= pass_.filters[i].until) continue;
    if (!std::ranges::all_of(conditions_[i], matches)) continue;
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

void RowSink::accept(const Cells& cells, size_t line, bool cut) {
  Row row;
  bool empty = false;
  const Problem* problem = read_time(cells, row);
  if (problem == nullptr) problem = read_weight(cells, row, empty);
  if (problem == nullptr) problem = read_lengths(cells, row);
  if (problem != nullptr) return reject(*problem, line, cut);
  ++notes_.good;
  if (empty) return;
  const bool demand = is_demand(cells, row);
  if (unfiltered_ && demand) {
    take(cells, row, batches_[0]);
  } else {
    route(cells, row, demand);
  }
}

}  // namespace capplan::logs
