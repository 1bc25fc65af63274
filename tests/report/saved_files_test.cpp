// Files that released versions of capplan wrote have to open whole in every later version, and damaged ones have to be
// refused under the name of the field.
#include <sstream>

#include "capplan/benchmarks/measured/measurement_json.h"
#include "capplan/logs/profile/profile_json.h"
#include "capplan/model/shape_json.h"
#include "capplan/report/reports.h"
#include "report/artifact/saved_plan.h"
#include "support.h"

namespace capplan::test::saved_files {
namespace {

const Strings kArtifacts = {"format-1/chat", "format-1/everything", "format-1.1/contracts", "format-1.1/measured"};

std::string fixture(const std::string& name) { return source_path("tests/fixtures/" + name); }

Json load_fixture(const std::string& name) { return Json::parse(contents_of(fixture(name))); }

/// Returns the paths at which `again` lacks or changes something of `saved`. It may have more, as later formats do.
std::string find_losses(const Json& saved, const Json& again) {
  Strings paths;
  for (const Json& change : Json::diff(saved, again)) {
    if (change["op"] != "add") paths.push_back(change["path"]);
  }
  return join(paths, " ");
}

Snapshot open_artifact(const Json& artifact) {
  std::istringstream text(artifact.dump());
  return read_artifact(InputFile::from_stream(text));
}

/// One edit to a saved file, and the field that its refusal has to name. That is "" if the file still has to open.
struct Damage {
  std::string pointer;
  Json value;
  std::string field;
};

void check_damages(const Json& sound, const std::function<void(const Json&)>& open, const std::vector<Damage>& cases) {
  for (const Damage& damage : cases) {
    INFO(damage.pointer << " = " << damage.value.dump());
    Json json = sound;
    json[Json::json_pointer(damage.pointer)] = damage.value;
    std::string field;
    try {
      open(json);
    } catch (const InputError& error) {
      const Strings parts = split(error.diagnostics().at(0).message, '"');
      field = parts.size() > 1 ? parts[1] : parts[0];
    }
    CHECK(field == damage.field);
  }
}

MeasurementRecord open_measurement(const Json& record) { return restore_measurement(record, "saved.json"); }

}  // namespace

TEST_CASE("a saved artifact has the inputs of its plan, and the figures that were signed") {
  for (const std::string& name : kArtifacts) {
    INFO(name);
    const Json saved = load_fixture(name + ".json");
    const Ran diff = capplan_json({"diff", fixture(name + ".json"), fixture(name + ".yaml")});
    CHECK(diff["totals/gpus/old"] == saved["totals"]["gpus"]);
    CHECK(diff.number("totals/cost_per_month/old") == Approx(saved["totals"]["cost_per_month"].get<double>()));
    // A later version may correct a result, and the diff then names capplan itself as the cause.
    for (const Json& cause : diff["causes"]) CHECK(cause["key"] == "capplan");
    CHECK(diff["other_changes"].empty());
  }
}

TEST_CASE("every input, variant, model and finding of a saved artifact survives reading and writing again") {
  int models = 0;
  for (const std::string& name : kArtifacts) {
    INFO(name);
    const Json saved = load_fixture(name + ".json");
    const Snapshot snapshot = open_artifact(saved);
    CHECK(snapshot.findings.size() == saved["findings"].size());
    for (size_t i = 0; i < saved["pools"].size(); ++i) {
      const Json& pool = saved["pools"][i];
      const Json again =
          fields_to_json(artifact::save_inputs(snapshot.plan.pools.at(i)), artifact::describe_saved_inputs);
      for (const char* part : {"name", "inputs", "evidence", "overlays"}) {
        CHECK(find_losses(pool[part], again[part]).empty());
      }
      if (!pool["evidence"]["model"].is_null()) ++models;

      const RecordedResult& results = snapshot.recorded.at(pool["name"]);
      CHECK(results.replicas == number_at(pool, "sizing.replicas"));
      CHECK(results.runs_out == Date::parse(text_at(pool, "order.runs_out")));
      CHECK(results.order_by == Date::parse(text_at(pool, "order.order_by")));
      for (const Json& fleet : pool["replay"]) CHECK(fleet["minutes_over"] == results.minutes_over.at(fleet["id"]));
    }
  }
  CHECK(models > 0);
}

TEST_CASE("the payments of an artifact are read where its format has them, and computed where it does not") {
  Json artifact = plan(kSmallPlan + "as_of: 2026-10-01\nfleet: {in_service: 2}\ncost: {gpu_hour: 1}").json();
  artifact["pools"][0].update({{"bill_per_month", 1}, {"spend", 2}, {"commitment", 3}, {"next_commitment", 4}});
  const auto read_as = [&](const char* version) {
    artifact["format_version"] = version;
    return open_artifact(artifact).recorded.at("default").payments;
  };
  const Payments current = read_as("1.2");
  CHECK((current.bill_per_month == 1 && current.spend == 2 && current.commitment == 3 && current.next_commitment == 4));
  CHECK(read_as("1.1").bill_per_month == 1);
  CHECK(read_as("1.1").next_commitment != 4);
  CHECK(read_as("1.0").bill_per_month == 2 * 730);
  CHECK(open_artifact(plan(kSmallPlan).json()).recorded.at("default").payments.bill_per_month == 0);
}

TEST_CASE("an artifact still tells that its rate came from closed loops") {
  const Folder folder;
  const std::string slo = "traffic: {peak_rps: 30}\nslo: {ttft: 1s}\n";
  const std::string closed =
      folder.write("closed.csv", "concurrency,achieved_rps,completed,p99_ttft_ms\n64,8,4000,500\n");
  const std::string open = folder.write("open.csv", "request_rate,achieved_rps,completed,p99_ttft_ms\n8,8,4000,500\n");
  const auto is_closed = [](const Json& artifact) {
    return open_artifact(artifact).recorded.at("default").from_closed_loops;
  };
  CHECK(is_closed(plan(slo, {"capacity.from=" + closed, "capacity.allow_closed_loop=true"}).json()));
  CHECK(is_closed(plan(slo, {"capacity.from=" + closed, "capacity.basis=throughput"}).json()));
  CHECK_FALSE(is_closed(plan(slo, {"capacity.from=" + open}).json()));
  CHECK_FALSE(is_closed(plan(slo + "capacity: {from: [" + open + ", " + closed + "]}").json()));
  CHECK_FALSE(is_closed(
      plan(slo + "capacity: {rps: 8}\noptions: {a: {capacity: {allow_closed_loop: true, from: " + closed + "}}}")
          .json()));

  // Format 1.1 has a field for it.
  Json old = load_fixture("format-1.1/measured.json");
  CHECK_FALSE(is_closed(old));
  old["pools"][0]["capacity"]["from_closed_loops"] = true;
  CHECK(is_closed(old));
}

TEST_CASE("a damaged artifact is refused under the name of the field") {
  const Json sound = plan(kSmallPlan + "scenarios: {more: {traffic.peak_rps: 40}}").json();
  const Json window = {1, 1, 1};
  const std::string peak = "/pools/0/inputs/traffic.peak_rps";
  const std::string evidence = "/pools/0/evidence";
  const Json& scenario = sound["pools"][0]["overlays"]["scenarios"][0];
  check_damages(sound, open_artifact,
                {{"/pools", Json::array(), "pools"},
                 {"/pools/1", sound["pools"][0], "pools.name"},
                 {"/pools/0/name", "a b", "pools.name"},
                 {"/currency", "EUR", "currency"},
                 {"/as_of", "soon", "as_of"},
                 {"/totals/gpus", 5, "totals.gpus"},
                 {"/totals/gpus", 3, "totals.gpus"},
                 {"/totals/gpus", nullptr, "totals.gpus"},
                 {"/pools/0/sizing/replicas", 10'000'000, ""},
                 {"/pools/0/sizing/replicas", 10'000'001, "sizing.replicas"},
                 {"/pools/0/sizing/gpus", 2e15, "sizing.gpus"},
                 {"/pools/0/cost/per_month", -1, "pools.cost.per_month"},
                 {"/pools/0/inputs", 1, "inputs"},
                 {"/pools/0/inputs/unheard_of", sound[Json::json_pointer(peak)], "unheard_of"},
                 {"/pools/0/inputs/actual.spend", sound[Json::json_pointer(peak)], "actual.spend"},
                 {peak + "/origin", 1, "traffic.peak_rps"},
                 {peak + "/value", Json::array(), "traffic.peak_rps"},
                 {peak + "/low", 20, ""},
                 {peak + "/high", -1, "traffic.peak_rps"},
                 {evidence, nullptr, "evidence"},
                 {evidence + "/joint_loads/a", Json::parse("[[0, 1]]"), ""},
                 {evidence + "/joint_loads/a", Json::parse("[[0, 1.1]]"), "pools.evidence.joint_loads"},
                 {evidence + "/joint_loads/a", Json::parse("[[-0.1, 1]]"), "pools.evidence.joint_loads"},
                 {evidence + "/joint_loads/a", Json::parse("[[0, 1, 1]]"), "pools.evidence.joint_loads"},
                 {evidence + "/joint_loads/a", Json::array(), "pools.evidence.joint_loads"},
                 {evidence + "/windows", std::vector<Json>(100, window), ""},
                 {evidence + "/windows", std::vector<Json>(101, window), "pools.evidence.windows"},
                 {evidence + "/windows/0", {0, 1, 1}, "pools.evidence.windows"},
                 {evidence + "/windows/0", {1, 2e15, 1}, "pools.evidence.windows"},
                 {evidence + "/replayed_windows/0", {1, 1}, "pools.evidence.replayed_windows"},
                 {"/pools/0/overlays/scenarios/0/name", "", "overlays.scenarios"},
                 {"/pools/0/overlays/options", std::vector<Json>(201, scenario), "overlays.options"},
                 {"/findings/0", {{"code", "new-code"}, {"severity", "note"}}, ""},
                 {"/findings/0", {{"code", "a"}, {"severity", "fatal"}}, "findings.severity"},
                 {"/findings/0", {{"severity", "note"}}, "findings.code"}});

  Json newer = sound;
  newer["format_version"] = "1.9";
  newer["pools"][0]["inputs"]["unheard_of"] = sound[Json::json_pointer(peak)];
  CHECK(capplan({"export", "-", "prometheus-rules"}, newer.dump()).says("use a newer version of capplan"));
}

TEST_CASE("every field of a saved profile survives reading and writing again") {
  for (const std::string name : {"format-1/profile.json", "format-1.1/profile.json"}) {
    INFO(name);
    Json saved = load_fixture(name);
    for (const char* shared : {"kind", "format_version", "findings"}) saved.erase(shared);
    CHECK(find_losses(saved, saved_json(restore_profile(saved, name))).empty());
  }
}

TEST_CASE("a damaged profile is refused under the name of the field") {
  const Json sound = load_fixture("format-1.1/profile.json");
  const double failed = sound["failed"];
  check_damages(sound, [](const Json& json) { restore_profile(json, "saved.json"); },
                {{"/peak_rps", 0, "peak_rps"},
                 {"/mean_rps", 0, "mean_rps"},
                 {"/window_seconds", 0, "window_seconds"},
                 {"/rejected", failed, ""},
                 {"/rejected", failed + 1, "rejected"},
                 {"/series/step_seconds", 60, ""},
                 {"/series/step_seconds", 59, "series"},
                 {"/series/step_seconds", 10'000'000'000, "series"},
                 {"/series/window_seconds", 0, "series"},
                 {"/series/start", "noon", "series.start"},
                 {"/series/uncached_prompt_tokens", std::vector<int>(9999), "series"},
                 {"/series/output_tokens", std::vector<int>(9999), "series"},
                 {"/heavy_windows/0", {{"start", 0}, {"rps", 0}}, "heavy_windows"},
                 {"/slicings/0/bin_seconds", 0, "bin_seconds"},
                 {"/slices", nullptr, "slices"},
                 {"/busy_windows/0/seconds", 1, ""},
                 {"/busy_windows/0/seconds", 0.9, "busy_windows"},
                 {"/busy_windows/0/role", "quietest", "busy_windows.role"},
                 {"/busy_windows/0/sample/microseconds/0", 1'000'000'000'000, "busy_windows"}});
}

TEST_CASE("a damaged model shape is refused under the name of the field") {
  const ModelShape shape{.kinds = {{}}, .layers = {0}, .hidden = 1, .vocabulary = 1, .heads = 1, .kv_heads = 1};
  CHECK(restore_shape(saved_json(shape), "saved.json") == shape);
  check_damages(saved_json(shape), [](const Json& json) { restore_shape(json, "saved.json"); },
                {{"/layers", Json::array(), "layers"},
                 {"/layers/0", 1, "layers"},
                 {"/layers", std::vector<int>(10'000), ""},
                 {"/layers", std::vector<int>(10'001), "layers"},
                 {"/heads", 0.5, "heads"},
                 {"/heads", 1e9, "heads"},
                 {"/kv_heads", 0.5, "kv_heads"},
                 {"/hidden", 0.5, "hidden"},
                 {"/vocabulary", 0.5, "vocabulary"},
                 {"/kinds/0/cache", "huge", "kinds.cache"}});
}

TEST_CASE("every field of a saved measurement survives, and it gives the rate that it proved") {
  const Json saved = load_fixture("format-1.1/measurement.json");
  CHECK(find_losses(saved["record"], saved_json(open_measurement(saved["record"]))).empty());
  CHECK(capplan_json({fixture("format-1.1/measured.yaml")})["pools/0/capacity/measured_rps"] == saved["capacity_rps"]);

  const Json artifact = load_fixture("format-1.1/measured.json");
  CHECK(capplan_json({fixture("format-1.1/measured.yaml")})["pools/0/capacity/grade"] ==
        artifact["pools"][0]["capacity"]["grade"]);
}

TEST_CASE("the status numbers of a measurement of format 1.1 keep their meanings") {
  const Strings meanings = split(
      "answered hung-up no-connection unauthorized not-found refused too-many-requests server-error error-in-stream "
      "cut timed-out endless not-understood no-usage short-answer short-prompt",
      ' ');
  Json record = load_fixture("format-1.1/measurement.json")["record"];
  for (size_t i = 0; i < meanings.size(); ++i) record["runs"][0]["requests"]["ending"][i] = i;

  const std::vector<MeasuredRequest> requests = open_measurement(record).runs.at(0).requests;
  for (size_t i = 0; i < meanings.size(); ++i) CHECK(traits_of(requests.at(i).status).name == meanings[i]);
}

TEST_CASE("a measurement names the statuses that its numbers stand for") {
  Json record = saved_json(open_measurement(load_fixture("format-1.1/measurement.json")["record"]));
  Json& requests = record["runs"][0]["requests"];
  REQUIRE(requests["ending"][0] == 1);
  CHECK(requests["ending_names"][1] == "hung-up");

  // A later release may have other statuses, in another order. Only one that is in use has to be known.
  requests["ending_names"] = Json::array({"unheard-of", "timed-out"});
  CHECK(open_measurement(record).runs[0].requests[0].status == RequestStatus::kTimedOut);
  check_damages(record, open_measurement,
                {{"/runs/0/requests/ending/0", 0, "runs.requests.ending"},
                 {"/runs/0/requests/ending/0", 2, "runs.requests.ending"},
                 {"/runs/0/requests/ending/0", -1, "runs.requests.ending"}});
}

TEST_CASE("a damaged measurement is refused under the name of the field") {
  const MeasuredRun run{.rps = 1, .planned = 1, .requests = {{.first_micros = 5, .last_micros = 5}}};
  MeasurementRecord record{.window_seconds = 1, .runs = {run, run}};
  record.runs[1].stopped = true;
  check_damages(saved_json(record), open_measurement,
                {{"/replicas", 0, "replicas"},
                 {"/window_seconds", 0, "window_seconds"},
                 {"/prefix_cache_hit", 0.99, ""},
                 {"/prefix_cache_hit", 1, "prefix_cache_hit"},
                 {"/runs/0/offered_rps", 0, "offered_rps"},
                 {"/runs/0/planned", 2, "planned"},
                 {"/runs/1/planned", 2, ""},
                 {"/runs/1/planned", 0, "planned"},
                 {"/runs/0/requests/first_microseconds/0", 0, ""},
                 {"/runs/0/requests/first_microseconds/0", -1, "requests"},
                 {"/runs/0/requests/last_microseconds/0", 4, "requests"},
                 {"/runs/0/requests/output_tokens/0", -1, "requests"},
                 {"/runs/0/requests/output_tokens/1", 1, "runs.requests.output_tokens"}});
}

TEST_CASE("a saved file opens with its keys sorted, as jq -S leaves it") {
  const Folder folder;
  const auto sort_keys = [&](const std::string& name) {
    return folder.write(name, nlohmann::json::parse(contents_of(fixture(name))).dump(2));
  };
  for (const char* name : {"format-1/profile.json", "format-1.1/profile.json"}) {
    CHECK(capplan_json({"profile", sort_keys(name)}).out == capplan_json({"profile", fixture(name)}).out);
  }
  CHECK(capplan({"diff", sort_keys("format-1.1/contracts.json"), fixture("format-1.1/contracts.json"), "--exit-code"})
            .code == kDone);
  CHECK(capplan_json({"capacity", sort_keys("format-1.1/measurement.json"), "--ttft", "10s"}).number("capacity_rps") >
        0);
}

}  // namespace capplan::test::saved_files
