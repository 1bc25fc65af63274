#include "evidence/traffic/timeline.h"

#include <numeric>

namespace capplan::logs {

const Timeline::Page& Timeline::StoredPage::as_page(Page& scratch) const {
  if (many) return *many;
  scratch = {};
  for (const auto& [second, uncached, output] : few) {
    ++scratch.requests[second];
    scratch.tokens[second / kTokenSeconds].add({uncached, output});
  }
  return scratch;
}

size_t Timeline::Page::add_step(std::span<const Row> rows, Count start) {
  const Count from = rows[0].second - (rows[0].second - start) % kTokenSeconds;
  Tokens sum;
  size_t count = 0;
  for (; count < rows.size() && static_cast<std::uint64_t>(rows[count].second - from) < kTokenSeconds; ++count) {
    sum = {sum.uncached + rows[count].uncached(), sum.output + rows[count].generated()};
    ++requests[rows[count].second - start];
  }
  tokens[(from - start) / kTokenSeconds].add(sum);
  return count;
}

size_t Timeline::StoredPage::add_some(std::span<const Row> more, Count start) {
  constexpr size_t kMostListed = 32;
  if (many) return many->add_step(more, start);
  few.push_back({static_cast<std::uint32_t>(more[0].second - start), static_cast<std::uint32_t>(more[0].uncached()),
                 static_cast<std::uint32_t>(more[0].generated())});
  if (few.size() == kMostListed) {
    Page unpacked;
    many = std::make_unique<Page>(as_page(unpacked));
    few = decltype(few)();
  }
  return 1;
}

void Timeline::add_requests(std::span<const Row> rows) {
  constexpr size_t kMostPages = 450'000;  // four years, if each has requests
  while (!rows.empty()) {
    const Count start = divide_down(rows[0].second, kPageSeconds) * kPageSeconds;
    StoredPage& page = pages_[start];
    while (!rows.empty() && rows[0].second >= start && rows[0].second < start + kPageSeconds) {
      const size_t added = page.add_some(rows, start);
      page.rows += added;
      rows = rows.subspan(added);
    }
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
    Step& step = steps_[row.second];
    step.weight += row.weight;
    step.tokens.add({row.uncached(), row.generated()});
  }
}

std::vector<std::pair<Count, const Timeline::StoredPage*>> Timeline::sorted_pages() const {
  std::vector<std::pair<Count, const StoredPage*>> pages;
  pages.reserve(pages_.size());
  for (const auto& [start, page] : pages_) pages.emplace_back(start, &page);
  std::ranges::sort(pages, {}, [](const auto& page) { return page.first; });
  return pages;
}

std::uint64_t Timeline::requests_between(Count from, Count until) const {
  std::uint64_t requests = 0;
  Page unpacked;
  for (Count start = divide_down(from, kPageSeconds) * kPageSeconds; start < until; start += kPageSeconds) {
    const auto stored = pages_.find(start);
    if (stored == pages_.end()) continue;
    const Page& page = stored->second.as_page(unpacked);
    for (Count second = std::max(from, start); second < std::min(until, start + kPageSeconds); ++second)
      requests += page.requests[second - start];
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
    return std::ranges::count(entry.second.many->requests, 0) < kPageSeconds * 3 / 4;
  };
  if (std::ranges::any_of(pages_, [&](const auto& entry) { return entry.second.many && is_busy(entry); })) return {};
  Spacing spacing;
  std::map<Count, double> distances;
  Count previous = 0;
  each_second([&](Count second, std::uint64_t weight) {
    if (weight == 0 && steps_.empty()) return;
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
