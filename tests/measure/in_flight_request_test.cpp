// How the events of one request become its latencies and its status.
#include "measure/in_flight_request.h"

#include "measure/scripted_server.h"
#include "support.h"

namespace capplan::test {
namespace {

using EventKind = measure::StreamEvent::Kind;

auto list_result(const MeasuredRequest& result) {
  return std::tuple(result.status, result.first_micros, result.last_micros, result.output);
}

}  // namespace

TEST_CASE("latencies count from when a request was due, and gaps from its first text") {
  measure::InFlightRequest request({1000, 0, 100}, 10);
  CHECK(list_result(request.result_at(9)) == std::tuple(RequestStatus::kHungUp, 0, 0, 100));
  CHECK_FALSE(request.on_event({.kind = EventKind::kBlank, .time = 10.25}));
  CHECK(list_result(request.result_at(10.5)) == std::tuple(RequestStatus::kHungUp, 500'000, 500'000, 100));
  CHECK_FALSE(request.on_event({.kind = EventKind::kText, .time = 11}));
  CHECK(request.on_event({.kind = EventKind::kBlank, .time = 11.5}) == 0.5);
  CHECK(request.on_event({.kind = EventKind::kText, .time = 11.75}) == 0.25);
  CHECK_FALSE(request.has_failed());

  request.on_event({.kind = EventKind::kEnd, .time = 12, .usage = measure::Usage{1000, 95}});
  CHECK_FALSE(request.on_event({.kind = EventKind::kText, .time = 13}));
  request.check_timeout(99, 1);
  CHECK(list_result(request.result_at(99)) == std::tuple(RequestStatus::kAnswered, 1'000'000, 2'000'000, 95));
}

TEST_CASE("an answer counts only if its usage is close to what was asked for") {
  // For 1,000 and 100 tokens, the limits are 0.7 × 1,000 - 32, 0.9 × 100 - 1 and 2 × 100 + 32.
  for (const auto& [usage, status, error] :
       std::vector<std::tuple<std::optional<measure::Usage>, RequestStatus, std::string>>{
           {std::nullopt, RequestStatus::kNoUsage, ""},
           {measure::Usage{668, 89}, RequestStatus::kAnswered, ""},
           {measure::Usage{668, 88}, RequestStatus::kShortAnswer, "88 tokens of 100"},
           {measure::Usage{667, 89}, RequestStatus::kShortPrompt, "667 tokens of 1000"},
           {measure::Usage{5000, 232}, RequestStatus::kAnswered, ""},
           {measure::Usage{1000, 233}, RequestStatus::kEndless, ""}}) {
    measure::InFlightRequest request({1000, 0, 100}, 0);
    request.on_event({.kind = EventKind::kEnd, .usage = usage});
    CHECK(std::pair(request.status(), request.error()) == std::pair(status, error));
  }
}

TEST_CASE("a request ends when it is silent for too long or has far too many chunks") {
  measure::InFlightRequest silent({10, 0, 2}, 0);
  silent.on_event({.time = 1});
  silent.check_timeout(3, 2);
  CHECK_FALSE(silent.has_ended());
  silent.check_timeout(3.25, 2);
  CHECK(list_result(silent.result()) == std::tuple(RequestStatus::kTimedOut, 1'000'000, 3'250'000, 2));

  measure::InFlightRequest endless({10, 0, 2}, 0);
  int chunks = 0;
  for (; !endless.has_ended() && chunks < 1000; ++chunks) endless.on_event({});
  CHECK(chunks == 8 * 2 + 64 + 1);
  CHECK(endless.status() == RequestStatus::kEndless);
}

TEST_CASE("a failure keeps the server's words") {
  measure::InFlightRequest request({10, 0, 2}, 0);
  request.on_event({.kind = EventKind::kEnd, .status = RequestStatus::kCut, .error = "reset"});
  CHECK(request.describe_failure() == fmt::format("{} (reset)", traits_of(RequestStatus::kCut).meaning));
  CHECK(measure::describe_request_failure(RequestStatus::kCut, "") == traits_of(RequestStatus::kCut).meaning);
}

TEST_CASE("a single request is waited for until its timeout, the deadline or an interrupt") {
  // With a timeout of 10 s, the request is looked at every second.
  for (const auto& [deadline, interrupt_at, status, time] : {std::tuple(99.0, 99.0, RequestStatus::kTimedOut, 11.0),
                                                             {4.5, 99.0, RequestStatus::kHungUp, 4.5},
                                                             {99.0, 1.5, RequestStatus::kHungUp, 2.0}}) {
    ScriptedServer server;
    server.script = [](const ScriptedServer::Sent& /*request*/) { return ScriptedServer::Answer{50, 50}; };
    server.interrupt_at = interrupt_at;
    CHECK(measure::send_and_wait(server, 0, {}, 10, deadline).status() == status);
    CHECK(server.now() == time);
  }
}

}  // namespace capplan::test
