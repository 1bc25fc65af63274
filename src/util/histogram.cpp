#include "capplan/util/histogram.h"

#include <cassert>
#include <cmath>
#include <numeric>

namespace capplan {
namespace {

/// Returns the value at a position, counted from 0, in the sorted values of a histogram that is not empty.
double find_value_at_rank(const Histogram& histogram, double rank) {
  const size_t last = histogram.counts.size() - 1;
  double values_so_far = 0;
  for (size_t bucket = 0; bucket < last; ++bucket) {
    values_so_far += histogram.counts[bucket];
    if (values_so_far > rank) return histogram.value_of(bucket);
  }
  return histogram.value_of(last);
}

}  // namespace

void Histogram::add(const Histogram& other) {
  counts.resize(std::max(counts.size(), other.counts.size()));
  for (size_t bucket = 0; bucket < other.counts.size(); ++bucket) counts[bucket] += other.counts[bucket];
  largest = std::max(largest, other.largest);
}

double Histogram::total() const { return std::accumulate(counts.begin(), counts.end(), 0.0); }

Maybe Histogram::mean() const {
  double sum = 0;
  for (size_t bucket = 0; bucket < counts.size(); ++bucket) sum += value_of(bucket) * counts[bucket];
  return safe_divide(sum, total());
}

double Histogram::value_of(size_t bucket) const {
  // This undoes `bucket_index`.
  const int shift = std::max(0, static_cast<int>(bucket >> bits) - 1);
  const size_t leading_bits = bucket - (static_cast<size_t>(shift) << bits);
  const double lowest = std::ldexp(static_cast<double>(leading_bits), shift);
  const double width = std::ldexp(1.0, shift);

  return std::min(lowest + (width - 1) / 2, static_cast<double>(largest));
}

Maybe Histogram::quantile(double share) const {
  const double count = total();
  if (count == 0) return std::nullopt;

  const double rank = share * (count - 1);
  const double below = find_value_at_rank(*this, std::floor(rank));
  const double above = find_value_at_rank(*this, std::ceil(rank));
  return std::lerp(below, above, rank - std::floor(rank));
}

Maybe Histogram::share_above(double limit) const {
  double above = 0;
  for (size_t bucket = 0; bucket < counts.size(); ++bucket) {
    if (value_of(bucket) > limit) above += counts[bucket];
  }
  return safe_divide(above, total());
}

Maybe Histogram::share_cut_at(double limit) const {
  double sum = 0;
  double cut = 0;
  for (size_t bucket = 0; bucket < counts.size(); ++bucket) {
    const double value = value_of(bucket);
    sum += value * counts[bucket];
    cut += std::max(0.0, value - limit) * counts[bucket];
  }
  return safe_divide(cut, sum);
}

double compute_quantile(std::vector<double> values, double share) {
  assert(!values.empty());
  std::ranges::sort(values);

  const size_t last = values.size() - 1;
  const double rank = share * last;
  const auto below = static_cast<size_t>(rank);
  const size_t above = std::min(below + 1, last);
  return std::lerp(values[below], values[above], rank - below);
}

}  // namespace capplan
