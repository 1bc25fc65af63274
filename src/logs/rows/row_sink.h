// Turns the cells of each row, from whatever format, into a request or a step of a rollup. Every rule about single rows
// is applied here, so a format only has to find the cells.
#pragma once

#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "logs/pass.h"
#include "logs/rollup/rollup.h"
#include "logs/rows/statuses.h"
#include "logs/rows/token_counts.h"

namespace capplan::logs {

/// Receives the rows that one thread parses. A request goes into the batch of each filter that takes it. A step of a
/// rollup is held back until all rows have been read, and a bad row is counted in the notes.
class RowSink {
 public:
  /// `pass` has to outlive the sink.
  explicit RowSink(const Pass& pass);

  /// Empties the batches for a new chunk. `file` and `chunk` are indexes.
  void start_chunk(size_t file, size_t chunk, bool decimal_comma);
  /// Notes that the file has a column for the slot.
  void note_column(size_t slot) { notes_.slots_seen[slot] = true; }
  /// Notes that the file has a different header further down, so that the next pass can follow it.
  void note_new_header() { notes_.files_with_new_header.insert(file_); }

  /// Reads one row, whose texts are padded and last until the next chunk. `line` counts from 0 within the chunk.
  /// `is_cut_off` says that this is the file's last line, and that it has no line end.
  void accept(const Cells& cells, size_t line, bool is_cut_off);
  /// Counts so many bad rows, which start at `line`. `problem` has to be a constant.
  void reject(const Problem& problem, size_t line, bool is_cut_off, size_t rows = 1);
  /// Returns a padded copy of the text that lasts until the next chunk, for a cell that is not in the chunk itself.
  std::string_view keep(std::string text);

  /// Returns the requests of the current chunk, in a batch for each filter.
  [[nodiscard]] const std::vector<Batch>& batches() const { return batches_; }
  /// Returns the notes on all chunks so far.
  [[nodiscard]] PassNotes notes() const;

  // These grow over all chunks, and the caller takes them when the pass is over.
  RollupRows& rollup() { return rollup_; }
  RowMarks& marks() { return marks_; }
  std::vector<SloCountsByMinute>& service() { return service_; }  ///< by filter

 private:
  static constexpr Problem kTooManyCached{
      "it has more cached tokens than prompt tokens",
      "if the prompt is split over several columns, add them up with --column prompt_tokens=NAME+NAME"};

  /// What became of a request.
  struct Verdict {
    LoggedStatus status = LoggedStatus::kServed;
    bool is_demand = true;
  };

  // Those that return a Problem return null for a good row. The rare steps take a Row by value, so that it can stay in
  // registers on the usual path.
  const Problem* read_time(const Cells& cells, size_t line, Row& row);
  const Problem* accept_request(const Cells& cells, size_t line, Row row);
  bool read_request_lengths(const Cells& cells, Row& row);
  [[nodiscard]] Verdict classify(const Cells& cells, Row row, bool is_readable) const;
  void note_unreadable_tokens(size_t line);
  bool mark_unless_dropped(const Cells& cells, size_t line, Row& row);
  void route(const Cells& cells, Row row, Verdict verdict);
  void route_with_latencies(const Cells& cells, Row row, Verdict verdict);
  void add_to_batch(const Cells& cells, const Row& row, Verdict verdict, Batch& batch) const;
  [[nodiscard]] bool can_judge_slo(size_t filter) const;

  // These are in row_sink_steps.cpp.
  const Problem* accept_step(const Cells& cells, size_t line, Row row);
  const Problem* accept_blank_step(const Cells& cells, const RollupRow& step);
  RollupRow read_step_period(const Cells& cells, Count second);
  Cells replace_means_by_sums(Cells cells, double requests);

  const Pass& pass_;
  const Writer& writer_;
  TimeReader times_;
  FilterMatcher selection_;
  bool expects_tokens_ = false;   ///< the first rows of the log had token counts
  bool takes_every_row_ = false;  ///< there is one filter, and it has no conditions
  bool reads_latencies_ = false;
  double latency_unit_ = 0;  ///< in seconds, as the user gave it, or 0
  bool has_rules_ = false;   ///< the entry of the log's writer has rules about rows
  bool has_parts_ = false;   ///< some columns are added to others

  // The current chunk.
  size_t file_ = 0;
  size_t chunk_ = 0;
  bool decimal_comma_ = false;
  std::vector<Batch> batches_;
  std::deque<std::string> kept_texts_;
  std::vector<size_t> matched_filters_;  ///< those that took the row which was routed last

  // All chunks so far.
  PassNotes notes_;
  RollupRows rollup_;
  RowMarks marks_;
  std::vector<SloCountsByMinute> service_;
};

}  // namespace capplan::logs
