// Tests the JSON parser with its limits, and the lookup of values by path.
#include "capplan/util/diagnostic.h"
#include "support.h"

namespace capplan::test {
namespace {

std::string repeat_json(const std::string& item, int count) {
  std::string items = item;
  for (int i = 1; i < count; ++i) items += "," + item;
  return items;
}

std::string numbered_members(const std::string& value, int count) {
  Strings members;
  members.reserve(count);
  for (int i = 0; i < count; ++i) members.push_back(fmt::format("\"k{}\":{}", i, value));
  return join(members, ",");
}

Diagnostic json_refusal(const std::string& text) {
  try {
    parse_json(text, "file");
  } catch (const InputError& error) {
    return error.diagnostics()[0];
  }
  return {};
}

}  // namespace

TEST_CASE("JSON may have Python's numbers, comments, repeated keys and Windows-1252") {
  const Json json =
      parse_json("// a \"note\n{\"b\": 1, \"b\": [NaN, -Infinity, -1], \"a\": \"\\\"NaN // caf\xE9\\\\\"}", "");
  CHECK(json.dump() == R"({"b":["NaN","-Infinity",-1],"a":"\"NaN // café\\"})");
  CHECK(parse_json(R"({"b": 1, "a": 2})", "", {.is_wide = true}).dump() == R"({"a":2,"b":1})");
  CHECK(parse_json_values("{}[1]\n\n{\"a\": 2} // the end", "").size() == 3);
}

TEST_CASE("NaN and Infinity are numbers only outside strings, whatever a comment holds") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"NaN": NaN, "a": ["\" NaN", Infinity]})", R"({"NaN":"NaN","a":["\" NaN","Infinity"]})"},
      {"[ // \"\n NaN, /* NaN */ 1]", R"(["NaN",1])"},
      {"/* a */ NaN /* b */ // c", R"("NaN")"}};
  for (const auto& [text, expected] : cases) CHECK(parse_json(text, "").dump() == expected);
}

TEST_CASE("JSON values are visited one after another") {
  std::string visited;
  visit_json_values("[1]\n{\"a\": null} true", "", {}, [&](const Json& value) { visited += value.dump(); });
  CHECK(visited == R"([1]{"a":null}true)");
}

TEST_CASE("a value is found by its dotted path, as a number or as text") {
  const Json json = Json::parse(R"({"a": {"b.c": 1.5, "d": "2e1", "e": true}, "f": ["inf", "", "1x", null]})");
  CHECK(number_at(json, "a.b.c") == 1.5);
  CHECK(number_at(json, "a.d") == 20.0);
  CHECK(Strings{text_at(json, "a.b.c"), text_at(json, "a.d"), text_at(json, "a.e"), text_at(json, "f")} ==
        Strings{"1.5", "2e1", "true", ""});
  for (const char* path : {"x", "x.y", "a.x", "a.d.x"}) CHECK(at(json, path).is_null());
  for (const Json& value : at(json, "f")) CHECK_FALSE(number_at(value, ""));
}

TEST_CASE("faulty JSON is refused with its line") {
  CHECK(json_refusal("{\n\"a\": 1,\n}").place.line == 3);
  CHECK(json_refusal("[" + std::string(100'000, '\n') + "x]").place.line == 100'001);
  CHECK(json_refusal("[\"a\nb\"]").place.line == 1);
  CHECK(json_refusal("[1,\n").place.line == 2);
  CHECK(has(json_refusal("[1,}").message, "not valid"));
  CHECK(has(json_refusal("[1, 2").message, "cut off"));
  CHECK(has(json_refusal("[1e999]").message, "too large"));
  CHECK(has(json_refusal(" ").message, "empty"));
  CHECK(has(json_refusal("{} {}").message, "more than one"));
  CHECK(json_refusal(std::string(100, '[') + std::string(100, ']')).message.empty());
  CHECK(has(json_refusal(std::string(101, '[') + std::string(101, ']')).message, "nested"));
  CHECK(has(json_refusal("{" + numbered_members("0", 10'001) + "}").message, "10,000 keys"));
  CHECK(json_refusal("{" + numbered_members("0", 10'000) + "}").message.empty());
  CHECK(parse_json("{" + numbered_members("0", 10'001) + "}", "", {.is_wide = true}).size() == 10'001);
}

TEST_CASE("large values are skipped unless the reader names their key") {
  const std::string numbers = "[" + repeat_json("0", 10'001) + "]";
  for (const std::string& unused :
       {numbers, "[" + repeat_json(R"({"a": [1]})", 4000) + "]", "{" + numbered_members("0", 10'001) + "}",
        "{" + numbered_members("[" + repeat_json("0", 1000) + "]", 100) + "}"}) {
    const Json json =
        parse_json(fmt::format(R"({{"run": {{"unused": {}, "used": {}, "small": [1, 2]}}}})", unused, numbers), "",
                   {.large_keys = {"used"}});
    CHECK(at(json, "run.unused").size() == 1);
    CHECK(at(json, "run.used").size() == 10'001);
    CHECK(at(json, "run.small") == Json({1, 2}));
  }

  const std::string largest_kept = R"({"unused": [)" + repeat_json("0", 10'000) + "]}";
  CHECK(at(parse_json(largest_kept, "", {.large_keys = {"used"}}), "unused").size() == 10'000);
}

TEST_CASE("every request of a long run counts, beside large lists that are not read") {
  const std::string run = fmt::format(
      R"({{"8": {{"request_rate": 2, "completed": 20000, "duration": 10000, "start_times": [{0}], "output_lens": [{0}],
                  "ttfts": [{1},{2}], "itls": [{3}]}}}})",
      repeat_json("2", 20'000), repeat_json("0.5", 15'000), repeat_json("3", 5000), repeat_json("[0.01]", 20'000));
  CHECK(capplan_json({"capacity", "-", "--ttft", "1s"}, run)["runs/0/attainment_low"] == 0.75);
}

}  // namespace capplan::test
