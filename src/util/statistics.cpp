#include "capplan/util/statistics.h"

#include <boost/math/distributions/normal.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cassert>

namespace capplan {
namespace {

/// Boost would otherwise work in long double, whose precision depends on the processor.
using DoublePrecision = boost::math::policies::policy<boost::math::policies::promote_double<false>>;

}  // namespace

double normal_quantile(double probability) {
  assert(probability > 0 && probability < 1);
  return boost::math::quantile(boost::math::normal_distribution<double, DoublePrecision>(), probability);
}

double poisson_mean_for_tail(Count count, double probability) {
  assert(count >= 1 && probability > 0 && probability < 1);
  // The upper tail of a Poisson distribution is the regularized incomplete gamma function of its mean.
  return boost::math::gamma_p_inv(static_cast<double>(count), probability, DoublePrecision());
}

}  // namespace capplan
