// A small model of an inference engine in virtual time. The tests measure it through the Transport, and compare the
// result with the fleet that the same engine really needs.
#pragma once

#include <deque>
#include <functional>
#include <map>

#include "capplan/measure/transport.h"

namespace capplan::test {

/// An engine that works in steps. Each step gives every decoding request one token, and spends what is left of its
/// budget on the oldest prompts, so that a long prompt slows everyone down.
struct Engine {
  double step_seconds = 0.02;
  double seconds_per_prompt_token = 1e-4;
  double seconds_per_sequence = 3e-4;
  Count prompt_tokens_per_step = 2048;
  size_t slots = 64;
  bool obeys_hang_up = true;
};

/// Replicas of one engine in virtual time.
class SimulatedFleet : public measure::Transport {
 public:
  struct Sent {
    double time = 0;
    size_t address = 0;
    measure::RequestSpec spec;
  };

  SimulatedFleet(const Engine& engine, size_t replicas) : engine_(engine), replicas_(replicas) {}

  [[nodiscard]] double now() const override { return now_; }
  [[nodiscard]] size_t address_count() const override { return replicas_.size(); }
  void send(size_t request, size_t address, const measure::RequestSpec& spec) override;
  void hang_up(size_t request) override;
  void wait(double until, std::vector<measure::StreamEvent>& events) override;
  [[nodiscard]] bool is_interrupted() const override { return now_ >= interrupt_at; }

  [[nodiscard]] size_t outstanding(size_t address) const { return replicas_[address].jobs.size(); }

  std::vector<Sent> sent;
  double interrupt_at = 1e300;
  /// How a request ends at once, in place of being served. kTimedOut stands for never hearing of it again.
  std::function<std::optional<RequestStatus>(const Sent&)> fault = [](const Sent& /*one*/) { return std::nullopt; };
  /// Seconds for which the client is held up before it may wait.
  std::function<double(double now)> client_pause = [](double /*now*/) { return 0.0; };

 private:
  struct Job {
    std::optional<size_t> request;  ///< none once the client has hung up
    measure::RequestSpec spec;
    Count prompt_left = 0;
    Count generated = 0;
    bool yields = false;  ///< at the end of the step that is under way
  };
  struct Server {
    std::deque<Job> jobs;
    Maybe step_ends;
  };

  void start_step(Server& server, double time) const;
  void end_step(Server& server);

  Engine engine_;
  std::vector<Server> replicas_;
  std::vector<measure::StreamEvent> pending_;
  double now_ = 0;
};

/// A request of production traffic. Its time is in seconds.
struct TrueRequest {
  double time = 0;
  Count prompt = 0;
  Count output = 0;
};

/// The latencies that such a request had, in seconds.
struct TrueOutcome {
  double ttft = 0;
  double e2e = 0;
};

/// Returns the latencies of each request on so many replicas behind a least-outstanding router.
std::vector<TrueOutcome> serve(const Engine& engine, size_t replicas, const std::vector<TrueRequest>& traffic);

/// Returns the share of the requests from `from` to `until` that meet both limits.
double true_attainment(const Engine& engine, size_t replicas, const std::vector<TrueRequest>& traffic, double from,
                       double until, double ttft, double tpot);

/// Returns the fewest replicas behind such a router on which this share of the requests from `from` to `until`
/// meet both limits. It uses nothing of the code under test.
Count true_fleet_size(const Engine& engine, const std::vector<TrueRequest>& traffic, double from, double until,
                      double ttft, double tpot, double attainment);

}  // namespace capplan::test
