#pragma once

#include "capplan/measure/transport.h"

namespace capplan::measure {

/// One request, from the moment that it is due until it ends.
class Flight {
 public:
  Flight(const Ask& ask, double due) : ask_(ask), due_(due), heard_(due) {}

  /// Returns the gap since the chunk before, for a chunk that goes on with the answer.
  Maybe hear(const Signal& signal);
  /// Ends a request that has been silent for longer than `patience`.
  void time_out(double now, double patience);

  [[nodiscard]] bool ended() const { return ending_ != Ending::kHungUp; }
  /// How it ended, or how it would stand if it were hung up on now.
  [[nodiscard]] MeasuredRequest result(double now) const;
  [[nodiscard]] const Ask& ask() const { return ask_; }
  [[nodiscard]] const Usage& usage() const { return usage_; }
  [[nodiscard]] const std::string& error() const { return error_; }
  /// Why it failed: in capplan's words, and then in the server's.
  [[nodiscard]] std::string failure() const;
  [[nodiscard]] bool has_text() const { return first_.has_value(); }

 private:
  void end(const Signal& signal);

  Ask ask_;
  double due_;
  double heard_;  ///< when the last chunk came
  Maybe first_;
  Count chunks_ = 0;
  Ending ending_ = Ending::kHungUp;
  Usage usage_;
  std::string error_;
};

/// Sends one request and waits for it alone. It comes back without an end if `deadline` passes or the user interrupts.
Flight call(Transport& transport, size_t address, const Ask& ask, double patience, double deadline);

}  // namespace capplan::measure
