#pragma once

#include <bitset>
#include <deque>

#include <tuple>
#include "logs/formats/field_table.h"
#include "logs/rollup/rollup.h"
#include "logs/rows/timestamps.h"

namespace capplan::logs {

/// A rollup's counts are tallied in millionths, so that sums are exact in any order.
constexpr double kRollupScale = 1e6;
/// In place of cached tokens, where a row has the field and it is null.
constexpr Count kNullTokens = -2;

/// No prompt or answer has more tokens than this.
constexpr Count kLongestRequest = 1'000'000'000;

enum Form : unsigned { kPerRequest = 1, kRollup = 2 };

struct Row {
  Count micros = 0;
  Count second = 0;
  std::uint64_t weight = 1;
  std::uint64_t failed = 0;
  Count prompt = kUnknownTokens;
  Count output = kUnknownTokens;
  Count cached = kUnknownTokens;

  [[nodiscard]] std::uint64_t uncached() const { return std::max<Count>(0, prompt - std::max<Count>(0, cached)); }
  [[nodiscard]] std::uint64_t generated() const { return std::max<Count>(0, output); }
  [[nodiscard]] std::uint64_t tokens() const { return std::max<Count>(0, prompt) + generated(); }
  [[nodiscard]] bool has_lengths() const { return prompt >= 0 && output >= 0; }
};

/// The rows of one chunk that one filter took.
struct Batch {
  std::vector<Row> rows;
  std::vector<std::string_view> values;  ///< for each row, each sliced column; there may be more than that
  size_t values_used = 0;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> blocks;  ///< prefix blocks: id and tokens
  std::uint64_t hashed_tokens = 0;
  std::uint64_t not_demand = 0;  ///< the weight of the rows that were left out
  std::uint64_t rejected = 0;    ///< the weight of the rows that were turned away for lack of capacity

  /// `value_of(slot)` gives a text that is padded like a cell.
  template <typename ValueOf>
  [[gnu::always_inline]] void add(const Row& row, std::span<const size_t> sliced, ValueOf value_of) {
    std::string_view* value = more_values(sliced.size());
    // Member by member: copying at once what was just written in pieces stalls the processor.
    for (const size_t slot : sliced) *value++ = {value_of(slot).data(), value_of(slot).size()};
    rows.push_back({row.micros, row.second, row.weight, row.failed, row.prompt, row.output, row.cached});
  }

  /// Room for so many more.
  std::string_view* more_values(size_t count) {
    if (values.size() < values_used + count) values.resize(2 * values_used + count);
    return values.data() + std::exchange(values_used, values_used + count);
  }

  /// The earliest time and the latest, in microseconds. Without rows the first is above the second.
  [[nodiscard]] std::pair<Count, Count> extent() const;
  void clear();
};

/// Why a row is bad. Neither text quotes the row, which may hold a prompt.
struct Problem {
  std::string_view text;
  std::string_view fix;
};

struct Rejection {
  size_t file = 0;
  size_t chunk = 0;
  size_t line = 0;  ///< within the chunk, from 0
  const Problem* problem = nullptr;

  [[nodiscard]] auto place() const { return std::tuple(file, chunk, line); }
};

/// What one reading of the files is asked to do.
struct Pass {
  const LogOptions& options;
  const Columns& columns;
  const std::vector<LogFilter>& filters;
  std::vector<size_t> sliced;                          ///< slots
  Count earliest = std::numeric_limits<Count>::min();  ///< times outside are strays
  Count latest = std::numeric_limits<Count>::max();
  bool has_several_files = false;
  bool marks_every_id = false;  ///< and not a sample
  Repeats repeats;
  std::set<size_t> realigned;  ///< files whose header changes
};

/// What the rows showed beside their figures. Each thread keeps its own.
struct Notes {
  static constexpr size_t kShown = 5;

  std::uint64_t good = 0;
  std::uint64_t bad = 0;
  std::uint64_t cut_off = 0;  ///< of the bad ones, last lines that were still being written
  std::vector<Rejection> first_bad;
  std::uint64_t unreadable = 0;  ///< of the good ones, those that did not fail and whose token counts cannot be read
  std::optional<Rejection> first_unreadable;
  std::bitset<kMaxSlots> slots_seen;
  std::set<size_t> new_headers;  ///< files with another header further down
  std::uint64_t in_repeated_hour = 0;
  bool assumed_utc = false;
  unsigned forms = 0;
  OrderEvidence order;
  std::map<std::vector<size_t>, std::uint64_t> weight_by_match;

  void add(const Notes& other);
  [[nodiscard]] bool saw(size_t slot) const { return slots_seen[slot]; }
};

/// Which filters take a row.
class Selection {
 public:
  explicit Selection(const Pass& pass);

  /// `value_of(slot)` gives the row's text.
  template <typename ValueOf>
  [[nodiscard]] bool matches(size_t filter, ValueOf value_of) const {
    return std::ranges::all_of(conditions_[filter], [&](const Condition& condition) {
      const std::string_view value = trim(value_of(condition.first));
      return std::ranges::any_of(*condition.second, [&](const std::string& glob) { return glob_match(glob, value); });
    });
  }

 private:
  using Condition = std::pair<size_t, const Strings*>;
  std::vector<std::vector<Condition>> conditions_;
};

/// Turns the cells of each row, from any format, into rows for the filters that take them.
class RowSink {
 public:
  explicit RowSink(const Pass& pass);

  void start_chunk(size_t file, size_t chunk, bool decimal_comma);
  void saw(size_t slot) { notes_.slots_seen[slot] = true; }
  void saw_new_header() { notes_.new_headers.insert(file_); }
  /// `cut` marks a last line without its line end.
  void accept(const Cells& cells, size_t line, bool cut);
  /// Accepts each line of the table, and empties it.
  void accept_all(FieldTable& table, bool last_is_cut);
  void reject(const Problem& problem, size_t line, bool cut, size_t rows = 1);
  /// Keeps a text, padded like a chunk, for as long as the chunk's batches.
  std::string_view keep(std::string text);

  std::vector<Batch>& batches() { return batches_; }
  [[nodiscard]] Notes notes() const;
  // What is held back until all rows have been read.
  RollupRows& rollup() { return rollup_; }
  Marks& marks() { return marks_; }
  std::vector<ServiceRecord>& service() { return service_; }  ///< for each filter

 private:
  /// Whether the row is a step of a rollup, and not a single request.
  [[nodiscard]] bool is_step(const Cells& cells) const {
    return cells[kRequests].binding != nullptr || cells[kRps].binding != nullptr;
  }
  /// Where a line's few cells are, if its columns are no more than a time, two lengths and labels.
  struct PlainFields {
    size_t time = 0;
    size_t prompt = 0;
    size_t output = 0;
    double time_unit = 0;
  };
  /// Also fills `sliced_fields_`.
  std::optional<PlainFields> plain_fields_of(const FieldTable& table);
  /// Takes the lines from `first` on for as long as no rule has anything to say about them, and returns the next.
  size_t take_plain_lines(const FieldTable& table, PlainFields plain, size_t first);
  const Problem* read_time(const Cells& cells, size_t line, Row& row);
  /// Returns false where a count cannot be read, and leaves that length unknown.
  bool read_lengths(const Cells& cells, Row& row) const;
  void note_unreadable_tokens(size_t line);
  const Problem* accept_request(const Cells& cells, size_t line, Row& row);
  const Problem* accept_step(const Cells& cells, size_t line, Row& row);
  /// For a step whose count is blank.
  const Problem* accept_blank_step(const Cells& cells, const RollupRow& step);
  bool read_tokens(const Cell& cell, Count& tokens) const;
  bool read_written_tokens(std::string_view text, Count& tokens) const;
  Cells with_sums_for_means(Cells cells, double requests);
  /// Marks the row for the search for repeats. False if an earlier search has dropped it.
  bool mark(const Cells& cells, size_t line, Row& row);
  [[nodiscard]] bool judges(size_t filter) const;
  /// For a log with latencies: moves the row back to its arrival, routes it, and judges it.
  void accept_timed(const Cells& cells, Row& row, bool demand);
  void take(const Cells& cells, const Row& row, Batch& batch) const;
  void route(const Cells& cells, const Row& row, bool demand);

  const Pass& pass_;
  TimeReader times_;
  Selection selection_;
  RollupRows rollup_;
  Marks marks_;
  std::vector<Batch> batches_;
  std::vector<size_t> matched_;
  std::vector<size_t> sliced_fields_;
  Cells table_cells_{};  ///< empty between tables
  std::deque<std::string> kept_;
  Notes notes_;
  size_t file_ = 0;
  size_t chunk_ = 0;
  bool decimal_comma_ = false;
  bool has_tokens_ = pass_.columns.lessons() != nullptr && pass_.columns.lessons()->has_tokens;
  bool unfiltered_ = pass_.filters.size() == 1 && pass_.filters[0] == LogFilter{.slo = pass_.filters[0].slo};
  std::vector<ServiceRecord> service_;
  bool reads_latencies_ = false;
  double latency_unit_ = 0;
};

struct Amount {
  Maybe value;  ///< a rate is for a second
  bool missing = false;
  bool is_rate = false;  ///< by its unit
};

/// A rate or a count with what Grafana may write after it: 1.2K req/s.
Amount read_amount(std::string_view text, bool decimal_comma, bool whole);

}  // namespace capplan::logs
