#include "logs/repeats.h"

#include <fmt/format.h>

#include <set>
#include <tuple>

#include "capplan/util/show.h"
#include "logs/times/timestamps.h"

namespace capplan::logs {
namespace {

using MarkGroup = std::span<const RowMark>;

/// Calls visit(group) for each run of marks in which `belong_together` holds for every mark and the next.
template <typename BelongTogether, typename Visit>
void for_each_mark_group(MarkGroup marks, BelongTogether belong_together, Visit visit) {
  while (!marks.empty()) {
    size_t size = 1;
    while (size < marks.size() && belong_together(marks[size - 1], marks[size])) ++size;
    visit(marks.first(size));
    marks = marks.subspan(size);
  }
}

/// Returns whether two sorted marks have one id, and are no further apart than a request can last.
bool may_be_one_request(const RowMark& earlier, const RowMark& later) {
  constexpr Count kLongestRequestMicros = 3600 * kMicros;
  return earlier.key == later.key && later.micros - earlier.micros <= kLongestRequestMicros;
}

/// Returns whether `span` has no usage of its own beyond that of `child`, a span inside it.
bool repeats_usage_of_child(const RowMark& span, const RowMark& child) {
  if (child.kind != RowMark::Kind::kChild || !child.has_lengths() || child.micros < span.micros) return false;
  return !span.has_lengths() || (span.prompt >= child.prompt && span.output >= child.output);
}

/// Returns the rows that have the group's id, those with the most tokens first. Returns none if there are so many that
/// the id must be that of something else, such as a session.
std::vector<const RowMark*> list_rows_with_id(MarkGroup group) {
  constexpr size_t kMostDistinctTimes = 20;
  constexpr size_t kMostRows = 1000;
  std::vector<const RowMark*> rows;
  std::set<Count> distinct_times;
  for (const RowMark& mark : group) {
    if (mark.kind != RowMark::Kind::kId) continue;
    rows.push_back(&mark);
    distinct_times.insert(mark.micros);
  }
  if (distinct_times.size() > kMostDistinctTimes || rows.size() > kMostRows) return {};

  std::ranges::stable_sort(rows, std::greater(),
                           [](const RowMark* row) { return std::tuple(row->prompt, row->output, row->failed); });
  return rows;
}

/// Decides which of the rows that share an id are left out.
class RepeatedIdFinder {
 public:
  explicit RepeatedIdFinder(Repeats& repeats) : repeats_(repeats) {}

  /// The fullest row of a request stands for it. Rows with different prompts are different requests, whatever their id.
  void add_group(MarkGroup group) {
    if (group.size() < 2) return;
    std::vector<const RowMark*> kept;
    for (const RowMark* row : list_rows_with_id(group)) {
      const auto original = std::ranges::find_if(
          kept, [&](const RowMark* fuller) { return !row->has_lengths() || fuller->prompt == row->prompt; });
      if (original != kept.end()) {
        drop_copy(*row, **original);
      } else if (std::ranges::any_of(group, [&](const RowMark& mark) { return repeats_usage_of_child(*row, mark); })) {
        repeats_.time_by_place[row->place.packed] = Repeats::kDropped;
        ++dropped_parents_;
      } else {
        kept.push_back(row);
      }
    }
  }

  void add_repairs() const {
    if (dropped_copies_ > 0) {
      repeats_.repairs.push_back(
          fmt::format("{} had the same request_id as another row, so capplan counts each of those requests once. To "
                      "count every row, add --column request_id=none.",
                      show::plural(dropped_copies_, "row")));
    }
    if (dropped_parents_ > 0) {
      repeats_.repairs.push_back(fmt::format("capplan left out {} that only repeated the token usage of a child span.",
                                             show::plural(dropped_parents_, "span")));
    }
  }

 private:
  /// The request arrived at the time of its earliest row, so the original moves there.
  void drop_copy(const RowMark& copy, const RowMark& original) {
    repeats_.time_by_place[copy.place.packed] = Repeats::kDropped;
    ++dropped_copies_;
    if (copy.micros >= original.micros) return;
    Count& arrival = repeats_.time_by_place.try_emplace(original.place.packed, copy.micros).first->second;
    arrival = std::min(arrival, copy.micros);
  }

  Repeats& repeats_;
  Count dropped_copies_ = 0;
  Count dropped_parents_ = 0;
};

/// Finds files that have the same rows for some time. Rows without an id can be alike by chance, so two files have to
/// agree on all the time that both cover.
class FileOverlapFinder {
 public:
  explicit FileOverlapFinder(const std::vector<FileSpan>& files) : files_(files), times_by_file_(files.size()) {}

  /// `group` holds the marks with one key.
  void add_group(MarkGroup group) {
    std::map<size_t, double> rows_by_file;
    for (const RowMark& mark : group) {
      if (mark.kind != RowMark::Kind::kContent) break;
      rows_by_file[mark.place.file()] += 1;
      times_by_file_[mark.place.file()].push_back(mark.micros);
    }
    if (rows_by_file.empty()) return;

    // Each file is paired only with the next that has the row, so that one of three copies is left.
    for (auto earlier = rows_by_file.begin(), later = std::next(earlier); later != rows_by_file.end();
         ++earlier, ++later) {
      SharedRows& shared = shared_by_pair_[{earlier->first, later->first}];
      shared.count += std::min(earlier->second, later->second);
      if (shared.lengths.size() < kLeastDistinctLengths) shared.lengths.emplace(group[0].prompt, group[0].output);
    }
  }

  void add_overlaps_to(Repeats& repeats) {
    for (std::vector<Count>& file_times : times_by_file_) std::ranges::sort(file_times);
    for (const auto& [pair, shared] : shared_by_pair_) add_if_overlap(pair.first, pair.second, shared, repeats);
  }

 private:
  static constexpr size_t kLeastDistinctLengths = 2;
  static constexpr double kLeastSharedPart = 0.98;
  static constexpr size_t kMostNamedOverlaps = 3;

  /// The sampled rows that two files both have.
  struct SharedRows {
    double count = 0;
    std::set<std::pair<std::int32_t, std::int32_t>> lengths;  ///< up to kLeastDistinctLengths prompts and outputs
  };

  [[nodiscard]] double count_rows(size_t file, Count from, Count through) const {
    const std::vector<Count>& file_times = times_by_file_[file];
    return std::ranges::upper_bound(file_times, through) - std::ranges::lower_bound(file_times, from);
  }

  void add_if_overlap(size_t first, size_t second, const SharedRows& shared, Repeats& repeats) const {
    const Count from = std::max(files_[first].first_micros, files_[second].first_micros);
    const Count through = std::min(files_[first].last_micros, files_[second].last_micros);
    const size_t smaller = count_rows(first, from, through) < count_rows(second, from, through) ? first : second;
    if (shared.count < kLeastSharedPart * count_rows(smaller, from, through)) return;

    // Rows that all have the same lengths prove little. They count if one export ends where the next begins, or if
    // the files' names say that they are copies.
    const bool is_varied = shared.lengths.size() >= kLeastDistinctLengths;
    const bool is_shared_edge = from == through && shared.lengths.begin()->first > 0;
    if (!is_varied && !is_shared_edge && !is_copy_of(files_[first], files_[second])) return;

    repeats.overlaps.emplace(smaller, std::pair(from, through));
    if (repeats.overlaps.size() > kMostNamedOverlaps) return;
    repeats.repairs.push_back(
        fmt::format("{} and {} have the same rows for the period that both cover, so capplan counts those rows once.",
                    files_[first].name, files_[second].name));
  }

  const std::vector<FileSpan>& files_;
  std::vector<std::vector<Count>> times_by_file_;
  std::map<std::pair<size_t, size_t>, SharedRows> shared_by_pair_;
};

}  // namespace

bool is_copy_of(const FileSpan& a, const FileSpan& b) {
  const auto stem = [](const std::string& name) { return name.substr(0, name.find_first_of(". (")); };
  return a.head_digest == b.head_digest && a.name != b.name && stem(a.name) == stem(b.name);
}

Count Repeats::find_time(RowPlace place, Count micros) const {
  for (auto [overlap, end] = overlaps.equal_range(place.file()); overlap != end; ++overlap) {
    const auto [from, through] = overlap->second;
    if (micros >= from && micros <= through) return kDropped;
  }
  const auto found = time_by_place.find(place.packed);
  return found == time_by_place.end() ? micros : found->second;
}

Repeats find_repeats(std::vector<RowMark>& marks, const std::vector<FileSpan>& files) {
  std::ranges::sort(marks, {},
                    [](const RowMark& mark) { return std::tuple(mark.key, mark.micros, mark.place.packed); });

  Repeats repeats;
  RepeatedIdFinder ids(repeats);
  for_each_mark_group(marks, may_be_one_request, [&](MarkGroup group) { ids.add_group(group); });
  ids.add_repairs();
  if (files.size() < 2) return repeats;

  FileOverlapFinder overlaps(files);
  const auto have_same_key = [](const RowMark& a, const RowMark& b) { return a.key == b.key; };
  for_each_mark_group(marks, have_same_key, [&](MarkGroup group) { overlaps.add_group(group); });
  overlaps.add_overlaps_to(repeats);
  return repeats;
}

}  // namespace capplan::logs
