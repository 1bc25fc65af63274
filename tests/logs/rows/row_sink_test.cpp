// The rules about single rows: their numbers, tokens, times and filters.
#include "logs/chunk_reader.h"

namespace capplan::test {

TEST_CASE("a short number is one to eight digits, whatever follows them") {
  for (const auto& [text, expected] : std::vector<std::pair<std::string, Count>>{{"0", 0},
                                                                                 {"907", 907},
                                                                                 {"12345678", 12'345'678},
                                                                                 {"99999999", 99'999'999},
                                                                                 {"123456789", -1},
                                                                                 {"", -1},
                                                                                 {"1/", -1},
                                                                                 {":1", -1},
                                                                                 {"1 2", -1},
                                                                                 {"\xB1", -1}}) {
    INFO(text);
    const std::string padded = text + "77777777";
    std::uint64_t number = 0;
    const bool is_read = logs::read_short_number(std::string_view(padded).substr(0, text.size()), number);
    CHECK((is_read ? static_cast<Count>(number) : -1) == expected);
  }
}

TEST_CASE("an amount may have a multiplier and a unit of rate") {
  struct Case {
    std::string text;
    double value = -1;
    bool is_rate = false;
    bool missing = false;
  };
  for (const Case& expected : std::vector<Case>{{"12", 12},
                                                {"1.5K", 1500},
                                                {"2 k req/s", 2000, true},
                                                {"3 Mil", 3e6},
                                                {"6M ops/min", 1e5, true},
                                                {"120 reqpm", 2, true},
                                                {"null", -1, false, true},
                                                {"5 req/ms"},
                                                {"5 tokens/s"},
                                                {"5 req"},
                                                {"many"}}) {
    INFO(expected.text);
    const logs::Amount amount = logs::read_amount(expected.text, false, false);
    CHECK(std::tuple(amount.value.value_or(-1), amount.is_rate, amount.missing) ==
          std::tuple(expected.value, expected.is_rate, expected.missing));
  }
}

TEST_CASE("a request's token counts are read, left unknown or reported") {
  struct Case {
    std::string columns, fields, row;
    size_t unreadable = 0;
  };
  const std::string usual = "prompt_tokens,output_tokens";
  const std::string anthropic = "input_tokens,cache_read_input_tokens,cache_creation_input_tokens";
  for (const Case& expected : std::vector<Case>{{usual, "50.0,12 tokens", "1:50/12"},
                                                {usual, "1000000000,1000000000", "1:1000000000/1000000000"},
                                                {usual, "1000000001,1", "1:-1/-1", 1},
                                                {usual, "1,1000000001", "1:-1/-1", 1},
                                                {usual, "12.5,1", "1:-1/1", 1},
                                                {usual, "12.25,1", "1:-1/1", 1},
                                                {usual, "1,-1", "1:1/-1", 1},
                                                {usual, "1,5 words", "1:1/-1", 1},
                                                {usual, "1,lots of them", "1:1/-1", 1},
                                                {usual, "null,-", "1:-1/-1"},
                                                {usual, "0,0", "1:-1/-1!"},
                                                {usual, "7,0", "1:7/0"},
                                                {usual + ",status", "7,x,500", "1:7/-1!"},
                                                {"prompt_tokens,cached_tokens", "7,7", "1:7/-1/7"},
                                                {"prompt_tokens,cached_tokens", "7,0", "1:7/-1/0"},
                                                {"prompt_tokens,cached_tokens", "7,", "1:7/-1/-2"},
                                                {"prompt_tokens,cached_tokens", "7,8", ""},
                                                {"prompt_tokens,cached_tokens", ",8", "1:-1/-1"},
                                                {anthropic, "1,20,300", "1:321/-1/20"},
                                                {anthropic, "0,0,300", "1:300/-1/0"},
                                                {anthropic, "1,,", "1:1/-1/-2"},
                                                {anthropic, "1,20,x", "1:-1/-1", 1},
                                                {anthropic + ",cached_tokens", "50,20,,0", "1:50/-1/0"},
                                                {anthropic + ",prompt_tokens", "1,20,300,99", "1:99/-1/20"}}) {
    INFO(expected.columns << " " << expected.fields);
    ChunkReader reader;
    reader.read_csv("time," + expected.columns + "\n@1," + expected.fields);
    CHECK(std::pair(reader.rows(), reader.sink.notes().unreadable) == std::pair(expected.row, expected.unreadable));
  }
}

TEST_CASE("a row whose time or count cannot be used is rejected with the fix for it") {
  for (const auto& [log, fix] : std::vector<std::pair<std::string, std::string>>{
           {"time\n36525", "--time-unit s for seconds"},
           {"time\n36526", "--time-unit excel"},
           {"time\n73049", "--time-unit excel"},
           {"time\n73050", "--time-unit s for seconds"},
           {"time,chat_id\n5,1", "--time-unit s for seconds"},
           {"time\n2026-10-01 10:00 CST", "--timezone"},
           {"time,value\n@1,5", "requests=value"},
           {"time,requests\n@1,many", "as a plain number"},
           {"time,requests\n@1,1000000000001", "as a plain number"},
           {"time,requests,failed_requests\n@1,5,6", "as a plain number"},
           {"time,requests,failed_requests\n@1,5,x", "as a plain number"},
           {"time,requests,output_tokens\n@1,,5", "fill in the count"},
           {"time,requests,prompt_tokens,cached_tokens\n@1,1,5,6", "prompt_tokens=NAME+NAME"}}) {
    INFO(log);
    ChunkReader reader;
    reader.read_csv(log);
    CHECK(has(reader.sink.notes().first_bad.at(0).problem->fix, fix));
  }
}

TEST_CASE("a row's time comes from its date and hour, and strays lie outside the bounds of the pass") {
  for (const auto& [log, rows] : std::vector<std::pair<std::string, std::string>>{
           {"date,hour\n2026-10-01,10", "36000:-1/-1"},
           {"date,time\n2026-10-01,00:01:00", "60:-1/-1"},
           {"date,time\n2020-01-01,@7", "7:-1/-1"},
           {"time,value,input_tokens\n@2,1,1\n@3,1,1", "3:1/-1"},
           {"time\n2026-10-01T10:00:00Z\n2026-10-01T10:00:01Z", "36000:-1/-1"}}) {
    ChunkReader reader;
    reader.pass.earliest = kLogStart + 3;
    reader.pass.latest = kLogStart + 36'000;
    reader.read_csv(log);
    CHECK(reader.rows() == rows);
  }

  // 02:30 in Paris was at 00:30 UTC and again at 01:30, 24 days after the start.
  ChunkReader paris({.timezone = "Europe/Paris"});
  paris.read_csv("time\n2026-10-25 02:30:00\n2026-10-25 02:30:00");
  CHECK(paris.rows() == "2075400:-1/-1 2079000:-1/-1");
  CHECK(paris.sink.notes().in_repeated_hour == 2);
}

TEST_CASE("a step of a rollup keeps its rate, failures, length and tokens") {
  // The figures are the requests, the failed ones, the seconds and the prompt tokens.
  for (const auto& [log, expected] : std::vector<std::pair<std::string, std::vector<double>>>{
           {"time,end_time,requests,prompt_tokens\n@1,@6,10,7.5", {10, 0, 5, 8}},
           {"time,end_time,requests\n@6,@1,10", {10, 0, 0, -1}},
           {"time,end_time,requests,prompt_tokens\n@1,@6,,0", {0, 0, 5, -1}},
           {"time,rpm\n@1,120", {2, 0, 0, -1}},
           {"time,rpm\n@1,120 req/s", {120, 0, 0, -1}},
           {"time,requests,failed_requests\n@1,10,10", {10, 10, 0, -1}},
           {"time,requests,failed_requests,avg_input_tokens\n@1,10,4,50", {10, 4, 0, 300}},
           {"time,rps,avg_prompt_tokens\n@1,2,50", {2, 0, 0, 100'000}},
           {"time,requests,status\n@1,10,500", {10, 10, 0, -1}},
           {"time,requests,status,prompt_tokens\n@1,10,500,9", {10, 0, 0, 9}}}) {
    INFO(log);
    ChunkReader reader;
    reader.read_csv(log);
    const auto step = reader.sink.rollup().take().at(0).rows.at(0);
    CHECK(std::vector<double>{step.requests, step.failed, 1.0 * step.seconds, step.tokens[0]} == expected);
  }
}

TEST_CASE("a request goes to each filter that takes it, and a row that is no demand to none") {
  ChunkReader reader({}, {{.where = {{"model", {"a*", "c"}}}}, {.from = kLogStart + 2, .until = kLogStart + 4}});
  reader.pass.sliced = {logs::kStatus, logs::kModel};
  reader.read_csv("time,model,status\n@1,ab,200\n@2, c,429\n@3,b,500\n@3,b,404\n@4,b,200\n");
  CHECK(reader.rows(0) == "1:-1/-1 2:-1/-1!");
  CHECK(reader.rows(1) == "2:-1/-1! 3:-1/-1!");

  const logs::Batch& batch = reader.sink.batches()[1];
  CHECK(Strings(batch.labels.begin(), batch.labels.begin() + 4) == Strings{"429", " c", "500", "b"});
  CHECK(std::vector{batch.rejected, batch.not_demand, reader.sink.batches()[0].not_demand} ==
        std::vector<std::uint64_t>{1, 1, 0});
  CHECK(reader.sink.notes().weight_by_match ==
        std::map<std::vector<size_t>, std::uint64_t>{{{}, 1}, {{0}, 1}, {{1}, 1}, {{0, 1}, 1}});
}

}  // namespace capplan::test
