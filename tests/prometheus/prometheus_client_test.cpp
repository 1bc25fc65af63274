// The failures that a real server cannot be made to show. tests/system/prometheus_test.sh has the rest.
#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "support.h"

namespace capplan::test {
namespace {

/// Checks a plan against a server on loopback that gives one answer, after `busy` of 503. An empty `status` never
/// answers. Also returns the last request.
std::pair<Ran, std::string> against_server(const std::string& status, const std::string& body, int busy = 0) {
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  REQUIRE(
      (bind(listener, generic, size) == 0 && listen(listener, 1) == 0 && getsockname(listener, generic, &size) == 0));
  std::string request;
  std::atomic<bool> done = false;
  std::thread server([&] {
    while (!status.empty() && !done) {
      pollfd waiting{listener, POLLIN, 0};
      if (poll(&waiting, 1, 10) != 1) continue;
      const int client = accept(listener, nullptr, nullptr);
      request.resize(8192);
      request.resize(std::max<ssize_t>(0, read(client, request.data(), request.size())));
      const std::string reply = fmt::format("HTTP/1.1 {}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{}",
                                            busy-- > 0 ? "503 Busy" : status, body.size(), body);
      if (write(client, reply.data(), reply.size()) < 0) request.clear();
      close(client);
    }
  });
  const Ran ran = capplan({"check", "-", "--prometheus", fmt::format("http://127.0.0.1:{}", ntohs(address.sin_port)),
                           "--from", "2026-10-01", "--to", "2026-10-01", "--timeout", status.empty() ? "100ms" : "20s",
                           "--set", "monitoring.engine=vllm", "--header", "X-Scope-OrgID: team"},
                          kSmallPlan, "hunter2");
  done = true;
  server.join();
  close(listener);
  return {ran, request};
}

}  // namespace

TEST_CASE("a failing Prometheus gets a clear error that never shows the token") {
  for (
      const auto& [status, body, cause] : std::vector<std::tuple<std::string, std::string, std::string>>{
          {"401 Unauthorized", "bad token hunter2", "CAPPLAN_PROMETHEUS_TOKEN"},
          {"422 Unprocessable", R"({"status":"error","errorType":"execution","error":"too many samples for hunter2"})",
           "too many samples"},
          {"400 Bad Request", "no org id\n", "no org id"},
          {"302 Found\r\nLocation: /elsewhere", "", "redirects are not followed"},
          {"200 OK", "<html>log in</html>", "not a Prometheus reply"},
          {"200 OK", R"({"status":"success","data":{"resultType":"matrix","result":[)", "cut off"},
          {"200 OK", R"({"status":"success","data":{"resultType":"matrix","result":[]}})", "nothing to check"},
          {"200 OK",
           R"({"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[[1790813100,"NaN"]]}]}})",
           "nothing to check"},
          {"", "", "no answer within"}}) {
    const auto [ran, request] = against_server(status, body);
    INFO(status << ran.err);
    CHECK(ran.code == kCouldNotBeDone);
    CHECK(ran.says(cause));
    CHECK_FALSE(ran.says("hunter2"));
    CHECK(has(request, "Authorization: Bearer hunter2") == !status.empty());
  }
}

TEST_CASE("a busy Prometheus is asked again a few times, and a partial answer is said to be one") {
  const std::string partial = R"({"status":"success","isPartial":true,"data":{"resultType":"matrix","result":[
      {"metric":{},"values":[[1790813100,"5"]]}]}})";
  const auto [ran, request] = against_server("200 OK", partial, 1);
  CHECK(ran.says("partial"));
  CHECK(ran.code != kCouldNotBeDone);
  CHECK(has(request, "X-Scope-OrgID: team"));
  CHECK(against_server("200 OK", "overloaded", 4).first.says("HTTP 503"));
}

}  // namespace capplan::test
