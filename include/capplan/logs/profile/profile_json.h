#pragma once

#include "capplan/io/json.h"
#include "capplan/logs/profile/profile.h"

namespace capplan {

Json saved_json(const Profile& profile);
Json saved_profile_schema();
Profile restore_profile(const Json& json, const std::string& file);

}  // namespace capplan
