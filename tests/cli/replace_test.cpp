// What -o and `check --write` may replace, and what they keep.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <future>
#include <sstream>

#include "measure/mock_server.h"

namespace capplan::test {
namespace {

const std::string kDatedPlan =
    "as_of: 2026-10-01\nslo.ttft: 1s\ntraffic: {peak_rps: 30, mean_prompt_tokens: 900, mean_output_tokens: 90}\n"
    "capacity.rps: 8\nfleet.in_service: 5\ncost.gpu_hour: 3\n";

Strings with_output(Strings arguments, const std::string& path) {
  arguments.insert(arguments.end(), {"-o", path});
  return arguments;
}

/// Every series is 1, and there is none of the cache.
MockServer::Response reply_with_rates(const MockServer::Request& request, const std::string& more = "") {
  if (has(request.path, "cache")) return MockServer::reply("200 OK", R"({"data":{"resultType":"matrix","result":[]}})");
  return MockServer::reply(
      "200 OK", R"({"status":"success",)" + more +
                    R"("data":{"resultType":"matrix","result":[{"metric":{},"values":[[1793491500,"1"]]}]}})");
}

Strings write_from_prometheus(const std::string& path, const MockServer& server) {
  return {"check", path, "--write", "--prometheus", server.url(), "--from", "2026-11-01", "--to", "2026-11-01"};
}

}  // namespace

TEST_CASE("each document replaces its own kind and no other") {
  const Folder folder;
  const std::string yaml = folder.write("plan.yaml", kDatedPlan);
  const std::string examples = source_path("examples/from-files/");
  std::vector<Strings> commands = {
      {"export", yaml, "prometheus-rules"}, {"export", yaml, "load-test"}, {yaml, "--format", "csv"}};
  for (const char* what : {"plan", "artifact", "profile", "keys", "models"}) commands.push_back({"schema", what});
  for (Strings report : std::vector<Strings>{{yaml},
                                             {"headroom", yaml},
                                             {"diff", yaml, yaml},
                                             {"check", yaml, folder.write("month.yaml", "traffic.peak_rps: 31")},
                                             {"profile", folder.write("log.csv", "time\n1790812800\n")},
                                             {"capacity", examples + "results", "--ttft", "1s"},
                                             {"fit", examples + "config.json", "--gpu", "H100"}}) {
    report.insert(report.end(), {"--format", ""});
    for (const char* format : {"markdown", "json", "html"}) {
      report.back() = format;
      commands.push_back(report);
    }
  }
  const std::string path = folder.path("out");
  for (const Strings& first : commands) {
    std::filesystem::remove(path);
    REQUIRE(capplan(with_output(first, path)).code != kCouldNotBeDone);
    const std::string text = contents_of(path);
    for (const Strings& second : commands) {
      INFO(join(second, " ") << " over " << join(first, " "));
      CHECK((capplan(with_output(second, path)).code == kCouldNotBeDone) == (first != second));
      CHECK(contents_of(path) == text);
    }
  }
}

TEST_CASE("older and reformatted files count as their kind, and the user's own files as none") {
  const Folder folder;
  const auto replaces = [&](const std::string& name, const std::string& text) {
    const Ran ran = capplan({"-", "-o", folder.write(name, text)}, kSmallPlan);
    CHECK((ran.code == kCouldNotBeDone) == (contents_of(folder.path(name)) == text));
    return ran.code != kCouldNotBeDone;
  };
  const std::string artifact = contents_of(source_path("plans/fleet.json"));
  CHECK(replaces("sorted.json", nlohmann::json::parse(artifact).dump(8)));
  CHECK(replaces("old.json", contents_of(source_path("tests/fixtures/format-1/chat.json"))));
  CHECK(replaces("crlf.md", replace_all(contents_of(source_path("plans/chat.md")), "\n", "\r\n")));
  CHECK(replaces("empty.md", ""));
  CHECK_FALSE(replaces("notes.md", "# Capacity plan: my notes\n\nAsk finance.\n"));
  CHECK_FALSE(replaces("page.html", "<!DOCTYPE html>\n<title>Capacity plan: mine</title>"));
  CHECK_FALSE(replaces("nested.json", R"({"a": {"kind": "plan", "format_version": "1.0"}})"));
  CHECK_FALSE(replaces("several.json", artifact + artifact));
  const Ran ran = capplan({"profile", "no-such.csv", "-o", folder.write("signed.json", artifact)});
  CHECK(ran.says("signed.json: error: this file contains a plan report in JSON"));
}

TEST_CASE("a file that standard input is redirected from is an input") {
  const Folder folder;
  const std::string path = folder.path("traffic.json");
  REQUIRE(capplan({"profile", "-", "-o", path}, "time\n1790812800\n").code == kDone);
  std::istringstream in(contents_of(path));
  std::ostringstream out;
  Console console{.in = in, .out = out, .err = out, .in_path = path};
  CHECK(run({"profile", "-", "-o", path}, console) == kCouldNotBeDone);
  CHECK(has(out.str(), "this is an input"));
}

TEST_CASE("streams are written to and not replaced") {
  const std::string report = capplan({"-"}, kSmallPlan).out;
  CHECK(capplan({"-", "-o", "/dev/stdout"}, kSmallPlan).out == report);
  const Folder folder;
  REQUIRE(mkfifo(folder.path("pipe").c_str(), 0600) == 0);
  const int reader = open(folder.path("pipe").c_str(), O_RDONLY | O_NONBLOCK);
  REQUIRE(capplan({"-", "-o", folder.path("pipe")}, kSmallPlan).code == kDone);
  std::string text(report.size(), '\0');
  CHECK(read(reader, text.data(), text.size()) == std::ssize(report));
  close(reader);
  REQUIRE(text == report);
  CHECK(capplan({"-", "-o", "/dev/null"}, kSmallPlan).code == kDone);
}

TEST_CASE("a replaced file keeps its owner, its mode and its links") {
  const Folder folder;
  const std::string target = folder.write("real.yaml", kDatedPlan);
  const uid_t owner = geteuid() == 0 ? 1234 : geteuid();
  REQUIRE((chown(target.c_str(), owner, -1) == 0 && chmod(target.c_str(), 0640) == 0));
  std::filesystem::create_symlink("real.yaml", folder.path("plan.yaml"));
  std::filesystem::create_symlink("not-yet.md", folder.path("check.md"));
  capplan({"check", folder.path("plan.yaml"), "-", "--write", "-o", folder.path("check.md")},
          "as_of: 2026-11-01\ntraffic.peak_rps: 31");
  struct stat now{};
  REQUIRE(stat(target.c_str(), &now) == 0);
  CHECK((now.st_uid == owner && (now.st_mode & 0777) == 0640));
  CHECK(has(contents_of(target), "peak_rps: 31"));
  CHECK(has(contents_of(folder.path("not-yet.md")), "# Check"));
  CHECK(std::distance(std::filesystem::directory_iterator(folder.path()), {}) == 4);
}

TEST_CASE("check --write keeps an edit that is made while it runs") {
  const Folder folder;
  const std::string path = folder.write("plan.yaml", kDatedPlan);
  MockServer server([&](const MockServer::Request& request) {
    folder.write("plan.yaml", kDatedPlan + "# mine\n");
    return reply_with_rates(request);
  });
  CHECK(
      capplan(with_output(write_from_prometheus(path, server), folder.path("a.md"))).says("changed while capplan ran"));
  CHECK(contents_of(path) == kDatedPlan + "# mine\n");
  CHECK_FALSE(std::filesystem::exists(folder.path("a.md")));
}

TEST_CASE("a second --write waits for the first, and the plan gets both results") {
  const Folder folder;
  const std::string path = folder.write("plan.yaml", kDatedPlan);
  const std::string later = folder.write("later.yaml", "as_of: 2026-12-01\ntraffic.peak_rps: 33\n");
  std::future<int> second;
  std::once_flag once;
  MockServer server([&](const MockServer::Request& request) {
    std::call_once(once, [&] {
      second = std::async(std::launch::async, [&] {
        std::stringstream stream;
        Console console{.in = stream, .out = stream, .err = stream};
        return run({"check", path, later, "--write"}, console);
      });
      second.wait_for(std::chrono::milliseconds(200));
    });
    return reply_with_rates(request);
  });
  CHECK(capplan(write_from_prometheus(path, server)).code != kCouldNotBeDone);
  CHECK(second.get() != kCouldNotBeDone);
  CHECK(has(contents_of(path), "2026-11-01: 1\n  2026-12-01: 33\n"));
}

TEST_CASE("check --write refuses a partial reply from Prometheus") {
  for (const auto& [more, is_partial] :
       {std::pair(R"("isPartial":true,)", true), std::pair(R"("warnings":["a store is down"],)", true),
        std::pair(R"("warnings":["PromQL info: not a counter"],)", false)}) {
    const Folder folder;
    const std::string path = folder.write("plan.yaml", kDatedPlan);
    MockServer server([text = more](const MockServer::Request& request) { return reply_with_rates(request, text); });
    CHECK((capplan(write_from_prometheus(path, server)).code == kCouldNotBeDone) == is_partial);
    CHECK((contents_of(path) == kDatedPlan) == is_partial);
  }
}

TEST_CASE("check --write refuses actuals that are older than the plan's figures") {
  const Folder folder;
  const std::string text = kDatedPlan + "recent_peaks: {2026-10-20: 30}\n";
  const std::string path = folder.write("plan.yaml", text);
  for (const char* date : {"2026-09-30", "2026-10-19"}) {
    CHECK(capplan({"check", path, "-", "--write"}, fmt::format("as_of: {}\ntraffic.peak_rps: 31", date)).code ==
          kCouldNotBeDone);
    CHECK(contents_of(path) == text);
  }
  CHECK(capplan({"check", path, "-", "--write"}, "as_of: 2026-10-20\ntraffic.peak_rps: 31").code != kCouldNotBeDone);
}

}  // namespace capplan::test
