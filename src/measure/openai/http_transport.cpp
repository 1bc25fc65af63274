#include "measure/openai/http_transport.h"

#include <random>

#include "capplan/util/encoding.h"
#include "capplan/util/random.h"

namespace capplan::openai {
namespace {

constexpr double kLongestSleep = 0.1;  // seconds, so that an interrupt is noticed
constexpr double kSecondsToClose = 0.25;
constexpr long kUnauthorizedStatus = 401;

class Download : public Exchange {
 public:
  struct Result {
    bool over = false;
    bool ok = false;
    long status = 0;
    std::string body;
  };
  explicit Download(Result& result) : result_(result) {}

  [[nodiscard]] size_t body_size() const override { return 0; }
  size_t read_body(size_t /*offset*/, std::span<char> /*into*/) override { return 0; }
  void receive(long /*status*/, std::string_view bytes) override {
    result_.body += bytes;
    result_.over = result_.body.size() > kMaxWholeReplyBytes;
  }
  void finish(long status, bool /*connected*/, std::string_view broken) override {
    result_.status = status;
    result_.ok = status == 200 && broken.empty();
    result_.over = true;
  }

 private:
  Result& result_;
};

/// Makes a server's words short and printable.
std::string fit_to_show(std::string_view text) {
  constexpr size_t kLongestShown = 240;
  return printable(clipped(valid_utf8(trim(text)), kLongestShown));
}

std::uint64_t fresh_seed() {
  std::random_device device;
  return scrambled((std::uint64_t{device()} << 32) | device());
}

}  // namespace

class HttpTransport::Call : public Exchange {
 public:
  Call(HttpTransport& owner, size_t request, size_t address, Count output_tokens, const Words& words)
      : owner_(owner),
        request_(request),
        address_(address),
        words_(words.count),
        body_(owner.api_, owner.model_, output_tokens, words) {}

  [[nodiscard]] size_t body_size() const override { return body_.size(); }
  size_t read_body(size_t offset, std::span<char> into) override { return body_.read(offset, into); }

  /// A late reading of the first token would count against the server in full.
  [[nodiscard]] bool is_urgent() const override { return !has_text_; }

  void receive(long status, std::string_view bytes) override {
    start_reading(status);
    if (reader_->reply()) return;
    chunks_.clear();
    reader_->feed(bytes, chunks_);
    const double time = steady_seconds();
    for (const measure::Signal::Kind kind : chunks_) {
      owner_.signals_.push_back({request_, kind, time});
      has_text_ = has_text_ || kind == measure::Signal::Kind::kText;
    }
    if (reader_->reply()) owner_.end(request_, words_, *reader_->reply());
  }

  void finish(long status, bool connected, std::string_view broken) override {
    if (reader_ && reader_->reply()) return;
    if (status == 0) {
      const Ending ending = connected ? Ending::kCut : Ending::kNoConnection;
      return owner_.end(request_, words_, {.ending = ending, .error = std::string(broken)});
    }
    start_reading(status);
    reader_->close(broken);
    owner_.end(request_, words_, *reader_->reply());
  }

 private:
  void start_reading(long status) {
    if (reader_) return;
    reader_.emplace(owner_.api_, status);
    if (status == kUnauthorizedStatus) owner_.authorization_[address_].answered_401 = true;
  }

  HttpTransport& owner_;
  size_t request_;
  size_t address_;
  Count words_;
  RequestBody body_;
  std::optional<ReplyReader> reader_;
  std::vector<measure::Signal::Kind> chunks_;
  bool has_text_ = false;
};

HttpTransport::HttpTransport(Servers servers, std::function<bool()> interrupted)
    : servers_(std::move(servers)),
      authorization_(servers_.addresses.size()),
      interrupted_(std::move(interrupted)),
      shared_seed_(fresh_seed()),
      pool_(servers_.headers) {}

void HttpTransport::use(Api api, std::string model) {
  api_ = api;
  model_ = std::move(model);
}

void HttpTransport::send(size_t request, size_t address, const measure::Ask& ask) {
  Words words{.count = std::max<Count>(1, scale_.words_for(ask.prompt)), .shared_seed = shared_seed_};
  words.shared = std::min(words.count - 1, scale_.words_for(ask.cached));
  words.own_seed = scrambled(~shared_seed_ + ++prompts_made_);
  if (tickets_.size() <= request) tickets_.resize(request + 1);
  tickets_[request] = 0;
  const std::string url = servers_.addresses[address].base + std::string(path_of(api_));
  tickets_[request] =
      pool_.start(url, std::make_unique<Call>(*this, request, address, ask.output, words), authorization_[address].key);
}

void HttpTransport::end(size_t request, Count words, const Reply& reply) {
  const double time = steady_seconds();
  if (reply.ending == Ending::kAnswered && reply.usage) scale_.learn(words, reply.usage->prompt);
  if (!reply.model.empty()) answering_model_ = fit_to_show(reply.model);
  signals_.push_back({request, measure::Signal::Kind::kEnd, time, reply.ending, reply.usage, fit_to_show(reply.error)});
  closing_.emplace_back(time, std::exchange(tickets_[request], 0));
}

void HttpTransport::hang_up(size_t request) {
  pool_.cancel(std::exchange(tickets_[request], 0));
  std::erase_if(signals_, [&](const measure::Signal& signal) { return signal.request == request; });
}

void HttpTransport::wait(double until, std::vector<measure::Signal>& signals) {
  const double time = now();
  for (; !closing_.empty() && closing_.front().first + kSecondsToClose < time; closing_.pop_front())
    pool_.cancel(closing_.front().second);
  pool_.serve(signals_.empty() ? std::min(until - time, kLongestSleep) : 0);
  std::ranges::move(signals_, std::back_inserter(signals));
  signals_.clear();
}

std::optional<std::string> HttpTransport::get(size_t address, std::string_view path, double deadline) {
  Download::Result result;
  const HttpPool::Ticket ticket = pool_.start(servers_.addresses[address].base + std::string(path),
                                              std::make_unique<Download>(result), authorization_[address].key);
  while (!result.over && now() < deadline && !interrupted()) pool_.serve(std::min(deadline - now(), kLongestSleep));
  pool_.cancel(ticket);
  if (result.status == kUnauthorizedStatus) authorization_[address].answered_401 = true;
  return result.ok ? std::optional(std::move(result.body)) : std::nullopt;
}

bool HttpTransport::start_sending_key(size_t address) {
  Authorization& authorization = authorization_[address];
  if (!withholds_key(address) || !may_send_key(servers_.addresses[address], authorization.answered_401)) return false;
  authorization.key = servers_.api_key;
  return true;
}

}  // namespace capplan::openai
