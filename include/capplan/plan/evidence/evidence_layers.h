#pragma once

#include "capplan/plan/resolved.h"

/// The values that evidence stands for. `from` is the key's setting, whose paths become their origin.
namespace capplan {

Layer layer_of(const Profile& profile, const Setting& from);
/// For the main measurement.
Layer layer_of(const Curve& curve, const Measurement& stated, const Setting& from);
/// For `capacity.other_mixes.NAME`.
Layer layer_of(const Curve& curve, const Measurement& stated, const std::string& mix_key, const Setting& from);
/// The number and the kind of the GPUs that the results say they were measured on.
Layer replica_layer_of(const Curve& curve, const Setting& from);
Layer layer_of(const ModelShape& shape, const Setting& from);
/// `shape` may be null.
Layer layer_of(const EngineLog& log, const std::shared_ptr<const ModelShape>& shape, const Setting& from);

}  // namespace capplan
