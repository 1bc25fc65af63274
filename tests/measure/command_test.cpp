// `capplan measure` over real sockets. Nothing here depends on how fast the machine is: the user interrupts after a
// number of requests, and the limits are far above any latency.
#include <atomic>
#include <csignal>
#include <map>
#include <set>
#include <sstream>

#include "capplan/measure/openai/client.h"
#include "cli/output/file_lock.h"
#include "measure/mock_server.h"

namespace capplan::test {
namespace {

using HttpRequest = MockServer::Request;

const std::string kQuickPlan =
    "slo: {ttft: 2s, attainment: 90%}\ntraffic: {peak_rps: 50, mean_prompt_tokens: 300, mean_output_tokens: 20, "
    "window: 1s}\n"
    "capacity.from: capacity.json\n";

Ran measure_at(const Folder& folder, const std::string& url, const Strings& more = {},
               const std::string& yaml = kQuickPlan) {
  Strings arguments = {"measure", folder.write("plan.yaml", yaml), "--url", url, "-o", folder.path("capacity.json")};
  arguments.insert(arguments.end(), more.begin(), more.end());
  std::istringstream in;
  std::ostringstream out;
  std::ostringstream err;
  Console console{.in = in, .out = out, .err = err, .openai_key = "sk-secret-key"};
  const int code = run(arguments, console);
  return {code, out.str(), err.str()};
}

/// Answers with `handler`, and presses Ctrl-C at a request.
MockServer::Handler until_request(int last, const MockServer::Handler& handler = MockServer::answer) {
  return [count = std::make_shared<std::atomic<int>>(0), last, handler](const HttpRequest& request) {
    if (++*count == last) std::raise(SIGINT);
    return handler(request);
  };
}

/// The same once the file holds a run that it did not hold at first.
MockServer::Handler until_a_run_is_saved(const Folder& folder) {
  const std::string path = folder.path("capacity.json");
  return [path, before = contents_of(path), once = std::make_shared<std::atomic<bool>>()](const HttpRequest& request) {
    std::error_code error;
    const auto size = std::filesystem::file_size(path, error);
    if (!error && size != before.size() && !once->exchange(true)) std::raise(SIGINT);
    return MockServer::answer(request);
  };
}

}  // namespace

TEST_CASE("a dry run says what it would send, and sends and writes nothing") {
  const Folder folder;
  MockServer server(MockServer::answer);
  const Ran ran = measure_at(folder, replace_all(server.url(), "//", "//me:hunter2@"), {"--dry-run", "--time", "90s"});
  CHECK(ran.code == kDone);
  CHECK(ran.says("for up to 90 s"));
  CHECK(ran.says("synthetic traffic"));
  CHECK_FALSE(ran.says("hunter2"));
  CHECK(server.requests().empty());
  CHECK_FALSE(std::filesystem::exists(folder.path("capacity.json")));
}

TEST_CASE("Ctrl-C keeps the finished runs, and another plan starts afresh without losing them") {
  const Folder folder;
  const auto runs_after = [&](const Strings& more, const std::string& words) {
    MockServer server(until_a_run_is_saved(folder));
    const Ran ran = measure_at(folder, server.url(), more);
    INFO(ran.err);
    CHECK(ran.code == kCouldNotBeDone);
    CHECK(ran.says(words));
    CHECK_FALSE(has(server.requests().back().head, "Authorization"));
    std::set<std::string> starts;
    size_t long_prompts = 0;
    for (const HttpRequest& request : server.requests()) {
      if (request.words() < 8) continue;
      starts.insert(request.prompt().substr(0, 40));
      ++long_prompts;
    }
    CHECK(starts.size() == long_prompts);
    const std::string saved = contents_of(folder.path("capacity.json"));
    CHECK_FALSE((has(saved, "secret") || has(saved, "127.0.0.1") || ran.says("secret")));
    return Json::parse(saved)["record"]["runs"].size();
  };
  CHECK(runs_after({"--header", "X-Token: secret-too"}, "keeps the 1 finished run") == 1);
  CHECK(capplan_json({"capacity", folder.path("capacity.json"), "--ttft", "2s"}).found("measurement-unfinished"));
  const Json saved = Json::parse(contents_of(folder.path("capacity.json")));
  CHECK(saved["kind"] == "measurement");
  CHECK(saved["model"] == "served");
  const std::string before = contents_of(folder.path("capacity.json"));
  CHECK(runs_after({"--set", "slo.ttft=3s"}, "not resuming the earlier measurement") == 1);
  CHECK(contents_of(folder.path("capacity.json.previous")) == before);
}

TEST_CASE("lengths are calibrated on usage, and chat is used where there are no completions") {
  const Folder folder;
  MockServer server(until_request(14, [](const HttpRequest& request) {
    if (request.path == "/v1/completions") return MockServer::reply("404 Not Found", "{}");
    if (request.body.empty()) return MockServer::answer(request);
    return MockServer::stream(
        {{"prompt_tokens", 20 + 2 * request.words()}, {"completion_tokens", request.body["max_tokens"]}});
  }));
  CHECK(measure_at(folder, server.url() + "/v1/").says("served is responding on the chat API"));
  // After the list of models come completions, chat, three paths for the KV pool, a second length, and the mean one.
  CHECK(server.requests().at(3).path == "/metrics");
  CHECK(server.requests().at(7).words() == (300 - 20) / 2);
  CHECK(server.requests().at(7).body["model"] == "served");
}

TEST_CASE("the turns of a session are sent with the text of the turn before, and with one id") {
  const Folder folder;
  std::string log = "timestamp,prompt_tokens,output_tokens,session_id\n";
  for (int i = 0; i < 800; ++i)
    log += fmt::format("{:.3f},{},5,{}\n", 1790812800 + i / 200.0, 100 + i / 40 * 10, i % 40);
  folder.write("log.csv", log);
  // The warm-up asks for one token, and the run itself for five.
  std::atomic<int> turns_in_run = 0;
  MockServer server([&](const HttpRequest& request) {
    if (request.body.value("max_tokens", 0) == 5 && request.body.contains("user") && ++turns_in_run == 100)
      std::raise(SIGINT);
    return MockServer::answer(request);
  });
  measure_at(folder, server.url(), {"--replicas", "1", "--time", "60s"},
             "slo.ttft: 2s\ntraffic: {from: log.csv, window: 1s}");

  std::map<std::string, std::set<std::string>> starts_by_user;
  std::set<std::string> starts;
  size_t turns = 0;
  for (const HttpRequest& request : server.requests()) {
    if (!request.body.contains("user")) continue;
    starts_by_user[request.body["user"]].insert(request.prompt().substr(0, 500));
    starts.insert(request.prompt().substr(0, 500));
    ++turns;
  }
  CHECK(turns > starts.size() + 50);
  CHECK(starts.size() == starts_by_user.size());
}

TEST_CASE("traffic without output goes to embeddings") {
  const Folder folder;
  MockServer server(until_request(12));
  const std::string yaml =
      "slo.e2e: 2s\ntraffic: {peak_rps: 50, mean_prompt_tokens: 100, mean_output_tokens: 0, window: 1s}";
  CHECK(measure_at(folder, server.url(), {}, yaml).says("responding on the embeddings API"));
  CHECK(server.requests().back().path == "/v1/embeddings");
}

TEST_CASE("a server that cannot be measured gets an error with its cause, and no file is touched") {
  const auto always = [](const MockServer::Response& response) {
    // Only a request to the model is left open, so that the list of models does not wait for its timeout too.
    return [=](const HttpRequest& request) {
      return MockServer::Response{response.bytes, response.stays_open && request.path != "/v1/models"};
    };
  };
  const auto events = [](const std::string& text, bool stays_open = false) {
    return MockServer::Response{MockServer::reply("200 OK", text).bytes, stays_open};
  };
  std::string endless;
  for (int i = 0; i < 1000; ++i) endless += "data: {\"choices\":[{\"text\":\"a\"}]}\n\n";
  MockServer elsewhere(MockServer::answer);
  for (const auto& [response, cause] : std::vector<std::pair<MockServer::Response, std::string>>{
           {MockServer::reply("401 No", "sk-secret-key is wrong"), "OPENAI_API_KEY"},
           {MockServer::reply("404 No", "{}"), "HTTP 404"},
           {MockServer::reply("429 No", "{}"), "too many requests"},
           {MockServer::reply("503 No", "no healthy upstream for sk-secret-key \x1b[2J"),
            "no healthy upstream for [hidden]"},
           {MockServer::reply("307 No\r\nLocation: " + elsewhere.url(), ""), "redirects are not followed"},
           {events("data: {\"error\":{\"message\":\"engine died\"}}\n\n"), "engine died"},
           {events("data: {\"choices\":[{\"text\":\"a\"}]}\n\n"), "cut off"},
           {events(": still here\n\n", true), "stopped sending data"},
           {events(endless, true), "past max_tokens"},
           {{"", false}, "cut off"},
           {MockServer::stream(nullptr), "no usage"},
           {MockServer::stream({{"prompt_tokens", 8}, {"completion_tokens", 3}}), "ignore_eos"}}) {
    const Folder folder;
    MockServer server(always(response));
    // The timeout follows the SLO, so a short one spares the wait for a server that stays silent.
    const std::string slo = cause == "stopped sending data" ? "slo.ttft=100ms" : "slo.ttft=2s";
    const Ran ran = measure_at(folder, server.url(), {"--model", "m", "--set", slo});
    INFO(cause << ": " << ran.err);
    CHECK(ran.code == kCouldNotBeDone);
    CHECK(ran.says(cause));
    CHECK_FALSE((ran.says("secret") || ran.says("\x1b")));
    CHECK_FALSE(std::filesystem::exists(folder.path("capacity.json")));
  }
  CHECK(elsewhere.requests().empty());
  const std::string closed = MockServer(MockServer::answer).url();
  CHECK(measure_at(Folder(), closed).says("no connection could be made"));
}

TEST_CASE("prompts past the context limit mean that no fleet will do") {
  const Folder folder;
  MockServer server([](const HttpRequest& request) {
    if (request.words() <= 400) return MockServer::answer(request);
    return MockServer::reply("400 No", R"({"error":{"message":"This model's maximum context length is 400 tokens."}})");
  });
  const Ran ran = measure_at(folder, server.url());
  CHECK(ran.code == kAnswerIsNo);
  CHECK(ran.says("maximum context length is 400"));
  CHECK(ran.says("Prompts of 40"));
  CHECK(capplan_json({folder.path("plan.yaml")}).found("no-capacity"));
}

TEST_CASE("wrong use of measure is refused before anything is sent") {
  const Folder folder;
  MockServer server([](const HttpRequest& /*request*/) {
    return MockServer::reply("200 OK", R"({"data":[{"id":"a"},{"id":"b"}]})");
  });
  const std::string url = server.url();
  CHECK(measure_at(folder, "file:///etc/passwd").says("like http://localhost:8000"));
  CHECK(measure_at(folder, url, {"--url", url + "/v1"}).says("given twice"));
  CHECK(measure_at(folder, url, {"--url", url + "/b", "--replicas", "2"}).says("behind one router"));
  CHECK(measure_at(folder, url, {"--time", "1s"}).says("too short for one run"));
  CHECK(measure_at(folder, url, {"--pool", "x"}).says("no pool x"));
  CHECK(measure_at(folder, url, {}, kQuickPlan + "pools: {a: {}, b: {}}").says("--pool, which can be a or b"));
  CHECK(measure_at(folder, url, {"--set", "slo=null"}).says("against an SLO"));
  CHECK(measure_at(folder, url, {}, "slo.ttft: 1s\ntraffic.peak_rps: 3").says("lengths of the requests"));
  CHECK(measure_at(folder, url, {"-o", folder.path("missing/report.md")}).says("create its folder"));
  CHECK(capplan({"measure", "-", "--url", url}, kQuickPlan).says("-o capacity.json"));
  for (const Strings& header :
       {Strings{"--header", "hunter2"}, {"--header", "A: hunter2\r\nB: c"}, {"--header", "A:", "hunter2"}}) {
    const Ran ran = measure_at(folder, url, header);
    CHECK((ran.code == kCouldNotBeDone && !ran.says("hunter2")));
  }
  CHECK(server.requests().empty());
  CHECK(measure_at(folder, url).says("several models: a and b"));
  folder.write("capacity.json", "{\"mine\": 1}");
  CHECK(measure_at(folder, url).says("capplan did not write"));
}

TEST_CASE("the API key goes only to a server that has answered with 401") {
  const auto has_key = [](const HttpRequest& request) {
    return has(request.head, "Authorization: Bearer sk-secret-key");
  };
  for (const bool lists_openly : {false, true}) {
    const auto guard = [&](const HttpRequest& request) {
      const bool is_allowed = has_key(request) || (lists_openly && request.path == "/v1/models");
      return is_allowed ? MockServer::answer(request) : MockServer::reply("401 No", "{}");
    };
    MockServer first(guard);
    MockServer open(MockServer::answer);
    MockServer last(until_request(4, guard));
    CHECK(
        measure_at(Folder(), first.url(), {"--url", open.url(), "--url", last.url()}).says("served is responding on"));
    CHECK(std::ranges::count(first.requests(), false, has_key) == (lists_openly ? 2 : 1));
    CHECK(std::ranges::count(open.requests(), true, has_key) == 0);
    CHECK(std::ranges::count(last.requests(), false, has_key) == 1);
  }
  MockServer forbidding([](const HttpRequest& /*request*/) { return MockServer::reply("403 No", "{}"); });
  CHECK(measure_at(Folder(), forbidding.url()).says("--header \"Authorization: Bearer $OPENAI_API_KEY\""));
  CHECK(std::ranges::count(forbidding.requests(), true, has_key) == 0);
}

TEST_CASE("the API key may go only over HTTPS or to loopback") {
  for (const char* url : {"https://llm.example/v1", "http://localhost:8000", "http://127.0.0.9", "http://[::1]:8000"}) {
    CHECK(openai::may_send_key({url}, true));
    CHECK_FALSE(openai::may_send_key({url}, false));
  }
  for (const char* url :
       {"http://llm.example/v1", "http://192.0.2.1:8000", "http://127.0.0.1.example", "http://localhost.example",
        "http://localhost@llm.example", "http://llm.example/@localhost", "http://[2001:db8::1]"})
    CHECK_FALSE(openai::may_send_key({url}, true));
}

TEST_CASE("the first requests choose the model, and refuse replicas of different models") {
  MockServer server([](const HttpRequest& request) {
    if (request.path != "/v1/models") return MockServer::answer(request);
    return MockServer::reply("200 OK", R"({"data":[{"id":"a","max_model_len":0},{"id":"b","max_model_len":4096},{}]})");
  });
  const auto connect_to = [&](const Strings& urls, openai::ConnectOptions options) {
    options.idle_timeout = 30;
    options.deadline = steady_seconds() + 60;
    return openai::connect(openai::parse_servers(urls, {}, ""), options, [] { return false; });
  };

  // The second prompt is a quarter of the mean, but from 32 to 2,000 tokens.
  for (const auto& [options, model, context, words] :
       std::vector<std::tuple<openai::ConnectOptions, std::string, Maybe, Count>>{
           {{.plan_model = "b", .mean_prompt = 400}, "b", 4096, 100},
           {{.model = "a", .plan_model = "b", .mean_prompt = 4}, "a", {}, 32},
           {{.model = "c", .mean_prompt = 9000}, "c", {}, 2000}}) {
    CHECK(connect_to({server.url()}, options).server.max_context == context);
    const HttpRequest last = server.requests().back();
    CHECK(std::tuple(text_at(last.body, "model"), last.words(), last.path) ==
          std::tuple(model, words, "/v1/completions"));
  }
  CHECK_THROWS_AS(connect_to({server.url()}, {.plan_model = "c"}), InputError);
  CHECK_THROWS_AS(connect_to({server.url() + "/v1/embeddings"}, {.model = "a"}), InputError);

  MockServer other([](const HttpRequest& request) {
    return MockServer::Response{replace_all(MockServer::answer(request).bytes, "served", "another")};
  });
  CHECK_THROWS_AS(connect_to({server.url(), other.url()}, {.model = "a"}), InputError);
  MockServer busy([](const HttpRequest& /*request*/) { return MockServer::reply("503 No", ""); });
  CHECK_THROWS_AS(connect_to({busy.url()}, {}), InputError);
  CHECK(busy.requests().size() == 1 + 3);
}

TEST_CASE("a second measurement into the same file is refused before it sends anything") {
  const Folder folder;
  MockServer server(MockServer::answer);
  const cli::FileLock first_run(folder.path("capacity.json"), [] {});
  CHECK(measure_at(folder, server.url()).says("another run of capplan measure"));
  CHECK(server.requests().empty());
}

TEST_CASE("what another program writes to the file during a measurement is kept") {
  const Folder folder;
  MockServer server([&](const HttpRequest& request) {
    if (request.path == "/v1/models") folder.write("capacity.json", "theirs");
    return request.words() <= 400 ? MockServer::answer(request) : MockServer::reply("400 No", "too long");
  });
  CHECK(measure_at(folder, server.url()).code == kAnswerIsNo);
  CHECK(contents_of(folder.path("capacity.json.previous")) == "theirs");
  CHECK(Json::parse(contents_of(folder.path("capacity.json")))["kind"] == "measurement");
}

}  // namespace capplan::test
