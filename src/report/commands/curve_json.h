// The JSON of benchmark runs that were judged against an SLO, which `capplan capacity` and `capplan measure` share.
#pragma once

#include "capplan/benchmarks/curve.h"
#include "capplan/io/json.h"

namespace capplan {

/// Returns the body of the document: the capacity and each judged rate. If `capplan measure` made the runs, it also
/// says how well they prove the capacity.
Json curve_json(const Curve& curve);

}  // namespace capplan
