#include "capplan/plan/plan_edits.h"

#include "support.h"

namespace capplan::test {
namespace {

/// Returns the edited text, or the refusal.
std::string edit_plan_text(const std::string& text, const std::vector<PlanEdit>& edits) {
  const Folder folder;
  for (const char* log : {"a.csv", "b, #2.csv"}) folder.write(log, "time\n1790812800\n1790812801\n");
  const InputFile file = InputFile::at(folder.write("plan.yaml", text));
  const ResolvedPlan before = load_plan(read_plan_file(file), {});
  try {
    return apply_plan_edits(file, before, edits, {});
  } catch (const InputError& error) {
    return error.what();
  }
}

PlanEdit set_peak(double rps, const std::string& reason = "") {
  return {kDefaultPool, "traffic.peak_rps", rps, reason};
}

}  // namespace

TEST_CASE("an old reason becomes a comment when its value changes or goes") {
  const std::string text =
      "capacity.rps: 1\ntraffic:\n  peak_rps:\n    value: 6\n    low: 5  # guess\n    reason: May\n";
  CHECK(edit_plan_text(text, {set_peak(4)}) ==
        "capacity.rps: 1\ntraffic:\n  # traffic.peak_rps was 6: May\n  peak_rps:\n    value: 4\n    # guess\n");
  CHECK(edit_plan_text(text, {set_peak(7, "June")}) ==
        "capacity.rps: 1\ntraffic:\n  # traffic.peak_rps was 6: May\n  peak_rps:\n    value: 7\n    low: 5  # guess\n"
        "    reason: \"June\"\n");
  CHECK_FALSE(has(edit_plan_text(text, {set_peak(6)}), "was 6"));
  CHECK(edit_plan_text(kSmallPlan + "traffic.mean_rps: {value: 2, reason: May}\n",
                       {{kDefaultPool, "traffic.mean_rps"}}) == kSmallPlan + "# traffic.mean_rps was 2: May\n");
}

TEST_CASE("a reason, a text and a list of paths are read back as they were given") {
  const std::string words = R"(a, b: "c" # {d} *e \ é)";
  for (const std::string& text : {kSmallPlan, std::string("traffic.peak_rps: 30\ncapacity.rps: 8\n"),
                                  std::string(R"({"traffic": {"peak_rps": 30}, "capacity.rps": 8})")}) {
    const std::string edited = edit_plan_text(text, {set_peak(40, words), {kDefaultPool, "traffic.source", words}});
    INFO(edited);
    CHECK(plan(edited)["pools/0/inputs/traffic.peak_rps/reason"] == words);
    CHECK(plan(edited)["pools/0/inputs/traffic.source/value"] == words);
    CHECK(Json::accept(edited) == text.starts_with('{'));
  }
  CHECK(edit_plan_text(kSmallPlan, {{kDefaultPool, "traffic.from", Strings{"a.csv", "b, #2.csv"}},
                                    {kDefaultPool, "traffic.peak_rps"}}) ==
        "traffic: {from: [a.csv, \"b, #2.csv\"]}\ncapacity: {rps: 8}\n");
}

TEST_CASE("an edit never reaches a scenario or an option through an anchor") {
  for (const char* text : {"traffic.peak_rps: &p 3\nscenarios.s.traffic.peak_rps: *p\n",
                           "traffic: &t {peak_rps: 3}\noptions: {o: {traffic: *t}}\n",
                           "traffic: &t {peak_rps: 3}\nscenarios: {s: {traffic: {<<: *t, scale: 2}}}\n",
                           "scenarios: {s: {traffic: &t {peak_rps: 3}}}\ntraffic: *t\n"}) {
    INFO(text);
    const std::string refusal = edit_plan_text(std::string(text) + "capacity.rps: 1\n", {set_peak(7)});
    CHECK((has(refusal, "alias") && has(refusal, "the plan is unchanged")));
  }
  CHECK(edit_plan_text("capacity.rps: &n 3\ntraffic.peak_rps: *n\n", {set_peak(7)}) ==
        "capacity.rps: &n 3\ntraffic.peak_rps: 7\n");
}

TEST_CASE("a key of the top level goes only when no pool needs it") {
  const std::string text = kSmallPlan + "traffic.mean_rps: 9\npools: {a: {}, b: {}}\n";
  CHECK(has(edit_plan_text(text, {{"a", "traffic.mean_rps"}}), "the plan is unchanged"));
  CHECK(edit_plan_text(text, {{"a", "traffic.mean_rps"}, {"b", "traffic.mean_rps", 5.0}}) ==
        kSmallPlan + "pools: {a: {}, b: {traffic.mean_rps: 5}}\n");
}

}  // namespace capplan::test
