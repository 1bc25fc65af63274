#pragma once

#include <deque>

#include <tuple>
#include "evidence/traffic/columns.h"
#include "evidence/traffic/timestamps.h"

namespace capplan::logs {

/// A rollup's counts and rates are kept in millionths, so that sums are exact in any order.
constexpr double kRollupScale = 1e6;

enum Form : unsigned { kPerRequest = 1, kCounts = 2, kRates = 4 };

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
  std::vector<std::pair<std::uint64_t, std::uint32_t>> blocks;  ///< prefix blocks: id and tokens
  std::uint64_t hashed_tokens = 0;
  std::uint64_t not_demand = 0;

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
};

/// What the rows showed beside their figures. Each thread keeps its own.
struct Notes {
  static constexpr size_t kShown = 5;

  std::uint64_t good = 0;
  std::uint64_t bad = 0;
  std::uint64_t cut_off = 0;  ///< of the bad ones, last lines that were still being written
  std::vector<Rejection> first_bad;
  std::uint64_t slots_seen = 0;
  unsigned forms = 0;
  OrderEvidence order;
  std::map<std::vector<size_t>, std::uint64_t> weight_by_match;

  void add(const Notes& other);
  [[nodiscard]] bool saw(size_t slot) const { return (slots_seen >> slot & 1) != 0; }
};

/// Turns the cells of each row, from any format, into rows for the filters that take them.
class RowSink {
 public:
  explicit RowSink(const Pass& pass);

  void start_chunk(size_t file, size_t chunk, bool decimal_comma);
  void saw(size_t slot) { notes_.slots_seen |= std::uint64_t{1} << slot; }
  /// `cut` marks a last line without its line end.
  void accept(const Cells& cells, size_t line, bool cut);
  void reject(const Problem& problem, size_t line, bool cut, size_t rows = 1);
  /// Keeps a text, padded like a chunk, for as long as the chunk's batches.
  std::string_view keep(std::string text);

  std::vector<Batch>& batches() { return batches_; }
  [[nodiscard]] Notes notes() const;

 private:
  const Problem* read_time(const Cells& cells, Row& row);
  const Problem* read_weight(const Cells& cells, Row& row, bool& empty);
  const Problem* read_lengths(const Cells& cells, Row& row) const;
  bool read_tokens(const Cell& cell, Count& tokens) const;
  bool read_written_tokens(std::string_view text, Count& tokens) const;
  void take(const Cells& cells, const Row& row, Batch& batch) const;
  void route(const Cells& cells, const Row& row, bool demand);

  using Condition = std::pair<size_t, const Strings*>;
  const Pass& pass_;
  TimeReader times_;
  std::vector<std::vector<Condition>> conditions_;
  std::vector<Batch> batches_;
  std::vector<size_t> matched_;
  std::deque<std::string> kept_;
  Notes notes_;
  size_t file_ = 0;
  size_t chunk_ = 0;
  bool decimal_comma_ = false;
  bool unfiltered_ = pass_.filters == std::vector<LogFilter>(1);
};

/// A rate or a count with what Grafana may write after it: 1.2K req/s. `per_second` tells whether it named a rate.
Maybe read_amount(std::string_view text, bool decimal_comma, bool whole, bool& missing, bool& per_second);

}  // namespace capplan::logs
