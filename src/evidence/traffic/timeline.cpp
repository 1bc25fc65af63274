#include "evidence/traffic/timeline.h"

#include <numeric>

namespace capplan::logs {

const Timeline::Page& Timeline::StoredPage::as_page(Page& scratch) const {
  if (many) return *many;
  scratch = {};
  for (const auto& [second, uncached, output] : few) scratch.add(second, uncached, output);
  return scratch;
}

void Timeline::add(const Batch& batch, bool rollup) {
  constexpr size_t kMostPages = 450'000;  // four years, if each has requests
  constexpr size_t kMostListed = 32;
  StoredPage* page = nullptr;
  Count start = 0;
  Count first = first_micros_;
  Count last = last_micros_;
  for (const Row& row : batch.rows) {
    first = std::min(first, row.micros);
    last = std::max(last, row.micros);
    if (rollup) {
      Step& step = steps_[row.second];
      step = {step.weight + row.weight, {step.tokens.uncached + row.uncached(), step.tokens.output + row.generated()}};
      continue;
    }
    if (page == nullptr || row.second < start || row.second >= start + kPageSeconds) {
      start = divide_down(row.second, kPageSeconds) * kPageSeconds;
      page = &pages_[start];
    }
    ++page->rows;
    if (page->many) {
      page->many->add(row.second - start, row.uncached(), row.generated());
      continue;
    }
    page->few.push_back({static_cast<std::uint32_t>(row.second - start), static_cast<std::uint32_t>(row.uncached()),
                         static_cast<std::uint32_t>(row.generated())});
    if (page->few.size() < kMostListed) continue;
    Page unpacked;
    page->many = std::make_unique<Page>(page->as_page(unpacked));
    page->few = decltype(page->few)();
  }
  first_micros_ = first;
  last_micros_ = last;
  if (pages_.size() > kMostPages) {
    refuse("", "the requests fill more than 450,000 stretches of five minutes, which is four years",
           "check the time column and --time-unit, or roll the log up");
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
  for (const auto& [start, stored] : pages_) {
    if (start + kPageSeconds <= from || start >= until) continue;
    const Page& page = stored.as_page(unpacked);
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
  each_count([&](Count second, std::uint64_t /*weight*/) {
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
