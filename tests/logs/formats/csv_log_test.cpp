// The header and the rows of a CSV log.
#include "logs/chunk_reader.h"

namespace capplan::test {
namespace {

std::string refusal_of_csv_header(const std::string& head, const LogOptions& options = {}, bool is_first_look = true) {
  logs::Columns columns(options, {});
  if (!is_first_look) columns.learn({});
  return catch_log_refusal([&] { logs::find_csv_header(head, columns, "log"); });
}

}  // namespace

TEST_CASE("a log's header is the line with the most known columns, below any title") {
  struct Case {
    std::string above_rows;
    char separator;
    size_t lines;
    size_t least_fields;
  };
  const logs::Columns columns({}, {});
  for (const Case& expected : std::vector<Case>{{"time,model\n", ',', 1, 2},
                                                {"time\tmodel\t\t\n", '\t', 1, 2},
                                                {"time|a,b|model\n", '|', 1, 3},
                                                {"Report\n\nTime;Model\n", ';', 3, 2},
                                                {"Date,1 October\ndate,note\n", ',', 2, 2},
                                                {"time,a,b\ntime,model\n", ',', 2, 2},
                                                {"when;what\n", ';', 1, 2},
                                                {std::string(49, '\n') + "time,model\n", ',', 50, 2}}) {
    INFO(expected.above_rows);
    const logs::CsvHeader header = logs::find_csv_header(expected.above_rows + "5\n", columns, "log");
    CHECK(std::tuple(header.layout.separator, header.lines, header.layout.least_fields, header.bytes) ==
          std::tuple(expected.separator, expected.lines, expected.least_fields, expected.above_rows.size()));
  }
  CHECK(logs::find_csv_header("time,a\ntime,b\n", columns, "log").lines == 1);
  CHECK(logs::find_csv_header("time", columns, "log").bytes == 4);
}

TEST_CASE("the best field gets each slot of a table, and equally good counts are series") {
  const logs::Columns columns({.columns = {{"requests", "gpu*"}}}, {});
  const logs::CsvLayout layout =
      logs::build_checked_layout({"gpu0", "model_name", "ts", "model", "gpu1", "timestamp"}, columns, {});
  std::vector<size_t> fields;
  fields.reserve(layout.bound.size());
  for (const logs::BoundField& bound : layout.bound) fields.push_back(bound.field);
  CHECK(fields == std::vector<size_t>{5, 0, 3});
  CHECK(layout.series_fields == std::vector<size_t>{0, 4});
  CHECK(logs::build_checked_layout({"time", "count", "requests"}, logs::Columns({}, {}), {}).series_fields ==
        std::vector<size_t>{2});
}

TEST_CASE("a header that cannot be used is refused at its line, without quoting a prompt or a key") {
  const LogOptions dotted{.columns = {{"model", "a.b"}}};
  const std::string longest(24, 'x');
  for (const auto& [refusal, part] : std::vector<std::pair<std::string, std::string>>{
           {refusal_of_csv_header(std::string("a\0b", 3)), "not a text file"},
           {refusal_of_csv_header("1;sk-abc;tell me;m;" + longest + ";y" + longest + "\n2\n"),
            "1: found no header with a time column (the header has m and " + longest + ");"},
           {refusal_of_csv_header("a: b\nc\n"), "a time column;"},
           {refusal_of_csv_header("when"), "found no header"},
           {refusal_of_csv_header("when\n1\n", {}, false), "found no header"},
           {refusal_of_csv_header(std::string(50, '\n') + "time\n", {}, false), "found no header"},
           {refusal_of_csv_header("a\n1\n", {.columns = {{"time", "when"}}}), "with a \"when\" column"},
           {refusal_of_csv_header("title\ntime,model,Model\n"), "2: two columns are named \"model\""},
           {refusal_of_csv_header("time,zone,zone\n", {.by = {"zone"}}), "two columns are named \"zone\""},
           {refusal_of_csv_header("time,a\n", {.columns = {{"model", "b"}}}),
            "named \"b\" (the header has time and a)"},
           {refusal_of_csv_header("time,a\n", dotted, false), "no column is named \"a.b\""}}) {
    INFO(refusal);
    CHECK(has(refusal, part));
  }
  for (const std::string& refusal :
       {refusal_of_csv_header("time,a\n", dotted), refusal_of_csv_header("time,metadata\n", dotted, false),
        refusal_of_csv_header("time,rps,rps\n"), refusal_of_csv_header("time,requests,requests\n"),
        refusal_of_csv_header("time,path,path,note,note\n"), refusal_of_csv_header(std::string("time\n\0", 6))}) {
    CHECK(refusal.empty());
  }
}

TEST_CASE("rows below a later header are put into the order of the first") {
  const logs::Columns columns({}, {});
  const logs::CsvLayout layout = logs::build_checked_layout({"time", "prompt_tokens", "note", "gone"}, columns, {});
  const std::string log = "1,10,a,b\nNote,context_tokens,timestamp\n\"say \"\"x\"\"\",20,2\n\nc,30\n";
  CHECK(transform_in_pieces(logs::make_csv_realigner(layout, columns), log, 7) ==
        "1,10,a,b\n\n\"2\",\"20\",\"say \"\"x\"\"\",\"\"\n\n\"\",\"30\",\"c\",\"\"\n");
}

TEST_CASE("each record of a CSV log is read, skipped or rejected, with or without quotes in its chunk") {
  struct Case {
    std::string record;
    std::string rows;
    std::string problem;
  };
  for (const Case& expected : std::vector<Case>{{"a,@1,10,5", "1:10/5"},
                                                {"a,@1,10,5\r", "1:10/5"},
                                                {"a, @1,10,5, ,", "1:10/5"},
                                                {"total, @1,10,5", "1:10/5"},
                                                {std::string(63, 'x') + ",@1,10,5", "1:10/5"},
                                                {"a,@1,10,5" + std::string(200, ','), "1:10/5"},
                                                {""},
                                                {",,,"},
                                                {"---,===,___, "},
                                                {"# a comment"},
                                                {",#@1,10,5"},
                                                {"Grand Total,,10,5"},
                                                {"tenant,time,prompt_tokens,output_tokens"},
                                                {"a,@1,10", "", "fewer fields"},
                                                {"a,@1,10,5,x", "", "more fields"},
                                                {"a,,10,5", "", "no time"},
                                                {"a,soon,10,5", "", "cannot be read"}}) {
    for (const char* tenant : {"z", "\"z\""}) {
      INFO(expected.record << tenant);
      ChunkReader reader;
      CHECK(reader.read_csv(
                fmt::format("tenant,time,prompt_tokens,output_tokens\n{}\n{},@9,1,1\n", expected.record, tenant)) == 2);
      CHECK(reader.rows() == trim(expected.rows + " 9:1/1"));
      CHECK((expected.problem.empty() ? reader.problem().empty() : has(reader.problem(), expected.problem)));
      CHECK(reader.sink.notes().files_with_new_header.empty());
    }
  }
}

TEST_CASE("a CSV log's lines are counted through quotes, and only an unfinished last one is cut off") {
  struct Case {
    std::string records;
    size_t lines, bad, cut_off, first_bad_line;
  };
  for (const Case& expected : std::vector<Case>{{"@1\n@2,a\n@3", 3, 2, 1, 0},
                                                {"@1,a\n@3\n", 2, 1, 0, 1},
                                                {"@1,\"a\nb\"\n@2\n@3", 4, 2, 1, 2},
                                                {"@1,a\n@2,\"b\n@3,c\n@4,d", 4, 3, 0, 1}}) {
    INFO(expected.records);
    ChunkReader reader;
    const size_t lines = reader.read_csv("time,note\n" + expected.records);
    const logs::PassNotes notes = reader.sink.notes();
    CHECK(std::vector<size_t>{lines, notes.bad, notes.cut_off, notes.first_bad.at(0).line} ==
          std::vector{expected.lines, expected.bad, expected.cut_off, expected.first_bad_line});
  }
}

TEST_CASE("a different header further down a CSV log is noted") {
  ChunkReader reader;
  reader.read_csv("time,model\n@1,a\nmodel,timestamp\n");
  CHECK(reader.sink.notes().files_with_new_header.size() == 1);
}

TEST_CASE("the tokens of a wide export go with its first counted series, and its means with all") {
  for (const auto& [column, expected] : std::vector<std::pair<std::string, std::map<double, double>>>{
           {"prompt_tokens", {{5, 0}, {2, 100}, {3, 0}}}, {"avg_prompt_tokens", {{5, 500}, {2, 200}, {3, 300}}}}) {
    ChunkReader reader({.columns = {{"requests", "*l"}}});
    reader.read_csv("time,total,idle_pool,a_pool,b_pool," + column + "\n@1,5,,2,3,100\n");
    std::map<double, double> prompts_by_requests;
    for (const auto& series : reader.sink.rollup().take()) {
      prompts_by_requests[series.rows.at(0).requests] = series.rows.at(0).tokens[0];
    }
    CHECK(prompts_by_requests == expected);
  }
}

}  // namespace capplan::test
