// The search for requests that a log has more than once.
#include "logs/repeats.h"
#include "logs/chunk_reader.h"

namespace capplan::test {
namespace {

/// Returns the requests of a log that are left when it is read again with its repeats known.
std::string read_without_repeats(const std::string& log) {
  ChunkReader reader;
  reader.read_csv(log);
  reader.pass.repeats = logs::find_repeats(reader.sink.marks().all(), {{}});
  reader.read_csv(log);
  return reader.rows();
}

/// A file of rows without ids, each a time and a prompt length.
using RowsOfFile = std::vector<std::pair<Count, std::int32_t>>;

logs::Repeats find_overlaps_among(const std::vector<RowsOfFile>& files, const Strings& names = {"a", "b", "c"}) {
  logs::RowMarks marks;
  std::vector<logs::FileSpan> spans;
  for (size_t file = 0; file < files.size(); ++file) {
    spans.push_back({names[file], "", files[file].front().first, files[file].back().first});
    size_t line = 0;
    for (const auto& [micros, prompt] : files[file]) {
      marks.add({}, {.micros = micros, .place = {file, 0, line++}, .prompt = prompt}, true);
    }
  }
  return logs::find_repeats(marks.all(), spans);
}

}  // namespace

TEST_CASE("rows with one id are one request, with the fullest row's lengths at the first row's time") {
  for (const auto& [rows, expected] : std::vector<std::pair<std::string, std::string>>{
           {"@1,a,,\n@2,a,10,1\n@5,a,10,9", "1:10/9"},
           {"@5,a,10,9\n@7,a,10,1", "5:10/9"},
           {"@1,a,10,1\n@2,a,20,1", "1:10/1 2:20/1"},
           {"@1,a,10,1\n@1,b,10,1\n@1,-,10,1\n@1,-,10,1", "1:10/1 1:10/1 1:10/1 1:10/1"},
           {"@1,a-long-request-id-1,1,1\n@1,a-long-request-id-2,1,1", "1:1/1 1:1/1"},
           {"@0,a,10,1\n1790816400,a,10,1", "0:10/1"},
           {"@0,a,10,1\n1790816401,a,10,1", "0:10/1 3601:10/1"}}) {
    CHECK(read_without_repeats("time,request_id,prompt_tokens,output_tokens\n" + rows) == expected);
  }
}

TEST_CASE("an id at over twenty times, or on over a thousand rows, is a session's and no request's") {
  for (const auto& [rows, times, kept] :
       std::vector<std::array<int, 3>>{{20, 20, 1}, {21, 21, 21}, {1000, 1, 1}, {1001, 1, 1001}}) {
    std::string log = "time,request_id\n";
    for (int i = 0; i < rows; ++i) log += fmt::format("{},a\n", kLogStart + i % times);
    CHECK(std::ranges::count(read_without_repeats(log), ':') == kept);
  }
}

TEST_CASE("a span that only repeats the usage of its child is left out") {
  for (const auto& [rows, expected] :
       std::vector<std::pair<std::string, std::string>>{{"@1,t,a,,10,5\n@1,t,b,a,10,5", "1:10/5"},
                                                        {"@1,t,a,,,\n@2,t,b,a,10,5", "2:10/5"},
                                                        {"@1,t,a,,9,5\n@2,t,b,a,10,5", "1:9/5 2:10/5"},
                                                        {"@1,t,a,,10,4\n@2,t,b,a,10,5", "1:10/4 2:10/5"},
                                                        {"@1,t,a,,10,5\n@2,t,b,a,,", "1:10/5 2:-1/-1"},
                                                        {"@2,t,a,,10,5\n@1,t,b,a,10,5", "2:10/5 1:10/5"},
                                                        {"@1,t,a,,10,5\n@2,u,b,a,10,5", "1:10/5 2:10/5"}}) {
    const std::string log = "time,trace_id,span_id,parent_id,prompt_tokens,output_tokens,model\n" + rows + "\n";
    CHECK(read_without_repeats(replace_all(replace_all(log, "\n", ",m\n"), "model,m", "model")) == expected);
  }
}

TEST_CASE("files overlap only if they agree on the time that both cover") {
  using Overlaps = decltype(logs::Repeats::overlaps);
  const RowsOfFile early = {{1, 10}, {2, 20}, {3, 30}, {4, 40}};
  const RowsOfFile alike = {{1, 10}, {2, 10}};
  const logs::Repeats shared = find_overlaps_among({early, {{3, 30}, {4, 40}, {5, 50}}});
  CHECK(shared.overlaps == Overlaps{{1, {3, 4}}});
  CHECK(shared.repairs.size() == 1);
  std::vector<Count> times;
  for (Count micros = 2; micros <= 5; ++micros) times.push_back(shared.find_time({1, 0, 0}, micros));
  CHECK(times == std::vector<Count>{2, logs::Repeats::kDropped, logs::Repeats::kDropped, 5});
  CHECK(shared.find_time({0, 0, 0}, 3) == 3);

  for (const auto& [repeats, expected] : std::vector<std::pair<logs::Repeats, Overlaps>>{
           {find_overlaps_among({{{1, 10}, {4, 40}}, early}), {{0, {1, 4}}}},
           {find_overlaps_among({early, {{2, 20}, {3, 31}, {4, 40}}}), {}},
           {find_overlaps_among({early, {{4, 40}, {5, 50}}}), {{1, {4, 4}}}},
           {find_overlaps_among({{{1, 0}, {2, 0}}, {{2, 0}, {3, 0}}}), {}},
           {find_overlaps_among({alike, alike}), {}},
           {find_overlaps_among({alike, alike}, {"a.csv", "a (2).csv.gz"}), {{1, {1, 2}}}},
           {find_overlaps_among({early, early, early}), {{1, {1, 4}}, {2, {1, 4}}}}}) {
    CHECK(repeats.overlaps == expected);
  }
  CHECK_FALSE(logs::is_copy_of({"a.csv", "1"}, {"a.csv.gz", "2"}));
  CHECK_FALSE(logs::is_copy_of({"a.csv", "1"}, {"a.csv", "1"}));
}

TEST_CASE("marks are sampled beyond 100,000 rows, alike however the rows were shared") {
  std::array<logs::RowMarks, 3> marks;
  const logs::Cells cells{};
  const auto add = [&](Count row) {
    marks[0].add(cells, {.micros = row}, true);
    marks.at(1 + row % 2).add(cells, {.micros = row}, true);
  };
  for (Count row = 0; row < 100'000; ++row) add(row);
  CHECK(marks[0].is_complete());
  add(100'000);
  CHECK_FALSE(marks[0].is_complete());
  CHECK(marks[0].all().size() == Approx(50'000).margin(1000));

  marks[1].merge(std::move(marks[2]));
  CHECK(marks[1].all().size() == marks[0].all().size());
  CHECK_FALSE(marks[1].is_complete());
}

}  // namespace capplan::test
