// The failures that a real server cannot be made to show. tests/system/prometheus_test.sh has the rest.
#include "http/loopback_server.h"
#include "prometheus/client.h"

namespace capplan::test {
namespace {

/// Checks a plan against a server on loopback that gives one answer, after `busy` of 503. An empty `status` never
/// answers. Also returns the last request.
std::pair<Ran, std::string> against_server(const std::string& status, const std::string& body, int busy = 0) {
  LoopbackServer::Handler handler = [&](const std::string& /*request*/) {
    return format_http_reply(busy-- > 0 ? "503 Busy" : status, body);
  };
  if (status.empty()) handler = nullptr;

  const LoopbackServer server(handler);
  const Ran ran =
      capplan({"check", "-", "--prometheus", server.url(), "--from", "2026-10-01", "--to", "2026-10-01", "--timeout",
               status.empty() ? "100ms" : "20s", "--set", "monitoring.engine=vllm", "--header", "X-Scope-OrgID: team"},
              kSmallPlan, "hunter2");
  const Strings requests = server.requests();
  return {ran, requests.empty() ? "" : requests.back()};
}

}  // namespace

TEST_CASE("a failing Prometheus gets a clear error that never shows the token") {
  for (
      const auto& [status, body, cause] : std::vector<std::tuple<std::string, std::string, std::string>>{
          {"401 Unauthorized", "bad token hunter2", "CAPPLAN_PROMETHEUS_TOKEN"},
          {"422 Unprocessable", R"({"status":"error","errorType":"execution","error":"too many samples for hunter2"})",
           "too many samples"},
          {"403 Forbidden", R"({"status":"error","errorType":"denied"})", "CAPPLAN_PROMETHEUS_TOKEN"},
          {"403 Forbidden", R"({"message":"Missing Authentication Token"})", "SigV4"},
          {"404 Not Found", "", "the part before /api/v1/query_range"},
          {"500 Broken", "<html>", "Prometheus reply fix: check that the server is healthy"},
          {"400 Bad Request", "no org id\n", "no org id"},
          {"302 Found\r\nLocation: /elsewhere", "", "does not follow redirects"},
          {"200 OK", "<html>log in</html>", "not a Prometheus reply"},
          {"200 OK", R"({"status":"success","data":{"resultType":"matrix","result":[)", "cut off"},
          {"200 OK", R"({"status":"success","data":{"resultType":"matrix","result":[]}})", "nothing to check"},
          {"200 OK",
           R"({"status":"success","data":{"resultType":"matrix","result":[{"metric":{},"values":[[1790813100,"NaN"]]}]}})",
           "nothing to check"},
          {"", "", "did not reply within"}}) {
    const auto [ran, request] = against_server(status, body);
    INFO(status << ran.err);
    CHECK(ran.code == kCouldNotBeDone);
    CHECK(ran.says(cause));
    CHECK_FALSE(ran.says("hunter2"));
    CHECK(has(request, "Authorization: Bearer hunter2") == !status.empty());
  }
}

TEST_CASE("a range that is too long for Mimir is asked in smaller pages") {
  const LoopbackServer server([](const std::string& request) {
    const auto parameter = [&](const std::string& name) {
      return std::stol(request.substr(request.find(name) + name.size()));
    };
    if (parameter("&end=") - parameter("&start=") > 3600) {
      return format_http_reply("400 Bad Request",
                               R"({"errorType":"bad_data","error":"the total query time range exceeds the limit"})");
    }
    return format_http_reply(
        "200 OK",
        fmt::format(R"({{"data":{{"resultType":"matrix","result":[{{"values":[[{},"1"]]}}]}}}})", parameter("&end=")));
  });
  CHECK(PrometheusClient({server.url()}).query("up", 0, 86'400, 60).series.at(0).samples.back().time == 86'400);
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

TEST_CASE("a long range is fetched in pages, which shrink when the server refuses their size") {
  const LoopbackServer server([](const std::string& request) {
    if (has(request, "start=0&end=9999&")) return format_http_reply("422 Refused", "maximum resolution");
    return format_http_reply("200 OK", R"({"warnings":["w"],"data":{"resultType":"matrix","result":[
        {"metric":{"a":"1"},"values":[[1,"1"]]},{"metric":{"a":"2"},"values":[[1,"2"]]}]}})");
  });
  const Matrix matrix = PrometheusClient({server.url() + "/"}).query("up", 0, 10'000, 1);
  REQUIRE(matrix.series.size() == 2);
  CHECK((matrix.series[1].samples.size() == 5 && matrix.warnings.size() == 5));

  const Strings requests = server.requests();
  CHECK(requests.at(2).starts_with("GET /api/v1/query_range?query=up&start=2500&end=4999&step=1 "));
  CHECK(has(requests.back(), "start=10000&end=10000&"));
}

TEST_CASE("a malformed Prometheus address or token is refused before any request") {
  const LoopbackServer server(nullptr);
  CHECK_THROWS_AS(PrometheusClient({server.url() + "?x"}), InputError);
  CHECK_THROWS_AS(PrometheusClient({server.url(), "two words"}), InputError);
  CHECK_NOTHROW(PrometheusClient({server.url(), "token\n"}));
}

}  // namespace capplan::test
