#pragma once

#include <span>
#include <unordered_map>

#include "logs/columns/columns.h"

/// Finding the requests that a log has more than once. A first reading keeps a sample of the rows, chosen by a hash of
/// what they say, so that copies are sampled together. Only a log whose sample has repeats is read again for all.
namespace capplan::logs {

struct RowPlace {
  RowPlace() = default;
  RowPlace(size_t file, size_t chunk, size_t line)
      : packed(std::uint64_t{file} << 46 | std::uint64_t{chunk} << 22 | line) {}
  [[nodiscard]] size_t file() const { return packed >> 46; }
  std::uint64_t packed = 0;
};

struct Mark {
  enum class Kind : std::uint8_t {
    kId,      ///< `key` is of the row's id
    kChild,   ///< of its parent's id
    kContent  ///< of its time and lengths
  };
  std::uint64_t key = 0;
  Count micros = 0;
  RowPlace place;
  std::int32_t prompt = 0;
  std::int32_t output = 0;
  bool failed = false;
  Kind kind = Kind::kId;
};

/// One thread's marks, or those of all.
class Marks {
 public:
  explicit Marks(bool keeps_every_id = false) : keeps_every_id_(keeps_every_id) {}
  /// `by_content` marks a row without an id too.
  void add(const Cells& cells, Mark mark, bool by_content);
  /// Takes the other's marks. The sample is the same however the rows were shared out.
  void merge(Marks other);
  /// Whether it has every row with an id.
  [[nodiscard]] bool is_complete() const { return keeps_every_id_ || halvings_ == 0; }
  [[nodiscard]] std::vector<Mark>& all() { return marks_; }

 private:
  [[nodiscard]] bool is_sampled(const Mark& mark) const;
  void keep(const Mark& mark);
  void thin_out();

  bool keeps_every_id_;
  int halvings_ = 0;
  std::uint64_t rows_ = 0;
  std::vector<Mark> marks_;
};

/// The times that one file covers, and what it has in common with others.
struct FileSpan {
  std::string name;
  std::string head_digest;
  Count first_micros = std::numeric_limits<Count>::max();
  Count last_micros = std::numeric_limits<Count>::min();
};

/// Whether one is the other under a name that only compression or copying has changed.
bool is_copy_of(const FileSpan& a, const FileSpan& b);

/// The rows to leave out, and those to move to the time of their first line.
struct Repeats {
  static constexpr Count kDropped = std::numeric_limits<Count>::min();
  std::unordered_map<std::uint64_t, Count> by_place;
  std::multimap<size_t, std::pair<Count, Count>> stretches;  ///< by file: the microseconds that another file has too
  Strings repairs;

  [[nodiscard]] bool empty() const { return by_place.empty() && stretches.empty(); }
  /// Corrects `micros` where the row is kept.
  bool keeps(RowPlace place, Count& micros) const;
};

Repeats find_repeats(std::vector<Mark>& marks, const std::vector<FileSpan>& files);

}  // namespace capplan::logs
