// Properties that hold for every log, on logs that are drawn at random.
#include <zlib.h>
#include <zstd.h>

#include "capplan/logs/profile/profile_json.h"
#include "capplan/logs/read_logs.h"
#include "support.h"

namespace capplan::test {
namespace {

struct DrawnLog {
  std::vector<Count> seconds;
  Strings csv;
  Strings json;
};

DrawnLog draw_log(Random& random, int rows, Count tenants) {
  DrawnLog log;
  const Count span = random.whole(400, 9000);
  for (int i = 0; i < rows; ++i) {
    const Count second = 1'790'812'800 + (random.chance(0.3) ? random.whole(100, 350) : random.whole(0, span));
    const std::string tenant =
        fmt::format("{}{}", random.chance(0.1) ? "a-tenant-with-a-long-name-é" : "t", random.whole(1, tenants));
    const Count prompt = random.whole(1, 70'000);
    const std::string output = random.chance(0.05) ? "null" : std::to_string(random.whole(1, 900));
    log.seconds.push_back(second);
    log.csv.push_back(fmt::format("{},{},{},{},{}\n", second, tenant, prompt, output,
                                  random.chance(0.02) ? "\"a,\n\"\"b\"\"\"" : "x"));
    log.json.push_back(
        fmt::format(R"({{"time":{},"note":{},"tenant":"{}","usage":{{"prompt_tokens":{},"completion_tokens":{}}}}})",
                    second, random.chance(0.1) ? R"(["}",{"time":1}])" : R"("a\"\\")", tenant, prompt, output) +
        "\n");
  }
  return log;
}

Json read_profile_json(const Strings& paths, const LogReadTuning& machine = {}) {
  InputFiles files;
  for (const std::string& path : paths) files.push_back(InputFile::at(path));
  Json json = saved_json(*read_logs(files, {}, {{}}, machine).profiles[0]);
  json.erase("files");
  json.erase("columns");
  return json;
}

std::string write_gzip(const std::string& path, const std::string& text) {
  gzFile file = gzopen(path.c_str(), "ab");
  gzwrite(file, text.data(), text.size());
  gzclose(file);
  return path;
}

std::string compress_with_zstd(const std::string& text) {
  std::string packed(ZSTD_compressBound(text.size()), '\0');
  packed.resize(ZSTD_compress(packed.data(), packed.size(), text.data(), text.size(), 1));
  return packed;
}

const std::string kDrawnLogHeader = "time,tenant,prompt_tokens,completion_tokens,note\n";

}  // namespace

TEST_CASE("the sliding peak agrees with trying every window") {
  Random random(5);
  for (int i = 0; i < 10; ++i) {
    const DrawnLog log = draw_log(random, 500, 3);
    const Count window = random.whole(1, 390);
    Count most = 0;
    for (const Count start : log.seconds)
      most = std::max<Count>(
          most, std::ranges::count_if(log.seconds, [&](Count t) { return t >= start && t < start + window; }));
    CHECK(capplan_json({"profile", "-", "--window", fmt::format("{}s", window)}, kDrawnLogHeader + join(log.csv, ""))
              .number("peak_rps") == Approx(static_cast<double>(most) / window));
  }
}

TEST_CASE("order and splitting and compression and format and threads change nothing") {
  Random random(6);
  for (const Count tenants : {4, 40, 1500}) {
    const Folder folder;
    DrawnLog log = draw_log(random, 3000, tenants);
    const std::string text = kDrawnLogHeader + join(log.csv, "");
    const Json expected = read_profile_json({folder.write("a", text)}, {.threads = 1});
    CHECK(expected["requests"] == 3000);
    CHECK(expected["slices"]["tenant"].size() <= 1001);
    CHECK((expected["slicings"][0]["folded"] > 0) == (tenants > 1000));
    CHECK(read_profile_json({folder.path("a")}, {.threads = 4, .chunk_bytes = 700}) == expected);
    CHECK(read_profile_json({folder.write("j", join(log.json, ""))}, {.threads = 3, .chunk_bytes = 999}) == expected);
    CHECK(read_profile_json({folder.write("z", compress_with_zstd(text))}) == expected);
    write_gzip(folder.path("g"), text.substr(0, 5000));
    CHECK(read_profile_json({write_gzip(folder.path("g"), text.substr(5000))}) == expected);
    for (Count i = 1; i < std::ssize(log.csv); ++i) std::swap(log.csv[i], log.csv[random.whole(0, i)]);
    const auto cut = log.csv.begin() + random.whole(1, 2999);
    CHECK(read_profile_json({folder.write("1", kDrawnLogHeader + join({log.csv.begin(), cut}, "")),
                             folder.write("2", kDrawnLogHeader + join({cut, log.csv.end()}, ""))}) == expected);
  }
}

TEST_CASE("a column that says nothing changes nothing, whatever odd rows there are") {
  Random random(8);
  const Strings odd_counts = {"0", "", "null", " 7", "1e3", "-4", "123456789", "12 tokens"};
  const auto count = [&] {
    return random.chance(0.03) ? odd_counts[random.whole(0, 7)] : std::to_string(random.whole(1, 5000));
  };
  std::string bare = "time,model,prompt_tokens,completion_tokens\n";
  std::string with_status = "time,model,prompt_tokens,completion_tokens,status\n";
  for (int i = 0; i < 3000; ++i) {
    const std::string time = fmt::format("{}T{:02}:{:02}:{:02}{}", random.chance(0.001) ? "1999-01-01" : "2026-10-01",
                                         i / 600, i / 10 % 60, random.whole(0, 61), random.chance(0.5) ? ".250Z" : "");
    const std::string row = fmt::format("{},m{},{},{}", time, random.whole(1, 3), count(), count());
    bare += row + "\n";
    with_status += row + ",200\n";
  }
  const Strings command = {"profile", "-", "--max-bad-rows", "10%"};
  Json expected = capplan_json(command, with_status).json();
  Json found = capplan_json(command, bare).json();
  CHECK(found["skipped"] > 20);
  expected.erase("columns");
  found.erase("columns");
  CHECK(found == expected);
}

TEST_CASE("each window that is kept is the busiest of those clear of the ones before") {
  Random random(9);
  for (int i = 0; i < 5; ++i) {
    const DrawnLog log = draw_log(random, 400, 3);
    const Count window = random.whole(5, 40);
    const Ran ran =
        capplan_json({"profile", "-", "--window", fmt::format("{}s", window)}, kDrawnLogHeader + join(log.csv, ""));
    const auto requests_from = [&](Count start) {
      return std::ranges::count_if(log.seconds, [&](Count t) { return t >= start && t < start + window; });
    };
    std::vector<Count> taken;
    for (const Json& kept : ran["busy_windows"]) {
      if (kept["role"] == "heaviest") continue;
      // A window ends with a request, and starts with the first that is within its length of that.
      Count most = 0;
      for (const Count end : log.seconds) {
        Count start = end;
        for (const Count t : log.seconds) start = t > end - window ? std::min(start, t) : start;
        if (std::ranges::none_of(taken, [&](Count other) { return std::abs(start - other) < window; }))
          most = std::max<Count>(most, requests_from(start));
      }
      taken.push_back(kept["start"].get<Count>());
      CHECK(requests_from(taken.back()) == most);
    }
    CHECK(taken.size() == 5);
  }
}

TEST_CASE("the heaviest window is looked for at its full length, also where that is no multiple of ten seconds") {
  std::string log = kDrawnLogHeader;
  const auto add = [&](Count second, Count prompt) {
    log += fmt::format("{},t,{},1,x\n", 1'790'812'800 + second, prompt);
  };
  for (Count second = 0; second < 3; ++second) add(second, 10);
  for (Count second = 400; second < 3000; second += 50) add(second, 10);
  add(100, 6000);
  add(135, 6000);
  add(300, 9000);
  const Ran ran = capplan_json({"profile", "-", "--window", "39s"}, log);
  CHECK(ran["busy_windows/1/role"] == "heaviest");
  CHECK(ran["busy_windows/1/requests"] == 2);
}

TEST_CASE("a cut-off archive is refused") {
  Random random(7);
  const Folder folder;
  const std::string text = kDrawnLogHeader + join(draw_log(random, 2000, 3).csv, "");
  for (const std::string& packed : {compress_with_zstd(text), contents_of(write_gzip(folder.path("g"), text))}) {
    CHECK(capplan({"profile", "-"}, packed.substr(0, packed.size() - 9)).says("damaged or cut off"));
  }
}

TEST_CASE("growth is not moved by an outlier and erratic traffic gets no trend") {
  Random random(8);
  std::vector<Maybe> steady;
  std::vector<Maybe> erratic;
  for (int week = 0; week < 30; ++week) {
    steady.emplace_back(100 * std::pow(1.05, week * 7 / 30.4375) * (week == 20 ? 9 : 1));
    erratic.emplace_back(std::exp(random.real(2, 5)));
  }
  CHECK(fit_growth(steady)->monthly == Approx(0.05));
  CHECK(fit_growth(steady)->error < 0.01);
  CHECK(fit_growth(erratic)->monthly == 0);
  CHECK(fit_growth(erratic)->error > 1);
  CHECK_FALSE(fit_growth({steady.begin(), steady.begin() + 7}));
}

}  // namespace capplan::test
