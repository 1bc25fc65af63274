// Reads what the status and error columns of a log say became of a request.
#pragma once

#include "logs/columns/columns.h"

namespace capplan::logs {

/// What became of a request. Where a row's columns differ, the later value in this list is believed, because it says
/// more.
enum class LoggedStatus {
  kServed,
  kFailed,
  kClientError,  ///< answered for a fault in the request itself, which more replicas would not have cured
  kRejected,     ///< turned away for lack of capacity
};

/// Reads HTTP codes, and the names that gRPC, the providers and the gateways have for them. Returns kServed for a row
/// without a status, and for a status that is unknown.
LoggedStatus read_status(const Cells& cells);

}  // namespace capplan::logs
