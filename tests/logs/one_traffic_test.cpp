// One true traffic, written in many ways, has one peak and one mean length.
#include <zlib.h>

#include "support.h"

namespace capplan::test {
namespace {

constexpr Count kNoon = 1'790'856'000;  // 2026-10-01T12:00:00Z
constexpr Count kMinutes = 40;
constexpr Count kPromptOf[] = {700, 2100};  // NOLINT(modernize-avoid-c-arrays)

/// Two models. Each has a steady count in every minute of a five-minute block, so that any step sees the same peak.
struct TrueTraffic {
  struct Request {
    Count second;
    size_t model;
    Count number;
  };
  std::vector<std::array<Count, 2>> per_minute;
  std::vector<Request> requests;
  double peak_rps = 0;
  double mean_prompt = 0;

  explicit TrueTraffic(Random& random) {
    const Count busiest = random.whole(1, kMinutes / 5 - 2);
    double tokens = 0;
    for (Count block = 0; block < kMinutes / 5; ++block) {
      const Count floor = block == busiest ? 30 : 6;
      const std::array<Count, 2> counts = {floor + random.whole(0, 9), floor + random.whole(0, 9)};
      per_minute.insert(per_minute.end(), 5, counts);
      peak_rps = std::max(peak_rps, static_cast<double>(counts[0] + counts[1]) / 60);
    }
    for (Count minute = 0; minute < kMinutes; ++minute) {
      for (size_t model = 0; model < 2; ++model) {
        const Count count = per_minute[minute][model];
        for (Count i = 0; i < count; ++i)
          requests.push_back({minute * 60 + i * 60 / count, model, std::ssize(requests)});
        tokens += static_cast<double>(count * kPromptOf[model]);
      }
    }
    mean_prompt = tokens / static_cast<double>(requests.size());
  }

  template <class Row>
  [[nodiscard]] std::string each_request(Row row) const {
    std::string text;
    for (const Request& one : requests) text += row(one);
    return text;
  }

  /// `row` takes the second at which a step starts, and its count.
  template <class Row>
  [[nodiscard]] std::string each_step(size_t model, Count minutes, Row row) const {
    std::string text;
    for (Count minute = 0; minute < kMinutes; minute += minutes)
      text += row(minute * 60, per_minute[minute][model] * minutes);
    return text;
  }
};

std::string clock_of(Count second, Count hour = 12) {
  return fmt::format("{:02}:{:02}:{:02}", hour, second / 60, second % 60);
}

struct Way {
  std::string name;
  Strings files;
  Strings flags;
  bool has_tokens = true;
};

std::vector<Way> as_requests(const TrueTraffic& truth) {
  using Request = TrueTraffic::Request;
  const std::string header = "request_id,time,prompt_tokens,output_tokens\n";
  const auto row = [](const Request& r) {
    return fmt::format("r{},{},{},50\n", r.number, kNoon + r.second, kPromptOf[r.model]);
  };
  const auto rows_if = [&](auto keep) {
    return header + truth.each_request([&](const Request& r) { return keep(r) ? row(r) : ""; });
  };
  const auto line = [](const Request& r) {
    return fmt::format(R"({{"id":"r{}","created":{},"usage":{{"prompt_tokens":{},"completion_tokens":50}}}})", r.number,
                       kNoon + r.second, kPromptOf[r.model]);
  };
  const auto local = [&](std::string_view zone) {
    return "when,tokens_prompt,tokens_completion\n" + truth.each_request([&](const Request& r) {
      return fmt::format("2026-10-01 {}{},{},50\n", clock_of(r.second, 5), zone, kPromptOf[r.model]);
    });
  };
  return {
      {"a table", {header + truth.each_request(row)}},
      {"files that overlap", {rows_if([](const Request& r) { return r.second < 1500; }), rows_if([](const Request& r) {
                                return r.second >= 900;
                              })}},
      {"a file for each model", {rows_if([](const Request& r) { return r.model == 0; }), rows_if([](const Request& r) {
                                   return r.model == 1;
                                 })}},
      {"a line at the start and one at the end", {header + truth.each_request([&](const Request& r) {
         return fmt::format("r{},{},,\n", r.number, kNoon + r.second) + row(r);
       })}},
      {"JSON lines", {truth.each_request([&](const Request& r) { return line(r) + "\n"; })}},
      {"behind a container's prefix", {truth.each_request([&](const Request& r) {
         return fmt::format("2026-10-01T{}.5Z stdout F {}\n", clock_of(r.second), line(r));
       })}},
      {"inside a string", {truth.each_request([&](const Request& r) {
         return Json{{"log", line(r) + "\n"}, {"stream", "stdout"}}.dump() + "\n";
       })}},
      {"with a zone's letters", {local(" PDT")}},
      {"in local time", {local("")}, {"--timezone", "America/Los_Angeles"}},
      {"nginx",
       {truth.each_request([](const Request& r) {
         return fmt::format(
             "10.0.0.1 - - [01/Oct/2026:{0} +0000] \"POST /v1/chat/completions HTTP/1.1\" 200 12 \"-\" \"sdk\"\n"
             "10.0.0.2 - - [01/Oct/2026:{0} +0000] \"GET /health HTTP/1.1\" 200 2 \"-\" \"probe\"\n",
             clock_of(r.second));
       })},
       {},
       false}};
}

std::vector<Way> as_rollups(const TrueTraffic& truth, Count offset) {
  const auto sums = [&](size_t model, Count minutes, Count late) {
    return truth.each_step(model, minutes, [&](Count second, Count count) {
      return fmt::format("{},m{},{},{}\n", kNoon + second + late, model, count, count * kPromptOf[model]);
    });
  };
  const auto means = [&](size_t model) {
    return truth.each_step(model, 1, [&](Count second, Count count) {
      return fmt::format("{},m{},{},{}\n", kNoon + second, model, count, kPromptOf[model]);
    });
  };
  const auto counter = [&](size_t model) {
    Count total = 5000;
    return fmt::format("{},m{},5000\n", kNoon, model) + truth.each_step(model, 1, [&](Count second, Count count) {
      return fmt::format("{},m{},{}\n", kNoon + second + 60, model, total += count);
    });
  };
  const std::string totals = truth.each_step(0, 1, [&](Count second, Count count) {
    const Count other = truth.per_minute[second / 60][1];
    return fmt::format("{},All,{},{}\n", kNoon + second, count + other, count * kPromptOf[0] + other * kPromptOf[1]);
  });
  const std::string header = "time,model,requests,prompt_tokens\n";
  return {{"by the minute", {header + sums(0, 1, 0) + sums(1, 1, 0)}},
          {"at unequal steps", {header + sums(0, 1, 0) + sums(1, 5, 0)}},
          {"offset", {header + sums(0, 1, 0) + sums(1, 1, offset)}},
          {"with totals", {header + sums(0, 1, 0) + totals + sums(1, 1, 0)}},
          {"under another name",
           {"time,model,cnt,prompt_tokens\n" + sums(0, 1, 0) + sums(1, 1, 0)},
           {"--column", "requests=cnt"}},
          {"as means", {"time,model,requests,avg_prompt_tokens\n" + means(0) + means(1)}},
          {"as counters", {"time,model,requests_total\n" + counter(0) + counter(1)}, {}, false}};
}

std::string shuffled(const std::string& text, Random& random) {
  Strings lines = split(text.substr(0, text.size() - 1), '\n');
  for (size_t i = lines.size() - 1; i > 1; --i) std::swap(lines[i], lines[random.whole(1, static_cast<Count>(i))]);
  return join(lines, "\n") + "\n";
}

}  // namespace

TEST_CASE("one traffic has the same peak and lengths however it is written") {
  Random random(14);
  for (int round = 0; round < 4; ++round) {
    const TrueTraffic truth(random);
    std::vector<Way> ways = as_requests(truth);
    std::ranges::move(as_rollups(truth, random.whole(1, 29)), std::back_inserter(ways));
    for (const Way& way : ways) {
      const Folder folder;
      Strings arguments = {"profile"};
      for (const std::string& text : way.files)
        arguments.push_back(
            folder.write(std::to_string(arguments.size()), round % 2 == 0 ? text : shuffled(text, random)));
      arguments.insert(arguments.end(), way.flags.begin(), way.flags.end());
      const Ran ran = capplan_json(arguments);
      INFO(way.name << ", round " << round << ": " << ran.err);
      CHECK(ran.code == 0);
      if (ran.code != 0) continue;
      CHECK(ran.number("requests") == Approx(truth.requests.size()));
      CHECK(ran.number("peak_rps") == Approx(truth.peak_rps));
      if (way.has_tokens) CHECK(ran.number("prompt_tokens/mean") == Approx(truth.mean_prompt));
      CHECK_FALSE(ran.found("log-doubtful"));
    }
  }
}

TEST_CASE("a log beside its compressed copy counts once") {
  Random random(3);
  const TrueTraffic truth(random);
  const std::string text = "time,prompt_tokens\n" + truth.each_request([](const TrueTraffic::Request& r) {
    return fmt::format("{},{}\n", kNoon + r.second, kPromptOf[r.model]);
  });
  const Folder folder;
  gzFile file = gzopen(folder.path("day.csv.gz").c_str(), "wb");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  const Ran ran = capplan_json({"profile", folder.write("day.csv", text), folder.path("day.csv.gz")});
  CHECK(ran.number("requests") == truth.requests.size());
  CHECK(ran.found("log-repaired"));
}

}  // namespace capplan::test
