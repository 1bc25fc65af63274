// Tests the figures that are worked out from an engine's metrics, against a server that gives canned series.
#include "capplan/prometheus/observe.h"

#include "http/loopback_server.h"

namespace capplan::test {
namespace {

/// A series that answers the queries that contain `query_part`. It repeats `values` over the steps of the query, and
/// a NaN among them is a hole.
struct CannedSeries {
  std::string query_part;
  std::vector<double> values;
  std::string bucket_edge;
};

std::string decode_percent_signs(const std::string& text) {
  std::string decoded;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '%') {
      decoded += static_cast<char>(std::stoi(text.substr(i + 1, 2), nullptr, 16));
      i += 2;
    } else {
      decoded += text[i];
    }
  }
  return decoded;
}

/// Answers a range query with the series of the first `query_part` that it contains.
LoopbackServer::Handler serve_series(const std::vector<CannedSeries>& canned, const std::string& warnings = "") {
  return [=](const std::string& request) {
    const auto parameter = [&](const std::string& name) {
      return std::stol(request.substr(request.find(name) + name.size()));
    };
    const std::string query = decode_percent_signs(request);
    const auto first = std::ranges::find_if(canned, [&](const auto& series) { return has(query, series.query_part); });

    Strings results;
    for (auto series = first; series != canned.end() && series->query_part == first->query_part; ++series) {
      Strings samples;
      for (long time = parameter("&start="), end = parameter("&end="), step = parameter("&step="); time <= end;
           time += step) {
        samples.push_back(fmt::format(R"([{},"{}"])", time, series->values[samples.size() % series->values.size()]));
      }
      results.push_back(
          fmt::format(R"({{"metric":{{"le":"{}"}},"values":[{}]}})", series->bucket_edge, join(samples, ",")));
    }
    return format_http_reply(
        "200 OK", fmt::format(R"({{"warnings":[{}],"data":{{"resultType":"matrix","result":[{}]}}}})", warnings,
                              join(results, ",")));
  };
}

/// Asks about 1970-01-01, in 24 windows of an hour.
const MetricsRequest kFirstDay{.window = 3600};

ObservedMetrics observe_series(const std::vector<CannedSeries>& canned, const MetricsRequest& request = kFirstDay) {
  const LoopbackServer server(serve_series(canned));
  return observe({server.url()}, request);
}

/// Of 10 requests a second, 8 have a TTFT within 1 s and 9 within 2 s, and 7 have a TPOT within 0.05 s.
std::vector<CannedSeries> make_latency_series(const std::string& tpot_histogram) {
  return {{"finished_reason=", {0}},
          {"vllm:request_success", {10}},
          {"first_token_seconds_bucket", {3}, "1"},
          {"first_token_seconds_bucket", {5}, "1.0"},
          {"first_token_seconds_bucket", {9}, "2"},
          {"first_token_seconds_bucket", {10}, "+Inf"},
          {tpot_histogram, {7}, "0.05"},
          {tpot_histogram, {10}, "+Inf"},
          {"num_requests_waiting", {0}}};
}

}  // namespace

TEST_CASE("an engine's metrics give the rates, mean lengths and peaks of a period") {
  const ObservedMetrics observed = observe_series({{"vllm:request_success", {2, 6, NAN, NAN}},
                                                   {"request_prompt_tokens_sum", {3000}},
                                                   {"request_prompt_tokens_count", {3}},
                                                   {"vllm:generation_tokens_total", {400}},
                                                   {"prefix_cache_hits", {300, NAN}},
                                                   {"prefix_cache_queries", {1000, 0}},
                                                   {"vllm:prompt_tokens_total", {500}},
                                                   {"queue_time_seconds_sum", {1}},
                                                   {"queue_time_seconds_count", {4}},
                                                   {"vllm:num_requests_waiting", {1, 7}},
                                                   {"vllm:num_requests_running", {9, 3}},
                                                   {"vllm:kv_cache", {0.5}}});
  // There are 1,381 minutes from the end of the first window, of which 346 have a rate of 2 and 345 a rate of 6.
  CHECK(observed.coverage == 691 / 1381.0);
  CHECK(std::vector<Maybe>{observed.peak_rps, observed.mean_rps, observed.mean_prompt_tokens,
                           observed.mean_output_tokens, observed.cache_hit, observed.mean_queue_seconds,
                           observed.peak_waiting, observed.peak_running, observed.peak_kv_use,
                           observed.attainment_low} ==
        std::vector<Maybe>{6, (346 * 2 + 345 * 6) / 691.0, 1000, 100, 0.2, 0.25, 7, 9, 0.5, std::nullopt});
  CHECK(observed.caveats.empty());
}

TEST_CASE("latency histograms bound the attainment of an SLO") {
  const std::vector<std::tuple<std::array<Maybe, 4>, bool, double, double>> cases = {
      {{1.0}, false, 0.8, 0.8},       {{1.5}, false, 0.8, 0.9},      {{0.5}, false, 0, 0.8},
      {{2.0, 0.05}, false, 0.6, 0.7}, {{2.0, 0.05}, true, 0.7, 0.7}, {{2.0, 0.05, 9.0}, false, 0, 0.7}};
  for (const auto& [limits, each_limit_alone, low, high] : cases) {
    const ObservedMetrics observed =
        observe_series(make_latency_series("request_time_per_output_token_seconds_bucket"),
                       {.window = 3600, .limits = limits, .each_limit_alone = each_limit_alone});
    CHECK(observed.attainment_low.value() == Approx(low));
    CHECK(observed.attainment_high.value() == Approx(high));
  }
}

TEST_CASE("token gaps, changed buckets, errors and aborted requests widen the bounds on attainment") {
  std::vector<CannedSeries> canned = make_latency_series("inter_token_latency_seconds_bucket");
  const ObservedMetrics by_gaps = observe_series(canned, {.window = 3600, .limits = {Maybe(), 0.05}});
  CHECK((by_gaps.attainment_low.value() == Approx(0.7) && by_gaps.attainment_high == 1.0));
  CHECK(by_gaps.caveats.size() == 1);

  // The bucket of 2 s now has less than that of 1 s, and a fifth of the requests that start never finish.
  canned[4].values = {6};
  canned.insert(canned.begin(), {{"abort|error", {1}}, {"\"error\"", {0.5}}, {"first_token_seconds_count", {12.5}}});
  const ObservedMetrics failing = observe_series(canned, {.window = 3600, .limits = {1.0}});
  CHECK(failing.attainment_low.value() == Approx(0.8 - 0.1 - 0.2));
  CHECK(failing.attainment_high.value() == Approx(0.95));
  CHECK(failing.caveats.at(0).starts_with("20% "));
}

TEST_CASE("the next engine is tried, and thin series and warnings become caveats") {
  const LoopbackServer server(serve_series({{"vllm:", {0}},
                                            {"sglang:num_requests_total", {3}},
                                            {"sglang:num_aborted", {1}},
                                            {"sglang:generation_tokens", {30, NAN}}},
                                           R"("PromQL info: style", "store down")"));
  const ObservedMetrics observed = observe({server.url()}, kFirstDay);
  CHECK(observed.engine == "sglang");
  CHECK(observed.partial_data_warning == "store down");
  REQUIRE(observed.caveats.size() == 4);
  CHECK((has(observed.caveats[0], "output tokens covers 50%") && observed.caveats[1].starts_with("33% ")));
  CHECK_THROWS_AS(observe({server.url()}, {.engine = "vllm"}), InputError);
}

TEST_CASE("a window that is too short for the scrapes is told from having no requests") {
  const LoopbackServer server(serve_series({{"[3600s]", {1}}}));
  std::string error_text;
  try {
    observe({server.url()}, {.window = 30});
  } catch (const InputError& error) {
    error_text = error.what();
  }
  CHECK(has(error_text, "1 minute contains fewer than two scrapes"));
}

TEST_CASE("a rollup has the shortest step at which the rates have no holes") {
  const auto fetch_rows = [](const std::vector<double>& rates_by_minute, double window) {
    const LoopbackServer server(serve_series({{"success_total[60s]", rates_by_minute},
                                              {"success_total", {2}},
                                              {"vllm:prompt_tokens_total", {200}},
                                              {"prefix_cache_hits", {50, 300}},
                                              {"prefix_cache_queries", {200}}}));
    return split(fetch_metrics_rollup({server.url()}, {.window = window}).csv, '\n');
  };
  const Strings by_minute = fetch_rows({4}, 240);
  CHECK(by_minute.size() == 1440 + 2);
  CHECK(by_minute.at(1) + " " + by_minute.at(2) == "0,4.000000,50,,12.5 60,4.000000,50,,50");
  CHECK(fetch_rows({4, NAN}, 240).at(2) == "120,2.000000,100,,100");
  CHECK(fetch_rows({4, NAN}, 300).at(2) == "300,2.000000,100,,100");
}

}  // namespace capplan::test
