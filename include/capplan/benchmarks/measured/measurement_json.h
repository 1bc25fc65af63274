#pragma once

#include "capplan/benchmarks/measured/measurement.h"
#include "capplan/io/json.h"

namespace capplan {

Json saved_json(const MeasurementRecord& record);
MeasurementRecord restore_measurement(const Json& json, const std::string& file);

}  // namespace capplan
