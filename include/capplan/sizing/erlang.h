// Stage 4 of the sizing: Erlang C, which says how many replicas keep queueing rare. It applies where the plan's rate is
// raw throughput, because a rate that was measured at the SLO already includes the queue.
//
// The load, in Erlangs, is the demand divided by one server's rate. For example, a load of 1 on 2 servers makes one
// arrival in 3 wait, and on 3 servers one in 11. So it takes 3 servers to keep the share that waits within 20%.
#pragma once

#include "capplan/util/numbers.h"

namespace capplan {

/// Returns the probability that an arrival has to wait. It is 1 if the servers cannot keep up with the load.
double erlang_c(Count servers, double load);

/// Returns the fewest servers with which that probability is at most `max_wait`. No load needs no server.
Count erlang_servers(double load, double max_wait);

/// Returns the largest load with which that probability is at most `max_wait`.
double erlang_load(Count servers, double max_wait);

}  // namespace capplan
