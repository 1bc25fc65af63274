// The rule for a KV pool that is inherited from a weaker layer. layers.cpp also has `apply_layer` and `add_defaults`.
#pragma once

#include "capplan/plan/keys/settings.h"

namespace capplan {

/// Removes a KV pool that an engine reported, unless the deployment is still the one that it was `measured_on`. Another
/// deployment then gets the estimate.
///
/// A key that had no value at the measurement, such as a `model.name` that is added later, only describes that
/// deployment. But a scenario or an option is there to change things, so in one that inherits the KV pool it counts
/// if it differs from the resolved settings of its `pool`. That is null for anything but a scenario or an option.
void drop_foreign_kv_pool(Settings& settings, Settings measured_on, const Settings* pool = nullptr);

}  // namespace capplan
