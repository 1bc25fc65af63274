#include "measure/in_flight_request.h"

#include <fmt/format.h>

namespace capplan::measure {
namespace {

Count micros_of(double seconds) { return round_up(std::max(0.0, seconds) * 1e6); }

/// An answer counts only if the server did the work that was asked for.
Ending ending_by_usage(const Ask& ask, const std::optional<Usage>& usage) {
  constexpr Count kTemplateSlack = 32;  // tokens; the length of a very short text cannot be set exactly
  if (!usage) return Ending::kNoUsage;
  if (usage->output < 0.9 * ask.output - 1) return Ending::kShortAnswer;
  if (usage->output > 2 * ask.output + kTemplateSlack) return Ending::kEndless;
  return usage->prompt < 0.7 * ask.prompt - kTemplateSlack ? Ending::kShortPrompt : Ending::kAnswered;
}

}  // namespace

Maybe Flight::hear(const Signal& signal) {
  if (ended()) return std::nullopt;
  if (signal.kind == Signal::Kind::kEnd) {
    end(signal);
    return std::nullopt;
  }
  const Maybe gap = first_ ? Maybe(signal.time - heard_) : std::nullopt;
  heard_ = signal.time;
  if (!first_ && signal.kind == Signal::Kind::kText) first_ = signal.time;
  // Some servers send a token in pieces, but none in as many as this.
  if (++chunks_ > 8 * ask_.output + 64) ending_ = Ending::kEndless;
  return gap;
}

void Flight::end(const Signal& signal) {
  ending_ = signal.ending == Ending::kAnswered ? ending_by_usage(ask_, signal.usage) : signal.ending;
  usage_ = signal.usage.value_or(Usage());
  error_ = signal.error;
  if (ending_ == Ending::kShortAnswer) error_ = fmt::format("{} tokens of {}", usage_.output, ask_.output);
  if (ending_ == Ending::kShortPrompt) error_ = fmt::format("{} tokens of {}", usage_.prompt, ask_.prompt);
  heard_ = signal.time;
}

void Flight::time_out(double now, double patience) {
  if (ended() || now - heard_ <= patience) return;
  ending_ = Ending::kTimedOut;
  heard_ = now;
}

MeasuredRequest Flight::result(double now) const {
  const double last = ended() ? heard_ : now;
  return {ending_, micros_of(first_.value_or(last) - due_), micros_of(last - due_),
          ending_ == Ending::kAnswered ? usage_.output : ask_.output};
}

std::string Flight::failure() const {
  return fmt::format("{}{}", traits_of(ending_).meaning, error_.empty() ? "" : " (" + error_ + ")");
}

Flight call(Transport& transport, size_t address, const Ask& ask, double patience, double deadline) {
  Flight flight(ask, transport.now());
  transport.send(0, address, ask);
  std::vector<Signal> signals;
  while (!flight.ended() && transport.now() < deadline && !transport.interrupted()) {
    signals.clear();
    transport.wait(std::min(deadline, transport.now() + patience / 10), signals);
    for (const Signal& signal : signals) flight.hear(signal);
    flight.time_out(transport.now(), patience);
  }
  transport.hang_up(0);
  return flight;
}

}  // namespace capplan::measure
