#pragma once

#include "capplan/benchmarks/curve.h"

namespace capplan {

/// The curve of a file that `capplan measure` wrote.
Curve measured_curve(const Sweep& sweep, const Slo& slo);

}  // namespace capplan
