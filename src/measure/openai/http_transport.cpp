#include "measure/openai/http_transport.h"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>
#include <iterator>
#include <random>
#include <utility>

#include "capplan/util/encoding.h"
#include "capplan/util/random.h"

namespace capplan::openai {
namespace {

using measure::StreamEvent;

constexpr double kLongestSleepSeconds = 0.1;  // So that an interrupt is noticed soon.
constexpr double kSecondsToClose = 0.25;

/// A GET whose body is kept whole.
class Download : public Exchange {
 public:
  struct Progress {
    bool is_over = false;
    bool succeeded = false;
    long http_status = 0;
    std::string body;
  };

  explicit Download(Progress& progress) : progress_(progress) {}

  [[nodiscard]] size_t body_size() const override { return 0; }
  size_t read_body(size_t /*offset*/, std::span<char> /*into*/) override { return 0; }

  void receive(long /*http_status*/, std::string_view bytes) override {
    progress_.body += bytes;
    progress_.is_over = progress_.body.size() > kMaxWholeReplyBytes;
  }

  void finish(long http_status, bool /*connected*/, std::string_view transfer_error) override {
    progress_.http_status = http_status;
    progress_.succeeded = http_status == kHttpOk && transfer_error.empty();
    progress_.is_over = true;
  }

 private:
  Progress& progress_;
};

/// Makes a server's words short and printable.
std::string sanitize_server_text(std::string_view text) {
  constexpr size_t kLongestShown = 240;
  return printable(truncate_text(to_valid_utf8(trim(text)), kLongestShown));
}

std::uint64_t make_random_seed() {
  std::random_device device;
  return splitmix64((std::uint64_t{device()} << 32) | device());
}

}  // namespace

/// One request to the model. It supplies the body, and passes what it reads of the reply to the transport.
class HttpTransport::ModelCall : public Exchange {
 public:
  ModelCall(HttpTransport& transport, size_t request, size_t address, Count output_tokens, const PromptSpec& prompt)
      : transport_(transport),
        request_(request),
        address_(address),
        words_(prompt.words),
        body_(transport.api_, transport.model_, output_tokens, prompt, transport.shows_special_tokens_) {}

  [[nodiscard]] size_t body_size() const override { return body_.size(); }
  size_t read_body(size_t offset, std::span<char> into) override { return body_.read(offset, into); }

  /// A late reading of the first token would count against the server in full.
  [[nodiscard]] bool is_urgent() const override { return !has_text_; }

  void receive(long http_status, std::string_view bytes) override {
    if (has_ended()) return;
    start_reading(http_status);
    chunks_.clear();
    reader_->feed(bytes, chunks_);

    const double time = steady_seconds();
    for (const auto& [kind, text_bytes] : chunks_) {
      transport_.pending_events_.push_back({.request = request_, .kind = kind, .time = time, .text_bytes = text_bytes});
      if (kind == StreamEvent::Kind::kText) has_text_ = true;
    }
    if (has_ended()) transport_.finish_request(request_, words_, *reader_->reply());
  }

  void finish(long http_status, bool connected, std::string_view transfer_error) override {
    if (has_ended()) return;
    const bool reply_began = http_status != 0;
    if (!reply_began) {
      const RequestStatus status = connected ? RequestStatus::kCut : RequestStatus::kNoConnection;
      transport_.finish_request(request_, words_, {.status = status, .error = std::string(transfer_error)});
      return;
    }

    start_reading(http_status);
    reader_->close(transfer_error);
    transport_.finish_request(request_, words_, *reader_->reply());
  }

 private:
  [[nodiscard]] bool has_ended() const { return reader_ && reader_->reply(); }

  void start_reading(long http_status) {
    if (reader_) return;
    reader_.emplace(transport_.api_, http_status);
    if (http_status == kHttpUnauthorized) transport_.authorization_[address_].answered_401 = true;
  }

  HttpTransport& transport_;
  size_t request_;
  size_t address_;
  Count words_;
  RequestBody body_;
  std::optional<ReplyReader> reader_;
  ReplyReader::Chunks chunks_;  ///< It is a member only so that its memory is used again.
  bool has_text_ = false;
};

HttpTransport::HttpTransport(Servers servers, std::function<bool()> is_interrupted)
    : servers_(std::move(servers)),
      authorization_(servers_.addresses.size()),
      is_interrupted_(std::move(is_interrupted)),
      prefix_seed_(make_random_seed()),
      pool_(servers_.headers) {}

void HttpTransport::set_endpoint(Api api, std::string model) {
  api_ = api;
  model_ = std::move(model);
}

PromptSpec HttpTransport::describe_prompt(const RequestSpec& spec) {
  PromptSpec prompt{.words = std::max<Count>(1, calibration_.words_for(spec.prompt)),
                    .unique_seed = splitmix64(~prefix_seed_ + ++prompts_made_)};
  const std::uint64_t run_seed = splitmix64(prefix_seed_ + spec.salt);
  if (spec.session != kNoSession) prompt.user = fmt::format("{:016x}", splitmix64(run_seed - 1 - spec.session));
  if (spec.spans.empty()) return prompt;

  if (std::exchange(frozen_salt_, spec.salt) != spec.salt) frozen_calibration_ = calibration_;
  prompt.words = std::max<Count>(1, frozen_calibration_.words_for(spec.prompt));
  for (const PrefixSpan& span : spec.spans) {
    prompt.shared_parts.push_back({frozen_calibration_.words_for(span.end), splitmix64(run_seed + span.prefix)});
  }
  return prompt;
}

void HttpTransport::send(size_t request, size_t address, const RequestSpec& spec) {
  assert(address < address_count());
  const PromptSpec prompt = describe_prompt(spec);
  auto call = std::make_unique<ModelCall>(*this, request, address, spec.output, prompt);
  const std::string url = servers_.addresses[address].base + std::string(endpoint_path(api_));

  // A transfer can fail while it is being started, and must not find an earlier request's ticket then.
  if (tickets_.size() <= request) tickets_.resize(request + 1);
  tickets_[request] = 0;
  tickets_[request] = pool_.start(url, std::move(call), authorization_[address].key);
}

void HttpTransport::finish_request(size_t request, Count words, Reply reply) {
  const double time = steady_seconds();
  if (!reply.model.empty()) answering_model_ = sanitize_server_text(reply.model);
  const bool is_other_model = !reply.model.empty() && !required_model_.empty() && answering_model_ != required_model_;
  if (reply.status == RequestStatus::kAnswered && is_other_model) {
    reply.status = RequestStatus::kOtherModel;
    reply.error = fmt::format("{} instead of {}", answering_model_, required_model_);
  }
  if (reply.status == RequestStatus::kAnswered && reply.usage) calibration_.learn(words, reply.usage->prompt);

  pending_events_.push_back(
      {request, StreamEvent::Kind::kEnd, time, reply.status, reply.usage, sanitize_server_text(reply.error)});
  closing_.push_back({time, std::exchange(tickets_[request], 0)});
}

void HttpTransport::hang_up(size_t request) {
  assert(request < tickets_.size());
  pool_.cancel(std::exchange(tickets_[request], 0));
  std::erase_if(pending_events_, [&](const StreamEvent& event) { return event.request == request; });
}

void HttpTransport::wait(double until, std::vector<StreamEvent>& events) {
  const double time = now();
  while (!closing_.empty() && closing_.front().ended_at + kSecondsToClose < time) {
    pool_.cancel(closing_.front().ticket);
    closing_.pop_front();
  }

  const double longest_sleep = pending_events_.empty() ? std::min(until - time, kLongestSleepSeconds) : 0;
  pool_.serve(longest_sleep);
  std::ranges::move(pending_events_, std::back_inserter(events));
  pending_events_.clear();
}

std::optional<std::string> HttpTransport::get(size_t address, const std::string& url, double deadline) {
  Download::Progress download;
  const HttpPool::Ticket ticket = pool_.start(url, std::make_unique<Download>(download), authorization_[address].key);
  while (!download.is_over && now() < deadline && !is_interrupted()) {
    pool_.serve(std::min(deadline - now(), kLongestSleepSeconds));
  }
  pool_.cancel(ticket);

  if (download.http_status == kHttpUnauthorized) authorization_[address].answered_401 = true;
  if (!download.succeeded) return std::nullopt;
  return std::move(download.body);
}

bool HttpTransport::start_sending_key(size_t address) {
  Authorization& authorization = authorization_[address];
  if (!is_withholding_key(address)) return false;
  if (!may_send_key(servers_.addresses[address], authorization.answered_401)) return false;
  authorization.key = servers_.api_key;
  return true;
}

}  // namespace capplan::openai
