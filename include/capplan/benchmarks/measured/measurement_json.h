// The JSON of what `capplan measure` saw. It is the `record` of a saved measurement.
#pragma once

#include <string>

#include "capplan/benchmarks/measured/measurement.h"
#include "capplan/io/json.h"

namespace capplan {

/// Returns the record as a JSON object.
Json saved_json(const MeasurementRecord& record);

/// Reads a record that this or an earlier release saved. Throws InputError, which names `file` and the field, if it is
/// damaged.
MeasurementRecord restore_measurement(const Json& json, const std::string& file);

}  // namespace capplan
