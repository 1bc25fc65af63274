// Tests histograms and exact quantiles.
#include "capplan/util/histogram.h"

#include "support.h"

namespace capplan::test {
namespace {

Histogram count_values(std::initializer_list<std::uint64_t> values) {
  Histogram histogram;
  for (const std::uint64_t value : values) histogram.add(value);
  return histogram;
}

}  // namespace

TEST_CASE("a histogram's buckets double in width with each doubling of the value") {
  const std::vector<std::pair<std::uint64_t, size_t>> cases = {{0, 0},     {127, 127}, {128, 128}, {129, 128},
                                                               {130, 129}, {255, 191}, {259, 192}, {260, 193}};
  for (const auto& [value, bucket] : cases) CHECK(Histogram::bucket_index(value, 6) == bucket);

  const Histogram histogram = count_values({260});
  CHECK(histogram.value_of(127) == 127);
  CHECK(histogram.value_of(128) == 128.5);
  CHECK(histogram.value_of(192) == 257.5);
  CHECK(histogram.value_of(193) == 260);  // Its middle, 261.5, is above the largest value.
}

TEST_CASE("a histogram of small values gives exact figures, also after a merge") {
  Histogram histogram = count_values({10, 20});
  histogram.add(count_values({20, 50}));
  histogram.add(Histogram());
  CHECK(histogram.total() == 4);
  CHECK(histogram.mean() == 25.0);
  CHECK(histogram.share_above(20) == 0.25);
  CHECK(histogram.share_cut_at(15) == 0.45);
  for (const auto& [share, value] : {std::pair(0.0, 10.0), {0.25, 17.5}, {0.5, 20.0}, {0.75, 27.5}, {1.0, 50.0}}) {
    CHECK(histogram.quantile(share) == value);
    CHECK(compute_quantile({50, 20, 10, 20}, share) == value);
  }

  const Histogram empty;
  CHECK_FALSE((empty.mean() || empty.quantile(0.5) || empty.share_above(1) || empty.share_cut_at(1)));
}

TEST_CASE("histogram quantiles are within one percent of the sorted values") {
  Random random(1);
  Histogram histogram;
  std::vector<double> values;
  for (int i = 0; i < 5001; ++i) {
    values.push_back(std::floor(std::exp(random.real(0, 13))));
    histogram.add(static_cast<std::uint64_t>(values.back()));
  }

  std::ranges::sort(values);
  for (const int rank : {50, 2500, 4950}) {
    CHECK(*histogram.quantile(rank / 5000.0) == Approx(values[rank]).epsilon(0.01));
  }
}

}  // namespace capplan::test
