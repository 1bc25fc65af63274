#pragma once

#include "capplan/util/numbers.h"

namespace capplan {

/// The probability that an arrival waits, with `load` Erlangs offered to `servers` servers.
double erlang_c(Count servers, double load);
/// The fewest servers at which that probability is at most `max_wait`.
Count erlang_servers(double load, double max_wait);
/// The largest load at which it is.
double erlang_load(Count servers, double max_wait);

}  // namespace capplan
