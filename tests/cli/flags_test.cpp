// The parser of flags, and the readers of their values.
#include "cli/commands/commands.h"
#include "cli/prometheus_flags.h"
#include "support.h"

namespace capplan::test {
namespace {

/// Returns the first diagnostic that `action` throws, or an empty one.
Diagnostic catch_flag_error(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.diagnostics()[0];
  }
  return {};
}

}  // namespace

TEST_CASE("the flag parser fills in what was given and leaves the rest") {
  cli::FlagParser parser("capplan x", "Tests.");
  Strings rest;
  Strings labels;
  std::string kept = "default";
  std::optional<std::string> empty;
  std::optional<Count> count;
  parser.add_argument("REST", rest, "");
  parser.add_repeated("--label", labels, "", "");
  parser.add_option("--kept", kept, "", "");
  parser.add_option("--empty", empty, "", "");
  parser.add_option("--count", count, "", "");
  CHECK(parser.parse({"--label", "a", "b", "--label=c", "d", "--empty", "", "--count", "3"}) ==
        cli::FlagParser::Request::kRun);
  CHECK(std::pair(labels, rest) == std::pair(Strings{"a", "c"}, Strings{"b", "d"}));
  CHECK((kept == "default" && empty == "" && count == 3));
}

TEST_CASE("each command enforces the rules of its flags before it runs") {
  const std::string help = "--help";
  for (const auto& [line, fix] :
       std::vector<std::pair<std::string, std::string>>{{"p.yaml --brief", ""},
                                                        {"p.yaml --brief --full", help},
                                                        {"p.yaml --format csv --verify", ""},
                                                        {"p.yaml --strict --formt=json", "--format?"},
                                                        {"p.yaml --zzzzzz", help},
                                                        {"plan", help},
                                                        {"diff a", help},
                                                        {"diff a b --format csv", help},
                                                        {"headroom p --gpus 1 --budget 1", help},
                                                        {"check p --from 2026-10-01", help},
                                                        {"check p --prometheus u --from 2026-10-01", ""},
                                                        {"measure p", help},
                                                        {"estimate", ""},
                                                        {"simulate", help},
                                                        {"simulate p --replicas 0", help},
                                                        {"measure p --url u --replicas 0", help},
                                                        {"measure p --url u --replicas 1000", ""},
                                                        {"measure p --url u --replicas 1001", help},
                                                        {"measure p --url u --verify", help},
                                                        {"measure p --url u --header A: b", "in quotes"},
                                                        {"export p slides", help},
                                                        {"schema slides", help},
                                                        {"chek p", "capplan check?"},
                                                        {"check.y", ""}}) {
    Strings arguments = split(line, ' ');
    const Diagnostic error = catch_flag_error([&] {
      cli::FlagParser parser("capplan", "");
      const cli::Action action = cli::take_command(arguments).define(parser);
      parser.parse(arguments);
    });
    INFO(line << ": " << error.fix);
    CHECK((fix.empty() ? error.fix.empty() : error.fix.ends_with(fix)));
  }
}

TEST_CASE("help and the version go to standard output and exit with 0") {
  for (const auto& [line, start] : {std::pair("-h", "capplan plans"),
                                    {"--help", "capplan plans"},
                                    {"help", "capplan plans"},
                                    {"--version", "capplan 2"},
                                    {"fit --help", "Work out"}}) {
    const Ran ran = capplan(split(line, ' '));
    CHECK((ran.code == kDone && ran.out.starts_with(start) && ran.err.empty()));
  }
  CHECK(capplan({}).out.empty());
}

TEST_CASE("flags that stand for keys are read as the keys are, and refused under their own names") {
  CHECK(cli::format_flag_name("traffic.max_bad_rows") == "--max-bad-rows");
  const Layer layer = cli::parse_key_flags({{"slo.ttft", "500ms"}, {"slo.tpot", ""}});
  REQUIRE(layer.settings.size() == 1);
  CHECK(std::get<double>(layer.settings.at("slo.ttft").value) == 0.5);
  CHECK(catch_flag_error([] { cli::parse_key_flags({{"slo.ttft", "soon"}}); }).place.file == "--ttft");
  CHECK(catch_flag_error([] {
          cli::parse_key_flags({{"slo.attainment", "95%"}, {"slo.percentile", "99"}});
        }).place.file == "--attainment");

  CHECK(cli::parse_duration_flag("--time", "2m") == 120);
  for (const char* text : {"0s", "-1s", "soon"}) {
    CHECK(catch_flag_error([&] { cli::parse_duration_flag("--time", text); }).place.source == text);
  }
}

TEST_CASE("a NAME=VALUE flag splits at its first equals sign, and a name may repeat") {
  CHECK(cli::parse_pair_flags("--where", {"a=1", "b==", "a="}) == LabelFilter{{"a", {"1", ""}}, {"b", {"="}}});
  for (const char* pair : {"a", "=1"}) CHECK_THROWS_AS(cli::parse_pair_flags("--where", {pair}), InputError);
  Layer layer;
  cli::add_pair_flags(layer, "traffic.where", "--where", {"a=1", "a=2"});
  CHECK(std::get<Strings>(layer.settings.at("traffic.where.a").value) == Strings{"1", "2"});
}

TEST_CASE("the flag --pool may be left out only where there is one pool") {
  const ResolvedPlan single{.pools = {{.name = "a"}}};
  const ResolvedPlan several{.pools = {{.name = "a"}, {.name = "b"}}};
  CHECK(cli::choose_pool(single, "").name == "a");
  CHECK(cli::choose_pool(several, "b").name == "b");
  CHECK_THROWS_AS(cli::choose_pool(single, "b"), InputError);
  CHECK_THROWS_AS(cli::choose_pool(several, ""), InputError);
}

TEST_CASE("the flags of Prometheus take a period of up to 400 days, plain labels and whole headers") {
  const std::string day = "2026-01-01";
  for (const auto& [flags, is_valid] :
       std::vector<std::pair<cli::PrometheusFlags, bool>>{{{"u", day, day, {"a_1=b"}, {"A: b c"}}, true},
                                                          {{"u", day, "2027-02-05"}, true},
                                                          {{"u", day, "2027-02-06"}, false},
                                                          {{"u", day, "2025-12-31"}, false},
                                                          {{"u", day, ""}, false},
                                                          {{"u", "soon", day}, false},
                                                          {{"u", day, day, {"a-1=b"}}, false},
                                                          {{"u", day, day, {}, {"A"}}, false},
                                                          {{"u", day, day, {}, {": b"}}, false},
                                                          {{"u", day, day, {}, {"A B: c"}}, false},
                                                          {{"u", day, day, {}, {"A: b\nC: d"}}, false}}) {
    CHECK(catch_flag_error([given = flags] { cli::parse_prometheus_flags(given, ""); }).message.empty() == is_valid);
  }
  CHECK(cli::parse_prometheus_flags({"u", day, day}, "").server.timeout_seconds == 60);
  CHECK(cli::parse_prometheus_flags({"u", day, day, {}, {}, "48h"}, "").server.timeout_seconds == 86'400);
}

TEST_CASE("the limits of diff and the budget of headroom are amounts that cannot be negative or foreign") {
  const Folder folder;
  const std::string priced = folder.write("plan.yaml", kSmallPlan + "cost.gpu_hour: 1\n");
  // Four replicas become five, which cost 25% or $730 a month more.
  const std::string grown = "traffic.peak_rps: 40\ncapacity.rps: 8\ncost.gpu_hour: 1\n";
  for (const auto& [limit, code] :
       {std::pair("26%", kDone), {"24%", kAnswerIsNo}, {"$731", kDone}, {"0", kAnswerIsNo}, {"-1", kCouldNotBeDone}}) {
    CHECK(capplan({"diff", priced, "-", fmt::format("--max-increase={}", limit)}, grown).code == code);
  }
  CHECK(capplan({"diff", priced, priced, "--exit-code"}).code == kDone);
  CHECK(capplan({"diff", "/dev/null", priced, "--exit-code"}).code == kAnswerIsNo);
  CHECK(capplan({"headroom", priced, "--budget", "€5000"}).code == kCouldNotBeDone);
}

TEST_CASE("the time of a measurement is six windows by default, and at least one and a half") {
  const auto preview = [](const Strings& more) {
    Strings arguments = {"measure", "-", "--url", "http://127.0.0.1:1", "--dry-run"};
    arguments.insert(arguments.end(), more.begin(), more.end());
    return capplan(arguments,
                   "slo.ttft: 1s\ntraffic: {peak_rps: 1, mean_prompt_tokens: 9, mean_output_tokens: 9, window: 2s}");
  };
  CHECK(preview({}).says("12 s"));
  CHECK(preview({"--time", "3s"}).code == kDone);
  CHECK(preview({"--time", "2.9s"}).says("about 12 s"));
}

}  // namespace capplan::test
