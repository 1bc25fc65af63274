#pragma once

#include "capplan/io/saved_form.h"
#include "capplan/requests/busy_window.h"

namespace capplan::form {

template <>
struct Form<WindowRole> {
  static const Strings& names() {
    static const Strings all = {"busiest", "heaviest", "next-busiest"};
    return all;
  }
};

}  // namespace capplan::form
