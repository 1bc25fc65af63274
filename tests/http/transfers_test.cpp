// Tests single fetches and the pool of transfers, against a server on the loopback interface.
#include "capplan/http/fetcher.h"
#include "capplan/http/pool.h"
#include "http/loopback_server.h"
#include "http/poll_set.h"

namespace capplan::test {
namespace {

/// Sends a body, and adds a line to `outcomes` when the transfer is over.
class RecordingExchange : public Exchange {
 public:
  RecordingExchange(std::string body, Strings& outcomes) : body_(std::move(body)), outcomes_(outcomes) {}

  [[nodiscard]] size_t body_size() const override { return body_.size(); }
  size_t read_body(size_t offset, std::span<char> into) override {
    return body_.copy(into.data(), into.size(), offset);
  }
  [[nodiscard]] bool is_urgent() const override { return received_.empty(); }
  void receive(long status, std::string_view bytes) override { received_ += fmt::format("{}:{}", status, bytes); }
  void finish(long status, bool connected, std::string_view error) override {
    outcomes_.push_back(fmt::format("{} {} {} {}", status, connected, error.empty() ? "whole" : "failed", received_));
  }

 private:
  std::string body_;
  std::string received_;
  Strings& outcomes_;
};

void serve_until(HttpPool& pool, const Strings& outcomes, size_t count) {
  const double deadline = steady_seconds() + 20;
  while (outcomes.size() < count && steady_seconds() < deadline) pool.serve(0.01);
}

}  // namespace

TEST_CASE("a fetch sends its token and headers, and returns an error status as a reply") {
  const LoopbackServer server(always_reply("429 Busy\r\nRetry-After: 7", "later"));
  Fetcher fetcher("secret", 20, 5, {"X-Team: a"});
  const FetchResult reply = fetcher.get(server.url() + "/?q=" + fetcher.url_encode("a b&"));
  CHECK(reply.failure == FetchResult::Failure::kNone);
  CHECK(fmt::format("{} {} {}", reply.status, reply.body, reply.retry_after) == "429 later 7");
  for (const char* part : {"GET /?q=a%20b%26 ", "Authorization: Bearer secret", "X-Team: a", "User-Agent: capplan"}) {
    CHECK(has(server.requests().at(0), part));
  }
}

TEST_CASE("a fetch fails if the reply is too large, too late or broken") {
  const LoopbackServer large(always_reply("200 OK", "12345"));
  const LoopbackServer silent(nullptr);
  const LoopbackServer broken([](const std::string& /*request*/) { return ""; });
  CHECK(Fetcher("", 20, 4).get(large.url()).failure == FetchResult::Failure::kTooLarge);
  CHECK(Fetcher("", 0.02, 4).get(silent.url()).failure == FetchResult::Failure::kTimedOut);
  CHECK(Fetcher("", 20, 4).get(broken.url()).failure == FetchResult::Failure::kOther);
  CHECK_FALSE(has(large.requests().at(0), "Authorization"));
}

TEST_CASE("the pool posts a long body, gets without one, and reports how each transfer ended") {
  const LoopbackServer server([](const std::string& request) {
    return request.starts_with("POST") ? format_http_reply("201 Created", "ok") : "";
  });
  Strings outcomes;
  HttpPool pool({"X-Team: a"});
  const std::string body = std::string(20'000, 'a') + std::string(20'000, 'b');

  pool.start(server.url(), std::make_unique<RecordingExchange>(body, outcomes), "secret");
  serve_until(pool, outcomes, 1);
  pool.start(server.url(), std::make_unique<RecordingExchange>("", outcomes));
  serve_until(pool, outcomes, 2);
  pool.start("http://", std::make_unique<RecordingExchange>("", outcomes));
  serve_until(pool, outcomes, 3);
  CHECK(outcomes == Strings{"201 true whole 201:ok", "0 true failed ", "0 false failed "});

  const Strings requests = server.requests();
  CHECK(requests.at(0).ends_with(body));
  for (const char* part : {"Bearer secret", "X-Team: a", "application/json"}) CHECK(has(requests.at(0), part));
  CHECK((requests.at(1).starts_with("GET") && !has(requests.at(1), "Authorization")));
}

TEST_CASE("a stalled transfer holds up no other, and is not heard of after it is cancelled") {
  Strings outcomes;
  HttpPool pool({});
  {
    const LoopbackServer silent(nullptr);
    const LoopbackServer server(always_reply("200 OK", "ok"));
    const auto stalled = pool.start(silent.url(), std::make_unique<RecordingExchange>("x", outcomes));
    for (int i = 0; i < 50; ++i) pool.start(server.url(), std::make_unique<RecordingExchange>("x", outcomes));
    serve_until(pool, outcomes, 50);
    pool.cancel(stalled);
  }
  pool.serve(0.01);
  CHECK(outcomes == Strings(50, "200 true whole 200:ok"));
}

TEST_CASE("a poll set reports the ready sockets that are still in it") {
  std::array<int, 2> sockets{};
  REQUIRE(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets.data()) == 0);
  PollSet set;
  const auto find_ready = [&] {
    std::vector<pollfd> ready;
    set.append_ready(ready, 0);
    return ready.size() == 1 ? ready[0].fd : -1;
  };

  set.watch(sockets[0], POLLOUT);
  set.watch(sockets[1], POLLIN);
  CHECK(find_ready() == sockets[0]);
  set.remove(sockets[0]);
  set.watch(sockets[1], POLLOUT);
  CHECK(find_ready() == sockets[1]);
  set.watch(sockets[1], 0);
  CHECK(set.empty());
  for (const int descriptor : sockets) close(descriptor);
}

}  // namespace capplan::test
