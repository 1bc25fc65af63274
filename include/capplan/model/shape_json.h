// The JSON of a model's shape. An artifact keeps it, so that a plan can be evaluated again without the model's config.
#pragma once

#include <string>

#include "capplan/io/json.h"
#include "capplan/model/model_shape.h"

namespace capplan {

/// Returns the shape as a JSON object.
Json saved_json(const ModelShape& shape);

/// Returns the JSON Schema of that object.
Json shape_schema();

/// Reads a shape that this or an earlier release saved. Throws InputError, which names `file` and the field, if it is
/// damaged.
ModelShape restore_shape(const Json& json, const std::string& file);

}  // namespace capplan
