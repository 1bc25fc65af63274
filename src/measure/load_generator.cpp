#include "measure/load_generator.h"

#include <algorithm>
#include <cassert>
#include <cmath>
#include <vector>

#include "measure/in_flight_request.h"

namespace capplan::measure {
namespace {

// A review looks at every open request, so it is made only so often.
constexpr double kReviewsPerWindow = 200;
// If a larger share of the window's requests leaves late, the run proves nothing about the server.
constexpr double kMostLateShare = 0.01;

/// The state of one run. Its lead-in fills the server's batch, its window is judged, and its tail keeps up the load
/// until the judged requests have ended.
class LoadGenerator {
 public:
  LoadGenerator(Transport& transport, const Workload& workload, const RunSpec& spec, const RunRules& rules,
                const MissTally& earlier)
      : transport_(transport),
        rules_(rules),
        window_(workload.window),
        schedule_(workload, spec),
        tally_(earlier),
        outstanding_(transport.address_count()) {
    assert(!outstanding_.empty());
    run_.window = spec.window;
    plan_judged_requests();
    tally_.expect(run_.planned, run_.planned_gaps);

    // The clock is read last, so that the planning above makes no request late.
    run_start_ = transport.now();
    window_start_ = run_start_ + spec.lead_in;
  }

  std::optional<MeasuredRun> generate(const ProgressCallback& on_progress) {
    std::vector<StreamEvent> events;
    double next_review = run_start_;
    bool is_over = false;
    while (!is_over && transport_.now() < rules_.deadline && !transport_.is_interrupted()) {
      send_due_requests();
      events.clear();
      transport_.wait(std::min({next_due_time(), next_review, rules_.deadline}), events);
      for (const StreamEvent& event : events) on_event(event);

      if (transport_.now() >= next_review || run_.client_late) {
        is_over = review(on_progress);
        next_review = transport_.now() + window_ / kReviewsPerWindow;
      }
    }

    hang_up_on_open_requests();
    if (!is_over) return std::nullopt;
    run_.seconds = transport_.now() - run_start_;
    run_.answered_rps = compute_answered_rps();
    return std::move(run_);
  }

 private:
  struct OpenRequest {
    InFlightRequest request;
    size_t address = 0;
    bool is_judged = false;
  };

  struct Review {
    double time = 0;
    double answers_begun = 0;
  };

  [[nodiscard]] double next_due_time() const { return window_start_ + schedule_.peek().at; }
  [[nodiscard]] size_t count_in_flight() const { return slots_.size() - free_slots_.size(); }

  /// Counts the judged requests before the run starts, so that it can be stopped as soon as too many have missed.
  void plan_judged_requests() {
    Count in_window = 0;
    for (ArrivalSchedule ahead = schedule_; ahead.peek().at < window_;) {
      if (ahead.take().at >= 0) ++in_window;
    }
    judge_every_ = std::max<Count>(1, divide_up(in_window, kMostJudged));
    late_allowed_ = kMostLateShare * in_window;

    Count position = 0;
    for (ArrivalSchedule ahead = schedule_; ahead.peek().at < window_;) {
      const TimedRequest next = ahead.take();
      if (next.at < 0 || position++ % judge_every_ != 0) continue;
      ++run_.planned;
      run_.planned_gaps += std::max<Count>(0, next.spec.output - 1);
    }
  }

  /// Returns the address with the fewest requests outstanding. Ties go round, so that none is favoured.
  size_t choose_address() {
    ++round_robin_;
    size_t best = round_robin_ % outstanding_.size();
    for (size_t step = 1; step < outstanding_.size(); ++step) {
      const size_t other = (round_robin_ + step) % outstanding_.size();
      if (outstanding_[other] < outstanding_[best]) best = other;
    }
    return best;
  }

  size_t take_free_slot() {
    if (free_slots_.empty()) {
      slots_.emplace_back();
      return slots_.size() - 1;
    }
    const size_t slot = free_slots_.back();
    free_slots_.pop_back();
    return slot;
  }

  void send_due_requests() {
    const double now = transport_.now();
    while (next_due_time() <= now && !run_.client_late) send(schedule_.take());
  }

  void send(const TimedRequest& next) {
    const double due = window_start_ + next.at;
    const bool is_in_window = next.at >= 0 && next.at < window_;
    const bool is_judged = is_in_window && sent_in_window_ % judge_every_ == 0;
    const size_t address = choose_address();
    const size_t slot = take_free_slot();

    slots_[slot] = OpenRequest{InFlightRequest(next.spec, due), address, is_judged};
    ++outstanding_[address];
    transport_.send(slot, address, next.spec);

    if (is_in_window) {
      ++sent_in_window_;
      note_lateness(transport_.now() - due);
    }
    if (count_in_flight() >= kMostInFlight) {
      run_.client_late = true;
      run_.too_many_in_flight = true;
    }
  }

  void note_lateness(double seconds) {
    run_.worst_lateness_seconds = std::max(run_.worst_lateness_seconds, seconds);
    if (seconds > rules_.late_after) ++late_;
    if (late_ > late_allowed_) run_.client_late = true;
  }

  void on_event(const StreamEvent& event) {
    assert(event.request < slots_.size());
    std::optional<OpenRequest>& slot = slots_[event.request];
    if (!slot) return;

    InFlightRequest& request = slot->request;
    const bool had_text = request.has_text();
    const Maybe gap = request.on_event(event);
    if (gap && slot->is_judged) run_.gaps.add(static_cast<std::uint64_t>(std::llround(*gap * 1e6)));

    // An embedding has no text, so its answer begins when it ends.
    const bool has_begun = request.has_text() || request.status() == RequestStatus::kAnswered;
    if (has_begun && !had_text) ++answers_begun_;
    if (request.has_ended()) close(event.request, event.time);
  }

  void close(size_t slot, double now) {
    const OpenRequest& closing = *slots_[slot];
    transport_.hang_up(slot);
    if (closing.is_judged) record(closing.request, now);
    --outstanding_[closing.address];
    slots_[slot].reset();
    free_slots_.push_back(slot);
  }

  void record(const InFlightRequest& request, double now) {
    const MeasuredRequest& result = run_.requests.emplace_back(request.result_at(now));
    tally_.add(result);
    if (misses(result, rules_.slo)) ++missed_;
    if (result.failed() && run_.first_error.empty()) run_.first_error = request.describe_failure();
    if (result.status != RequestStatus::kAnswered) return;

    TokenTotals& tokens = run_.tokens;
    tokens.prompt_asked += request.spec().prompt;
    tokens.cached_asked += request.spec().cached;
    tokens.prompt += request.usage().prompt;
    tokens.output += request.usage().output;
    if (const auto cached = request.usage().cached) tokens.cached = tokens.cached.value_or(0) + *cached;
  }

  void close_silent_requests(double now) {
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      if (!slots_[slot]) continue;
      slots_[slot]->request.check_timeout(now, rules_.idle_timeout);
      if (slots_[slot]->request.has_ended()) close(slot, now);
    }
  }

  /// Judges the run as it stands, with its open requests, and returns true if it is over.
  bool review(const ProgressCallback& on_progress) {
    const double now = transport_.now();
    close_silent_requests(now);

    MissTally so_far = tally_;
    so_far.add_gaps(run_.gaps);
    bool is_complete = schedule_.peek().at >= window_;
    for (const std::optional<OpenRequest>& slot : slots_) {
      if (!slot || !slot->is_judged) continue;
      const MeasuredRequest result = slot->request.result_at(now);
      so_far.add(result);
      is_complete = is_complete && is_settled(result, rules_.slo);
    }

    reviews_.push_back({now, answers_begun_});
    on_progress({.fraction_done = (now - window_start_) / window_,
                 .in_flight = count_in_flight(),
                 .judged = static_cast<double>(run_.requests.size()),
                 .missed = missed_});
    run_.stopped = !is_complete && (run_.client_late || !so_far.explain_slo_miss().empty());
    return is_complete || run_.stopped;
  }

  /// They are recorded as of the last review, so that the saved run has the verdict which ended it.
  void hang_up_on_open_requests() {
    const double time = reviews_.empty() ? run_start_ : reviews_.back().time;
    for (size_t slot = 0; slot < slots_.size(); ++slot) {
      if (slots_[slot]) close(slot, time);
    }
  }

  /// Returns the answers that each replica began a second, in the second half of the run.
  [[nodiscard]] double compute_answered_rps() const {
    const Review& halfway = reviews_[reviews_.size() / 2];
    const double seconds = reviews_.back().time - halfway.time;
    return safe_divide(answers_begun_ - halfway.answers_begun, seconds * rules_.replicas).value_or(0);
  }

  Transport& transport_;
  const RunRules& rules_;
  double window_;
  ArrivalSchedule schedule_;
  MissTally tally_;  ///< It counts the earlier runs, and those requests of this one that have ended.
  MeasuredRun run_;
  double run_start_ = 0;
  double window_start_ = 0;

  std::vector<std::optional<OpenRequest>> slots_;  ///< The index is the transport's number for the request.
  std::vector<size_t> free_slots_;
  std::vector<Count> outstanding_;  ///< By address.
  size_t round_robin_ = 0;

  Count judge_every_ = 1;
  Count sent_in_window_ = 0;
  double late_ = 0;
  double late_allowed_ = 0;
  double missed_ = 0;
  double answers_begun_ = 0;
  std::vector<Review> reviews_;
};

}  // namespace

std::optional<MeasuredRun> generate_load(Transport& transport, const Workload& workload, const RunSpec& spec,
                                         const RunRules& rules, const MissTally& earlier,
                                         const ProgressCallback& on_progress) {
  return LoadGenerator(transport, workload, spec, rules, earlier).generate(on_progress);
}

}  // namespace capplan::measure
