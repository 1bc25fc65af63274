#pragma once

#include <string>
#include <vector>

#include "capplan/benchmarks/measured/measurement.h"

namespace capplan::measure {

/// A request to make, in tokens. Its first `cached` are the same in every request, and the rest is never sent twice.
struct Ask {
  Count prompt = 1;
  Count cached = 0;
  Count output = 0;
};

/// The tokens that the server counted.
struct Usage {
  Count prompt = 0;
  Count output = 0;
  std::optional<Count> cached;
};

/// Something that came back for a request.
struct Signal {
  enum class Kind {
    kText,   ///< a chunk with text of any kind
    kBlank,  ///< a chunk of the answer without text: a role, or a token that does not print
    kEnd,    ///< the last signal of its request
  };
  size_t request = 0;
  Kind kind = Kind::kText;
  double time = 0;
  Ending ending = Ending::kAnswered;
  std::optional<Usage> usage;
  std::string error;  ///< in the server's words
};

/// All that a measurement sees of the outside: some replicas and a clock. Tests pass one that runs in virtual time.
class Transport {
 public:
  Transport() = default;
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  virtual ~Transport() = default;

  /// Seconds from any origin.
  [[nodiscard]] virtual double now() const = 0;
  [[nodiscard]] virtual size_t addresses() const = 0;
  /// `request` is a small number that is free again once the request has ended or been hung up on.
  virtual void send(size_t request, size_t address, const Ask& ask) = 0;
  virtual void hang_up(size_t request) = 0;
  /// Returns at `until` or before it, having appended what came meanwhile.
  virtual void wait(double until, std::vector<Signal>& signals) = 0;
  /// Whether the user has asked to stop.
  [[nodiscard]] virtual bool interrupted() const = 0;
};

}  // namespace capplan::measure
