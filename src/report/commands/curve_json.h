#pragma once

#include "capplan/benchmarks/curve.h"
#include "capplan/report/json_document.h"

/// What the JSON of `capacity` and of `measure` share.
namespace capplan {

Json curve_json(const Curve& curve);
/// The further fields of a curve that `capplan measure` made.
Json proof_json(const Curve& curve);

}  // namespace capplan
