// Turns a file of `capplan measure` into a capacity, with findings about how far it can be trusted.
#pragma once

#include "capplan/benchmarks/curve.h"

namespace capplan {

/// Judges the sweep's measurement against `slo`, which need not be the one that it aimed at. The sweep has to have a
/// record.
Curve build_measured_curve(const Sweep& sweep, const Slo& slo);

}  // namespace capplan
