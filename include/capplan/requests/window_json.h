// How saved profiles and measurements spell the role of a busy window.
#pragma once

#include "capplan/util/text.h"

namespace capplan {

/// Returns the saved name of each `WindowRole`, in the order of the enum.
inline const Strings& window_role_names() {
  static const Strings names = {"busiest", "heaviest", "next-busiest"};
  return names;
}

}  // namespace capplan
