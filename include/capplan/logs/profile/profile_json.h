// The JSON of a profile. `capplan profile` saves it, and a plan can read it in place of the logs.
#pragma once

#include <string>

#include "capplan/io/json.h"
#include "capplan/logs/profile/profile.h"

namespace capplan {

/// Returns the profile as a JSON object, without the fields that every document has, such as `kind`.
Json saved_json(const Profile& profile);

/// Returns the JSON Schema of that object.
Json saved_profile_schema();

/// Reads a profile that this or an earlier release saved. Where the file has no heavy windows, they are estimated from
/// its token peaks. Throws InputError, which names `file` and the field, if it is damaged.
Profile restore_profile(const Json& json, const std::string& file);

}  // namespace capplan
