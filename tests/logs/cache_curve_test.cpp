// The hit rate against the size of the cache, against a plain cache of each size.
#include <sstream>

#include "capplan/logs/read_logs.h"
#include "logs/reuse/reuse_distances.h"
#include "reference/made_up_sessions.h"
#include "reference/plain_cache.h"
#include "support.h"

namespace capplan::test {
namespace {

Profile read_with_curve(const std::string& log, const LogReadTuning& machine = {}) {
  std::istringstream in(log);
  return *read_logs({InputFile::from_stream(in)}, {.draws_cache_curve = true}, {{}}, machine).profiles[0];
}

std::vector<std::pair<double, double>> list_points(const CacheCurve& curve) {
  std::vector<std::pair<double, double>> points;
  for (const CachePoint& point : curve) points.emplace_back(point.tokens, point.hit_rate);
  return points;
}

/// A prompt as its whole blocks, and the tokens after them.
struct BlockedPrompt {
  std::vector<std::uint64_t> blocks;
  Count rest = 0;
};

/// Returns prompts that continue earlier ones, cut them short, or branch off from them.
std::vector<BlockedPrompt> make_blocked_prompts(Random& random, Count block_tokens) {
  std::vector<BlockedPrompt> prompts;
  std::uint64_t next_block = 0;
  for (Count left = random.whole(20, 300); left > 0; --left) {
    std::vector<std::uint64_t> blocks;
    if (!prompts.empty() && random.chance(0.8)) blocks = prompts[random.whole(0, prompts.size() - 1)].blocks;
    if (random.chance(0.4)) blocks.resize(random.whole(0, blocks.size()));
    for (Count added = random.whole(blocks.size() < 3 ? 3 : 0, 20); added > 0; --added) blocks.push_back(++next_block);
    prompts.push_back({blocks, random.chance(0.2) ? 0 : random.whole(1, block_tokens - 1)});
  }
  return prompts;
}

}  // namespace

TEST_CASE("the hit-rate curve equals a plain cache at every size, in whatever order the rows come") {
  size_t points_with_misses = 0;
  for (unsigned seed = 0; seed < 25; ++seed) {
    Random random(seed);
    const Count block_tokens = random.chance(0.5) ? 512 : 256;
    const bool has_partial_ids = random.chance(0.5);
    const std::vector<BlockedPrompt> prompts = make_blocked_prompts(random, block_tokens);

    Strings rows;
    double tokens = 0;
    for (const auto& [blocks, rest] : prompts) {
      std::vector<std::uint64_t> ids = blocks;
      if (rest > 0 && has_partial_ids) ids.push_back(1'000'000 + rows.size());
      tokens += std::ssize(blocks) * block_tokens + rest;
      rows.push_back(Json{
          {"timestamp", kTrafficStart + rows.size()},
          {"prompt_tokens", std::ssize(blocks) * block_tokens + rest},
          {"output_tokens", 5},
          {"hash_ids",
           ids}}.dump());
    }
    const auto find_plain_rate = [&](double cache_tokens) {
      PlainCache cache(static_cast<size_t>(cache_tokens / block_tokens));
      double found = 0;
      for (const BlockedPrompt& prompt : prompts) found += cache.use(prompt.blocks);
      return found * block_tokens / tokens;
    };

    INFO("seed " << seed);
    const CacheCurve curve = read_with_curve(join(rows, "\n")).cache_curve;
    REQUIRE(!curve.empty());
    for (const CachePoint& point : curve) CHECK(point.hit_rate == find_plain_rate(point.tokens));
    CHECK(curve.back().hit_rate == find_plain_rate(1e12));
    CHECK(curve.back().hit_rate > find_plain_rate(curve.back().tokens - 1));
    points_with_misses += curve.size() - 1;

    std::ranges::reverse(rows);
    CHECK(list_points(read_with_curve(join(rows, "\n"), {.threads = 3, .chunk_bytes = 2000}).cache_curve) ==
          list_points(curve));
  }
  CHECK(points_with_misses > 50);
}

TEST_CASE("the size of a block follows from the lengths, and a count of cached tokens outranks the hashes") {
  // The second of two equal prompts finds all that the hashes cover, and on the curve only its whole blocks.
  for (const auto& [members, hashed, whole] :
       std::vector<std::tuple<std::string, double, double>>{{R"(600,"hash_ids":[7, 81])", 600, 512},
                                                            {R"(130,"hash_ids":[1,2])", 128, 128},
                                                            {R"(9000,"hash_ids":["a","b","c"])", 9000, 8192},
                                                            {R"(20,"hash_ids":[1],"chat_id":1)", 16, 16}}) {
    const std::string log = fmt::format(
        "{{\"timestamp\":1790812800,\"input_length\":{0}}}\n"
        "{{\"timestamp\":1790812801,\"input_length\":{0}}}\n",
        members);
    const Profile profile = read_with_curve(log);
    INFO(members);
    CHECK(profile.cache_from_hashes);
    CHECK(*profile.cache_hit * 2 * *profile.prompt.mean == Approx(hashed));
    CHECK(profile.cache_curve.at(0).tokens == whole);

    const Profile counted = read_with_curve(replace_all(log, "}", ",\"cached_tokens\":0}"));
    CHECK((counted.cache_hit == 0 && !counted.cache_from_hashes && counted.cache_curve.size() == 1));
  }
}

TEST_CASE("tokens that nothing shares take up room, and a prompt loses its end first") {
  // After the first prompt come 30 other tokens, so caches of 30, 70 and 130 have kept 0, 40 and all of its 100.
  logs::ReuseDistances distances({30, 70, 130}, 1);
  const std::vector<PrefixSpan> prompt = {{0, 0, 100}};
  distances.add(prompt, 15);
  distances.add({}, 30);
  distances.add(prompt, 0);
  CHECK(distances.hits() == std::vector<Count>{0, 40, 100});
  CHECK(std::pair(distances.all_hits(), distances.longest_distance()) == std::pair<Count, Count>(100, 130));
}

TEST_CASE("sessions give a curve too, also from a sample, and doubtful ids give none", "[slow]") {
  // So many sessions take turns. Each has a prompt of 1,000 tokens, and then one of 1,500.
  const auto write_log = [](Count sessions, Count rounds) {
    std::string log = "timestamp,prompt_tokens,output_tokens,session_id\n";
    for (Count row = 0; row < 2 * sessions * rounds; ++row) {
      log += fmt::format("{:.2f},{},5,s{}\n", kTrafficStart + row / 100.0, row / sessions % 2 == 0 ? 1000 : 1500,
                         row / (2 * sessions) * sessions + row % sessions);
    }
    return log;
  };
  // The last session's 1,000 tokens lie behind 19 prompts of 1,500. In a cache of 15,625, none is left in time.
  const CacheCurve small = read_with_curve(write_log(20, 1)).cache_curve;
  CHECK(list_points(small) == std::vector<std::pair<double, double>>{{15'625, 0}, {29'500, 0.4}});

  // With 10,000 sessions at a time, a cache needs from 10 to 15 million tokens.
  const CacheCurve sampled = read_with_curve(write_log(10'000, 11)).cache_curve;
  CHECK(std::ranges::find(sampled, 8e6, &CachePoint::tokens)->hit_rate == 0);
  CHECK(sampled.back().hit_rate == 0.4);
  CHECK(sampled.back().tokens == Approx(15e6).epsilon(0.05));

  CHECK(read_with_curve(write_log(100, 1)).cache_curve.size() == 5);
  std::string one_session = "timestamp,prompt_tokens,output_tokens,session_id\n";
  for (int row = 0; row < 100; ++row) one_session += fmt::format("{},{},5,s\n", kTrafficStart + row, 100 + row);
  CHECK(read_with_curve(one_session).cache_curve.empty());
}

TEST_CASE("a profile shows the curve and keeps it") {
  const std::string log =
      write_json_log(make_up_sessions({.turns = 5, .first_prompt = 4000}, 1, 300), {.hashes = true});
  const Ran saved = capplan_json({"profile", "-"}, log);
  CHECK(saved["cache_curve/0/tokens"] == 15'625);
  CHECK(capplan_json({"profile", "-"}, saved.out)["cache_curve"] == saved["cache_curve"]);
  const Ran html = capplan({"profile", "-", "--format", "html"}, log);
  CHECK((html.says("Hit rate by size of the cache") && html.says(">100k<")));
  CHECK(capplan({"profile", "-"}, replace_all(saved.json().dump(), "\"tokens\":15625", "\"tokens\":0")).code == 2);
}

}  // namespace capplan::test
