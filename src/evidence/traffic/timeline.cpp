#include "evidence/traffic/timeline.h"

namespace capplan::logs {

void Timeline::add(const Batch& batch, bool rollup) {
  constexpr size_t kMostPages = 450'000;  // four years
  Page* page = nullptr;
  Count start = 0;
  for (const Row& row : batch.rows) {
    first_micros_ = std::min(first_micros_, row.micros);
    last_micros_ = std::max(last_micros_, row.micros);
    Tokens* tokens = nullptr;
    if (rollup) {
      Step& step = steps_[row.second];
      step.weight += row.weight;
      tokens = &step.tokens;
    } else {
      if (page == nullptr || row.second < start || row.second >= start + kPageSeconds) {
        start = divide_down(row.second, kPageSeconds) * kPageSeconds;
        page = &pages_[start];
      }
      const auto offset = static_cast<size_t>(row.second - start);
      ++page->requests[offset];
      ++page->rows;
      tokens = &page->tokens[offset / kTokenSeconds];
    }
    tokens->uncached += row.uncached();
    tokens->output += row.generated();
  }
  if (pages_.size() > kMostPages) {
    refuse("", "the requests are spread over more than four years",
           "check the time column and --time-unit, or roll the log up");
  }
}

std::vector<std::pair<Count, const Timeline::Page*>> Timeline::sorted_pages() const {
  std::vector<std::pair<Count, const Page*>> pages;
  pages.reserve(pages_.size());
  for (const auto& [start, page] : pages_) pages.emplace_back(start, &page);
  std::ranges::sort(pages, {}, [](const auto& page) { return page.first; });
  return pages;
}

void Timeline::count_days(std::map<Count, double>& days) const {
  for (const auto& [start, page] : pages_) days[Date::from_seconds(start).days] += page.rows;
  for (const auto& [second, step] : steps_) days[Date::from_seconds(second).days] += 1;
}

std::pair<Count, double> Timeline::usual_step() const {
  std::map<Count, double> distances;
  std::optional<Count> previous;
  double all = 0;
  each_count([&](Count second, std::uint64_t /*weight*/) {
    if (previous) {
      distances[second - *previous] += 1;
      all += 1;
    }
    previous = second;
  });
  if (distances.empty()) return {0, 0};
  const auto usual = std::ranges::max_element(distances, {}, [](const auto& entry) { return entry.second; });
  return {usual->first, usual->second / all};
}

}  // namespace capplan::logs
