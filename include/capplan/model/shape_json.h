#pragma once

#include "capplan/io/json.h"
#include "capplan/model/model_shape.h"

namespace capplan {

Json saved_json(const ModelShape& shape);
Json shape_schema();
ModelShape restore_shape(const Json& json, const std::string& file);

}  // namespace capplan
