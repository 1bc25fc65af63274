#include "plan/file_kind.h"

#include "plan/plan_support.h"
#include "plan/yaml/yaml_outline.h"

namespace capplan::test {

TEST_CASE("the outline of YAML has the keys of its top level, up to the first error") {
  const YamlOutline outline = outline_yaml("a: &x {b: c}\nd: [e]\nf:\ng: *x\nh: i\nj: k: l\nm: n");
  CHECK(join(outline.keys, "") == "adfghj");
  CHECK((outline.is_block_map && !outline.is_valid && outline.first_scalar == "a"));
  CHECK(outline_yaml("[a, b]").keys.empty());
  CHECK_FALSE(outline_yaml("{a: b}").is_block_map);
}

TEST_CASE("a log is not taken for a plan because of a word in its rows") {
  const Folder folder;
  for (const auto& [text, is_log] :
       std::map<std::string, bool>{{"time,tenant\n2026-03-01 00:00:00,fleet\n2026-03-01 00:00:01,traffic\n", true},
                                   {"{\"slo\": 1}\n{\"slo\": NaN}\n", true},
                                   {"as_of: 2026-03-01\ntraffic.peak_rps: 3\n", false},
                                   {"as_of: 2026-03-01: oops\nreview: 2026-04-01\ntraffic:\n", false},
                                   {"{\"traffic\": {\"peak_rps\": 3}}\n", false}}) {
    INFO(text);
    const InputFile file = InputFile::at(folder.write("file", text));
    CHECK(errors_thrown_by([&] { refuse_other_kinds(file, "a plan"); }).size() == (is_log ? 1 : 0));
  }
}

TEST_CASE("actuals without an extension are told from a log by how they start") {
  const Folder folder;
  for (const auto& [text, is_actuals] : std::map<std::string, bool>{
           {"# nothing yet\n", true},
           {"---\ntrafic: {peak_rps: 3, mean_rps: 1}\n", true},
           {"traffic.peak_rps:3\n", true},
           {"{\n\t\"actual\": {\"spend\": 3}\n}", true},
           {"name,cost\na,1\n", false},
           {",wann,n\n0,1,2\n", false},
           {"{\"prompt\": \"a\"}\n{\"prompt\": \"b\"}\n", false},
           {"{\"name\": \"a\", \"time\": 1790812800}\n{\"name\": \"a\", \"time\": 1790812801}\n", false}}) {
    INFO(text);
    CHECK(is_actuals_file(InputFile::at(folder.write("file", text))) == is_actuals);
  }
}

}  // namespace capplan::test
