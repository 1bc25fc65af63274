#include "measure/load_generator.h"

#include "measure/in_flight_request.h"

namespace capplan::measure {
namespace {

constexpr double kReviewsInAWindow = 200;
constexpr double kMostLateShare = 0.01;

class Player {
 public:
  Player(Transport& transport, const Workload& workload, const Share& share, const RunRules& rules,
         const MissTally& earlier)
      : transport_(transport),
        rules_(rules),
        window_(workload.window),
        schedule_(workload, share),
        tally_(earlier),
        outstanding_(transport.addresses()) {
    run_.window = share.window;
    count_what_is_judged();
    tally_.expect(run_.planned, run_.planned_gaps);
    started_ = transport.now();
    zero_ = started_ + share.lead_in;
  }

  std::optional<MeasuredRun> play(const std::function<void(const RunProgress&)>& progress) {
    std::vector<Signal> signals;
    double next_review = started_;
    bool over = false;
    while (!over && transport_.now() < rules_.deadline && !transport_.interrupted()) {
      send_what_is_due();
      signals.clear();
      transport_.wait(std::min({zero_ + schedule_.peek().at, next_review, rules_.deadline}), signals);
      for (const Signal& signal : signals) hear(signal);
      if (transport_.now() < next_review && !run_.client_late) continue;
      over = review(progress);
      next_review = transport_.now() + window_ / kReviewsInAWindow;
    }
    hang_up_on_the_rest();
    return over ? std::optional(std::move(run_)) : std::nullopt;
  }

 private:
  struct Slot {
    Flight flight;
    size_t address = 0;
    bool judged = false;
  };

  /// The whole run is known before it starts, so that it can be stopped as soon as too many have missed.
  void count_what_is_judged() {
    Count inside = 0;
    for (Schedule ahead = schedule_; ahead.peek().at < window_;) inside += ahead.take().at >= 0 ? 1 : 0;
    stride_ = std::max<Count>(1, divide_up(inside, kMostJudged));
    Count position = 0;
    for (Schedule ahead = schedule_; ahead.peek().at < window_;) {
      const TimedAsk next = ahead.take();
      if (next.at < 0 || position++ % stride_ != 0) continue;
      ++run_.planned;
      run_.planned_gaps += std::max<Count>(0, next.ask.output - 1);
    }
    may_be_late_ = kMostLateShare * inside;
  }

  /// The address with the fewest requests outstanding. Ties go round, so that none is favoured.
  size_t least_busy_address() {
    size_t best = ++turn_ % outstanding_.size();
    for (size_t step = 1; step < outstanding_.size(); ++step) {
      const size_t other = (turn_ + step) % outstanding_.size();
      if (outstanding_[other] < outstanding_[best]) best = other;
    }
    return best;
  }

  void send_what_is_due() {
    const double until = transport_.now();
    while (zero_ + schedule_.peek().at <= until && !run_.client_late) {
      const TimedAsk next = schedule_.take();
      const double due = zero_ + next.at;
      const bool inside = next.at >= 0 && next.at < window_;
      const size_t id = free_slot();
      const Slot& slot =
          slots_[id].emplace(Slot{Flight(next.ask, due), least_busy_address(), inside && position_++ % stride_ == 0});
      ++outstanding_[slot.address];
      transport_.send(id, slot.address, next.ask);
      if (inside) note_lateness(transport_.now() - due);
      if (slots_.size() - free_.size() >= kMostInFlight) run_.client_late = run_.too_many_in_flight = true;
    }
  }

  void note_lateness(double seconds) {
    run_.worst_lateness_seconds = std::max(run_.worst_lateness_seconds, seconds);
    if (seconds > rules_.late_after && ++late_ > may_be_late_) run_.client_late = true;
  }

  size_t free_slot() {
    if (free_.empty()) {
      slots_.emplace_back();
      return slots_.size() - 1;
    }
    const size_t id = free_.back();
    free_.pop_back();
    return id;
  }

  void hear(const Signal& signal) {
    if (!slots_[signal.request]) return;
    Slot& slot = *slots_[signal.request];
    const bool had_text = slot.flight.has_text();
    const Maybe gap = slot.flight.hear(signal);
    if (gap && slot.judged) run_.gaps.add(static_cast<std::uint64_t>(std::llround(*gap * 1e6)));
    const bool answered_at_once = slot.flight.ended() && !slot.flight.result(signal.time).failed();
    if (!had_text && (slot.flight.has_text() || answered_at_once)) ++begun_;
    if (slot.flight.ended()) close(signal.request, signal.time);
  }

  void close(size_t id, double now) {
    const Slot& slot = *slots_[id];
    transport_.hang_up(id);
    if (slot.judged) record(slot.flight, now);
    --outstanding_[slot.address];
    slots_[id].reset();
    free_.push_back(id);
  }

  void record(const Flight& flight, double now) {
    const MeasuredRequest& result = run_.requests.emplace_back(flight.result(now));
    tally_.add(result);
    if (misses(result, rules_.slo)) ++missed_;
    if (result.failed() && run_.first_error.empty()) run_.first_error = flight.failure();
    if (result.ending != Ending::kAnswered) return;
    TokenTotals& tokens = run_.tokens;
    tokens.prompt_asked += flight.ask().prompt;
    tokens.cached_asked += flight.ask().cached;
    tokens.prompt += flight.usage().prompt;
    tokens.output += flight.usage().output;
    if (const auto cached = flight.usage().cached) tokens.cached = tokens.cached.value_or(0) + *cached;
  }

  /// Times out what is silent, and says whether the run is over.
  bool review(const std::function<void(const RunProgress&)>& progress) {
    const double now = reviewed_ = transport_.now();
    for (size_t id = 0; id < slots_.size(); ++id) {
      if (!slots_[id]) continue;
      slots_[id]->flight.time_out(now, rules_.patience);
      if (slots_[id]->flight.ended()) close(id, now);
    }
    MissTally so_far = tally_;
    so_far.add_gaps(run_.gaps);
    bool all_settled = schedule_.peek().at >= window_;
    for (const auto& slot : slots_) {
      if (!slot || !slot->judged) continue;
      const MeasuredRequest result = slot->flight.result(now);
      so_far.add(result);
      all_settled = all_settled && is_settled(result, rules_.slo);
    }
    begun_by_review_.push_back({now, begun_});
    progress(
        {(now - zero_) / window_, slots_.size() - free_.size(), static_cast<double>(run_.requests.size()), missed_});
    run_.stopped = !all_settled && (run_.client_late || !so_far.why_lost().empty());
    return all_settled || run_.stopped;
  }

  void hang_up_on_the_rest() {
    for (size_t id = 0; id < slots_.size(); ++id) {
      if (slots_[id]) close(id, reviewed_);
    }
    run_.seconds = transport_.now() - started_;
    if (begun_by_review_.empty()) return;
    const auto& [halfway, begun_by_then] = begun_by_review_[begun_by_review_.size() / 2];
    run_.answered_rps = over(begun_ - begun_by_then, (reviewed_ - halfway) * rules_.replicas).value_or(0);
  }

  Transport& transport_;
  const RunRules& rules_;
  double window_;
  Schedule schedule_;
  MissTally tally_;  ///< of the earlier runs, and of this one's requests that have ended
  MeasuredRun run_;
  double started_ = 0;
  double zero_ = 0;  ///< when the window starts
  double reviewed_ = 0;

  std::vector<std::optional<Slot>> slots_;  ///< by the transport's number for a request
  std::vector<size_t> free_;
  std::vector<Count> outstanding_;  ///< by address
  size_t turn_ = 0;

  Count stride_ = 1;
  Count position_ = 0;  ///< among the requests in the window
  double late_ = 0;
  double may_be_late_ = 0;
  double missed_ = 0;
  double begun_ = 0;  ///< answers
  std::vector<std::pair<double, double>> begun_by_review_;
};

}  // namespace

std::optional<MeasuredRun> play(Transport& transport, const Workload& workload, const Share& share,
                                const RunRules& rules, const MissTally& earlier,
                                const std::function<void(const RunProgress&)>& progress) {
  return Player(transport, workload, share, rules, earlier).play(progress);
}

}  // namespace capplan::measure
