// Keeps a small record of some rows, a mark, from which repeats.h finds the requests that a log has more than once.
// The rows are chosen by a hash of their id or content, so the copies of a request are in the sample together or not at
// all.
#pragma once

#include <cstdint>
#include <vector>

#include "logs/columns/columns.h"

namespace capplan::logs {

/// The file, chunk and line of a row, packed into one number that sorts in the order of the files.
struct RowPlace {
  static constexpr int kLineBits = 22;
  static constexpr int kChunkBits = 24;

  RowPlace() = default;
  RowPlace(size_t file, size_t chunk, size_t line)
      : packed((std::uint64_t{file} << kChunkBits | chunk) << kLineBits | line) {}
  /// Returns the index of the file.
  [[nodiscard]] size_t file() const { return packed >> (kChunkBits + kLineBits); }

  std::uint64_t packed = 0;
};

/// What is kept of a row to compare it with others.
struct RowMark {
  /// Says what `key` is a hash of.
  enum class Kind : std::uint8_t {
    kId,      ///< the row's id
    kChild,   ///< the id of the row's parent span
    kContent  ///< the row's time and lengths
  };

  std::uint64_t key = 0;
  Count micros = 0;
  RowPlace place;
  std::int32_t prompt = 0;
  std::int32_t output = 0;
  bool failed = false;
  Kind kind = Kind::kId;

  /// Returns whether the row counted any tokens.
  [[nodiscard]] bool has_lengths() const { return prompt > 0 || output > 0; }
};

/// The marks of one thread, or those of all. Each time that the rows double beyond 100,000, the sample is halved.
class RowMarks {
 public:
  RowMarks() = default;
  /// With `keeps_every_id`, only the rows without an id are sampled.
  explicit RowMarks(bool keeps_every_id) : keeps_every_id_(keeps_every_id) {}

  /// Marks a row, if it is in the sample. `mark` has all but its key and kind. A row without an id is marked only if
  /// the log `has_several_files`, which may overlap.
  void add(const Cells& cells, RowMark mark, bool has_several_files);
  /// Takes over another thread's marks. The sample is the same however the rows were shared among the threads.
  void merge(RowMarks other);

  /// Returns whether every row with an id is marked.
  [[nodiscard]] bool is_complete() const { return keeps_every_id_ || halvings_ == 0; }
  /// Returns the marks, in no particular order.
  [[nodiscard]] std::vector<RowMark>& all() { return marks_; }

 private:
  [[nodiscard]] bool is_sampled(const RowMark& mark) const;
  void keep_if_sampled(const RowMark& mark);
  void thin_out();

  bool keeps_every_id_ = false;
  int halvings_ = 0;  ///< a key is sampled if it starts with so many zero bits
  std::uint64_t rows_ = 0;
  std::vector<RowMark> marks_;
};

}  // namespace capplan::logs
