// Tests the PromQL that capplan writes, and the range replies that it reads.
#include "capplan/prometheus/matrix.h"
#include "capplan/prometheus/metrics.h"
#include "support.h"

namespace capplan::test {

TEST_CASE("PromQL offers every name under every prefix") {
  CHECK(PromQl({"a:", "a_"}, {}).gauge({"new", "old"}) == "a:new or a_new or a:old or a_old");
  CHECK(PromQl({"a:"}, {{"pool", {"x"}}}).rate({"new", "old"}, "_sum", 59.5, "b=\"\"") ==
        R"(rate(a:new_sum{pool="x",b=""}[60s]) or rate(a:old_sum{pool="x",b=""}[60s]))");
}

TEST_CASE("a label's value cannot escape from its PromQL matcher") {
  const std::vector<std::pair<Strings, std::string>> cases = {{{"a.b"}, R"(m{l="a.b"})"},
                                                              {{"\"} or x\\\n"}, R"(m{l="\"} or x\\\u000a"})"},
                                                              {{"a.*"}, R"(m{l=~"a\\..*"})"},
                                                              {{"a?"}, R"(m{l=~"a."})"},
                                                              {{"a|b", "(c+)"}, R"x(m{l=~"a\\|b|\\(c\\+\\)"})x"}};
  for (const auto& [values, expected] : cases) CHECK(PromQl({""}, {{"l", values}}).gauge({"m"}) == expected);

  for (const char* name : {"a", "_model_2"}) CHECK(is_label_name(name));
  for (const char* name : {"", "2a", "__name__", "a-b"}) CHECK_FALSE(is_label_name(name));
}

TEST_CASE("a range reply gives its labels, finite samples, shortest step and warnings") {
  const Matrix matrix =
      parse_range_reply(R"({"warnings": ["w"], "isPartial": true, "data": {"resultType": "matrix", "result": [
      {"metric": {"pool": "a"},
       "values": [[0, "1"], [60, "2"], [70, "NaN"], [90, 3], [90, "4"], [200, "+Inf"], [300, "5"]]},
      {"values": [[1e11, "1"]]}]}})",
                        "file");
  CHECK(matrix.warnings.size() == 2);
  REQUIRE(matrix.series.size() == 2);

  const TimeSeries& series = matrix.series[0];
  std::string samples;
  for (const Sample& sample : series.samples) samples += fmt::format("{}={} ", sample.time, sample.value);
  CHECK(samples == "0=1 60=2 90=3 90=4 300=5 ");
  CHECK(series.label("pool") + series.label("other") == "a");
  CHECK((series.min_step == 30 && matrix.series[1].min_step == 0));
}

TEST_CASE("anything but a well-formed range reply is refused") {
  Strings replies = {R"({"status": "error", "data": {"resultType": "matrix", "result": []}})",
                     R"({"data": {"resultType": "vector", "result": []}})", R"({"data": {"resultType": "matrix"}})"};
  for (const char* point : {"1", "[1]", "[1, 2, 3]", R"(["1", 2])", "[2e11, 2]", "[-2e11, 2]"}) {
    replies.push_back(fmt::format(R"({{"data": {{"resultType": "matrix", "result": [{{"values": [{}]}}]}}}})", point));
  }
  for (const std::string& reply : replies) CHECK_THROWS_AS(parse_range_reply(reply, "file"), InputError);
}

}  // namespace capplan::test
