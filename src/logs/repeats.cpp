#include "logs/repeats.h"

#include <fmt/format.h>

#include "capplan/util/show.h"
#include "logs/rows/timestamps.h"
#include "logs/rows/words.h"

namespace capplan::logs {
namespace {

constexpr std::uint64_t kMostSampledRows = 100'000;
constexpr Count kLongestRequestMicros = 3600 * kMicros;

std::uint64_t stirred(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) * 0x9E3779B97F4A7C15;
  hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93;
  return hash ^ hash >> 32;
}

/// `text` is a cell, and so padded.
std::uint64_t hash_of(std::uint64_t hash, std::string_view text) {
  for (size_t at = 0; at < text.size(); at += 8)
    hash = stirred(hash, first_bytes(word_at(text.data() + at), std::min<size_t>(8, text.size() - at)));
  return hash;
}

bool has_lengths(const Mark& mark) { return mark.prompt > 0 || mark.output > 0; }

/// Decides about the rows that share one id, within the time that a request can last.
class IdJudge {
 public:
  explicit IdJudge(Repeats& repeats) : repeats_(repeats) {}

  void judge(std::span<const Mark> group) {
    std::vector<const Mark*> rows;
    std::set<Count> times;
    for (const Mark& mark : group) {
      if (mark.kind != Mark::Kind::kId) continue;
      rows.push_back(&mark);
      times.insert(mark.micros);
    }
    // A name that many requests have, such as a session's, is no id.
    constexpr size_t kMostLines = 20;
    if (times.size() > kMostLines || rows.size() > 50 * kMostLines) return;
    // The fullest row of a request stands for it.
    std::ranges::stable_sort(rows, std::greater(),
                             [](const Mark* mark) { return std::tuple(mark->prompt, mark->output, mark->failed); });
    std::vector<const Mark*> kept;
    for (const Mark* row : rows) {
      const auto same =
          std::ranges::find_if(kept, [&](const Mark* one) { return !has_lengths(*row) || one->prompt == row->prompt; });
      if (same != kept.end()) {
        drop(*row, **same);
      } else if (std::ranges::any_of(group, [&](const Mark& child) { return repeats_child(*row, child); })) {
        repeats_.by_place[row->place.packed] = Repeats::kDropped;
        ++parents_;
      } else {
        kept.push_back(row);
      }
    }
  }

  void describe() const {
    if (copies_ > 0) {
      repeats_.repairs.push_back(
          fmt::format("{} had the request_id of another row, and each such request counts once. To count every row, "
                      "give --column request_id=none.",
                      show::plural(copies_, "row")));
    }
    if (parents_ > 0)
      repeats_.repairs.push_back(
          fmt::format("Left out, for repeating the usage of a span inside: {}.", show::plural(parents_, "span")));
  }

 private:
  static bool repeats_child(const Mark& row, const Mark& child) {
    return child.kind == Mark::Kind::kChild && has_lengths(child) && child.micros >= row.micros &&
           (!has_lengths(row) || (row.prompt >= child.prompt && row.output >= child.output));
  }

  void drop(const Mark& row, const Mark& kept) {
    repeats_.by_place[row.place.packed] = Repeats::kDropped;
    ++copies_;
    if (row.micros >= kept.micros) return;
    Count& arrival = repeats_.by_place.try_emplace(kept.place.packed, row.micros).first->second;
    arrival = std::min(arrival, row.micros);
  }

  Repeats& repeats_;
  Count copies_ = 0;
  Count parents_ = 0;
};

/// The sampled rows that two files both have.
struct Shared {
  double rows = 0;
  std::set<std::pair<std::int32_t, std::int32_t>> lengths;  ///< a few
};

/// Rows without an id can be alike by chance, so two files have to agree on all the time that both cover.
void find_overlaps(const std::vector<Mark>& marks, const std::vector<FileSpan>& files, Repeats& repeats) {
  std::map<std::pair<size_t, size_t>, Shared> pairs;
  std::vector<std::vector<Count>> times(files.size());
  for (auto group = marks.begin(); group != marks.end();) {
    const auto end = std::find_if(group, marks.end(), [&](const Mark& mark) { return mark.key != group->key; });
    std::map<size_t, double> rows;
    for (auto mark = group; mark != end && mark->kind == Mark::Kind::kContent; ++mark) {
      rows[mark->place.file()] += 1;
      times[mark->place.file()].push_back(mark->micros);
    }
    for (auto other = rows.begin(); other != rows.end(); ++other) {
      if (other == rows.begin()) continue;
      Shared& shared = pairs[{std::prev(other)->first, other->first}];
      shared.rows += std::min(std::prev(other)->second, other->second);
      if (shared.lengths.size() < 2) shared.lengths.emplace(group->prompt, group->output);
    }
    group = end;
  }
  for (std::vector<Count>& one : times) std::ranges::sort(one);

  for (const auto& [pair, shared] : pairs) {
    const auto& [first, second] = pair;
    const Count from = std::max(files[first].first_micros, files[second].first_micros);
    const Count until = std::min(files[first].last_micros, files[second].last_micros);
    const auto within = [&](size_t file) {
      return std::ranges::upper_bound(times[file], until) - std::ranges::lower_bound(times[file], from);
    };
    const size_t fewer = within(first) < within(second) ? first : second;
    const bool is_edge = from == until && shared.lengths.begin()->first > 0;
    if (shared.rows < 0.98 * within(fewer) ||
        (shared.lengths.size() < 2 && !is_edge && !is_copy_of(files[first], files[second])))
      continue;
    repeats.stretches.emplace(fewer, std::pair(from, until));
    if (repeats.stretches.size() <= 3)
      repeats.repairs.push_back(
          fmt::format("{} and {} have the same rows for the time that both cover, and those count once.",
                      files[first].name, files[second].name));
  }
}

}  // namespace

bool Marks::is_sampled(const Mark& mark) const {
  return (keeps_every_id_ && mark.kind != Mark::Kind::kContent) || std::countl_zero(mark.key) >= halvings_;
}

void Marks::keep(const Mark& mark) {
  if (is_sampled(mark)) marks_.push_back(mark);
}

void Marks::thin_out() {
  while (rows_ >> halvings_ > kMostSampledRows) ++halvings_;
  std::erase_if(marks_, [&](const Mark& mark) { return !is_sampled(mark); });
}

void Marks::add(const Cells& cells, Mark mark, bool by_content) {
  if (++rows_ >> halvings_ > kMostSampledRows) thin_out();
  const bool is_span = !cells[kSpanId].text.empty();
  const std::string_view id = cells[is_span ? kSpanId : kRequestId].text;
  if (id.empty() || id == "-") {
    mark.kind = Mark::Kind::kContent;
    mark.key = stirred(stirred(1, mark.micros), std::uint64_t{static_cast<std::uint32_t>(mark.prompt)} << 32 |
                                                    static_cast<std::uint32_t>(mark.output));
    if (by_content) keep(mark);
    return;
  }
  // A short number counts the rows of one file, and another file starts it again. It is a copy only at the same time.
  const bool is_row_number = id.size() <= 8 && by_content && all_digits(id) && has_lengths(mark);
  const std::uint64_t scope = hash_of(is_row_number ? stirred(2, mark.micros) : 3, is_span ? cells[kTraceId].text : "");
  mark.key = hash_of(scope, id);
  keep(mark);
  if (cells[kParentId].text.empty()) return;
  mark.kind = Mark::Kind::kChild;
  mark.key = hash_of(scope, cells[kParentId].text);
  keep(mark);
}

void Marks::merge(Marks other) {
  rows_ += other.rows_;
  keeps_every_id_ = other.keeps_every_id_;
  if (marks_.empty()) {
    marks_ = std::move(other.marks_);
  } else {
    marks_.insert(marks_.end(), other.marks_.begin(), other.marks_.end());
  }
  thin_out();
}

bool is_copy_of(const FileSpan& a, const FileSpan& b) {
  const auto stem = [](const std::string& name) { return name.substr(0, name.find_first_of(". (")); };
  return a.head_digest == b.head_digest && a.name != b.name && stem(a.name) == stem(b.name);
}

bool Repeats::keeps(RowPlace place, Count& micros) const {
  for (auto [stretch, end] = stretches.equal_range(place.file()); stretch != end; ++stretch) {
    if (micros >= stretch->second.first && micros <= stretch->second.second) return false;
  }
  const auto found = by_place.find(place.packed);
  if (found == by_place.end()) return true;
  micros = found->second;
  return micros != kDropped;
}

Repeats find_repeats(std::vector<Mark>& marks, const std::vector<FileSpan>& files) {
  std::ranges::sort(marks, {}, [](const Mark& mark) { return std::tuple(mark.key, mark.micros, mark.place.packed); });
  Repeats repeats;
  IdJudge judge(repeats);
  for (auto first = marks.begin(); first != marks.end();) {
    auto end = std::next(first);
    while (end != marks.end() && end->key == first->key &&
           end->micros - std::prev(end)->micros <= kLongestRequestMicros)
      ++end;
    if (end - first > 1) judge.judge({first, end});
    first = end;
  }
  judge.describe();
  if (files.size() > 1) find_overlaps(marks, files, repeats);
  return repeats;
}

}  // namespace capplan::logs
