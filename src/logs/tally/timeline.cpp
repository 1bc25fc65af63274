#include "logs/tally/timeline.h"

#include <numeric>

#include "logs/tally/sums.h"

namespace capplan::logs {

Timeline::PackedLoad Timeline::PackedLoad::pack(const Row& row) {
  static_assert(kLongestRequest < std::numeric_limits<std::int32_t>::max());
  return {static_cast<std::uint32_t>(row.uncached()), static_cast<std::uint32_t>(row.generated()),
          1U | (row.prompt < 0 ? 1U << 16 : 0) | (row.output < 0 ? 1U << 24 : 0)};
}

[[gnu::noinline]] void Timeline::Page::move_to_list(std::uint32_t second) {
  listed.push_back({second, std::exchange((*seconds)[second], {})});
}

[[gnu::always_inline]] inline void Timeline::Page::add_to_second(std::uint32_t second, PackedLoad request) {
  PackedLoad& load = (*seconds)[second];
  if (load.is_full()) [[unlikely]]
    move_to_list(second);
  load = {load.uncached + request.uncached, load.output + request.output, load.counts + request.counts};
}

void Timeline::Page::make_seconds() {
  seconds = std::make_unique<std::array<PackedLoad, kPageSeconds>>();
  for (const ListedLoad& one : std::exchange(listed, {})) add_to_second(one.second, one.load);
}

size_t Timeline::Page::add(std::span<const Row> more, Count start) {
  constexpr size_t kMostListed = 64;
  const auto is_inside = [&](size_t i) {
    return i < more.size() && static_cast<std::uint64_t>(more[i].second - start) < kPageSeconds;
  };
  const auto second_of = [&](size_t i) { return static_cast<std::uint32_t>(more[i].second - start); };
  size_t count = 0;
  for (; !seconds && is_inside(count); ++count) {
    listed.push_back({second_of(count), PackedLoad::pack(more[count])});
    if (listed.size() == kMostListed) make_seconds();
  }
  for (; is_inside(count); ++count) add_to_second(second_of(count), PackedLoad::pack(more[count]));
  rows += count;
  return count;
}

void Timeline::add_requests(std::span<const Row> rows) {
  constexpr size_t kMostPages = 450'000;  // four years, if each has requests
  while (!rows.empty()) {
    const Count start = divide_down(rows[0].second, kPageSeconds) * kPageSeconds;
    rows = rows.subspan(pages_[start].add(rows, start));
  }
  if (pages_.size() > kMostPages) {
    refuse("", "the requests fill more than 450,000 stretches of five minutes, which is four years",
           "check the time column and --time-unit, or roll the log up");
  }
}

void Timeline::add(const Batch& batch, bool rollup) {
  const auto [first, last] = batch.extent();
  first_micros_ = std::min(first_micros_, first);
  last_micros_ = std::max(last_micros_, last);
  if (!rollup) return add_requests(batch.rows);
  for (const Row& row : batch.rows) {
    const Sums sums = Sums::of(row, true);
    steps_[row.second] +=
        {sums.weight, sums.uncached, sums.output, sums.weight - sums.with_prompt, sums.weight - sums.with_output};
  }
}

std::vector<std::pair<Count, const Timeline::Page*>> Timeline::sorted_pages() const {
  std::vector<std::pair<Count, const Page*>> pages;
  pages.reserve(pages_.size());
  for (const auto& [start, page] : pages_) pages.emplace_back(start, &page);
  std::ranges::sort(pages, {}, [](const auto& page) { return page.first; });
  return pages;
}

std::uint64_t Timeline::requests_between(Count from, Count until) const {
  std::uint64_t requests = 0;
  const auto count = [&](Count second, const Load& load) {
    if (second >= from && second < until) requests += load.weight;
  };
  for (Count start = divide_down(from, kPageSeconds) * kPageSeconds; start < until; start += kPageSeconds) {
    if (const auto page = pages_.find(start); page != pages_.end()) visit_page(page->second, start, count);
  }
  return requests;
}

void Timeline::count_days(std::map<Count, double>& days) const {
  for (const auto& [start, page] : pages_) days[Date::from_seconds(start).days] += page.rows;
  for (const auto& [second, step] : steps_) days[Date::from_seconds(second).days] += 1;
}

Spacing Timeline::spacing() const {
  // Rows a few seconds apart are no steps, and walking the seconds of a long, busy log takes time.
  const auto is_busy = [](const auto& entry) {
    return std::ranges::count(*entry.second.seconds, 0, &PackedLoad::counts) < kPageSeconds * 3 / 4;
  };
  if (std::ranges::any_of(pages_, [&](const auto& entry) { return entry.second.seconds && is_busy(entry); })) return {};
  Spacing spacing;
  std::map<Count, double> distances;
  Count previous = 0;
  each_second([&](Count second, const Load& load) {
    if (load.weight == 0 && steps_.empty()) return;
    if (spacing.times > 0) distances[second - previous] += 1;
    spacing.times += 1;
    previous = second;
  });
  for (const auto& [distance, count] : distances) {
    spacing.divisor = std::gcd(spacing.divisor, distance);
    if (count / (spacing.times - 1) <= spacing.share) continue;
    spacing.usual = distance;
    spacing.share = count / (spacing.times - 1);
  }
  return spacing;
}

}  // namespace capplan::logs
