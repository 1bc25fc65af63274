// The lines of a JSON log, and the layouts that are turned into lines.
#include "logs/chunk_reader.h"
#include "logs/formats/json/json_records.h"

namespace capplan::test {

TEST_CASE("a JSON line is read alike by the parser and by its shape") {
  const std::string long_key(40, 'k');
  for (const auto& [line, row] : std::vector<std::pair<std::string, std::string>>{
           {R"({"time":@1,"prompt_tokens":10,"output_tokens":5})", "1:10/5"},
           {R"( { "time" : "@1" , "usage" : { "prompt_tokens" : 1e1 } },)", "1:10/-1"},
           {R"({"time":@1,"prompt_tokens":null,"output_tokens":"5"})", "1:-1/5"},
           {R"({"time":@1,"prompt_tokens":"\u00310"})", "1:10/-1"},
           {R"({"note":"a \"b\" \\","list":[1,{"time":2}],"time":@1,"prompt_tokens":10})", "1:10/-1"},
           {R"({"time":@1,"context_tokens":7,"prompt_tokens":10})", "1:10/-1"},
           {R"({"time":@1,"prompt_tokens":10,"context_tokens":7})", "1:10/-1"},
           {R"({"time":@1,"prompt_tokens":10,"prompt_tokens":7})", "1:10/-1"},
           {R"({"time":@1,"prompt_tokens":null,"context_tokens":7})", "1:7/-1"},
           {R"({"time":@1,"context_tokens":7,"prompt_tokens":null})", "1:7/-1"},
           {R"({"time":@1,"usage":"x {\"prompt_tokens\": 10}"})", "1:10/-1"},
           {R"({"time":@1,"request":{"prompt_tokens_x":3},")" + long_key + R"(":0,"prompt_tokens":10})", "1:10/-1"},
           {"\xEF\xBB\xBF{\"time\":@1,\"model\":\"caf\xE9\",\"prompt_tokens\":10}\r", "1:10/-1"},
           {"2026-10-01T00:00:03Z stdout F {\"model\":\"caf\xE9\",\"prompt_tokens\":10}", "3:10/-1"},
           {R"(2026-10-01T00:00:03Z stdout F {"time":@1,"prompt_tokens":10})", "1:10/-1"}}) {
    INFO(line);
    ChunkReader reader;
    CHECK(reader.read_json(fmt::format("{0}\n{0}\n{0}", line)) == 3);
    CHECK(reader.rows() == fmt::format("{0} {0} {0}", row));
  }
}

TEST_CASE("a JSON line that nearly has a known shape takes nothing from the line before") {
  const std::string first =
      R"({"time":@1,"a_key_that_is_longer_than_thirty_two_bytes":"x","prompt_tokens":10,"output_tokens":5})";
  struct Case {
    std::string from, to, row;
  };
  for (const Case& change : std::vector<Case>{{"10", "null", "1:-1/5"},
                                              {"prompt_tokens", "prompt_tokenz", "1:-1/5"},
                                              {"\"prompt", "\"xrompt", "1:-1/5"},
                                              {",\"output_tokens\":5", "", "1:10/-1"},
                                              {"\"x\"", "{\"y\":1}", "1:10/5"},
                                              {"5}", "5,\"cached_tokens\":3}", "1:10/5/3"},
                                              {"bytes\"", "bytesx", ""},
                                              {"\"x\"", "\"x\ty\"", ""},
                                              {"\"x\"", "\"x\\\"", ""},
                                              {"10", "", ""},
                                              {"5}", "5", ""},
                                              {"5}", "5}{}", ""},
                                              {"time", "tame", ""}}) {
    INFO(change.to);
    ChunkReader reader;
    reader.read_json(first + "\n" + replace_all(first, change.from, change.to) + "\n");
    CHECK(reader.rows() == trim("1:10/5 " + change.row));
    CHECK(reader.sink.notes().bad == (change.row.empty() ? 1 : 0));
  }
}

TEST_CASE("JSON lines of many shapes give the rows that were written") {
  Random random(11);
  std::string log;
  Strings expected;
  for (int line = 0; line < 600; ++line) {
    const Count second = random.whole(0, 9);
    const Count prompt = random.chance(0.2) ? -1 : random.whole(1, 999'999'999);
    const Count output = random.chance(0.2) ? -1 : random.whole(1, 99);
    Strings members = {fmt::format("\"time\":@{}", second),
                       fmt::format("\"key{}\":true", random.chance(0.5) ? line : 0)};
    if (prompt > 0) members.push_back(fmt::format("\"{}\":{}", "prompt_tokens", prompt));
    if (prompt > 0 && random.chance(0.3)) members.emplace_back("\"context_tokens\":7");
    if (output > 0) members.push_back(fmt::format("\"usage\":{{\"output_tokens\":{}}}", output));
    if (random.chance(0.2)) std::ranges::reverse(members);
    log += "{" + join(members, ",") + "}\n";
    expected.push_back(fmt::format("{}:{}/{}", second, prompt, output));
  }
  ChunkReader reader;
  reader.read_json(log);
  CHECK(reader.rows() == join(expected, " "));
}

TEST_CASE("comments and a container's own messages are no bad rows of a JSON log") {
  ChunkReader reader;
  CHECK(reader.read_json("\n# a\n// b\n2026-10-01 started\napp | ready\nwords\n{\"time\":@1}\n{\"time\":x}\n"
                         "app | {\"time\":\n{\"time\":y}") == 10);
  const logs::PassNotes notes = reader.sink.notes();
  CHECK(std::vector<size_t>{notes.good, notes.bad, notes.cut_off, notes.first_bad.at(0).line,
                            notes.first_bad.at(3).line} == std::vector<size_t>{1, 4, 1, 5, 9});
}

TEST_CASE("the prefix before a line's JSON is told from a table's row and a broken record") {
  for (const auto& [line, bytes] : std::vector<std::pair<std::string, size_t>>{{R"(app | {"a":1})", 6},
                                                                               {"app | {a}", 9},
                                                                               {"app | ready", 11},
                                                                               {"[main] up", 9},
                                                                               {"2026-10-01 ", 11},
                                                                               {"2026-10-01", 0},
                                                                               {"words and more", 0},
                                                                               {R"({"a":1})", 0},
                                                                               {R"(a{"a":1})", 0},
                                                                               {R"(1, {"a":1})", 0},
                                                                               {R"(1; {"a":1})", 0},
                                                                               {R"(b": {"a":1}})", 0}}) {
    INFO(line);
    CHECK(logs::measure_json_prefix(line) == bytes);
  }
  for (const char* head : {" {", "[ {", "[]", "a\n\nb\nc\nd\n{\"a\"", "app | {\"a\":1}\r\n"})
    CHECK(logs::looks_like_json(head));
  for (const char* head : {"[1]", "time\n1", "a\nb\nc\nd\ne\n{\"a\"", "app | {\"a\":1} x", "app | {a}"}) {
    CHECK_FALSE(logs::looks_like_json(head));
  }
}

TEST_CASE("each layout of JSON records becomes one record on a line, wherever the text is cut") {
  for (
      const auto& [text, lines] : std::vector<std::pair<std::string, std::string>>{
          {"[{\"a\":\"]}\\\"\\\\\"},\n{\"b\":\n[{}]}]", "{\"a\":\"]}\\\"\\\\\"}\n{\"b\": [{}]}\n"},
          {"{\n\"a\":1\n}\n{\n}", "{ \"a\":1 }\n{ }\n"},
          {R"({"meta":[{"x":1}],"data":[{"a":1}],"next":{"y":{}},"rows":[{"b":2}]})", "{\"a\":1}\n{\"b\":2}\n"},
          {R"({"x":{"observations":[{"startTime":1}]}})", "{\"startTime\":1}\n"},
          {R"({"r":[{"spans":[{"startTimeUnixNano":1,"attributes":[{"key":"k","value":{"intValue":7}}]}]}]})",
           R"({"startTimeUnixNano":1,"attributes":{"k":7},"spanId":null})"
           "\n"},
          {R"({"spans":[{"startTime":1,"spanID":"b","tags":[{"key":"k","value":7}],"references":[{"spanID":"a"}]},{x}]})",
           R"({"startTime":1,"spanID":"b","references":[{"spanID":"a"}],"attributes":{"k":7},"parentSpanId":"a"})"
           "\n{x}\n"},
          {R"({"data":[{"t":1,"results":[{"num_model_requests":2},{"num_model_requests":3}]}]})",
           "{\"num_model_requests\":2,\"t\":1}\n{\"num_model_requests\":3,\"t\":1}\n"},
          {R"([{"t":1,"results":[]},{"num_model_requests":2}])",
           "{\"num_model_requests\":null,\"t\":1}\n{\"num_model_requests\":2}\n"},
          {R"({"results":[{"num_model_requests":2}]})", "{\"num_model_requests\":2}\n"}}) {
    for (const size_t piece_bytes : {1, 1000}) {
      CHECK(transform_in_pieces(logs::choose_json_reflow(text), text, piece_bytes) == lines);
    }
  }
  for (const char* text : {"{\"a\":1}\n", "app | {\"a\":1}", R"({"data":[{"embedding":[1]}]})",
                           R"({"x":{"data":[{"a":1}]},"spans":[{"a":1}]})"}) {
    CHECK_FALSE(logs::choose_json_reflow(text));
  }
}

}  // namespace capplan::test
