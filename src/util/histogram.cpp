#include "capplan/util/histogram.h"

#include <numeric>

namespace capplan {

double Histogram::total() const { return std::accumulate(counts.begin(), counts.end(), 0.0); }

void Histogram::add(const Histogram& other) {
  counts.resize(std::max(counts.size(), other.counts.size()));
  for (size_t bucket = 0; bucket < other.counts.size(); ++bucket) counts[bucket] += other.counts[bucket];
  largest = std::max(largest, other.largest);
}

Maybe Histogram::mean() const {
  double sum = 0;
  for (size_t bucket = 0; bucket < counts.size(); ++bucket) sum += value_of(bucket) * counts[bucket];
  return over(sum, total());
}

double Histogram::value_of(size_t bucket) const {
  const int shift = std::max(0, static_cast<int>(bucket >> bits) - 1);
  const double first = std::ldexp(static_cast<double>(bucket - (static_cast<size_t>(shift) << bits)), shift);
  return std::min(first + (std::ldexp(1.0, shift) - 1) / 2, static_cast<double>(largest));
}

Maybe Histogram::quantile(double share) const {
  const double all = total();
  if (all == 0) return std::nullopt;
  const auto at_rank = [&](double rank) {
    double seen = 0;
    size_t bucket = 0;
    for (; bucket + 1 < counts.size(); ++bucket) {
      seen += counts[bucket];
      if (seen > rank) break;
    }
    return value_of(bucket);
  };
  const double rank = share * (all - 1);
  return std::lerp(at_rank(std::floor(rank)), at_rank(std::ceil(rank)), rank - std::floor(rank));
}

Maybe Histogram::share_above(double limit) const {
  double above = 0;
  for (size_t bucket = 0; bucket < counts.size(); ++bucket) above += value_of(bucket) > limit ? counts[bucket] : 0;
  return over(above, total());
}

Maybe Histogram::share_cut_at(double limit) const {
  double sum = 0;
  double cut = 0;
  for (size_t bucket = 0; bucket < counts.size(); ++bucket) {
    sum += value_of(bucket) * counts[bucket];
    cut += std::max(0.0, value_of(bucket) - limit) * counts[bucket];
  }
  return over(cut, sum);
}

double quantile_of(std::vector<double> values, double share) {
  std::ranges::sort(values);
  const double rank = share * (values.size() - 1);
  const auto below = static_cast<size_t>(rank);
  return std::lerp(values[below], values[std::min(below + 1, values.size() - 1)], rank - below);
}

}  // namespace capplan
