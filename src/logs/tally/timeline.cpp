#include "logs/tally/timeline.h"

#include <numeric>

#include "logs/tally/sums.h"

namespace capplan::logs {
namespace {

Count find_page_start(Count second) { return divide_down(second, Timeline::kPageSeconds) * Timeline::kPageSeconds; }

}  // namespace

Timeline::PackedLoad Timeline::PackedLoad::pack(const Row& row) {
  static_assert(kLongestRequest < std::numeric_limits<std::int32_t>::max());
  std::uint32_t counts = 1;
  if (row.prompt < 0) counts |= 1U << kWithoutPromptShift;
  if (row.output < 0) counts |= 1U << kWithoutOutputShift;
  return {static_cast<std::uint32_t>(row.uncached()), static_cast<std::uint32_t>(row.generated()), counts};
}

[[gnu::noinline]] void Timeline::Page::move_to_list(std::uint32_t second) {
  listed.push_back({second, std::exchange((*seconds)[second], {})});
}

[[gnu::always_inline]] inline void Timeline::Page::add_to_second(std::uint32_t second, PackedLoad request) {
  PackedLoad& load = (*seconds)[second];
  if (load.is_full()) [[unlikely]] {
    move_to_list(second);
  }
  load = {load.uncached + request.uncached, load.output + request.output, load.counts + request.counts};
}

void Timeline::Page::move_list_to_seconds() {
  seconds = std::make_unique<std::array<PackedLoad, kPageSeconds>>();
  for (const ListedLoad& request : std::exchange(listed, {})) add_to_second(request.second, request.load);
}

size_t Timeline::Page::add(std::span<const Row> rows, Count start) {
  constexpr size_t kMostListed = 64;
  const auto is_inside = [&](size_t row) {
    // The cast makes a second before the page too large.
    return row < rows.size() && static_cast<std::uint64_t>(rows[row].second - start) < kPageSeconds;
  };
  const auto second_in_page = [&](size_t row) { return static_cast<std::uint32_t>(rows[row].second - start); };

  size_t row = 0;
  for (; !seconds && is_inside(row); ++row) {
    listed.push_back({second_in_page(row), PackedLoad::pack(rows[row])});
    if (listed.size() == kMostListed) move_list_to_seconds();
  }
  for (; is_inside(row); ++row) add_to_second(second_in_page(row), PackedLoad::pack(rows[row]));
  requests += row;

  for (size_t index = 0; index < row; ++index) {
    prompt_tokens[second_in_page(index) / kSliceSeconds] += std::max<Count>(0, rows[index].prompt);
  }
  return row;
}

bool Timeline::Page::is_busy() const {
  return seconds && std::ranges::count(*seconds, 0, &PackedLoad::counts) < kPageSeconds * 3 / 4;
}

void Timeline::add_requests(std::span<const Row> rows) {
  while (!rows.empty()) {
    const Count start = find_page_start(rows[0].second);
    rows = rows.subspan(pages_[start].add(rows, start));
  }

  constexpr size_t kMostPages = 450'000;
  if (pages_.size() > kMostPages) {
    refuse("",
           "the requests are spread over more than 450,000 periods of five minutes (four years), which is the limit",
           "check the time column and --time-unit, or export request counts per time step (a rollup) instead");
  }
}

void Timeline::add_steps(std::span<const Row> rows) {
  for (const Row& row : rows) {
    const Sums sums = Sums::from_row(row, true);
    steps_[row.second] += {.weight = sums.weight,
                           .uncached = sums.uncached,
                           .output = sums.output,
                           .without_prompt = sums.weight - sums.with_prompt,
                           .without_output = sums.weight - sums.with_output};
  }
}

void Timeline::add(const Batch& batch, bool is_rollup) {
  range_.add(batch.find_time_range());
  if (is_rollup) {
    add_steps(batch.rows);
  } else {
    add_requests(batch.rows);
  }
}

std::vector<std::pair<Count, const Timeline::Page*>> Timeline::list_pages_in_order() const {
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
  for (Count start = find_page_start(from); start < until; start += kPageSeconds) {
    if (const auto page = pages_.find(start); page != pages_.end()) visit_page(page->second, start, count);
  }
  return requests;
}

double Timeline::prompt_tokens_between(Count from, Count until) const {
  double tokens = 0;
  for (Count start = divide_down(from, kSliceSeconds) * kSliceSeconds; start < until; start += kSliceSeconds) {
    const auto page = pages_.find(find_page_start(start));
    if (page == pages_.end()) continue;
    const double seconds = std::min(until, start + kSliceSeconds) - std::max(from, start);
    tokens += page->second.prompt_tokens.at((start - page->first) / kSliceSeconds) * seconds / kSliceSeconds;
  }
  return tokens;
}

std::vector<Count> Timeline::list_slices() const {
  std::vector<Count> starts;
  for (const auto& [start, page] : list_pages_in_order()) {
    for (Count slice = 0; slice < std::ssize(page->prompt_tokens); ++slice) {
      if (page->prompt_tokens.at(slice) > 0) starts.push_back(start + slice * kSliceSeconds);
    }
  }
  return starts;
}

void Timeline::count_days(std::map<Count, double>& rows_by_day) const {
  for (const auto& [start, page] : pages_) rows_by_day[Date::from_seconds(start).days] += page.requests;
  for (const auto& [second, step] : steps_) rows_by_day[Date::from_seconds(second).days] += 1;
}

Spacing Timeline::measure_spacing() const {
  // Rows a few seconds apart are no steps, and walking the seconds of a long, busy log takes time.
  if (std::ranges::any_of(pages_, [](const auto& entry) { return entry.second.is_busy(); })) return {};

  Spacing spacing;
  std::map<Count, double> counts_by_distance;
  Count previous = 0;
  for_each_second([&](Count second, const Load& load) {
    // An idle step is a row of its rollup, but an idle second is no row.
    if (load.weight == 0 && steps_.empty()) return;
    if (spacing.times > 0) counts_by_distance[second - previous] += 1;
    spacing.times += 1;
    previous = second;
  });

  for (const auto& [distance, count] : counts_by_distance) {
    spacing.divisor = std::gcd(spacing.divisor, distance);
    const double share = count / (spacing.times - 1);
    if (share > spacing.share) {
      spacing.usual = distance;
      spacing.share = share;
    }
  }
  return spacing;
}

}  // namespace capplan::logs
