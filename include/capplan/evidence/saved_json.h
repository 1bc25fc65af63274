#pragma once

#include "capplan/core/measurement.h"
#include "capplan/core/model_shape.h"
#include "capplan/core/profile.h"
#include "capplan/evidence/json.h"

/// Evidence as artifacts, saved profiles and measurements keep it. Numbers read back exactly.
namespace capplan {

Json saved_json(const ModelShape& shape);
Json saved_json(const Profile& profile);
Json saved_json(const MeasurementRecord& record);
/// The JSON Schemas of the first two.
Json shape_schema();
Json saved_profile_schema();
/// These refuse damage, naming the field.
ModelShape restore_shape(const Json& json, const std::string& file);
Profile restore_profile(const Json& json, const std::string& file);
MeasurementRecord restore_measurement(const Json& json, const std::string& file);

}  // namespace capplan
