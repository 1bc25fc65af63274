#pragma once

#include <deque>

#include "capplan/http/pool.h"
#include "measure/openai/reply_reader.h"
#include "measure/openai/request_body.h"

namespace capplan::openai {

/// Turns asks into requests with made-up prompts, and their replies into signals.
class HttpTransport : public measure::Transport {
 public:
  HttpTransport(Servers servers, std::function<bool()> interrupted);

  [[nodiscard]] double now() const override { return steady_seconds(); }
  [[nodiscard]] size_t addresses() const override { return servers_.addresses.size(); }
  void send(size_t request, size_t address, const measure::Ask& ask) override;
  void hang_up(size_t request) override;
  void wait(double until, std::vector<measure::Signal>& signals) override;
  [[nodiscard]] bool interrupted() const override { return interrupted_(); }

  /// What later requests ask for.
  void use(Api api, std::string model);
  /// The body of a successful GET below an address's base, or nothing.
  std::optional<std::string> get(size_t address, std::string_view path, double deadline);
  /// Sends the API key to this address from now on, if it has asked for one and may have it. Returns true if that is
  /// new, so that the request which it refused is worth another try.
  bool start_sending_key(size_t address);
  /// Says whether there is an API key that this address has not been sent.
  [[nodiscard]] bool withholds_key(size_t address) const { return authorization_[address].key != servers_.api_key; }
  /// As the last reply that named one had it, or "".
  [[nodiscard]] const std::string& answering_model() const { return answering_model_; }

 private:
  class Call;
  void end(size_t request, Count words, const Reply& reply);

  struct Authorization {
    bool answered_401 = false;
    std::string key;  ///< What its requests carry, which is nothing at first.
  };

  Servers servers_;
  std::vector<Authorization> authorization_;  ///< by address
  std::function<bool()> interrupted_;
  Api api_ = Api::kCompletions;
  std::string model_;
  std::string answering_model_;
  WordScale scale_;
  std::uint64_t shared_seed_;  ///< new for each measurement, so that no earlier one's prompts are in a cache
  std::uint64_t prompts_made_ = 0;
  std::vector<measure::Signal> signals_;
  std::vector<HttpPool::Ticket> tickets_;  ///< by request; 0 once it has ended
  /// Transfers whose reply has ended, with when. They get a moment to close, so that their connection can be kept.
  std::deque<std::pair<double, HttpPool::Ticket>> closing_;
  HttpPool pool_;
};

}  // namespace capplan::openai
