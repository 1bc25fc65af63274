// Tests how capplan recognises its own JSON documents, and how it looks into the head of other JSON.
#include <sstream>

#include "capplan/io/text_stream.h"
#include "support.h"

namespace capplan::test {
namespace {

std::string read_piped_kind(const std::string& text) {
  std::istringstream pipe(text);
  return read_document_kind(InputFile::from_stream(pipe));
}

}  // namespace

TEST_CASE("a document's kind is the one at its top level, beside a format version") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {R"({"kind": "plan", "format_version": "1.2", "cut off)", "plan"},
      {R"({"a": [{"kind": "fit"}, 1, -1, 0.5, true, null], "format_version": "1.0", "b": "c", "kind": "diff"})",
       "diff"},
      {R"(/* edited */ {"kind": "plan", "name": "x", "format_version": "1.2"})", "plan"},
      {R"({"kind": "plan"} {"format_version": "1.2"})", ""},
      {R"({"kind": "plan", "a": {"format_version": "1.2"}})", ""},
      {R"({"kind": ["plan"], "format_version": "1.2"})", ""},
      {R"({"format_version": "1.2", "a": {"kind": "plan"}})", ""},
      {R"([{"kind": "plan", "format_version": "1.2"}])", ""},
      {"kind: plan\nformat_version: 1.2\n", ""},
      {"", ""}};
  for (const auto& [text, kind] : cases) {
    INFO(text);
    CHECK(document_kind(text) == kind);
    CHECK(read_piped_kind(text) == kind);
  }
}

TEST_CASE("a document is recognised however far its kind is from the start") {
  // Some of these put the key of the version across the end of a block.
  for (const size_t padding : {kHeadBytes - 20, kHeadBytes - 12, kHeadBytes, 2 * kHeadBytes - 20}) {
    const std::string start = R"({"a": [")" + std::string(padding, 'x') + R"("],)";
    CHECK(read_piped_kind(start + R"("format_version": "1.2", "kind": "profile"})") == "profile");
    CHECK(read_piped_kind(start + R"("kind": "profile"})").empty());
  }
}

TEST_CASE("looking for a document's kind reads only the head of a log") {
  for (const char* start : {"{\"time\": 1}\n", "[{\"time\": 1},", "time,tokens\n", "{time: 1"}) {
    std::istringstream pipe(start + std::string(4 * kHeadBytes, ' '));
    CHECK(read_document_kind(InputFile::from_stream(pipe)).empty());
    CHECK(static_cast<size_t>(pipe.tellg()) == kHeadBytes);
  }
}

TEST_CASE("a document of another kind or another major version is refused") {
  const auto check = [](const char* kind, const char* version) {
    check_document({{"kind", kind}, {"format_version", version}}, "plan", "file");
  };
  CHECK_NOTHROW(check("plan", "1.9"));
  CHECK_THROWS_AS(check("diff", "1.2"), InputError);
  CHECK_THROWS_AS(check("plan", "10.0"), InputError);
}

TEST_CASE("the head of a JSON text is parsed as far as it goes") {
  for (const auto& [head, expected] : {std::pair(R"({"a": [1, {"b": 2}], "c": "te)", R"({"a":[1,{"b":2}],"c":null})"),
                                       {R"({"a": {"b": [NaN, )", R"({"a":{"b":["NaN"]}})"},
                                       {R"({"a": 1, oops})", R"({"a":1})"},
                                       {R"({"a": 1} {"b": 2})", R"({"a":1})"},
                                       {"time,tokens", "null"},
                                       {"", "null"}}) {
    CHECK(parse_json_head(head).dump() == expected);
  }
}

}  // namespace capplan::test
