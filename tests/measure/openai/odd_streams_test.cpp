// Servers whose streams hide their speed or their failures, over real sockets.
#include "capplan/measure/openai/client.h"
#include "measure/in_flight_request.h"
#include "measure/mock_server.h"

namespace capplan::test {
namespace {

constexpr Count kOddStreamTokens = 20;

/// Connects to the server, and returns what becomes of each of so many requests for 20 tokens.
std::vector<measure::InFlightRequest> ask_mock(const MockServer& server, int requests) {
  const openai::Connection connection = openai::connect(
      openai::parse_servers({server.url()}, {}, ""), {.idle_timeout = 20, .deadline = HUGE_VAL}, [] { return false; });
  std::vector<measure::InFlightRequest> results;
  results.reserve(requests);
  for (int i = 0; i < requests; ++i) {
    results.push_back(
        measure::send_and_wait(*connection.transport, 0, {.prompt = 50, .output = kOddStreamTokens}, 20, HUGE_VAL));
  }
  return results;
}

bool is_after_handshake(const MockServer::Request& request) {
  return request.body.value("max_tokens", 0) == kOddStreamTokens;
}

/// Returns the result of a request that was due at 0, whose answer has these chunks. Each is a time and a text.
MeasuredRequest time_chunks(const std::vector<std::pair<double, std::string>>& chunks, Count tokens) {
  using Kind = measure::StreamEvent::Kind;
  measure::InFlightRequest request({.prompt = 10, .output = tokens}, 0);
  for (const auto& [time, text] : chunks)
    request.on_event({.kind = text.empty() ? Kind::kBlank : Kind::kText, .time = time, .text_bytes = text.size()});
  request.on_event({.kind = Kind::kFinish, .time = chunks.back().first});
  request.on_event({.kind = Kind::kEnd, .time = 99, .usage = measure::Usage{10, tokens}});
  return request.result();
}

}  // namespace

TEST_CASE("TPOT goes by the tokens after the first chunk, and not by when the usage came") {
  const std::string five = "aaaaa";
  const MeasuredRequest in_fives = time_chunks({{1, five}, {2, five}, {3, five}, {4, five}}, 20);
  CHECK(std::tuple(in_fives.seconds(kTtft), in_fives.seconds(kTpot), in_fives.seconds(kE2e)) == std::tuple(1, 0.2, 4));
  CHECK(time_chunks({{1, "a"}, {3, std::string(10, 'a')}, {5, std::string(10, 'a')}}, 21).seconds(kTpot) == 0.2);
  CHECK(time_chunks({{4, "the whole answer"}}, 20).seconds(kTpot) == 0.2);

  CHECK(time_chunks({{3.99, std::string(19, 'a')}, {4, "a"}}, 20).seconds(kTpot) == 0.2);
  CHECK(time_chunks({{1, five}, {2, ""}, {3, ""}, {4, ""}}, 20).seconds(kTpot) == 0.2);

  std::vector<std::pair<double, std::string>> each = {{1, "a very long first token"}};
  for (int token = 2; token <= 20; ++token) each.emplace_back(token, "a");
  CHECK(time_chunks(each, 20).seconds(kTpot) == 1);
}

TEST_CASE("tokens without text start the answer, and chunks that only keep a stream alive do not") {
  std::vector<std::pair<double, std::string>> chunks;
  for (int chunk = 0; chunk <= 20; ++chunk) chunks.emplace_back(1 + chunk, "");
  const MeasuredRequest silent = time_chunks(chunks, 20);
  CHECK(std::pair(silent.seconds(kTtft), silent.seconds(kTpot)) == std::pair(2.0, 1.0));

  for (int token = 0; token < 20; ++token) chunks.emplace_back(30 + token, "a");
  CHECK(time_chunks(chunks, 20).seconds(kTtft) == 30);

  // Here a chunk of two tokens makes up for the two that are none.
  chunks.erase(chunks.begin() + 2, chunks.begin() + 21);
  chunks.pop_back();
  CHECK(time_chunks(chunks, 20).seconds(kTtft) == 30);
}

TEST_CASE("a real stream's late usage is not waited for, and its one chunk holds all its tokens") {
  MockServer server([](const MockServer::Request& request) {
    MockServer::Response response = MockServer::answer(request);
    if (!is_after_handshake(request)) return response;
    response = MockServer::reply("200 OK", R"(data: {"choices":[{"text":"all of it","finish_reason":"length"}]})"
                                           "\n\n");
    response.later_bytes = R"(data: {"choices":[],"usage":{"prompt_tokens":50,"completion_tokens":20}})"
                           "\n\ndata: [DONE]\n\n";
    return response;
  });
  const MeasuredRequest result = ask_mock(server, 1)[0].result();
  CHECK((result.status == RequestStatus::kAnswered && result.last_micros == result.first_micros &&
         result.first_tokens == 20));
  CHECK(server.requests().back().body["skip_special_tokens"] == false);
}

TEST_CASE("a router that refuses skip_special_tokens is asked without it") {
  const MockServer server([](const MockServer::Request& request) {
    if (!request.body.contains("skip_special_tokens")) return MockServer::answer(request);
    return MockServer::reply("400 Bad Request", R"({"message": "Unsupported parameter(s): `skip_special_tokens`"})");
  });
  CHECK_FALSE(ask_mock(server, 1)[0].has_failed());
}

TEST_CASE("the certificates to trust come from the environment") {
  const MockServer server(MockServer::answer);
  const Folder folder;
  setenv("SSL_CERT_FILE", folder.path("missing.pem").c_str(), 1);
  unsetenv("CURL_CA_BUNDLE");
  const Ran ran =
      capplan({"measure", "-", "--url", replace_all(server.url(), "http:", "https:"), "-o", folder.path("out.json")},
              "slo.ttft: 1s\ntraffic: {peak_rps: 1, mean_prompt_tokens: 9, mean_output_tokens: 9, window: 1s}");
  unsetenv("SSL_CERT_FILE");
  CHECK(ran.says("CA cert"));
}

TEST_CASE("an answer of another model is a failure") {
  const MockServer server([](const MockServer::Request& request) {
    MockServer::Response response = MockServer::answer(request);
    if (is_after_handshake(request)) response.bytes = replace_all(response.bytes, "served", "small");
    return response;
  });
  CHECK(has(ask_mock(server, 1)[0].describe_failure(), "small instead of served"));
}

TEST_CASE("a request that the server drops is not sent again, but for the first") {
  std::atomic<int> seen = 0;
  const MockServer server([&](const MockServer::Request& request) {
    if (is_after_handshake(request) && ++seen % 3 == 0) return MockServer::Response{};
    const std::string bytes =
        MockServer::answer(request.path.starts_with("/v1") ? request : MockServer::Request{.path = "/v1/models"}).bytes;
    const std::string body = bytes.substr(bytes.find("\r\n\r\n") + 4);
    return MockServer::Response{
        .bytes = fmt::format("HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{}", body.size(), body),
        .keeps_alive = true};
  });
  const auto cut = std::ranges::count(ask_mock(server, 12), RequestStatus::kCut, &measure::InFlightRequest::status);
  CHECK(seen <= 13);
  CHECK(cut == seen / 3 - (seen - 12));
}

}  // namespace capplan::test
