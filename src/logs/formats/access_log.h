#pragma once

#include "capplan/io/text_stream.h"

namespace capplan::logs {

/// Whether the lines are those of nginx, Apache or Envoy: [TIME] "METHOD PATH PROTOCOL" STATUS, after anything.
bool is_access_log(std::string_view head);

/// Writes a header, and then one row for each line.
Transform access_log_as_table();

}  // namespace capplan::logs
